package intent

// The kinds of intent that keep a running cluster up to date and in repair.
const (
	UpgradeTalos      Kind = "upgrade_talos"
	UpgradeKubernetes Kind = "upgrade_kubernetes"
	Rollback          Kind = "rollback"
	Reboot            Kind = "reboot"
	Uncordon          Kind = "uncordon"
	EtcdSnapshot      Kind = "etcd_snapshot"
	RenewTalosconfig  Kind = "renew_talosconfig"
	RunHook           Kind = "run_hook"
)

// A machine or Kubernetes node whose label OrderLabel is OrderLast goes after the others of its role.
const (
	OrderLabel = "upgrade-order"
	OrderLast  = "last"
)

// Timeouts replace a runner's own for one intent. Each is a duration such as "10m".
type Timeouts struct {
	Gate   string `json:"gate_timeout,omitempty"`
	Drain  string `json:"drain_timeout,omitempty"`
	Reboot string `json:"reboot_timeout,omitempty"`
}

// Rollout is what all intents that restart nodes one by one can be told. It is the params of rollback.
type Rollout struct {
	Timeouts
	// NoDrain names, by id, hostname or address, the nodes that restart with their pods.
	NoDrain []string `json:"no_drain,omitempty"`
	// EvictBarePods lets a drain delete pods that no controller will replace.
	EvictBarePods bool `json:"evict_bare_pods,omitempty"`
}

// UpgradeTalosParams are the params of upgrade_talos.
type UpgradeTalosParams struct {
	Version string `json:"version"`
	// Schematics maps a node's id, hostname or address to the schematic that replaces its running one.
	Schematics map[string]string `json:"schematics,omitempty"`
	// Registry replaces the host of the installer images, and the cluster's installer_registry.
	Registry              string `json:"registry,omitempty"`
	PauseAfterFirstWorker bool   `json:"pause_after_first_worker,omitempty"`
	// AcknowledgeUnknown accepts a version whose compatibility this program cannot check.
	AcknowledgeUnknown bool `json:"acknowledge_unknown,omitempty"`
	Rollout
}

// UpgradeKubernetesParams are the params of upgrade_kubernetes.
type UpgradeKubernetesParams struct {
	Version string `json:"version"`
	// Via names the release to use for each minor version on the way.
	Via []string `json:"via,omitempty"`
	// AcknowledgeUnknown accepts a version whose compatibility this program cannot check.
	AcknowledgeUnknown bool `json:"acknowledge_unknown,omitempty"`
	Timeouts
}

// RebootParams are the params of reboot. Without the intent's machine, all nodes restart in turn.
type RebootParams struct {
	// Powercycle restarts through the firmware, for a node that hangs on an ordinary reboot.
	Powercycle bool `json:"powercycle,omitempty"`
	Rollout
}

// UncordonParams are the params of uncordon.
type UncordonParams struct{}

// EtcdSnapshotParams are the params of etcd_snapshot.
type EtcdSnapshotParams struct {
	// Keep is how many of the cluster's snapshots the runner keeps. Zero leaves that to the runner.
	Keep int `json:"keep,omitempty"`
}

// RenewTalosconfigParams are the params of renew_talosconfig.
type RenewTalosconfigParams struct {
	// Days is how long the new certificate lasts. The default is 365.
	Days int `json:"days,omitempty"`
}

// RunHookParams are the params of run_hook.
type RunHookParams struct {
	Timeouts
}

// Gate is a cluster's own condition for going on to the next node.
type Gate struct {
	Name       string `json:"name"`
	APIVersion string `json:"api_version"`
	// Resource is the plural name in the API's paths, such as "volumes".
	Resource      string `json:"resource"`
	Namespace     string `json:"namespace,omitempty"`
	LabelSelector string `json:"label_selector,omitempty"`
	// Expression is CEL. One that uses `object` must hold for each resource; one that uses `items`, for their list.
	Expression string `json:"expression"`
}

// Safeguards are what a cluster's owner has laid down for its upgrades.
type Safeguards struct {
	Gates []Gate `json:"gates"`
	// AfterNodeHook is the manifest of a Kubernetes Job that runs after each node.
	AfterNodeHook string `json:"after_node_hook"`
	// MaxKubernetesVersion is a minor version such as "1.34", or a release.
	MaxKubernetesVersion string `json:"max_kubernetes_version"`
	InstallerRegistry    string `json:"installer_registry"`
}
