package intents

import (
	"context"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
)

// Finish ends a runner's work on an intent. After done it returns once the records show the result.
func (s *Service) Finish(ctx context.Context, r Request) error {
	op, err := authorize(s.app, r, operate)
	if err != nil {
		return err
	}
	state := r.Body.State
	if !slices.Contains([]intent.State{intent.Done, intent.Failed, intent.Paused, intent.Cancelled}, state) {
		return apierr.Invalid(collections.FieldState, "An intent finishes as done, failed, paused or cancelled.")
	}
	if op.State() == state {
		return nil // the reply to the first call was lost
	}
	if err := s.checkLease(op, r.Body.Lease); err != nil {
		return err
	}
	if state == intent.Done {
		// A sync that read the cluster before the change would otherwise reassign a released machine.
		s.awaitCurrentRun(ctx, collections.KindSync, op.cluster.Id)
		defer s.holdFollowers(op.Id)()
	}

	var reset []*collections.Machine
	err = s.transactWithLease(r, func(op *operation) (err error) {
		if err := op.checkRunning(); err != nil {
			return err
		}
		op.Set(collections.FieldError, truncate(r.Body.Message))
		switch state {
		case intent.Done:
			reset, err = op.complete()
			return err
		case intent.Cancelled:
			return op.cancel()
		default:
			return op.end(state)
		}
	})
	switch {
	case err != nil:
	case state == intent.Done:
		s.resync(ctx, op.cluster.Id, reset)
	case state == intent.Paused && op.Kind().Traits().ChangesVersions:
		s.launch(collections.KindSync, op.cluster.Id) // bindResync does the same for one that fails or is cancelled
	}
	return err
}

// complete ends the intent as done, and returns the machines that it reset.
func (op *operation) complete() ([]*collections.Machine, error) {
	op.Set(collections.FieldError, "")
	if err := op.clearAuthors(); err != nil {
		return nil, err
	}
	if err := op.end(intent.Done); err != nil || op.rules().onDone == nil {
		return nil, err
	}
	return op.rules().onDone(op)
}
