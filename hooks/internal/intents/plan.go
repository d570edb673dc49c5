package intents

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
)

func digest(facts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", facts)))
}

// orderOf is a hash of the order of a plan's steps. Plan.Sum leaves the order out, and cannot change, since
// released runners compute it too. Two plans have the same order if they differ only in which node
// of a role goes first, since that depends on etcd's leader.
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
		joined := step.Machine == previous.Machine && (!step.Boundary || previous.Action == intent.ActionGate)
		facts = append(facts, fmt.Sprintf("%q %d %d %t", step.ID, stage, earlier[step.Machine], joined))
		earlier[step.Machine]++
		previous = step
	}
	slices.Sort(facts)
	return digest(facts...)
}

// isApproved reports whether plan is the approved one, in its order.
func (op *operation) isApproved(plan *intent.Plan) bool {
	stored := op.Plan()
	return stored != nil && plan.Sum() == op.GetString(collections.FieldApprovedHash) && orderOf(plan) == orderOf(stored)
}

// setPlan stores a plan. An approver names it by its hash, so one that only reorders
// an earlier plan of this intent gets a hash of its own.
func (op *operation) setPlan(plan *intent.Plan) {
	first := map[string]string{} // the order in which each sum was first shown
	if stored := op.Plan(); stored != nil {
		first[stored.Sum()] = orderOf(stored)
	}
	maps.Copy(first, decoded[map[string]string](op.Record, collections.FieldPlanOrders))

	plan.Hash = plan.Sum()
	if shown, again := first[plan.Hash]; again && shown != orderOf(plan) {
		plan.Hash = digest(plan.Hash, orderOf(plan))
	}
	op.Set(collections.FieldPlanOrders, first)
	op.Set(collections.FieldPlan, plan)
}

// Plan stores a runner's plan. Another hash or order, or a blocker, voids an approval.
func (s *Service) Plan(r Request) error {
	return s.transact(r, operate, func(op *operation) error {
		if err := s.checkNotWaiting(op); err != nil {
			return err
		}
		plan := r.Body.Plan
		if err := op.checkPlan(plan); err != nil {
			return err
		}
		approved := op.isApproved(plan)
		switch {
		case op.HasStarted() && approved:
			return nil // another runner was quicker
		case op.HasStarted() || !op.State().Open():
			return conflict("A plan is made only before the start, and this intent is %s.", op.State())
		case op.isUnneeded(plan):
			return s.endUnneeded(op, plan, runnerName(r))
		case op.State() != intent.Approved:
			op.SetState(intent.Planned)
		case !approved:
			op.void("The plan has changed.")
		case len(plan.Blockers) > 0:
			op.void("The plan is blocked.")
		}
		op.setPlan(plan)
		op.Set(collections.FieldRunner, runnerName(r))
		return op.save(op.Record)
	})
}

// checkPlan also computes the plan's hash: the one that the runner sent is not trusted.
func (op *operation) checkPlan(plan *intent.Plan) error {
	if plan == nil {
		return apierr.Invalid(collections.FieldPlan, "Send the runner's plan.")
	}
	members, err := op.members()
	if err != nil {
		return err
	}
	own, ids := map[string]bool{"": true}, map[string]bool{"": true}
	for _, member := range members {
		own[member.Id] = true
	}
	for i, step := range plan.Steps {
		if ids[step.ID] {
			return apierr.Invalid(collections.FieldPlan, "Step %d needs an id that no other step has.", i+1)
		}
		if !own[step.Machine] && op.State().Open() {
			return apierr.Invalid(collections.FieldPlan, "Step %d is for a machine that is not in this cluster.", i+1)
		}
		ids[step.ID] = true
	}

	plan.Nodes, plan.Steps, plan.Images = orEmpty(plan.Nodes), orEmpty(plan.Steps), orEmpty(plan.Images)
	plan.Diffs, plan.Warnings, plan.Blockers = orEmpty(plan.Diffs), orEmpty(plan.Warnings), orEmpty(plan.Blockers)
	plan.Hash = plan.Sum()
	return nil
}

// isUnneeded reports whether the plan finds nothing to change. A plan without a summary does not count. Nor does
// that of a kind that updates records when done: a runner alone must not add or release a machine.
func (op *operation) isUnneeded(plan *intent.Plan) bool {
	return op.rules().onDone == nil && plan.Summary != "" &&
		len(plan.Nodes)+len(plan.Steps)+len(plan.Blockers)+len(plan.Diffs)+len(plan.Images) == 0
}

// endUnneeded ends an intent that has nothing to approve. As at any other end, the call returns and
// later intents get their turn once the cluster is synced: stale records may be why it was requested.
func (s *Service) endUnneeded(op *operation, plan *intent.Plan, runner string) error {
	op.setPlan(plan)
	op.Set(collections.FieldRunner, runner)
	if _, err := op.complete(); err != nil {
		return err
	}
	stored, err := op.app.FindRecordById(collections.Intents, op.Id)
	if err != nil {
		return err
	}
	// A fleet file counts its patches as applied from this date. It is set last, since
	// a plan that nobody approved must not clear their authors, as a started intent's end does.
	stored.Set(collections.FieldStarted, op.GetDateTime(collections.FieldFinished))
	err = op.save(stored)

	release := s.holdFollowers(op.Id)
	op.app.TxInfo().OnComplete(func(failure error) error {
		defer release()
		if failure == nil {
			s.resync(context.Background(), op.cluster.Id, nil)
		}
		return nil
	})
	return err
}

// wasUnneeded reports whether the intent ended for having nothing to change.
func (op *operation) wasUnneeded() bool {
	plan := op.Plan()
	return op.State() == intent.Done && plan != nil && op.isUnneeded(plan)
}
