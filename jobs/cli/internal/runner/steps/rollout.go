package steps

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
)

// Rollout describes a restart of nodes, one at a time.
type Rollout struct {
	intent.Rollout
	// Nodes restart in this order.
	Nodes []intent.Node
	// Steps gives what is done to a node between its drain and its uncordoning.
	Steps func(intent.Node) []intent.Step
	// BeforeDrain, if set, gives what is done to a node between its gate and its drain.
	BeforeDrain func(intent.Node) []intent.Step
	// TalosVersion, if set, is what each gate requires of the nodes that have restarted.
	TalosVersion          string
	PauseAfterFirstWorker bool
}

// RolloutOrder sorts nodes: control planes with the etcd leader last, then workers. Within a role
// the unwell go first, since the cluster can best spare them, and those that are so labelled last.
func (s *Survey) RolloutOrder(nodes []intent.Node) []intent.Node {
	rank := func(node intent.Node) int {
		switch member := s.Of(node.Machine); {
		case member == nil:
			return 0
		case member.LeadsEtcd():
			return 2
		case member.goesLast():
			return 1
		default:
			return 0
		}
	}

	return slices.SortedStableFunc(slices.Values(nodes), func(a, b intent.Node) int {
		return cmp.Or(strings.Compare(a.Role, b.Role), cmp.Compare(s.Of(a.Machine).fitness(), s.Of(b.Machine).fitness()), cmp.Compare(rank(a), rank(b)))
	})
}

// fitness is the lower, the less the member does for the cluster.
func (m *Member) fitness() int {
	switch {
	case m == nil || !m.isUnwell():
		return 3
	case m.Role == collections.ControlPlane && !m.EtcdHealthy():
		return 0
	case m.Role == collections.ControlPlane && !m.servesAPI():
		return 1
	default:
		return 2
	}
}

func (m *Member) goesLast() bool {
	return m.Machine != nil && m.Machine.Labels[intent.OrderLabel] == intent.OrderLast ||
		m.Kubernetes != nil && m.Kubernetes.Labels[intent.OrderLabel] == intent.OrderLast
}

// ResolveNodes finds the member that each name stands for, by id, hostname or
// address, and returns them in the names' order. An error names param.
func (s *Survey) ResolveNodes(param string, names ...string) ([]intent.Node, error) {
	nodes := make([]intent.Node, 0, len(names))

	for _, name := range names {
		named := slices.DeleteFunc(slices.Clone(s.Members), func(m *Member) bool { return !m.isCalled(strings.TrimSpace(name)) })

		switch len(named) {
		case 0:
			return nil, fmt.Errorf("%s names %q, which is the id, hostname or address of no member", param, name)
		case 1:
			nodes = append(nodes, named[0].PlanNode())
		default:
			return nil, fmt.Errorf("%s names %q, which fits %d members: give the machine's id", param, name, len(named))
		}
	}

	return nodes, nil
}

func (m *Member) isCalled(name string) bool {
	if m.Machine == nil {
		return false
	}

	if address, err := netip.ParseAddr(name); err == nil {
		return address == m.Machine.Address || slices.Contains(m.Addresses, address)
	}

	return name == m.Machine.ID || strings.EqualFold(name, m.Hostname) || strings.EqualFold(name, preflight.ShortName(m.Hostname))
}

// PlanRollout appends each node's steps (gate, drain, the rollout's own, uncordon, hook) and a last gate.
// It blocks what would cost etcd its quorum, and warns of downtime and of drains that would stall.
// The caller fills in plan.Nodes.
func (e *Execution) PlanRollout(ctx context.Context, survey *Survey, plan *intent.Plan, rollout Rollout) error {
	if len(rollout.Nodes) == 0 {
		return nil
	}

	e.PlanGates(ctx, survey, plan)

	drained, err := e.planDrains(ctx, survey, plan, rollout)
	if err != nil {
		return err
	}

	pause := rollout.PauseAfterFirstWorker

	for _, node := range rollout.Nodes {
		plan.Steps = append(plan.Steps, e.stepsFor(node, rollout, Includes(drained, node))...)
		e.planHook(survey, plan, node)

		if pause && node.Role == collections.Worker {
			plan.Steps, pause = append(plan.Steps, PauseStep(node)), false
		}
	}

	// A repair is done when its own node is, whatever else is still wrong.
	if e.RepairTarget() == "" {
		plan.Steps = append(plan.Steps, rollout.gateStep(intent.Node{}))
	}

	return nil
}

// Includes reports whether node is among nodes.
func Includes(nodes []intent.Node, node intent.Node) bool {
	return slices.ContainsFunc(nodes, func(other intent.Node) bool { return other.Machine == node.Machine })
}

// CanDrain is false for a node that is not known to be Ready, in an intent whose gate may pass it so.
func (e *Execution) CanDrain(survey *Survey, node intent.Node) bool {
	member := survey.Of(node.Machine)

	return e.RepairTarget() == "" && !e.acceptsUnwell() || member != nil && member.Kubernetes != nil && member.Kubernetes.Ready
}

// planDrains returns the nodes that are to be drained.
func (e *Execution) planDrains(ctx context.Context, survey *Survey, plan *intent.Plan, rollout Rollout) ([]intent.Node, error) {
	undrained, err := survey.ResolveNodes("no_drain", rollout.NoDrain...)
	if err != nil || !PlanDowntime(survey, plan, rollout.Nodes...) {
		return nil, err
	}

	var drained []intent.Node

	for _, node := range rollout.Nodes {
		switch {
		case Includes(undrained, node):
			plan.WarnAs(intent.NotDrained, "%s is not drained, as no_drain asks: its pods stop with it, whatever their disruption budgets.", node.Label())
		case !e.CanDrain(survey, node):
			plan.WarnAs(intent.NotDrained, "%s is not known to be Ready, so it is not drained: its pods could not be seen to stop.", node.Label())
		default:
			drained = append(drained, node)
		}
	}

	if len(drained) == 0 {
		return nil, nil
	}

	return drained, e.forecastDrains(ctx, plan, rollout.EvictBarePods, drained)
}

func (e *Execution) stepsFor(node intent.Node, rollout Rollout, drained bool) []intent.Step {
	steps := []intent.Step{rollout.gateStep(node)}

	if rollout.BeforeDrain != nil {
		steps = append(steps, rollout.BeforeDrain(node)...)
	}

	if drained {
		steps = append(steps, NewStep(ActionDrain, node, "Cordon and drain %s", node.Label()))
	}

	steps = append(steps, rollout.Steps(node)...)

	if drained {
		steps = append(steps, NewStep(ActionUncordon, node, "Uncordon %s", node.Label()))
	}

	return steps
}

// planHook leaves the hook out where its Job might never run, and so would bar the repair of the other nodes.
func (e *Execution) planHook(survey *Survey, plan *intent.Plan, node intent.Node) {
	switch {
	case e.Cluster.AfterNodeHook == "":
	case e.acceptsUnwell() && !e.CanDrain(survey, node):
		plan.WarnAs(intent.ClusterUnwell, "The after-node hook is not run for %s, which is not known to be Ready. A run_hook intent runs it later.", node.Label())
	default:
		plan.Steps = append(plan.Steps, e.HookStep(node))
	}
}

func (r Rollout) gateStep(node intent.Node) intent.Step {
	step := GateStep(node)
	if r.TalosVersion != "" {
		step.Args = map[string]string{argTalosVersion: r.TalosVersion}
	}

	return step
}

// WarnOfOtherTools adds to an upgrade's plan the warning that other tools hold the old version.
// product is "Talos" or "Kubernetes".
func WarnOfOtherTools(plan *intent.Plan, product, version string) {
	plan.WarnAs(intent.OtherTools, "%s, raise its %s version to %s there before its next apply, which could otherwise undo this upgrade.", Reminder, product, version)
}

// Reminder starts the warning that is shown again once the upgrade is done.
const Reminder = "If Terraform or talhelper manages this cluster"
