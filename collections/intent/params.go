package intent

// NewNode is what a blank machine is to become. It is the params of add_node.
type NewNode struct {
	Role        string `json:"role"`
	InstallDisk string `json:"install_disk,omitempty"`
	Hostname    string `json:"hostname,omitempty"`
	Schematic   string `json:"schematic,omitempty"`
	// Like is the id, hostname or address of the member whose config is the pattern.
	Like string `json:"like,omitempty"`
}

// RemoveNodeParams are the params of remove_node.
type RemoveNodeParams struct {
	// Dead removes a machine that does not answer, without touching it.
	Dead bool `json:"dead,omitempty"`
	// EvictBarePods lets the drain delete pods that no controller will replace.
	EvictBarePods bool `json:"evict_bare_pods,omitempty"`
	// DrainTimeout is a duration such as "10m".
	DrainTimeout string `json:"drain_timeout,omitempty"`
}

// ApplyConfigParams are the params of apply_config. With the intent's machine
// set, only that node is configured.
type ApplyConfigParams struct {
	// Reboot restarts the nodes whose change needs it, one at a time. Otherwise that change is staged.
	Reboot bool `json:"reboot,omitempty"`
	// TryTimeout is how long a node runs a change to its network before it goes back, unless the change is kept.
	TryTimeout string `json:"try_timeout,omitempty"`
	Timeouts
}

// CreateClusterParams are the params of create_cluster.
type CreateClusterParams struct {
	Machines []NewMember `json:"machines"`
	// KubernetesEndpoint defaults to the cluster's, and then to port 6443 of the first control plane.
	KubernetesEndpoint string `json:"kubernetes_endpoint,omitempty"`
	// KubernetesVersion defaults to the newest that this program knows and the machines support.
	KubernetesVersion string `json:"kubernetes_version,omitempty"`
	// TalosVersion is the one to install. It defaults to the one that the machines have booted.
	TalosVersion string `json:"talos_version,omitempty"`
}

// NewMember is one machine of a new cluster.
type NewMember struct {
	Machine string `json:"machine"`
	NewNode
}

// DestroyClusterParams are the params of destroy_cluster.
type DestroyClusterParams struct {
	// Confirm is the cluster's name, typed.
	Confirm string `json:"confirm"`
}
