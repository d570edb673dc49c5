package steps

import (
	"context"
	"slices"

	"talos-manager/collections/intent"
)

// MustRecheck reports whether the checks before a step on a machine must be repeated. Anyone with a runner's token
// can report a step as done, so another's word counts only if the node shows that work on it is under way.
func (e *Execution) MustRecheck(ctx context.Context, machineID string) bool {
	if !e.TakenOver {
		return false
	}

	survey, err := e.Survey(ctx)
	if err != nil {
		return false // as while a lone control plane restarts
	}

	member := survey.Of(machineID)

	return member != nil && member.Node != nil && member.Kubernetes != nil && member.Kubernetes.Ready && !member.Kubernetes.Cordoned
}

// plansDrain reports whether the approved plan drains node.
func (e *Execution) plansDrain(node intent.Node) bool {
	return e.Plan != nil && slices.ContainsFunc(e.Plan.Steps, func(step intent.Step) bool {
		return step.Action == ActionDrain && step.Machine == node.Machine
	})
}
