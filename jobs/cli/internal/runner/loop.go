package runner

import (
	"context"
	"errors"
	"slices"
	"sync"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner/runbooks"
	"talos-manager/jobs/cli/internal/runner/steps"
)

// pollsPerStopCheck limits how often a waiting gate asks the server whether to stop.
const pollsPerStopCheck = 5

// Runnable reports whether a runner has work to do on the intent.
func Runnable(record intent.Record) bool {
	return record.State == intent.Approved || record.State == intent.Running
}

// NextStep is the first step that is not done, or nil.
func NextStep(record intent.Record) *intent.Step {
	if record.Plan == nil {
		return nil
	}

	i := slices.IndexFunc(record.Plan.Steps, func(step intent.Step) bool { return !record.IsDone(step.ID) })
	if i < 0 {
		return nil
	}

	return &record.Plan.Steps[i]
}

// Run carries out an approved intent, or continues a started one, until it is done, fails or pauses. A failed step shows
// in the returned record, not in the error. If the plan is no longer the approved one, the intent goes back to planned.
func (r *Runner) Run(ctx context.Context, intentID string) (intent.Record, error) {
	return r.advanceWhile(ctx, intentID, "", Runnable)
}

// RunPlan is Run for the plan with that hash alone. If another has been approved since, it does nothing.
func (r *Runner) RunPlan(ctx context.Context, intentID, hash string) (intent.Record, error) {
	return r.advanceWhile(ctx, intentID, hash, Runnable)
}

// Advance is Run for one move only: the start, one step, or the finish.
func (r *Runner) Advance(ctx context.Context, intentID string) (intent.Record, error) {
	return r.advanceWhile(ctx, intentID, "", func(intent.Record) bool { return false })
}

func (r *Runner) advanceWhile(ctx context.Context, intentID, hash string, more func(intent.Record) bool) (intent.Record, error) {
	// Load the credential before taking the lease, so that a runner without one does not block others.
	exec, err := r.loadExecution(ctx, intentID)
	if err != nil {
		return intent.Record{}, err
	}

	record := exec.Intent
	if !Runnable(record) || hash != "" && record.Plan != nil && record.Plan.Hash != hash {
		return record, nil
	}

	r.running.Store(intentID, true)
	defer r.running.Delete(intentID)

	err = r.withLease(ctx, intentID, func(ctx context.Context, s *session) error {
		for {
			next, err := s.advance(ctx)
			if err != nil {
				return err
			}

			if record = next; !more(record) {
				return nil
			}
		}
	})
	if err == nil {
		r.syncAtSite(ctx, record)
	}

	return record, err
}

// advance makes one move. It reloads the intent first, since people and other runners change it too.
func (s *session) advance(ctx context.Context) (intent.Record, error) {
	exec, err := s.loadExecution(ctx, s.intentID)
	if err != nil {
		return intent.Record{}, err
	}

	record := exec.Intent

	switch step := NextStep(record); {
	case !Runnable(record):
		return record, nil
	case record.Started == "":
		return s.start(ctx, exec)
	case record.Plan == nil || record.Plan.Sum() != record.ApprovedHash:
		return s.finish(ctx, intent.Failed, "The stored plan is not the approved one.")
	case record.State == intent.Approved:
		return s.resume(ctx, record)
	case step == nil:
		return s.finish(ctx, intent.Done, "")
	case StopsBefore(record, *step):
		return s.finish(ctx, record.Stop, "")
	default:
		exec.Plan, exec.TakenOver = record.Plan, s.isTakenOver(record.Plan, *step)

		return s.perform(ctx, exec, *step)
	}
}

// isTakenOver reports whether the step before this one was done by anyone but this runner.
func (s *session) isTakenOver(plan *intent.Plan, step intent.Step) bool {
	i := slices.IndexFunc(plan.Steps, func(other intent.Step) bool { return other.ID == step.ID })
	last, _ := s.lastDone.Load(s.intentID)

	return i > 0 && last != plan.Steps[i-1].ID
}

// StopsBefore reports whether a pause or a cancellation takes effect in place of this step.
func StopsBefore(record intent.Record, step intent.Step) bool {
	return record.Stop != "" && step.Boundary && (onlyWaits(step) || !hasBegun(record, step.ID))
}

// onlyWaits reports whether the step changes nothing, and so can be left at any moment.
func onlyWaits(step intent.Step) bool { return step.Action == intent.ActionGate }

// hasBegun reports whether the step was interrupted by a crash, so that its node may be half changed.
func hasBegun(record intent.Record, step string) bool {
	return slices.ContainsFunc(record.Steps, func(p intent.Progress) bool { return p.ID == step && p.State == intent.Running })
}

// start acts on the runner's own plan, and only if that is the one that was approved.
func (s *session) start(ctx context.Context, exec *steps.Execution) (intent.Record, error) {
	plan, err := runbooks.Plan(ctx, exec)
	if err != nil {
		return exec.Intent, err
	}

	if plan.Hash != exec.Intent.ApprovedHash || len(plan.Blockers) > 0 {
		record, err := s.call(ctx, s.intentID, "plan", intent.Call{Runner: s.Name, Plan: plan})
		if err == nil && record.State == intent.Approved && record.ApprovedHash == exec.Intent.ApprovedHash {
			err = errors.New("the approved plan differs from this runner's, yet the server kept the approval: use a runner of the server's version")
		}

		return record, err
	}

	// The hash ignores the order of the steps. The server decides whether a new order voids the approval.
	if stored := exec.Intent.Plan; stored != nil && !slices.EqualFunc(plan.Steps, stored.Steps, func(a, b intent.Step) bool { return a.ID == b.ID }) {
		if record, err := s.call(ctx, s.intentID, "plan", intent.Call{Runner: s.Name, Plan: plan}); err != nil || record.State != intent.Approved {
			return record, err
		}
	}

	return s.callWithLease(ctx, "start", intent.Call{Plan: plan})
}

// resume restarts an intent that a person has retried, and notes the step at which it continues. A crash between the two
// calls loses the note, which at worst repeats a pause.
func (s *session) resume(ctx context.Context, record intent.Record) (intent.Record, error) {
	started, err := s.callWithLease(ctx, "start", intent.Call{Plan: record.Plan})
	if step := NextStep(record); err == nil && step != nil {
		return s.callWithLease(ctx, "step", intent.Call{Notes: map[string]string{steps.ContinuedAt: step.ID}})
	}

	return started, err
}

func (s *session) finish(ctx context.Context, state intent.State, message string) (intent.Record, error) {
	// The server ends the lease with the intent. That must not be mistaken for a lost lease.
	s.finishing.Store(true)
	s.lastDone.Delete(s.intentID)

	return s.callWithLease(ctx, "finish", intent.Call{State: state, Message: message})
}

func (s *session) perform(ctx context.Context, exec *steps.Execution, step intent.Step) (intent.Record, error) {
	journal := &journal{session: s, step: step}
	exec.Journal = journal

	if record, err := journal.record(ctx, intent.Running, ""); err != nil {
		return record, err
	}

	failure := s.performUnlessStopped(ctx, exec, step)
	if ctx.Err() != nil {
		// The intent stays running, for the next runner to continue.
		return exec.Intent, context.Cause(ctx)
	}

	if failure == nil {
		s.lastDone.Store(s.intentID, step.ID)

		return journal.record(ctx, intent.Done, journal.finalMessage())
	}

	stepState, state, message := intent.Failed, intent.Failed, exec.Mask(failure.Error())
	if _, paused := errors.AsType[steps.Pause](failure); paused {
		stepState, state = intent.Pending, intent.Paused
	}

	record, err := journal.record(ctx, stepState, message)
	if err != nil {
		return record, err
	}

	// A pause must not swallow a cancellation that was waiting for a boundary.
	if state == intent.Paused && step.Boundary && record.Stop == intent.Cancelled {
		state = intent.Cancelled
	}

	return s.finish(ctx, state, message)
}

const errStopAsked = steps.Pause("Stopped at the health gate, as asked.")

// performUnlessStopped lets a pause or a cancellation end a gate, which may wait for hours.
func (s *session) performUnlessStopped(ctx context.Context, exec *steps.Execution, step intent.Step) error {
	if !step.Boundary || !onlyWaits(step) {
		return runbooks.Perform(ctx, exec, step)
	}

	var watcher sync.WaitGroup
	defer watcher.Wait()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	watcher.Go(func() {
		for client.Sleep(ctx, pollsPerStopCheck*s.Timing.Poll) {
			if briefing, err := s.Briefing(ctx, s.intentID); err == nil && briefing.Intent.Stop != "" {
				stop(errStopAsked)
			}
		}
	})

	return runbooks.Perform(ctx, exec, step)
}
