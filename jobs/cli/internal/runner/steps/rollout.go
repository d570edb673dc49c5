package steps

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
	"talos-manager/jobs/internal/clustersync"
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

// RolloutOrder returns nodes in the order of intent.RolloutKey, by their current health.
func (s *Survey) RolloutOrder(nodes []intent.Node) []intent.Node {
	key := func(node intent.Node) intent.RolloutKey {
		m := s.Of(node.Machine)

		return intent.RolloutKey{Role: node.Role, Fitness: m.fitness(), Last: m != nil && m.goesLast(), Leader: m != nil && m.LeadsEtcd()}
	}

	return slices.SortedStableFunc(slices.Values(nodes), func(a, b intent.Node) int { return key(a).Compare(key(b)) })
}

// fitness ranks a member by how much the cluster depends on it, lowest first.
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
			return nil, fmt.Errorf("%s names %q, but no member has that id, hostname or address", param, name)
		case 1:
			nodes = append(nodes, named[0].PlanNode())
		default:
			return nil, fmt.Errorf("%s names %q, which matches %d members: give the machine's id", param, name, len(named))
		}
	}

	return nodes, nil
}

// ResolveRecordedNodes is ResolveNodes by the server's records, so that a name means the same while its node is down.
func (e *Execution) ResolveRecordedNodes(param string, names ...string) ([]intent.Node, error) {
	var recorded Survey
	for i, machine := range e.Machines {
		member := clustersync.Member{Hostname: machine.Hostname, Addresses: machine.Addresses}
		recorded.Members = append(recorded.Members, &Member{Member: member, Machine: &e.Machines[i]})
	}

	return recorded.ResolveNodes(param, names...)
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

// CanDrain is false for a node that is not known to be Ready, if the intent's gate may let such a node pass.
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

// planHook adds the hook's step, unless its Job might never run and so would block the repair of the other nodes.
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
