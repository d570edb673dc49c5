package intents

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

// present adds an intent's computed fields, such as what the reader may do, and the plan. Viewers get no diffs.
func (s *Service) present(e *core.RecordEnrichEvent) error {
	user := e.RequestInfo.Auth
	if collections.AsIntent(e.Record).IsArchived() {
		presentArchived(e.Record, user)
		return e.Next()
	}
	op, err := newOperation(e.App, e.Record, user)
	if err != nil {
		return e.Next() // its cluster was deleted a moment ago
	}
	if err := s.showWaiting(op); err != nil {
		return err
	}
	trusted := halt.granted(user, op.cluster.Record)

	e.Record.WithCustomData(true).Set(collections.FieldMay, map[string]bool{
		"approve": op.checkApprovable() == nil && op.checkApprover(user) == nil,
		"cancel":  trusted && op.State().Open(),
		"pause":   trusted && op.State() == intent.Running && op.GetString(collections.FieldStop) == "",
		"retry":   operate.granted(user, op.cluster.Record) && op.IsHalted(),
	})
	barredAs := ""
	if op.State() == intent.Planned && user != nil {
		if barredAs, err = op.barredAs(user); err != nil {
			return err
		}
	}
	e.Record.Set(collections.FieldBarredAs, barredAs)
	showPlan(e.Record, trusted)
	return e.Next()
}

func presentArchived(record, user *core.Record) {
	record.WithCustomData(true).Load(map[string]any{
		collections.FieldMay:     map[string]bool{"approve": false, "cancel": false, "pause": false, "retry": false},
		collections.FieldWaiting: false, collections.FieldWaitsFor: []any{}, collections.FieldBarredAs: "",
	})
	showPlan(record, collections.CanEdit(user, record))
}

func showPlan(record *core.Record, withDiffs bool) {
	record.Unhide(collections.FieldPlan)
	if withDiffs {
		return
	}
	if plan := collections.AsIntent(record).Plan(); plan != nil {
		plan.Diffs = []intent.Diff{}
		record.Set(collections.FieldPlan, plan)
	}
}

// showWaiting adds the computed fields that say what an intent waits for.
func (s *Service) showWaiting(op *operation) error {
	awaited, err := s.awaited(op)
	if err != nil {
		return err
	}
	list := make([]intent.Awaited, len(awaited))
	for i, record := range awaited {
		list[i] = intent.Awaited{ID: record.Id, Kind: record.Kind(), State: record.State()}
	}
	reason, err := s.waitingReason(op, awaited)
	if err != nil {
		return err
	}
	op.WithCustomData(true).Set(collections.FieldWaiting, len(list) > 0)
	op.Set(collections.FieldWaitsFor, list)
	op.Set(collections.FieldWaitingReason, reason)
	return nil
}
