// Package access keeps the records consistent: access lists, the fields that
// people may write, validation, guards and cascades. API rules decide who may
// touch a record; what is here holds for everyone, the dashboard included.
package access

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// Bind attaches the package's hooks to app.
func Bind(app core.App) {
	written := []string{
		collections.Teams, collections.Networks, collections.Clusters, collections.Machines, collections.Webhooks,
		collections.Intents, collections.Patches,
	}
	app.OnRecordCreateRequest(written...).BindFunc(admitRequest)
	app.OnRecordUpdateRequest(written...).BindFunc(admitRequest)
	// Otherwise a rename could undo a disabling that overtook it.
	app.OnRecordUpdateRequest(collections.Users).BindFunc(carryRequest)

	beforeSave(app, collections.Users, prepareUser)
	beforeSave(app, collections.Teams, prepareTeam)
	beforeSave(app, collections.Shares, checkShare)
	beforeSave(app, collections.Networks, prepareNetwork)
	beforeSave(app, collections.Clusters, prepareCluster)
	beforeSave(app, collections.Machines, prepareMachine)

	beforeDelete(app, collections.Users, guardUserDeletion)
	beforeDelete(app, collections.Networks, guardNetworkDeletion)
	beforeDelete(app, collections.Clusters, releaseMachines)

	bindAccessLists(app)
	bindAnnouncements(app)
	bindCoverage(app)
	bindLevels(app)
	bindSnapshots(app)
	bindFilterGuard(app)
}

// step checks or completes a record in the transaction that writes it.
type step func(txApp core.App, record *core.Record) error

func beforeSave(app core.App, collection string, do step) {
	app.OnRecordCreate(collection).BindFunc(Before(do))
	app.OnRecordUpdate(collection).BindFunc(Before(do))
}

func beforeDelete(app core.App, collection string, do step) {
	app.OnRecordDelete(collection).BindFunc(Before(do))
}

// Before makes a hook that does a step ahead of the write, in one transaction.
func Before(do step) func(*core.RecordEvent) error {
	return func(e *core.RecordEvent) error {
		return Atomically(e, func() error {
			if err := do(e.App, e.Record); err != nil {
				return err
			}
			return e.Next()
		})
	}
}

// Atomically runs write with e.App in a transaction. A record that a person
// sent is first brought up to date, so that their save carries their own
// changes only and reverts nothing that a job wrote since it was loaded.
func Atomically(e *core.RecordEvent, write func() error) error {
	outer := e.App
	defer func() { e.App = outer }()

	return outer.RunInTransaction(func(txApp core.App) error {
		e.App = txApp
		if RequestOf(e.Record) != nil && !e.Record.IsNew() {
			if err := rebase(txApp, e.Record); err != nil {
				return err
			}
		}
		return write()
	})
}

// rebase makes the stored row the record's original, and keeps its changes.
func rebase(txApp core.App, record *core.Record) error {
	stored, err := txApp.FindRecordById(record.Collection(), record.Original().Id)
	if err != nil {
		return err
	}
	changes := map[string]any{}
	for _, field := range record.Collection().Fields.FieldNames() {
		if Changed(record, field) {
			changes[field] = record.GetRaw(field)
		}
		record.SetRaw(field, stored.GetRaw(field))
	}
	if err := markStored(record); err != nil {
		return err
	}
	for field, value := range changes {
		record.SetRaw(field, value)
	}
	return nil
}

// markStored makes a record's values its original ones. PocketBase would keep only a password's
// plain text, which is blank, and then take every save for a change of password.
func markStored(record *core.Record) error {
	if password, ok := record.GetRaw(core.FieldNamePassword).(*core.PasswordFieldValue); ok {
		record.SetRaw(core.FieldNamePassword, &core.PasswordFieldValue{Plain: password.Hash}) // read back as a hash
		defer record.SetRaw(core.FieldNamePassword, password)
	}
	return record.PostScan()
}
