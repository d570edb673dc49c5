package intents

import (
	"fmt"
	"log"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/history"
)

const restoredReason = "The server was restored from a backup, so this may have been cancelled or carried out since."

// bindRestore halts the approved and running intents of a restored backup, before the first request is served.
func bindRestore(app core.App) {
	bindRestoreMarker(app)
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		err := ifRestored(e.App, func() error { return e.App.RunInTransaction(haltAfterRestore) })
		if err != nil {
			return fmt.Errorf("halt the intents of a restored backup: %w", err)
		}
		return e.Next()
	})
}

func haltAfterRestore(txApp core.App) error {
	voided, paused := []string{}, []string{}
	err := eachOpen(txApp, nil, func(op *operation) error {
		if !op.HasStarted() {
			voided = append(voided, op.Id)
			op.void(restoredReason)
			return op.save(op.Record)
		}
		paused = append(paused, op.Id)
		advice := " Look at the cluster before you continue it."
		if op.GetString(collections.FieldStop) == string(intent.Cancelled) {
			advice = " Someone had asked to cancel it."
		}
		op.Set(collections.FieldError, restoredReason+advice)
		return op.end(intent.Paused)
	}, dbx.In(collections.FieldState, intent.Approved, intent.Running))
	if err != nil {
		return err
	}
	if _, err := txApp.DB().Delete(collections.Leases, nil).Execute(); err != nil {
		return err
	}

	message := fmt.Sprintf("The server was restored from a backup. Approvals voided: %d. Intents paused: %d.", len(voided), len(paused))
	log.Print(message)
	return history.Record(txApp, history.Entry{
		Action: string(collections.ActionServerRestored), Message: message, After: map[string]any{"voided": voided, "paused": paused},
	})
}
