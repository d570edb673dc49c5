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

func truncate(message string) string { return fmt.Sprintf("%.*s", maxMessage, message) }

// Start sets an approved intent running, if the runner's own plan is the approved one.
func (s *Service) Start(r Request) error {
	var refusal *router.ApiError
	err := s.transactWithLease(r, func(op *operation) error {
		plan := r.Body.Plan
		if err := op.checkPlan(plan); err != nil {
			return err
		}
		switch {
		case op.State() != intent.Approved && op.State() != intent.Running:
			return conflict("Only an approved intent can be started, and this one is %s.", op.State())
		case plan.Hash != op.GetString(collections.FieldApprovedHash) || len(plan.Blockers) > 0:
			return conflict("This plan is blocked, or is not the approved one. Post it for approval.")
		case !op.isApproved(plan):
			return conflict("This plan has the approved steps in another order. Post it for approval.")
		case op.State() == intent.Running:
			return nil
		}
		if err := op.checkAllowed(); errors.As(err, &refusal) {
			return op.refuseStart(refusal.Message)
		} else if err != nil {
			return err
		}
		return op.begin(plan)
	})
	if err == nil && refusal != nil {
		return refusal
	}
	return err
}

// refuseStart makes an intent that may not start wait for a person, so that it does not start by itself later.
func (op *operation) refuseStart(reason string) error {
	if op.HasStarted() {
		op.Set(collections.FieldError, reason)
		return op.end(intent.Failed)
	}
	op.void(reason)
	return op.save(op.Record)
}

func (op *operation) begin(plan *intent.Plan) error {
	if !op.HasStarted() {
		steps := make([]intent.Progress, len(plan.Steps))
		for i, step := range plan.Steps {
			steps[i] = intent.Progress{ID: step.ID, Title: step.Title, Machine: step.Machine, State: intent.Pending}
		}
		op.setPlan(plan)
		op.Load(map[string]any{collections.FieldSteps: steps, collections.FieldStarted: types.NowDateTime()})
	}
	op.SetState(intent.Running)
	return op.save(op.Record)
}

func (op *operation) checkRunning() error {
	if op.State() != intent.Running {
		return conflict("This intent is %s, not running.", op.State())
	}
	return nil
}

// Step records how far a step has come, or what it wrote down, or both.
func (s *Service) Step(r Request) error {
	return s.transactWithLease(r, func(op *operation) error {
		if err := op.checkRunning(); err != nil {
			return err
		}
		if r.Body.Step != "" || len(r.Body.Notes) == 0 {
			if err := op.advance(r.Body.Call); err != nil {
				return err
			}
		}
		notes := op.Notes()
		maps.Copy(notes, r.Body.Notes)
		maps.DeleteFunc(notes, func(_, value string) bool { return value == "" })
		op.Set(collections.FieldNotes, notes)
		return op.save(op.Record)
	})
}

func (op *operation) advance(call intent.Call) error {
	steps := op.Steps()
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
	step.State, step.Message = call.State, truncate(call.Message)
	op.Set(collections.FieldSteps, steps)
	return nil
}

// checkInOrder refuses progress on a step while an earlier one is not done.
func checkInOrder(earlier []intent.Progress, call intent.Call) error {
	i := slices.IndexFunc(earlier, func(step intent.Progress) bool { return step.State != intent.Done })
	if i < 0 || call.State == intent.Pending {
		return nil
	}
	return apierr.Invalid("step", "Steps go in the approved order: %.60q must be done before %.60q.", earlier[i].ID, call.Step)
}
