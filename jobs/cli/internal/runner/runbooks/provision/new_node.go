package provision

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

// lastTalosHidingVersion is the last Talos that does not report its version in maintenance mode.
const lastTalosHidingVersion = "v1.9.0"

// newNode is a blank machine on its way to becoming a node.
type newNode struct {
	intent.NewNode
	node    intent.Node
	host    *talosx.Host
	devices *machineconfig.Devices
}

// inspect looks at a machine that the intent wants, which must be in maintenance mode.
func inspect(ctx context.Context, exec *steps.Execution, machineID string, params intent.NewNode) (*newNode, error) {
	machine, found := exec.Machine(machineID)
	if !found {
		return nil, fmt.Errorf("the machine %q is not assigned to this cluster", machineID)
	}

	if err := params.Validate(); err != nil {
		return nil, err
	}

	node := steps.RecordedNode(machine)

	client, host, err := exec.OpenBlank(ctx, node)
	if err != nil {
		return nil, fmt.Errorf("%s must answer in maintenance mode: %w", node.Label(), err)
	}
	defer client.Close()

	devices, err := client.Devices(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", node.Label(), err)
	}

	node.UUID, node.Serial, node.MACs = host.Node.UUID, host.Node.Serial, host.Node.MACs
	node.Role, node.Hostname = params.Role, cmp.Or(params.Hostname, host.Node.Hostname)

	return &newNode{NewNode: params, node: node, host: host, devices: devices}, nil
}

// contract is the version whose config the machine understands both as it has booted and once it is installed.
func (n *newNode) contract(installed string) string {
	return slices.MinFunc([]string{installed, cmp.Or(n.host.Node.Version, lastTalosHidingVersion)}, versions.Compare)
}

// validate checks a config against the Talos that will be installed, and against the booted one, which must accept it first.
func (n *newNode) validate(plan *intent.Plan, exec *steps.Execution, config []byte) error {
	warnings, err := validateFor(config, n.node.TalosVersion)
	if err != nil {
		return fmt.Errorf("%s: %w", n.node.Label(), exec.NamePatches(n.node, err))
	}

	for _, warning := range warnings {
		plan.WarnAs(intent.ConfigWarning, "The config of %s: %s", n.node.Label(), exec.Mask(warning))
	}

	if booted := n.host.Node.Version; booted != "" && booted != n.node.TalosVersion {
		if _, err := validateFor(config, booted); err != nil {
			return fmt.Errorf("%s has booted Talos %s, which would refuse its config; boot it from %s: %w", n.node.Label(), booted, n.node.TalosVersion, err)
		}
	}

	return nil
}

// outcome describes the node for the preflight.
func (n *newNode) outcome(exec *steps.Execution, config []byte) steps.Outcome {
	return steps.Outcome{
		Node: n.node, Config: config, Blank: n.host.Snapshot, TalosVersion: n.node.TalosVersion, RegistryNamed: exec.Cluster.InstallerRegistry != "",
	}
}

// validateFor adds the check of the kubelet's version, which machinery leaves to the node.
func validateFor(config []byte, talosVersion string) (warnings []string, err error) {
	facts, err := machineconfig.Read(config)
	if err != nil {
		return nil, err
	}

	if versions.KubernetesOn(talosVersion, facts.KubernetesVersion) == versions.Unsupported {
		return nil, fmt.Errorf("the machine config is not valid: Talos %s does not support Kubernetes %s", talosVersion, facts.KubernetesVersion)
	}

	return machineconfig.Validate(config, talosVersion)
}

func warnOfEvenEtcd(plan *intent.Plan, members int) {
	if members%2 == 0 {
		plan.WarnAs(intent.EvenMembers, "etcd will have %d members. An even number survives no more failures than %d do, and has one more to fail.", members, members-1)
	}
}
