// Package history writes the append-only events, each in the transaction of
// the change that it tells of.
package history

import (
	"cmp"
	"fmt"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
)

const appendOnly = "Events are written by Talos Manager, and cannot be added, changed or deleted by hand."

// references maps each collection that events point to to the field that does.
var references = map[string]string{
	collections.Machines: collections.FieldMachine,
	collections.Networks: collections.FieldNetwork,
	collections.Clusters: collections.FieldCluster,
	collections.Users:    collections.FieldActor,
}

// Bind attaches the package's hooks to app. It must follow access.Bind, whose
// hooks complete a record and release a deleted cluster's machines.
func Bind(app core.App) {
	app.OnRecordCreate(collections.Machines).BindFunc(recording(machineCreated))
	app.OnRecordUpdate(collections.Machines).BindFunc(recording(machineChanges))
	app.OnRecordUpdate(collections.Snapshots).BindFunc(recording(hardwareChanges))

	app.OnRecordCreateRequest(collections.Events).BindFunc(func(e *core.RecordRequestEvent) error {
		return e.ForbiddenError(appendOnly, nil)
	})
	refuse := func(*core.RecordEvent) error { return router.NewForbiddenError(appendOnly, nil) }
	app.OnRecordUpdate(collections.Events).BindFunc(refuse)
	app.OnRecordDelete(collections.Events).BindFunc(refuse)

	for collection, field := range references {
		app.OnRecordDelete(collection).BindFunc(detach(field))
	}
}

// entry is an event about a machine that is yet to be written.
type entry struct {
	machine       *core.Record
	action        collections.Action
	message       string
	before, after any
	// onlyFor is the cluster that a reader must have access to, if there is one.
	onlyFor string
}

// recording makes a hook that writes what describe says of a save, once that has succeeded.
func recording(describe func(txApp core.App, before, after *core.Record) ([]entry, error)) func(*core.RecordEvent) error {
	return func(e *core.RecordEvent) error {
		return access.Atomically(e, func() error {
			before := e.Record.Original()
			if err := e.Next(); err != nil {
				return err
			}
			entries, err := describe(e.App, before, e.Record)
			if err != nil {
				return err
			}
			for _, entry := range entries {
				if err := entry.write(e.App, access.RequestOf(e.Record)); err != nil {
					return fmt.Errorf("record the event %s: %w", entry.action, err)
				}
			}
			return nil
		})
	}
}

func (e entry) write(txApp core.App, request *core.RequestInfo) error {
	event, err := collections.NewEvent(txApp)
	if err != nil {
		return err
	}
	event.Load(map[string]any{
		collections.FieldAction:      string(e.action),
		collections.FieldMessage:     e.message,
		collections.FieldSubject:     collections.Machines,
		collections.FieldSubjectID:   e.machine.Id,
		collections.FieldSubjectName: collections.AsMachine(e.machine).Label(),
		collections.FieldMachine:     e.machine.Id,
		collections.FieldNetwork:     e.machine.GetString(collections.FieldNetwork),
		collections.FieldCluster:     cmp.Or(e.onlyFor, e.machine.GetString(collections.FieldCluster)),
		collections.FieldClusterOnly: e.onlyFor != "",
		collections.FieldBefore:      e.before,
		collections.FieldAfter:       e.after,
	})
	if request != nil && request.Auth != nil {
		setActor(event, request.Auth)
	}
	// Validating would cost a query for each relation, all of which were just read.
	return txApp.SaveNoValidate(event)
}

// setActor never falls back on an email, which is private.
func setActor(event *collections.Event, actor *core.Record) {
	if actor.IsSuperuser() {
		event.Set(collections.FieldActorName, "Dashboard superuser")
		return
	}
	event.Set(collections.FieldActor, actor.Id)
	event.Set(collections.FieldActorName, cmp.Or(actor.GetString(collections.FieldName), actor.Id))
}

// detach blanks the events' relation to a record that is being deleted.
// PocketBase would save and broadcast each event to do so.
func detach(field string) func(*core.RecordEvent) error {
	return func(e *core.RecordEvent) error {
		return access.Atomically(e, func() error {
			_, err := e.App.DB().Update(collections.Events, dbx.Params{field: ""}, dbx.HashExp{field: e.Record.Id}).Execute()
			if err != nil {
				return fmt.Errorf("detach the events: %w", err)
			}
			return e.Next()
		})
	}
}
