// Package history writes the server's append-only events, each in the same
// transaction as the change that it describes.
package history

import (
	"fmt"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

const appendOnly = "Events are written by Talos Manager, and cannot be added, changed or deleted by hand."

// references maps each field by which events point to a record to that record's collection.
var references = map[string]string{
	collections.FieldMachine: collections.Machines,
	collections.FieldNetwork: collections.Networks,
	collections.FieldCluster: collections.Clusters,
	collections.FieldActor:   collections.Users,
	collections.FieldUser:    collections.Users,
}

// Bind attaches the package's hooks to app. It must follow access.Bind, whose
// hooks complete a record and release a deleted cluster's machines.
func Bind(app core.App) {
	app.OnRecordCreate(collections.Machines).BindFunc(recording(machineCreated))
	app.OnRecordUpdate(collections.Machines).BindFunc(recording(machineChanges))
	app.OnRecordUpdate(collections.Snapshots).BindFunc(recording(hardwareChanges))
	app.OnRecordCreate(collections.Intents).BindFunc(recording(intentCreated))
	app.OnRecordUpdate(collections.Intents).BindFunc(recording(intentChanges))
	bindWrites(app)

	app.OnRecordCreateRequest(collections.Events).BindFunc(func(e *core.RecordRequestEvent) error {
		return e.ForbiddenError(appendOnly, nil)
	})
	refuse := func(*core.RecordEvent) error { return router.NewForbiddenError(appendOnly, nil) }
	app.OnRecordUpdate(collections.Events).BindFunc(refuse)
	app.OnRecordDelete(collections.Events).BindFunc(refuse)

	for field, collection := range references {
		app.OnRecordDelete(collection).BindFunc(detach(field))
	}
}

// recording makes a hook that writes the events which describe returns, once the save has succeeded.
func recording(describe func(txApp core.App, before, after *core.Record) ([]entry, error)) func(*core.RecordEvent) error {
	return func(e *core.RecordEvent) error {
		return savehook.Atomically(e, func() error {
			before := e.Record.Original()
			if err := e.Next(); err != nil {
				return err
			}
			entries, err := describe(e.App, before, e.Record)
			if err != nil {
				return err
			}
			for _, entry := range entries {
				if err := entry.write(e.App, ActorOf(e.App, e.Record)); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// detach blanks the events' relation to a record that is being deleted.
// PocketBase would save and broadcast each event to do so.
func detach(field string) func(*core.RecordEvent) error {
	return func(e *core.RecordEvent) error {
		return savehook.Atomically(e, func() error {
			_, err := e.App.DB().Update(collections.Events, dbx.Params{field: ""}, dbx.HashExp{field: e.Record.Id}).Execute()
			if err != nil {
				return fmt.Errorf("detach the events: %w", err)
			}
			return e.Next()
		})
	}
}
