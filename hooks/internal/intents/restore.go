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

// bindRestore takes back what a restored backup would let runners do, before the first request is served.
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
	err := eachOpen(txApp, nil, func(w *work) error {
		if !w.hasStarted() {
			voided = append(voided, w.Id)
			w.void(restoredReason)
			return w.save(w.Record)
		}
		paused = append(paused, w.Id)
		advice := " Look at the cluster before you continue it."
		if w.GetString(collections.FieldStop) == string(intent.Cancelled) {
			advice = " Someone had asked to cancel it."
		}
		w.Set(collections.FieldError, restoredReason+advice)
		return w.end(intent.Paused)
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
