package upkeep

import (
	"context"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
)

const argPowercycle = "powercycle"

// Reboot restarts one node, or all of them in turn.
func Reboot() kit.Runbook {
	return kit.Runbook{Plan: planReboot, Actions: kit.WithRollingActions(map[string]kit.Action{kit.ActionReboot: reboot})}
}

func planReboot(ctx context.Context, job *kit.Job, plan *intent.Plan) error {
	var params intent.RebootParams

	survey, err := look(ctx, job, &params)
	if err != nil {
		return err
	}

	verb, args := "Restart", map[string]string(nil)
	if params.Powercycle {
		verb, args = "Power-cycle", map[string]string{argPowercycle: "yes"}
	}

	err = planRestarts(ctx, job, survey, plan, params.Rollout, func(node intent.Node) intent.Step {
		step := kit.NewStep(kit.ActionReboot, node, "%s %s and wait until it is Ready", verb, node.Label())
		step.Args = args

		return step
	})
	if err == nil {
		plan.Summary = verb + " " + describe(job, plan.Nodes)
	}

	return err
}

func reboot(ctx context.Context, job *kit.Job, step intent.Step, node intent.Node) error {
	return job.Reboot(ctx, node, step.Args[argPowercycle] != "")
}
