package history

import (
	"cmp"
	"fmt"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// Entry is something that happened and that is no plain write of a record.
type Entry struct {
	// Action is "SUBJECT.VERB". Message reads on from the subject's name.
	Action, Message string
	// Actor is nil for the server. Subject decides who may read the event: whoever sees its
	// network or cluster, the user that it belongs to, or else only admins. It must still exist.
	Actor, Subject *core.Record
	// Before and After are stored as JSON, and must hold no secret.
	Before, After any
}

// Record writes an event. Give it the transaction of the change, if there is one.
func Record(app core.App, told Entry) error {
	e := entry{
		subject: told.Subject, action: collections.Action(told.Action), message: told.Message,
		before: told.Before, after: told.After,
	}
	if e.action == collections.ActionMachineLogs {
		e.onlyFor = readThrough(told.Subject)
	}
	return app.RunInTransaction(func(txApp core.App) error { return e.write(txApp, told.Actor) })
}

// entry is an event that is yet to be written.
type entry struct {
	subject       *core.Record
	action        collections.Action
	message       string
	before, after any
	// name replaces the subject's own.
	name string
	// onlyFor is the cluster that a reader must have access to, if there is one.
	onlyFor string
}

func (e entry) write(txApp core.App, actor *core.Record) error {
	event, err := collections.NewEvent(txApp)
	if err != nil {
		return err
	}
	event.Load(map[string]any{
		collections.FieldAction:  string(e.action),
		collections.FieldMessage: e.message,
		collections.FieldBefore:  e.before,
		collections.FieldAfter:   e.after,
	})
	if e.subject != nil {
		event.Set(collections.FieldSubject, e.subject.Collection().Name)
		event.Set(collections.FieldSubjectID, e.subject.Id)
		event.Set(collections.FieldSubjectName, cmp.Or(e.name, nameOf(e.subject)))
		event.Load(e.audience())
	}
	if actor != nil {
		event.Set(collections.FieldActorName, nameOf(actor))
		if !actor.IsSuperuser() && removed(txApp, actor.Id) == nil {
			event.Set(collections.FieldActor, actor.Id)
		}
	}
	// Validating would cost a query for each relation, all of which were just read.
	if err := txApp.SaveNoValidate(event); err != nil {
		return fmt.Errorf("record the event %s: %w", e.action, err)
	}
	return nil
}

// audience gives the fields by which the read rule finds those who see the subject.
func (e entry) audience() map[string]any {
	subject := e.subject
	fields := map[string]any{
		collections.FieldNetwork:     subject.GetString(collections.FieldNetwork),
		collections.FieldCluster:     cmp.Or(e.onlyFor, subject.GetString(collections.FieldCluster)),
		collections.FieldClusterOnly: e.onlyFor != "",
	}
	switch subject.Collection().Name {
	case collections.Machines:
		fields[collections.FieldMachine] = subject.Id
	case collections.Intents:
		fields[collections.FieldMachine] = subject.GetString(collections.FieldMachine)
		fields[collections.FieldClusterOnly] = true
	case collections.Networks:
		fields[collections.FieldNetwork] = subject.Id
	case collections.Clusters:
		fields[collections.FieldCluster] = subject.Id
	case collections.Teams:
		fields[collections.FieldEveryone] = true
	case collections.Users:
		fields[collections.FieldUser] = subject.Id
		fields[collections.FieldEveryone] = e.action != collections.ActionUserPassword
	case collections.Shares: // its user sees no more once it is revoked
	default:
		fields[collections.FieldUser] = subject.GetString(collections.FieldUser)
	}
	return fields
}

// nameOf is what people call a record.
func nameOf(record *core.Record) string {
	switch {
	case record.IsSuperuser():
		return "Dashboard superuser"
	case record.Collection().Name == collections.Machines:
		return collections.AsMachine(record).Label()
	default:
		return cmp.Or(record.GetString(collections.FieldName), record.Email(), record.Id)
	}
}
