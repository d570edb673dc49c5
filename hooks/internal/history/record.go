package history

import (
	"cmp"
	"fmt"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// Entry is an event that the record hooks do not write by themselves, such as the use of a route.
type Entry struct {
	// Action is "SUBJECT.VERB". Message continues a sentence that begins with the subject's name.
	Action, Message string
	// Actor is nil for the server. Subject decides who may read the event: whoever sees its
	// network or cluster, the user that it belongs to, or else only admins. It must still exist.
	Actor, Subject *core.Record
	// Before and After are stored as JSON, and must hold no secret.
	Before, After any
}

// Record writes an event. Give it the transaction of the change, if there is one.
func Record(app core.App, event Entry) error {
	e := entry{
		subject: event.Subject, action: collections.Action(event.Action), message: event.Message,
		before: event.Before, after: event.After,
	}
	if e.action == collections.ActionMachineLogs {
		e.onlyFor = credentialCluster(event.Subject)
	}
	return app.RunInTransaction(func(txApp core.App) error { return e.write(txApp, event.Actor) })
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
		if !actor.IsSuperuser() && beingDeleted(txApp, actor.Id) == nil {
			event.Set(collections.FieldActor, actor.Id)
		}
	}
	// Validating would cost a query for each relation, all of which were just read.
	if err := txApp.SaveNoValidate(event); err != nil {
		return fmt.Errorf("record the event %s: %w", e.action, err)
	}
	return nil
}

// audience returns the fields by which the events' read rule decides who sees this one.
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
	case collections.Shares: // not its user, who must lose sight of the events when the share is revoked
	default:
		fields[collections.FieldUser] = subject.GetString(collections.FieldUser)
	}
	return fields
}

// nameOf returns a record's display name.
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
