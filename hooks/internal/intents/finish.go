package intents

import (
	"context"
	"errors"
	"slices"

	"github.com/pocketbase/dbx"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/jobs"
)

// Finish ends a runner's work on an intent. After done it returns once the records show the result.
func (s *Service) Finish(ctx context.Context, r Request) error {
	w, err := admit(s.app, r, operate)
	if err != nil {
		return err
	}
	state := r.Body.State
	if !slices.Contains([]intent.State{intent.Done, intent.Failed, intent.Paused, intent.Cancelled}, state) {
		return apierr.Invalid(collections.FieldState, "An intent finishes as done, failed, paused or cancelled.")
	}
	if w.state() == state {
		return nil // the reply to the first call was lost
	}
	if err := s.leases.demand(w, r.Body.Lease); err != nil {
		return err
	}
	if state == intent.Done {
		// A sync that looked before the change would otherwise take a released machine back.
		s.outwait(ctx, collections.KindSync, w.cluster.Id)
		defer s.settle(w.Id)()
	}

	var reset []*collections.Machine
	err = s.leased(r, func(w *work) (err error) {
		if err := w.checkRunning(); err != nil {
			return err
		}
		w.Set(collections.FieldError, clip(r.Body.Message))
		switch state {
		case intent.Done:
			reset, err = w.complete()
			return err
		case intent.Cancelled:
			return w.cancel()
		default:
			return w.end(state)
		}
	})
	switch {
	case err != nil:
	case state == intent.Done:
		s.lookAgain(ctx, w.cluster.Id, reset)
	case state == intent.Paused && w.kind().changesVersions:
		s.launch(collections.KindSync, w.cluster.Id) // as aftermath does for one that fails or is cancelled
	}
	return err
}

// complete ends the intent as done, and returns the machines that it reset.
func (w *work) complete() ([]*collections.Machine, error) {
	w.Set(collections.FieldError, "")
	if err := w.clearAuthors(); err != nil {
		return nil, err
	}
	if err := w.end(intent.Done); err != nil || w.kind().conclude == nil {
		return nil, err
	}
	return w.kind().conclude(w)
}

// lookAgain scans first: discovery lists a node long after its reset, and the
// sync can tell that only of a machine that is known to be in maintenance mode.
func (s *Service) lookAgain(ctx context.Context, clusterID string, reset []*collections.Machine) {
	scanned := map[string]bool{"": true}
	for _, machine := range reset {
		if id := machine.GetString(collections.FieldNetwork); !scanned[id] {
			scanned[id] = true
			s.outwait(ctx, collections.KindScan, id)
			s.run(ctx, collections.KindScan, id)
		}
	}
	s.outwait(ctx, collections.KindSync, clusterID)
	s.run(ctx, collections.KindSync, clusterID)
}

// outwait waits for the run that is under way, if there is one.
func (s *Service) outwait(ctx context.Context, kind collections.RunKind, id string) {
	if s.isUnderWay(kind, id) {
		s.run(ctx, kind, id)
	}
}

// isUnderWay says yes if it cannot tell.
func (s *Service) isUnderWay(kind collections.RunKind, id string) bool {
	running, err := s.app.CountRecords(collections.Runs, dbx.HashExp{kind.TargetField(): id, collections.FieldState: string(collections.RunRunning)})
	return err != nil || running > 0
}

// run starts or joins a run, and waits for it.
func (s *Service) run(ctx context.Context, kind collections.RunKind, id string) {
	if run := s.launch(kind, id); run != nil {
		_ = run.Wait(ctx) // it goes on without a caller that has left
	}
}

// launch starts or joins a run, or returns nil. The intent's end does not depend on it: the schedule makes up for one that fails.
func (s *Service) launch(kind collections.RunKind, id string) *jobs.Run {
	start := s.jobs.Sync
	if kind == collections.KindScan {
		start = s.jobs.Scan
	}
	run, err := start(id, "")
	if _, outOfReach := errors.AsType[jobs.Refusal](err); err != nil && !outOfReach {
		s.app.Logger().Warn("Could not look at the result of an intent", "kind", kind, "target", id, "error", err)
	}
	return run
}
