// Package savehook helps the server's record hooks: it runs their work in the transaction of a
// save, and tells them which request is saving a record and which of its fields have changed.
package savehook

import (
	"github.com/pocketbase/pocketbase/core"
)

// requestKey is where a record carries its request down to the save hooks.
const requestKey = "@request"

// Step checks or completes a record in the transaction that writes it.
type Step func(txApp core.App, record *core.Record) error

// Before makes a hook that runs step ahead of the write, in the same transaction.
func Before(step Step) func(*core.RecordEvent) error {
	return func(e *core.RecordEvent) error {
		return Atomically(e, func() error {
			if err := step(e.App, e.Record); err != nil {
				return err
			}
			return e.Next()
		})
	}
}

// After makes a hook that runs step after the write, in the same transaction.
func After(step Step) func(*core.RecordEvent) error {
	return func(e *core.RecordEvent) error {
		return Atomically(e, func() error {
			if err := e.Next(); err != nil {
				return err
			}
			return step(e.App, e.Record)
		})
	}
}

// Atomically runs write with e.App in a transaction. A record that came from a request is first
// reloaded, so that the save writes only the request's changes and does not revert what a job
// has written since the record was read.
func Atomically(e *core.RecordEvent, write func() error) error {
	outer := e.App
	defer func() { e.App = outer }()

	return outer.RunInTransaction(func(txApp core.App) error {
		e.App = txApp
		if RequestOf(e.Record) != nil && !e.Record.IsNew() {
			if err := reload(txApp, e.Record); err != nil {
				return err
			}
		}
		return write()
	})
}

// reload makes the stored row the record's original, and keeps the record's unsaved changes.
func reload(txApp core.App, record *core.Record) error {
	stored, err := txApp.FindRecordById(record.Collection(), record.Original().Id)
	if err != nil {
		return err
	}
	fields := record.Collection().Fields.FieldNames()
	changes := map[string]any{}
	for _, field := range ChangedFields(record, fields...) {
		changes[field] = record.GetRaw(field)
	}
	for _, field := range fields {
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

// markStored makes a record's values its original ones. Of a password, PocketBase would keep only
// the plain text, which is blank, and would then treat every save as a change of password.
func markStored(record *core.Record) error {
	if password, ok := record.GetRaw(core.FieldNamePassword).(*core.PasswordFieldValue); ok {
		record.SetRaw(core.FieldNamePassword, &core.PasswordFieldValue{Plain: password.Hash}) // read back as a hash
		defer record.SetRaw(core.FieldNamePassword, password)
	}
	return record.PostScan()
}

// Attach puts a value on a record for later hooks to read with GetRaw. It is neither stored nor sent to clients.
func Attach(record *core.Record, key string, value any) {
	record.SetRaw(key, value)
	record.Hide(key)
}

// SetRequest tells the save hooks which API request is saving record.
func SetRequest(record *core.Record, request *core.RequestInfo) { Attach(record, requestKey, request) }

// RequestOf returns the API request that is saving record, or nil when the server itself saves it.
func RequestOf(record *core.Record) *core.RequestInfo {
	request, _ := record.GetRaw(requestKey).(*core.RequestInfo)
	return request
}
