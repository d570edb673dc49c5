package configure

import (
	"context"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// change is what the patches would do to one node.
type change struct {
	node    intent.Node
	wanted  []byte
	diff    intent.Diff
	effects machineconfig.Effects
	// restartsNode means that part of the change waits for a boot, and that the request allows one.
	restartsNode bool
}

// isStaged reports whether the node takes the change only at its next boot.
func isStaged(diff intent.Diff) bool { return diff.Reboot == string(talosops.RebootYes) }

func planConfig(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	var params intent.ApplyConfigParams
	if err := exec.Params(&params); err != nil {
		return err
	}

	survey, err := exec.Survey(ctx)
	if err != nil {
		return err
	}

	nodes, err := exec.Targets(survey, plan)
	if err != nil {
		return err
	}

	var (
		changes    []change
		outcomes   []steps.Outcome
		restarting int
	)

	for _, node := range nodes {
		c, err := planNode(ctx, exec, plan, node, params.Reboot)
		if err != nil {
			plan.Raise(intent.Blocker{Code: intent.InvalidConfig, Machine: node.Machine, Message: node.Label() + ": " + exec.Mask(err.Error())})
		} else if c != nil {
			plan.Nodes, plan.Diffs = append(plan.Nodes, node), append(plan.Diffs, c.diff)
			changes, outcomes = append(changes, *c), append(outcomes, steps.Outcome{Node: node, Config: c.wanted, Reboots: c.restartsNode})

			if c.restartsNode {
				restarting++
			}
		}
	}

	plan.Summary = fmt.Sprintf("Change the config of %d of %d nodes of %s, restarting %d", len(changes), len(nodes), exec.Cluster.Name, restarting)
	if len(changes) == 0 {
		if len(plan.Blockers) == 0 {
			plan.Summary = "Nothing to change: every node has what its patches ask for"
		}

		return nil
	}

	if err := exec.Preflight(ctx, survey, plan, outcomes...); err != nil {
		return err
	}

	warnOfEffects(survey, plan, changes)

	return planSteps(ctx, exec, survey, plan, changes)
}

// planNode returns nil if there is nothing to do on node.
func planNode(ctx context.Context, exec *steps.Execution, plan *intent.Plan, node intent.Node, mayReboot bool) (*change, error) {
	client, _, err := exec.Open(ctx, node)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	configs, err := client.Config(ctx)
	if err != nil {
		return nil, err
	}

	if configs.Trial {
		steps.BlockTrial(plan, node)

		return nil, nil
	}

	wanted, err := exec.Patched(node, steps.NextConfig(configs))
	if err != nil {
		return nil, err
	}

	digest := machineconfig.Digest(wanted)

	switch staged := hasDigest(configs.Staged, digest); {
	case hasDigest(configs.Running, digest) && (configs.Staged == nil || staged):
		return nil, nil
	case staged && !mayReboot:
		plan.WarnAs(intent.StagedConfig, "%s has its change staged already, and awaits a reboot.", node.Label())

		return nil, nil
	case configs.Staged != nil && !staged:
		plan.WarnAs(intent.StagedConfig, "%s has a staged config, which is patched too. Its diff includes what was staged.", node.Label())
	}

	// Let the node validate it: it may know documents and rules that this program does not.
	reboot, err := client.DryRun(ctx, wanted)
	if err != nil {
		return nil, exec.NamePatches(node, err)
	}

	c := &change{node: node, wanted: wanted, diff: intent.Diff{Machine: node.Machine, Against: "its running config", Digest: digest, Reboot: string(reboot)}}
	if c.effects, err = machineconfig.EffectsOf(configs.Running, wanted); err != nil {
		return nil, err
	}

	c.restartsNode = mayReboot && (reboot != talosops.RebootNo || len(c.effects.AtBoot) > 0)
	c.diff.Text, err = exec.Diff(node, configs.Running, wanted)

	return c, err
}
