// Package provision holds the runner's runbooks that turn blank machines into nodes: add_node and create_cluster.
package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// The actions that both runbooks have.
const (
	actionConfigure = "configure"
	actionFind      = "find"
	actionVerify    = "verify"
)

// The arguments that their steps share.
const (
	argAddresses = "addresses"
	argDiskID    = "disk_id"
	argSchematic = "schematic"
)

// The values of a note about a request that must take effect only once.
const (
	sending  = "sending"
	accepted = "accepted"
)

// maxSends bounds the tries at a request that never arrives.
const maxSends = 3

// confirmTime is how long a node must stay unchanged before a request counts as lost. A node that has accepted its config
// still answers in maintenance mode for about two seconds.
func confirmTime(exec *steps.Execution) time.Duration { return max(3*time.Second, 15*exec.Timing.Poll) }

func configNote(node intent.Node) string { return "config:" + node.Machine }

// configBuilder generates a new node's config again, and checks that it is the approved one.
type configBuilder func(ctx context.Context, exec *steps.Execution, step intent.Step, n *newNode) ([]byte, error)

// addToPlan adds the node to the plan, and returns the arguments of its steps.
func (n *newNode) addToPlan(plan *intent.Plan, install installer, config []byte, diff intent.Diff) (map[string]string, error) {
	facts, err := machineconfig.Read(config)
	if err != nil {
		return nil, err
	}

	if facts.Role != n.node.Role {
		return nil, fmt.Errorf("a patch changes the role of %s, which only the intent may choose: take that out of the patch", n.node.Label())
	}

	if err := n.checkInstallDisk(config); err != nil {
		return nil, err
	}

	n.node.Hostname = cmp.Or(facts.Hostname, n.node.Hostname)

	disk, _ := n.disk()
	diff.Machine = n.node.Machine

	plan.Nodes = append(plan.Nodes, n.node)
	plan.Images = append(plan.Images, intent.Image{Machine: n.node.Machine, Image: facts.InstallImage})
	plan.Diffs = append(plan.Diffs, diff)

	return map[string]string{
		argAddresses: output.Join(facts.Addresses, " "),
		argDiskID:    diskID(disk),
		argSchematic: n.planImage(plan, install, facts.InstallImage),
	}, nil
}

// steps returns the steps that configure the node, find it again and verify it.
func (n *newNode) steps(args map[string]string) (configure, find, verify intent.Step) {
	disk, _ := n.disk()

	configure = steps.AtBoundary(steps.NewStep(actionConfigure, n.node, "Configure %s, to install Talos %s on %s", n.node.Label(), n.node.TalosVersion, describeDisk(disk)))
	find = steps.NewStep(actionFind, n.node, "Wait for %s to come back", n.node.Label())
	verify = steps.NewStep(actionVerify, n.node, "Check the version, schematic and disk of %s", n.node.Label())
	configure.Args, find.Args, verify.Args = args, args, args

	return configure, find, verify
}

func checkDigest(exec *steps.Execution, node intent.Node, digest string) error {
	for _, diff := range exec.Plan.Diffs {
		if diff.Machine == node.Machine && diff.Digest == digest {
			return nil
		}
	}

	return steps.PlanOutdated("the config of %s would not be the approved one", node.Label())
}

// configure sends the node its config, and sends it again only if it cannot have arrived.
func (buildConfig configBuilder) configure(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	if err := exec.RecordBaseline(ctx); err != nil {
		return err
	}

	for sends := 0; exec.Note(configNote(node)) != accepted; sends++ {
		if exec.Note(configNote(node)) == sending {
			blank, err := staysBlank(ctx, exec, node)
			if err != nil {
				return err
			} else if !blank {
				return exec.SetNote(ctx, configNote(node), accepted)
			}
		}

		if sends == maxSends {
			return fmt.Errorf("%s has neither acknowledged nor applied its config, and stays in maintenance mode", node.Label())
		}

		if err := buildConfig.send(ctx, exec, step, node); err != nil {
			return err
		}
	}

	return nil
}

// send applies the config once. If the reply is lost, the node's note stays at "sending".
func (buildConfig configBuilder) send(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	client, host, err := exec.OpenBlank(ctx, node)
	if err != nil {
		return fmt.Errorf("nothing was sent to %s: %w", exec.Address(node).Addr(), err)
	}
	defer client.Close()

	n := &newNode{node: node, host: host}
	if disk, found := n.disk(); !found || diskID(disk) != step.Args[argDiskID] {
		return steps.PlanOutdated("%s of %s is no longer the disk that was planned", node.Disk, node.Label())
	}

	if n.devices, err = client.Devices(ctx); err != nil {
		return fmt.Errorf("nothing was sent to %s: %w", node.Label(), err)
	}

	config, err := buildConfig(ctx, exec, step, n)
	if err != nil {
		return err
	}

	if failures := exec.Note(failuresNote); failures != "" {
		if err := exec.SetNote(ctx, sentAfterNote(node), failures); err != nil {
			return err
		}
	}

	if err := exec.SetNote(ctx, configNote(node), sending); err != nil {
		return err
	}

	switch err := client.Apply(ctx, config, talosops.Auto); {
	case err == nil:
		return exec.SetNote(ctx, configNote(node), accepted)
	case talosops.OutcomeUnknown(err), ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return errors.Join(fmt.Errorf("%s refused its config: %w", node.Label(), exec.NamePatches(node, err)), exec.SetNote(ctx, configNote(node), ""))
	}
}

// staysBlank reports whether the node goes on waiting for a config, and so cannot have got one.
func staysBlank(ctx context.Context, exec *steps.Execution, node intent.Node) (bool, error) {
	err := exec.WaitUntil(ctx, confirmTime(exec), func() (string, error) {
		host, err := talosx.Probe(ctx, exec.Options, exec.Address(node))
		if err == nil && host.Mode == talosx.Maintenance && steps.IsNode(node, host.Node) {
			return "it is not known yet whether " + node.Label() + " got its config", nil
		}

		return "", nil
	})
	if errors.Is(err, steps.ErrTimeout) {
		return true, nil
	}

	return false, err
}
