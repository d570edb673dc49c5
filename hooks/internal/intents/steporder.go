package intents

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
)

// gateAction checks the cluster just before the step that follows it.
const gateAction = "gate"

func digest(facts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", facts)))
}

// orderOf stands for the order of a plan's steps, which Plan.Sum leaves out: runners
// of every release compute that for themselves. Two plans have the same order if they
// differ only in which node of a role goes first, since that follows etcd's leader.
func orderOf(plan *intent.Plan) string {
	roles := map[string]string{}
	for _, node := range plan.Nodes {
		roles[node.Machine] = node.Role
	}

	var (
		facts    []string
		previous intent.Step
		// A stage is a step of the whole cluster, or a run of steps on nodes of one role.
		stage   int
		earlier = map[string]int{} // steps, by machine
	)
	for _, step := range plan.Steps {
		if step.Machine == "" || previous.Machine == "" || roles[step.Machine] != roles[previous.Machine] {
			stage++
		}
		// No other node's step may come between a gate and what it guards, or while a node is half done.
		joined := step.Machine == previous.Machine && (!step.Boundary || previous.Action == gateAction)
		facts = append(facts, fmt.Sprintf("%q %d %d %t", step.ID, stage, earlier[step.Machine], joined))
		earlier[step.Machine]++
		previous = step
	}
	slices.Sort(facts)
	return digest(facts...)
}

// isApproved reports whether plan is the approved one, in its order.
func (w *work) isApproved(plan *intent.Plan) bool {
	stored := w.plan()
	return stored != nil && plan.Sum() == w.GetString(collections.FieldApprovedHash) && orderOf(plan) == orderOf(stored)
}

// setPlan stores a plan. An approver names it by its hash, so one that only reorders
// an earlier plan of this intent gets a hash of its own.
func (w *work) setPlan(plan *intent.Plan) {
	first := map[string]string{} // the order in which each sum was first shown
	if stored := w.plan(); stored != nil {
		first[stored.Sum()] = orderOf(stored)
	}
	maps.Copy(first, decoded[map[string]string](w.Record, collections.FieldPlanOrders))

	plan.Hash = plan.Sum()
	if shown, again := first[plan.Hash]; again && shown != orderOf(plan) {
		plan.Hash = digest(plan.Hash, orderOf(plan))
	}
	w.Set(collections.FieldPlanOrders, first)
	w.Set(collections.FieldPlan, plan)
}

// checkInOrder refuses progress on a step while an earlier one is not done.
func checkInOrder(earlier []intent.Progress, call intent.Call) error {
	i := slices.IndexFunc(earlier, func(step intent.Progress) bool { return step.State != intent.Done })
	if i < 0 || call.State == intent.Pending {
		return nil
	}
	return apierr.Invalid("step", "Steps go in the approved order: %.60q must be done before %.60q.", earlier[i].ID, call.Step)
}
