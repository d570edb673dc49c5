package steps

import (
	"errors"
	"fmt"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
)

// NewStep makes a step for node, or for the whole cluster if node is zero. A
// runbook that does one action twice on a node must tell the IDs apart.
func NewStep(action string, node intent.Node, format string, args ...any) intent.Step {
	id := action
	if node.Machine != "" {
		id += ":" + node.Machine
	}

	return intent.Step{ID: id, Action: action, Machine: node.Machine, Title: fmt.Sprintf(format, args...)}
}

// AtBoundary marks a step before which the intent may stop.
func AtBoundary(step intent.Step) intent.Step {
	step.Boundary = true

	return step
}

// HasStep reports whether the approved plan has a step with this action for node.
func (e *Execution) HasStep(action string, node intent.Node) bool {
	return e.Plan != nil && slices.ContainsFunc(e.Plan.Steps, func(step intent.Step) bool {
		return step.Action == action && step.Machine == node.Machine
	})
}

// Includes reports whether node is among nodes.
func Includes(nodes []intent.Node, node intent.Node) bool {
	return slices.ContainsFunc(nodes, func(other intent.Node) bool { return other.Machine == node.Machine })
}

// ControlPlanes returns the control planes among nodes.
func ControlPlanes(nodes []intent.Node) []intent.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node intent.Node) bool { return node.Role != collections.ControlPlane })
}

// Targets returns the intent's machine, or if it names none, all members in rollout order.
func (e *Execution) Targets(survey *Survey, plan *intent.Plan) ([]intent.Node, error) {
	if e.Intent.Machine == "" {
		return survey.RolloutOrder(survey.AllNodes(plan)), nil
	}

	switch member := survey.Of(e.Intent.Machine); {
	case member == nil:
		return nil, errors.New("the machine does not answer as a member of the cluster")
	case member.Node == nil:
		return nil, fmt.Errorf("%s does not answer, so only its console or its power switch can help: %s", member.Label(), member.Silence)
	default:
		return []intent.Node{member.PlanNode()}, nil
	}
}

// WarnOfOtherTools adds the warning that other tools may still hold the old version. product is "Talos" or "Kubernetes".
func WarnOfOtherTools(plan *intent.Plan, product, version string) {
	plan.WarnAs(intent.OtherTools, "If Terraform or talhelper manages this cluster, raise its %s version to %s there before its next apply, "+
		"which could otherwise undo this upgrade.", product, version)
}

// WarnOfStaged says that restarting node changes its config too.
func WarnOfStaged(plan *intent.Plan, node intent.Node) {
	plan.WarnAs(intent.StagedConfig, "%s has a staged config, which its restart puts into effect.", node.Label())
}

// BlockTrial blocks the plan because node runs a config in try mode, which another write would make permanent.
func BlockTrial(plan *intent.Plan, node intent.Node) {
	plan.Raise(intent.Blocker{
		Code: intent.TrialPending, Machine: node.Machine,
		Message: node.Label() + " runs a config that it has not saved, as it does in try mode. " +
			"Wait until it goes back, or keep that config with talosctl, or restart the node.",
	})
}

// RefuseOldTalos blocks the plan, once for each of these nodes that runs a Talos older than 1.8.
// Preflight calls it; a runbook without a preflight does so itself.
func RefuseOldTalos(plan *intent.Plan, nodes ...intent.Node) {
	for _, blocker := range preflight.TooOld(nodes...) {
		if !slices.ContainsFunc(plan.Blockers, func(raised intent.Blocker) bool { return raised.Message == blocker.Message }) {
			plan.Raise(blocker)
		}
	}
}
