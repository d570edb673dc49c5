package intents

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pocketbase/pocketbase/tools/router"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
)

const maxMessage = 8000

func clip(message string) string { return fmt.Sprintf("%.*s", maxMessage, message) }

// Plan stores a runner's plan. Another hash or order, or a blocker, voids an approval.
func (s *Service) Plan(r Request) error {
	return s.transact(r, operate, func(w *work) error {
		if err := s.checkNotWaiting(w); err != nil {
			return err
		}
		plan := r.Body.Plan
		if err := w.checkPlan(plan); err != nil {
			return err
		}
		approved := w.isApproved(plan)
		switch {
		case w.hasStarted() && approved:
			return nil // another runner was quicker
		case w.hasStarted() || !w.state().Open():
			return conflict("A plan is made only before the start, and this intent is %s.", w.state())
		case w.isUnneeded(plan):
			return s.endUnneeded(w, plan, runnerName(r))
		case w.state() != intent.Approved:
			w.setState(intent.Planned)
		case !approved:
			w.void("The plan has changed.")
		case len(plan.Blockers) > 0:
			w.void("The plan is blocked.")
		}
		w.setPlan(plan)
		w.Set(collections.FieldRunner, runnerName(r))
		return w.save(w.Record)
	})
}

// checkPlan also sets the plan's hash, for which no runner's word is taken.
func (w *work) checkPlan(plan *intent.Plan) error {
	if plan == nil {
		return apierr.Invalid(collections.FieldPlan, "Send the runner's plan.")
	}
	members, err := w.members()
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
		if !own[step.Machine] && w.state().Open() {
			return apierr.Invalid(collections.FieldPlan, "Step %d is for a machine that is not in this cluster.", i+1)
		}
		ids[step.ID] = true
	}

	plan.Nodes, plan.Steps, plan.Images = listOf(plan.Nodes), listOf(plan.Steps), listOf(plan.Images)
	plan.Diffs, plan.Warnings, plan.Blockers = listOf(plan.Diffs), listOf(plan.Warnings), listOf(plan.Blockers)
	plan.Hash = plan.Sum()
	return nil
}

// Start sets an approved intent running, if the runner's own plan is the approved one.
func (s *Service) Start(r Request) error {
	var refusal *router.ApiError
	err := s.leased(r, func(w *work) error {
		plan := r.Body.Plan
		if err := w.checkPlan(plan); err != nil {
			return err
		}
		switch {
		case w.state() != intent.Approved && w.state() != intent.Running:
			return conflict("Only an approved intent can be started, and this one is %s.", w.state())
		case plan.Hash != w.GetString(collections.FieldApprovedHash) || len(plan.Blockers) > 0:
			return conflict("This plan is blocked, or is not the approved one. Post it for approval.")
		case !w.isApproved(plan):
			return conflict("This plan has the approved steps in another order. Post it for approval.")
		case w.state() == intent.Running:
			return nil
		}
		if err := w.checkAllowed(); errors.As(err, &refusal) {
			return w.turnBack(refusal.Message)
		} else if err != nil {
			return err
		}
		return w.begin(plan)
	})
	if err == nil && refusal != nil {
		return refusal
	}
	return err
}

// turnBack makes an intent that may not start wait for a person, so that it does not start by itself later.
func (w *work) turnBack(reason string) error {
	if w.hasStarted() {
		w.Set(collections.FieldError, reason)
		return w.end(intent.Failed)
	}
	w.void(reason)
	return w.save(w.Record)
}

func (w *work) begin(plan *intent.Plan) error {
	if !w.hasStarted() {
		steps := make([]intent.Progress, len(plan.Steps))
		for i, step := range plan.Steps {
			steps[i] = intent.Progress{ID: step.ID, Title: step.Title, Machine: step.Machine, State: intent.Pending}
		}
		w.setPlan(plan)
		w.Load(map[string]any{collections.FieldSteps: steps, collections.FieldStarted: types.NowDateTime()})
	}
	w.setState(intent.Running)
	return w.save(w.Record)
}

func (w *work) checkRunning() error {
	if w.state() != intent.Running {
		return conflict("This intent is %s, not running.", w.state())
	}
	return nil
}

// Step records how far a step has come, or what it wrote down, or both.
func (s *Service) Step(r Request) error {
	return s.leased(r, func(w *work) error {
		if err := w.checkRunning(); err != nil {
			return err
		}
		if r.Body.Step != "" || len(r.Body.Notes) == 0 {
			if err := w.advance(r.Body.Call); err != nil {
				return err
			}
		}
		notes := map[string]string{}
		maps.Copy(notes, w.notes())
		maps.Copy(notes, r.Body.Notes)
		maps.DeleteFunc(notes, func(_, value string) bool { return value == "" })
		w.Set(collections.FieldNotes, notes)
		return w.save(w.Record)
	})
}

func (w *work) advance(call intent.Call) error {
	steps := decoded[[]intent.Progress](w.Record, collections.FieldSteps)
	i := slices.IndexFunc(steps, func(step intent.Progress) bool { return step.ID == call.Step })
	if i < 0 {
		return apierr.Invalid("step", "The plan has no step %.60q.", call.Step)
	}

	if err := checkInOrder(steps[:i], call); err != nil && steps[i].State != intent.Done {
		return err
	}

	step, now := &steps[i], types.NowDateTime().String()
	switch {
	case !slices.Contains([]intent.State{intent.Pending, intent.Running, intent.Done, intent.Failed}, call.State):
		return apierr.Invalid(collections.FieldState, "A step is pending, running, done or failed.")
	case step.State == intent.Done:
		return nil // a late message must not make anyone do it again
	case step.State == call.State:
	case call.State == intent.Running:
		step.Started, step.Finished = now, ""
	case call.State != intent.Pending:
		step.Finished = now
	}
	step.State, step.Message = call.State, clip(call.Message)
	w.Set(collections.FieldSteps, steps)
	return nil
}
