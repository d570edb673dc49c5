package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/inventory"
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
	argDiskMark  = "disk_id"
	argSchematic = "schematic"
)

// What a note says of a request that must take effect only once.
const (
	sending  = "sending"
	accepted = "accepted"
)

// maxSends bounds the tries at a request that never arrives.
const maxSends = 3

// settleTime is how long a node must stay as it was before a request counts as
// not taken. One that has taken its config still answers for about two seconds.
func settleTime(job *steps.Execution) time.Duration { return max(3*time.Second, 15*job.Timing.Poll) }

func configNote(node intent.Node) string { return "config:" + node.Machine }

// composer works out a recruit's config anew, and holds it to the plan.
type composer func(ctx context.Context, job *steps.Execution, step intent.Step, r *recruit) ([]byte, error)

// enter adds the recruit to the plan, and returns the arguments of its steps.
func (r *recruit) enter(plan *intent.Plan, install installer, config []byte, diff intent.Diff) (map[string]string, error) {
	facts, err := machineconfig.Read(config)
	if err != nil {
		return nil, err
	}

	if facts.Role != r.node.Role {
		return nil, fmt.Errorf("a patch changes the role of %s, which only the intent may choose: take that out of the patch", r.node.Label())
	}

	if err := r.checkInstallDisk(config); err != nil {
		return nil, err
	}

	r.node.Hostname = cmp.Or(facts.Hostname, r.node.Hostname)

	disk, _ := r.disk()
	diff.Machine = r.node.Machine

	plan.Nodes = append(plan.Nodes, r.node)
	plan.Images = append(plan.Images, intent.Image{Machine: r.node.Machine, Image: facts.InstallImage})
	plan.Diffs = append(plan.Diffs, diff)

	return map[string]string{
		argAddresses: strings.Join(inventory.AddressTexts(facts.Addresses), " "),
		argDiskMark:  markOf(disk),
		argSchematic: r.planImage(plan, install, facts.InstallImage),
	}, nil
}

// steps returns the steps that configure the recruit, find it again and check it.
func (r *recruit) steps(args map[string]string) (configure, find, verify intent.Step) {
	disk, _ := r.disk()

	configure = steps.AtBoundary(steps.NewStep(actionConfigure, r.node, "Configure %s, to install Talos %s on %s", r.node.Label(), r.node.TalosVersion, describeDisk(disk)))
	find = steps.NewStep(actionFind, r.node, "Wait for %s to come back", r.node.Label())
	verify = steps.NewStep(actionVerify, r.node, "Check the version, schematic and disk of %s", r.node.Label())
	configure.Args, find.Args, verify.Args = args, args, args

	return configure, find, verify
}

func checkDigest(job *steps.Execution, node intent.Node, digest string) error {
	for _, diff := range job.Plan.Diffs {
		if diff.Machine == node.Machine && diff.Digest == digest {
			return nil
		}
	}

	return steps.Void("the config of %s would not be the approved one", node.Label())
}

// configure has the node take its config once.
func (compose composer) configure(ctx context.Context, job *steps.Execution, step intent.Step, node intent.Node) error {
	if err := job.NoteStart(ctx); err != nil {
		return err
	}

	for sends := 0; job.Note(configNote(node)) != accepted; sends++ {
		if job.Note(configNote(node)) == sending {
			blank, err := staysBlank(ctx, job, node)
			if err != nil {
				return err
			} else if !blank {
				return job.Remember(ctx, configNote(node), accepted)
			}
		}

		if sends == maxSends {
			return fmt.Errorf("%s neither answers its config nor takes it: it stays in maintenance mode", node.Label())
		}

		if err := compose.send(ctx, job, step, node); err != nil {
			return err
		}
	}

	return nil
}

// send leaves the note at sending if the reply is lost.
func (compose composer) send(ctx context.Context, job *steps.Execution, step intent.Step, node intent.Node) error {
	client, host, err := job.OpenBlank(ctx, node)
	if err != nil {
		return fmt.Errorf("nothing was sent to %s: %w", job.Address(node).Addr(), err)
	}
	defer client.Close()

	r := &recruit{node: node, host: host}
	if disk, found := r.disk(); !found || markOf(disk) != step.Args[argDiskMark] {
		return steps.Void("%s of %s is no longer the disk that was planned", node.Disk, node.Label())
	}

	if r.devices, err = client.Devices(ctx); err != nil {
		return fmt.Errorf("nothing was sent to %s: %w", node.Label(), err)
	}

	config, err := compose(ctx, job, step, r)
	if err != nil {
		return err
	}

	if failures := job.Note(failuresNote); failures != "" {
		if err := job.Remember(ctx, sentAfterNote(node), failures); err != nil {
			return err
		}
	}

	if err := job.Remember(ctx, configNote(node), sending); err != nil {
		return err
	}

	switch err := client.Apply(ctx, config, talosops.Auto); {
	case err == nil:
		return job.Remember(ctx, configNote(node), accepted)
	case talosops.OutcomeUnknown(err), ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return errors.Join(fmt.Errorf("%s refused its config: %w", node.Label(), job.BlamePatch(node, err)), job.Remember(ctx, configNote(node), ""))
	}
}

// staysBlank reports whether the node goes on waiting for a config, and so cannot have got one.
func staysBlank(ctx context.Context, job *steps.Execution, node intent.Node) (bool, error) {
	err := job.Until(ctx, settleTime(job), func() (string, error) {
		host, err := talosx.Probe(ctx, job.Options, job.Address(node))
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
