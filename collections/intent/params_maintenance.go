package intent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"talos-manager/talosx/machineconfig"
)

const maxCertificateDays = 3650

// Timeouts replace a runner's own for one intent. Each is a duration such as "10m".
type Timeouts struct {
	Gate   string `json:"gate_timeout,omitempty"`
	Drain  string `json:"drain_timeout,omitempty"`
	Reboot string `json:"reboot_timeout,omitempty"`
}

// Validate implements Params.
func (t Timeouts) Validate() error {
	return cmp.Or(checkDuration("gate_timeout", t.Gate), checkDuration("drain_timeout", t.Drain), checkDuration("reboot_timeout", t.Reboot))
}

// Rollout holds the params of every kind that restarts nodes one by one. They are all the params of rollback.
type Rollout struct {
	Timeouts
	// NoDrain names, by id, hostname or address, the nodes that restart with their pods.
	NoDrain []string `json:"no_drain,omitempty"`
	// EvictBarePods lets a drain delete pods that no controller will replace.
	EvictBarePods bool `json:"evict_bare_pods,omitempty"`
}

// Validate implements Params.
func (r Rollout) Validate() error {
	for _, node := range r.NoDrain {
		if err := checkMemberName("each entry of no_drain", node); err != nil {
			return err
		}
	}

	return r.Timeouts.Validate()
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

// Validate implements Params.
func (p UpgradeTalosParams) Validate() error {
	if _, ok := parseRelease(p.Version); !ok {
		return invalid("version", "must be a release, such as v1.13.9, not %.60q", p.Version)
	}

	for _, node := range slices.Sorted(maps.Keys(p.Schematics)) {
		if err := checkMemberName("each key of schematics", node); err != nil {
			return err
		}

		if !machineconfig.IsSchematic(p.Schematics[node]) {
			return &ParamError{Param: "schematics", Machine: node, subject: fmt.Sprintf("the schematic for %.60q", node), Problem: schematicProblem}
		}
	}

	return cmp.Or(CheckRegistry(p.Registry), p.Rollout.Validate())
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

// Validate implements Params.
func (p UpgradeKubernetesParams) Validate() error {
	target, ok := parseRelease(p.Version)
	if !ok {
		return invalid("version", "must be a release, such as 1.34.3, not %.60q", p.Version)
	}

	seen := map[uint64]bool{}

	for _, release := range p.Via {
		via, ok := parseRelease(release)

		switch {
		case !ok:
			return &ParamError{Param: "via", subject: "each entry of via", Problem: fmt.Sprintf("must be a release, such as 1.33.6, not %.60q", release)}
		case seen[via.Minor]:
			return invalid("via", "names two releases of v%d.%d", via.Major, via.Minor)
		case via.Major != target.Major || via.Minor >= target.Minor:
			return invalid("via", "must name releases of minor versions before v%d.%d, not %s", target.Major, target.Minor, release)
		}

		seen[via.Minor] = true
	}

	return p.Timeouts.Validate()
}

// RebootParams are the params of reboot. Without the intent's machine, all nodes restart in turn.
type RebootParams struct {
	// Powercycle restarts through the firmware, for a node that hangs on an ordinary reboot.
	Powercycle bool `json:"powercycle,omitempty"`
	Rollout
}

// UncordonParams are the params of uncordon.
type UncordonParams struct{}

// Validate implements Params.
func (UncordonParams) Validate() error { return nil }

// EtcdSnapshotParams are the params of etcd_snapshot.
type EtcdSnapshotParams struct {
	// Keep is how many of the cluster's snapshots the runner keeps. Zero leaves that to the runner.
	Keep int `json:"keep,omitempty"`
}

// Validate implements Params.
func (p EtcdSnapshotParams) Validate() error {
	if p.Keep < 0 {
		return invalid("keep", "must be a positive number of snapshots, not %d", p.Keep)
	}

	return nil
}

// RenewTalosconfigParams are the params of renew_talosconfig.
type RenewTalosconfigParams struct {
	// Days is how long the new certificate lasts. The default is 365.
	Days int `json:"days,omitempty"`
}

// Validate implements Params.
func (p RenewTalosconfigParams) Validate() error {
	if p.Days < 0 || p.Days > maxCertificateDays {
		return invalid("days", "must be from 1 to %d, not %d", maxCertificateDays, p.Days)
	}

	return nil
}

// RunHookParams are the params of run_hook.
type RunHookParams struct {
	Timeouts
}
