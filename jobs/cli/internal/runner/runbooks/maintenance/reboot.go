package maintenance

import (
	"context"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
)

const argPowercycle = "powercycle"

// Reboot restarts one node, or all of them in turn.
func Reboot() steps.Runbook {
	return steps.Runbook{Plan: planReboot, Actions: steps.WithRollingActions(map[string]steps.Action{steps.ActionReboot: reboot})}
}

func planReboot(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	var params intent.RebootParams

	survey, err := paramsAndSurvey(ctx, exec, &params)
	if err != nil {
		return err
	}

	verb, args := "Restart", map[string]string(nil)
	if params.Powercycle {
		verb, args = "Power-cycle", map[string]string{argPowercycle: "yes"}
	}

	err = planRestarts(ctx, exec, survey, plan, params.Rollout, func(node intent.Node) intent.Step {
		step := steps.NewStep(steps.ActionReboot, node, "%s %s and wait until it is Ready", verb, node.Label())
		step.Args = args

		return step
	})
	if err == nil {
		plan.Summary = verb + " " + describe(exec, plan.Nodes)
	}

	return err
}

func reboot(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	return exec.Reboot(ctx, node, step.Args[argPowercycle] != "")
}
