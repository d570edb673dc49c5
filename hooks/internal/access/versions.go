package access

import (
	"fmt"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

const (
	// fieldChanges is the plain table of when each field of a record last changed.
	fieldChanges = "field_changes"
	// everyField is the field name in that table for a change whose fields are unknown.
	everyField = "*"
	// secretsKey is where a record carries the names of the secrets that its save brings.
	secretsKey = "@secrets"
)

// editable are the collections whose records people edit.
var editable = []string{
	collections.Users, collections.Teams, collections.Shares, collections.Networks,
	collections.Clusters, collections.Machines, collections.Patches, collections.Webhooks,
}

// secretFields are blank again by the time a record is written. Each maps to the secret that it changes.
var secretFields = map[string]string{
	collections.FieldTalosconfig:      collections.FieldTalosconfig,
	collections.FieldClearTalosconfig: collections.FieldTalosconfig,
	collections.FieldSecret:           collections.FieldSecret,
}

// BindVersions records when each writable field last changed, and refuses an update whose
// If-Match is older than a field that it would overwrite.
func BindVersions(app core.App) {
	// Ahead of the hooks that take a secret out of a record, dial, or refuse for another reason.
	const first = -200

	app.OnRecordUpdateRequest(editable...).BindFunc(readIfMatch)
	app.OnRecordUpdate(editable...).Bind(&hook.Handler[*core.RecordEvent]{Func: beforeUpdate, Priority: first})
	app.OnRecordUpdateExecute(editable...).BindFunc(onUpdateExecute)
	app.OnRecordDeleteExecute(editable...).BindFunc(deleteRecordedChanges)
}

func beforeUpdate(e *core.RecordEvent) error {
	var secrets []string
	for field := range secretFields {
		if e.Record.Collection().Fields.GetByName(field) != nil && savehook.Changed(e.Record, field) {
			secrets = append(secrets, field)
		}
	}
	if secrets != nil || e.Record.GetRaw(secretsKey) != nil {
		savehook.Attach(e.Record, secretsKey, secrets)
	}
	// This only fails early. onUpdateExecute checks again inside the transaction.
	if err := checkIfMatch(e.App, e.Record); err != nil {
		return err
	}
	return e.Next()
}

func onUpdateExecute(e *core.RecordEvent) error {
	write := func() error {
		if err := checkIfMatch(e.App, e.Record); err != nil {
			return err
		}
		fields := editedFields(e.Record)
		advanceUpdated(e.Record)
		if err := e.Next(); err != nil {
			return err
		}
		return recordChanges(e.App, e.Record, fields)
	}
	if e.App.IsTransactional() {
		return write() // the hook that began the transaction has reloaded the record
	}
	return savehook.Atomically(e, write)
}

// editedFields returns the writable fields that a save changes.
func editedFields(record *core.Record) []string {
	fields, _ := record.GetRaw(secretsKey).([]string)
	schema := record.Collection()
	_, restricted := writable[schema.Name]

	for _, name := range savehook.ChangedFields(record, schema.Fields.FieldNames()...) {
		field := schema.Fields.GetByName(name)
		internal := field.GetHidden() || field.Type() == core.FieldTypeAutodate || secretFields[name] != ""
		if name == core.FieldNamePassword || !internal && (!restricted || mayWrite(record, name)) {
			fields = append(fields, name)
		}
	}
	return fields
}

// advanceUpdated gives each version of a record a later date than the last, also within one
// millisecond and after the clock has been set back.
func advanceUpdated(record *core.Record) {
	next := record.GetDateTime(collections.FieldUpdated).Time().Truncate(time.Millisecond).Add(time.Millisecond)
	if time.Now().Before(next) {
		date, _ := types.ParseDateTime(next) // a time.Time always parses
		record.SetRaw(collections.FieldUpdated, date)
	}
}

// recordedName is the name under which a field's changes are recorded.
func recordedName(field string) string {
	if secret, ok := secretFields[field]; ok {
		return secret
	}
	return field
}

func recordChanges(txApp core.App, record *core.Record, fields []string) error {
	for _, field := range fields {
		_, err := txApp.DB().NewQuery("REPLACE INTO " + fieldChanges + " VALUES ({:collection}, {:record}, {:field}, {:changed})").Bind(dbx.Params{
			"collection": record.Collection().Name, "record": record.Id,
			"field": recordedName(field), "changed": record.GetString(collections.FieldUpdated),
		}).Execute()
		if err != nil {
			return fmt.Errorf("record the change of %s: %w", field, err)
		}
	}
	return nil
}

func changesOf(record *core.Record) dbx.Expression {
	return dbx.HashExp{"collection": record.Collection().Name, "record": record.Id}
}

// changedAfter lists a record's fields that have changed since a version of it.
func changedAfter(app core.App, record *core.Record, version types.DateTime) (fields []string, err error) {
	err = app.DB().Select("field").From(fieldChanges).Where(changesOf(record)).
		AndWhere(dbx.NewExp("changed > {:version}", dbx.Params{"version": version.String()})).Column(&fields)
	return fields, err
}

func deleteRecordedChanges(e *core.RecordEvent) error {
	if err := e.Next(); err != nil {
		return err
	}
	_, err := e.App.DB().Delete(fieldChanges, changesOf(e.Record)).Execute()
	return err
}
