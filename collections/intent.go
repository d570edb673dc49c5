package collections

import (
	"fmt"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections/intent"
)

// Intent is a change that someone has requested, with its plan, its approval and its progress.
type Intent struct{ core.BaseRecordProxy }

// AsIntent wraps a record of the intents collection.
func AsIntent(record *core.Record) *Intent { return wrap[Intent](record) }

// FindIntent loads an intent by id.
func FindIntent(app core.App, id string) (*Intent, error) { return find[Intent](app, Intents, id) }

// FindOpenIntents loads the intents that meet the conditions and are neither done nor cancelled.
func FindOpenIntents(app core.App, conditions ...dbx.Expression) (intents []*Intent, err error) {
	// The open states are listed, rather than the others excluded, so that the index skips past intents.
	open := dbx.In(FieldState, intent.Pending, intent.Planned, intent.Approved, intent.Running, intent.Paused, intent.Failed)
	err = app.RecordQuery(Intents).AndWhere(dbx.And(conditions...)).AndWhere(open).All(&intents)

	return intents, err
}

// Kind is what the intent asks for.
func (i *Intent) Kind() intent.Kind { return intent.Kind(i.GetString(FieldKind)) }

// State is where the intent stands.
func (i *Intent) State() intent.State { return intent.State(i.GetString(FieldState)) }

// SetState moves the intent to a state, without saving it.
func (i *Intent) SetState(state intent.State) { i.Set(FieldState, string(state)) }

// HasStarted reports whether a runner has ever begun it, so that nodes may have changed.
func (i *Intent) HasStarted() bool { return !i.GetDateTime(FieldStarted).IsZero() }

// IsHalted reports whether it is paused or failed, and so waits for a person.
func (i *Intent) IsHalted() bool { return i.State() == intent.Paused || i.State() == intent.Failed }

// IsRepair reports whether it may run while the intent that holds its cluster is halted.
func (i *Intent) IsRepair() bool {
	return i.Kind().IsRepair(i.GetString(FieldMachine), []byte(i.GetString(FieldParams)))
}

// IsArchived reports whether its cluster has been deleted.
func (i *Intent) IsArchived() bool { return i.GetString(FieldClusterName) != "" }

// Plan is nil until a runner has posted one.
func (i *Intent) Plan() *intent.Plan { return jsonField[*intent.Plan](i.Record, FieldPlan) }

// Steps is the progress of the plan's steps. It is empty until the start.
func (i *Intent) Steps() []intent.Progress {
	return orEmpty(jsonField[[]intent.Progress](i.Record, FieldSteps))
}

// Notes returns a copy, never nil, of what the steps have written down.
func (i *Intent) Notes() map[string]string {
	if notes := jsonField[map[string]string](i.Record, FieldNotes); notes != nil {
		return notes
	}

	return map[string]string{}
}

// Label names the intent in an error, as in "add_node intent 7k2… (failed)".
func (i *Intent) Label() string { return fmt.Sprintf("%s intent %s (%s)", i.Kind(), i.Id, i.State()) }
