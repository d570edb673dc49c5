package intents

import (
	"context"
	"math"
	"sync"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
)

// aftermath looks at what an intent that stopped half way has left. No caller waits for it, since a node may well be down.
type aftermath struct {
	*Service
	ctx   context.Context
	looks sync.WaitGroup
}

func (s *Service) bindAftermath() {
	ctx, stop := context.WithCancel(context.Background())
	a := &aftermath{Service: s, ctx: ctx}

	s.app.OnRecordAfterUpdateSuccess(collections.Intents).BindFunc(func(e *core.RecordEvent) error {
		if err := a.follow(e.Record); err != nil {
			s.app.Logger().Warn("Could not look at the result of an intent", "intent", e.Record.Id, "error", err)
		}
		return e.Next()
	})
	s.app.OnTerminate().Bind(&hook.Handler[*core.TerminateEvent]{Priority: math.MinInt, Func: func(e *core.TerminateEvent) error {
		stop()
		a.looks.Wait()
		return e.Next()
	}})
}

func (a *aftermath) follow(record *core.Record) error {
	state := stateOf(record)
	if state != intent.Cancelled && state != intent.Failed || !access.Changed(record, collections.FieldState) || a.ctx.Err() != nil {
		return nil
	}
	w, err := workOn(a.app, record, nil)
	if err != nil || !w.hasStarted() {
		return err
	}

	var reset []*collections.Machine // perhaps
	switch intent.Kind(w.GetString(collections.FieldKind)) {
	case intent.DestroyCluster:
		reset, err = w.members()
	case intent.RemoveNode:
		reset, err = w.held()
	default:
		if !a.isUnderWay(collections.KindSync, w.cluster.Id) {
			a.launch(collections.KindSync, w.cluster.Id)
			return nil
		}
	}
	a.looks.Go(func() { a.lookAgain(a.ctx, w.cluster.Id, reset) })
	return err
}
