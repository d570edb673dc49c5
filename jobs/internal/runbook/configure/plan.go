// Package configure holds the runbook that brings nodes' configs in line with their cluster's patches.
package configure

import (
	"context"
	"errors"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

const actionApply = "apply"

// ApplyConfig applies a cluster's patches to its nodes, or to one of them.
func ApplyConfig() kit.Runbook {
	return kit.Runbook{Plan: planConfig, Actions: kit.WithRollingActions(map[string]kit.Action{actionApply: apply})}
}

// change is a node's config as it is, and as the patches would have it.
type change struct {
	talosops.Configs
	wanted []byte
}

// readChange patches the staged config if there is one, which would otherwise be lost.
func readChange(ctx context.Context, job *kit.Job, client *talosops.Client, node intent.Node) (change, error) {
	configs, err := client.Config(ctx)
	if err != nil {
		return change{}, err
	}

	base := configs.Running
	if configs.Staged != nil {
		base = configs.Staged
	}

	job.Conceal(machineconfig.Secrets(base)...)

	patches, err := job.PatchesFor(node)
	if err != nil {
		return change{}, err
	}

	wanted, err := machineconfig.Patch(base, patches...)

	return change{Configs: configs, wanted: wanted}, err
}

func (c change) isRunning(digest string) bool {
	return machineconfig.Digest(c.Running) == digest && (c.Staged == nil || c.isStaged(digest))
}

func (c change) isStaged(digest string) bool {
	return c.Staged != nil && machineconfig.Digest(c.Staged) == digest
}

func planConfig(ctx context.Context, job *kit.Job, plan *intent.Plan) error {
	var params intent.ApplyConfigParams
	if err := job.Params(&params); err != nil {
		return err
	}

	survey, err := job.Survey(ctx)
	if err != nil {
		return err
	}

	nodes, err := targets(job, survey, plan)
	if err != nil {
		return err
	}

	var restarting []intent.Node

	for _, node := range nodes {
		diff, err := planNode(ctx, job, plan, node, params.Reboot)
		if err != nil {
			plan.BlockAs(intent.InvalidConfig, "%s: %s", node.Label(), job.Mask(err.Error()))
		} else if diff != nil {
			plan.Nodes, plan.Diffs = append(plan.Nodes, node), append(plan.Diffs, *diff)

			if params.Reboot && diff.Reboot != string(talosops.RebootNo) {
				restarting = append(restarting, node)
			}
		}
	}

	plan.Summary = fmt.Sprintf("Change the config of %d of %d nodes of %s, restarting %d", len(plan.Nodes), len(nodes), job.Cluster.Name, len(restarting))
	if len(plan.Nodes) == 0 && len(plan.Blockers) == 0 {
		plan.Summary = "Nothing to change: every node has what its patches ask for"
	}

	drain := len(restarting) > 0 && kit.PlanDowntime(survey, plan, restarting...)
	planSteps(plan, params.Reboot, drain)

	if drain {
		return job.ForecastDrains(ctx, plan, restarting...)
	}

	return nil
}

func targets(job *kit.Job, survey *kit.Survey, plan *intent.Plan) ([]intent.Node, error) {
	if job.Intent.Machine == "" {
		return survey.Everyone(plan), nil
	}

	member := survey.Of(job.Intent.Machine)
	if member == nil || member.Node == nil {
		return nil, errors.New("the machine does not answer as a member of the cluster")
	}

	return []intent.Node{member.PlanNode()}, nil
}

// planNode returns nil if there is nothing to do on node.
func planNode(ctx context.Context, job *kit.Job, plan *intent.Plan, node intent.Node, mayReboot bool) (*intent.Diff, error) {
	client, _, err := job.Open(ctx, node)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	c, err := readChange(ctx, job, client, node)
	if err != nil {
		return nil, err
	}

	digest := machineconfig.Digest(c.wanted)

	switch {
	case c.isRunning(digest):
		return nil, nil
	case c.isStaged(digest) && !mayReboot:
		plan.WarnAs(intent.StagedConfig, "%s has its change staged already, and awaits a reboot.", node.Label())

		return nil, nil
	case c.Staged != nil && !c.isStaged(digest):
		plan.WarnAs(intent.StagedConfig, "%s has a staged config, which is patched too. Its diff includes what was staged.", node.Label())
	}

	// The node is the judge: it knows documents and rules that this program may not.
	reboot, err := client.DryRun(ctx, c.wanted)
	if err != nil {
		return nil, err
	}

	if reboot == talosops.RebootUnknown {
		plan.WarnAs(intent.AtNextBoot, "%s runs Talos %s, which does not say whether a change needs a reboot. It is applied at once, and part of it may wait for one.",
			node.Label(), node.TalosVersion)
	}

	text, err := machineconfig.Diff(c.Running, c.wanted, job.Concealed()...)

	return &intent.Diff{Machine: node.Machine, Against: "its running config", Text: text, Digest: digest, Reboot: string(reboot)}, err
}

func planSteps(plan *intent.Plan, mayReboot, drain bool) {
	restarts := false

	for i, node := range plan.Nodes {
		reboot := talosops.Reboot(plan.Diffs[i].Reboot)

		write := kit.AtBoundary(kit.NewStep(actionApply, node, "Apply the config to %s", node.Label()))
		if reboot == talosops.RebootYes {
			write.Title = "Stage the config on " + node.Label() + " for its next boot"
		}

		if !mayReboot || reboot == talosops.RebootNo {
			plan.Steps = append(plan.Steps, write)

			continue
		}

		restarts = true
		restart := kit.NewStep(kit.ActionReboot, node, "Restart %s and wait until it is Ready", node.Label())

		if drain {
			plan.Steps = append(plan.Steps, kit.GateStep(node), write, kit.NewStep(kit.ActionDrain, node, "Cordon and drain %s", node.Label()),
				restart, kit.NewStep(kit.ActionUncordon, node, "Uncordon %s", node.Label()))
		} else {
			plan.Steps = append(plan.Steps, kit.GateStep(node), write, restart)
		}
	}

	if restarts {
		plan.Steps = append(plan.Steps, kit.GateStep(intent.Node{}))
	}
}
