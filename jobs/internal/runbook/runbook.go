// Package runbook says how each kind of intent is planned and carried out. The
// runbooks are in the packages below it, and what they share is in kit.
package runbook

import (
	"context"
	"fmt"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/configure"
	"talos-manager/jobs/internal/runbook/grow"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/jobs/internal/runbook/kubeupgrade"
	"talos-manager/jobs/internal/runbook/shrink"
	"talos-manager/jobs/internal/runbook/upgrade"
	"talos-manager/jobs/internal/runbook/upkeep"
)

func of(kind intent.Kind) (kit.Runbook, error) {
	runbook, known := map[intent.Kind]kit.Runbook{
		intent.AddNode:        grow.AddNode(),
		intent.CreateCluster:  grow.CreateCluster(),
		intent.RemoveNode:     shrink.RemoveNode(),
		intent.DestroyCluster: shrink.DestroyCluster(),
		intent.ApplyConfig:    configure.ApplyConfig(),

		intent.Rollback:          upkeep.Rollback(),
		intent.Reboot:            upkeep.Reboot(),
		intent.Uncordon:          upkeep.Uncordon(),
		intent.EtcdSnapshot:      upkeep.EtcdSnapshot(),
		intent.RenewTalosconfig:  upkeep.RenewTalosconfig(),
		intent.RunHook:           upkeep.RunHook(),
		intent.UpgradeTalos:      upgrade.Talos(),
		intent.UpgradeKubernetes: kubeupgrade.Kubernetes(),
	}[kind]
	if !known {
		return runbook, fmt.Errorf("this runner does not know intents of the kind %q: use one as new as the server", kind)
	}

	return runbook, nil
}

// Plan works out the job's plan with reads only. What keeps it from being made
// becomes a blocker, so that the person who waits for the plan learns why.
func Plan(ctx context.Context, job *kit.Job) (*intent.Plan, error) {
	runbook, err := of(job.Intent.Kind)
	if err != nil {
		return nil, err
	}

	plan := &intent.Plan{Accept: job.Accepted()}
	if err := runbook.Plan(ctx, job, plan); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		plan.Block("%s", job.Mask(err.Error()))
	}

	if len(plan.Steps) > 0 {
		job.WarnOfExpiry(plan)
	}

	plan.Hash = plan.Sum()

	return plan, nil
}

// Perform carries out one step of the job's approved plan.
func Perform(ctx context.Context, job *kit.Job, step intent.Step) error {
	runbook, err := of(job.Intent.Kind)
	if err != nil {
		return err
	}

	action := runbook.Actions[step.Action]
	if action == nil {
		return fmt.Errorf("%s has no step %q", job.Intent.Kind, step.Action)
	}

	if step.Machine == "" {
		return job.BlameExpiry(action(ctx, job, step, intent.Node{}))
	}

	// The plan came by way of the server, so it may name only what the intent itself could.
	i := slices.IndexFunc(job.Plan.Nodes, func(node intent.Node) bool { return node.Machine == step.Machine })
	if i < 0 || !job.MayTouch(job.Plan.Nodes[i]) {
		return kit.Void("the step %q is for a machine that this intent does not cover", step.Title)
	}

	return job.BlameExpiry(action(ctx, job, step, job.Plan.Nodes[i]))
}
