package kubeupgrade

import (
	"context"
	"slices"
	"strings"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
)

// gateLifetime is how long a passed gate stays valid.
const gateLifetime = time.Minute

// awaitHealth is the gate for a change that restarts no node. It also checks that no member has joined since the plan.
func awaitHealth(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
	survey, err := exec.LiveGate(ctx, node)
	if err != nil {
		return err
	}

	return survey.CheckNoNewMember(exec.Plan)
}

func gateID(change intent.Step) string { return intent.ActionGate + ":" + change.ID }

// gate repeats the step's own gate if a pause or a crash has made that old. A disabled component has
// no gate of its own, but the API server may restart with the scheduler's settings whether that runs or not.
func (c change) gate(ctx context.Context, step intent.Step) error {
	if c.component == machineconfig.Proxy || justPassed(c.exec.Intent, gateID(step)) {
		return nil
	}

	return awaitHealth(ctx, c.exec, step, c.node)
}

// justPassed compares the server's timestamp with the runner's clock. If the clocks differ, the gate is merely repeated.
func justPassed(record intent.Record, gate string) bool {
	return slices.ContainsFunc(record.Steps, func(step intent.Progress) bool {
		if step.ID != gate {
			return false
		}

		finished, err := time.Parse(time.RFC3339, strings.Replace(step.Finished, " ", "T", 1))

		return err == nil && time.Since(finished).Abs() < gateLifetime
	})
}
