package maintenance

import (
	"context"
	"errors"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
)

// RunHook runs the cluster's after-node hook alone, for one node or for each in turn.
// No gate comes first, since the hook may be what makes the gates hold.
func RunHook() steps.Runbook {
	return steps.Runbook{Plan: planHook, Actions: steps.WithRollingActions(nil)}
}

func planHook(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	if exec.Cluster.AfterNodeHook == "" {
		return errors.New("the cluster has no after-node hook: its owner can set one")
	}

	survey, err := paramsAndSurvey(ctx, exec, &intent.RunHookParams{})
	if err != nil {
		return err
	}

	if plan.Nodes, err = exec.Targets(survey, plan); err != nil {
		return err
	}

	for _, node := range plan.Nodes {
		plan.Steps = append(plan.Steps, steps.AtBoundary(exec.HookStep(node)))
	}

	plan.Summary = "Run the after-node hook for " + describe(exec, plan.Nodes)

	return nil
}
