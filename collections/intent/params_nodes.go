package intent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

const controlPlane, worker = "controlplane", "worker"

// NewNode is what a blank machine is to become. It is what an add_node intent stores as its params.
type NewNode struct {
	Role        string `json:"role"`
	InstallDisk string `json:"install_disk,omitempty"`
	Hostname    string `json:"hostname,omitempty"`
	Schematic   string `json:"schematic,omitempty"`
	// Like is the id, hostname or address of the member whose config is copied.
	Like string `json:"like,omitempty"`
}

// Validate implements Params.
func (n NewNode) Validate() error {
	switch {
	case n.Role != controlPlane && n.Role != worker:
		return invalid("role", "must be %q or %q", controlPlane, worker)
	case len(n.Like) > MaxHostname:
		return invalid("like", "must be the id, hostname or address of a member")
	default:
		return cmp.Or(CheckHostname(n.Hostname), CheckSchematic(n.Schematic), CheckInstallDisk(n.InstallDisk))
	}
}

// AddNodeParams are the params of a request for add_node.
type AddNodeParams struct {
	NewNode
	// Patch is a config patch for this machine alone. The server moves it to the patches collection.
	Patch string `json:"patch,omitempty"`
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

// Validate implements Params.
func (p RemoveNodeParams) Validate() error { return checkDuration("drain_timeout", p.DrainTimeout) }

// ApplyConfigParams are the params of apply_config. With the intent's machine
// set, only that node is configured.
type ApplyConfigParams struct {
	// Reboot restarts the nodes whose change needs it, one at a time. Otherwise that change is staged.
	Reboot bool `json:"reboot,omitempty"`
	// TryTimeout is how long a node runs a change to its network before it goes back, unless the change is kept.
	TryTimeout string `json:"try_timeout,omitempty"`
	Timeouts
}

// Validate implements Params.
func (p ApplyConfigParams) Validate() error {
	return cmp.Or(checkDuration("try_timeout", p.TryTimeout), p.Timeouts.Validate())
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

// Validate implements Params.
func (p CreateClusterParams) Validate() error {
	if _, err := KubernetesURL(p.KubernetesEndpoint); err != nil {
		return &ParamError{Param: "kubernetes_endpoint", Problem: err.Error()}
	}

	if _, ok := parseRelease(p.KubernetesVersion); !ok && p.KubernetesVersion != "" {
		return invalid("kubernetes_version", "must be a version, such as 1.34.3, not %.60q", p.KubernetesVersion)
	}

	if _, ok := parseRelease(p.TalosVersion); !ok && p.TalosVersion != "" {
		return invalid("talos_version", "must be a version, such as v1.13.9, not %.60q", p.TalosVersion)
	}

	return validateMembers(p.Machines)
}

func validateMembers(members []NewMember) error {
	machines, hostnames := map[string]bool{}, map[string]bool{}

	for i, member := range members {
		err := member.Validate()

		switch {
		case member.Like != "":
			err = errors.New("like cannot be used, since a new cluster has no member to copy")
		case machines[member.Machine]:
			err = errors.New("it is listed twice")
		case member.Hostname != "" && hostnames[member.Hostname]:
			err = &ParamError{Param: "hostname", Problem: fmt.Sprintf("another machine has the hostname %q too", member.Hostname)}
		}

		if inParam, ok := errors.AsType[*ParamError](err); ok {
			inParam.Machine = member.Machine
		}

		if err != nil {
			return fmt.Errorf("machine %d: %w", i+1, err)
		}

		machines[member.Machine], hostnames[member.Hostname] = true, true
	}

	if !slices.ContainsFunc(members, func(member NewMember) bool { return member.Role == controlPlane }) {
		return errors.New("machines must list at least one control plane")
	}

	return nil
}

// NewMember is one machine of a new cluster.
type NewMember struct {
	Machine string `json:"machine"`
	NewNode
}

// DestroyClusterParams are the params of destroy_cluster.
type DestroyClusterParams struct {
	// Confirm is the cluster's name. The server compares it at the request, the approval and the start.
	Confirm string `json:"confirm"`
}

// Validate implements Params.
func (DestroyClusterParams) Validate() error { return nil }
