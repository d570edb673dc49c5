package upkeep

import (
	"context"
	"errors"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
)

// RunHook runs the cluster's after-node hook alone, for one node or for each in turn.
// No gate comes first, since the hook may be what makes the gates hold.
func RunHook() kit.Runbook {
	return kit.Runbook{Plan: planHook, Actions: kit.WithRollingActions(nil)}
}

func planHook(ctx context.Context, job *kit.Job, plan *intent.Plan) error {
	if job.Cluster.AfterNodeHook == "" {
		return errors.New("the cluster has no after-node hook: its owner can set one")
	}

	survey, err := look(ctx, job, &intent.RunHookParams{})
	if err != nil {
		return err
	}

	if plan.Nodes, err = targets(job, survey, plan); err != nil {
		return err
	}

	for _, node := range plan.Nodes {
		plan.Steps = append(plan.Steps, kit.AtBoundary(job.HookStep(node)))
	}

	plan.Summary = "Run the after-node hook for " + describe(job, plan.Nodes)

	return nil
}
