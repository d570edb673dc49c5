package intents

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/savehook"
	"talos-manager/jobs"
)

// resyncer scans and syncs after an intent that stopped half way. No caller waits for it, since a node may well be down.
type resyncer struct {
	*Service
	ctx     context.Context
	running sync.WaitGroup
}

func (s *Service) bindResync() {
	ctx, stop := context.WithCancel(context.Background())
	r := &resyncer{Service: s, ctx: ctx}

	s.app.OnRecordAfterUpdateSuccess(collections.Intents).BindFunc(func(e *core.RecordEvent) error {
		if err := r.afterUpdate(e.Record); err != nil {
			s.app.Logger().Warn("Could not scan or sync after an intent", "intent", e.Record.Id, "error", err)
		}
		return e.Next()
	})
	s.app.OnTerminate().Bind(&hook.Handler[*core.TerminateEvent]{Priority: math.MinInt, Func: func(e *core.TerminateEvent) error {
		stop()
		r.running.Wait()
		return e.Next()
	}})
}

func (r *resyncer) afterUpdate(record *core.Record) error {
	state := collections.AsIntent(record).State()
	if state != intent.Cancelled && state != intent.Failed || !savehook.Changed(record, collections.FieldState) || r.ctx.Err() != nil {
		return nil
	}
	op, err := newOperation(r.app, record, nil)
	if err != nil || !op.HasStarted() {
		return err
	}

	var reset []*collections.Machine // those that it may have reset
	switch traits := op.Kind().Traits(); {
	case traits.DestroysCluster:
		reset, err = op.members()
	case traits.RemovesMachine:
		reset, err = op.held()
	default:
		if !r.isUnderWay(collections.KindSync, op.cluster.Id) {
			r.launch(collections.KindSync, op.cluster.Id)
			return nil
		}
	}
	r.running.Go(func() { r.resync(r.ctx, op.cluster.Id, reset) })
	return err
}

// resync brings the records up to date after an intent. It scans first: discovery lists a node long after
// its reset, and the sync can tell that only of a machine that is known to be in maintenance mode.
func (s *Service) resync(ctx context.Context, clusterID string, reset []*collections.Machine) {
	scanned := map[string]bool{"": true}
	for _, machine := range reset {
		if id := machine.GetString(collections.FieldNetwork); !scanned[id] {
			scanned[id] = true
			s.awaitCurrentRun(ctx, collections.KindScan, id)
			s.run(ctx, collections.KindScan, id)
		}
	}
	s.awaitCurrentRun(ctx, collections.KindSync, clusterID)
	s.run(ctx, collections.KindSync, clusterID)
}

// awaitCurrentRun waits for the run that is under way, if there is one.
func (s *Service) awaitCurrentRun(ctx context.Context, kind collections.RunKind, id string) {
	if s.isUnderWay(kind, id) {
		s.run(ctx, kind, id)
	}
}

// isUnderWay reports whether a scan or sync of the target is running, and is true if it cannot tell.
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
		s.app.Logger().Warn("Could not scan or sync after an intent", "kind", kind, "target", id, "error", err)
	}
	return run
}
