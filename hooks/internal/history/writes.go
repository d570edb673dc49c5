package history

import (
	"slices"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

// kind describes the events of one collection.
type kind struct {
	noun string
	// fields are all that ".created", ".updated" and ".deleted" events show, so
	// that a field added later is private until it is listed.
	fields []string
	// more returns the changes that have an action of their own.
	more func(before, after *core.Record) []entry
}

var kinds = map[string]kind{
	collections.Networks: {noun: "network", fields: []string{
		collections.FieldName, collections.FieldCIDR, collections.FieldDescription,
		collections.FieldPort, collections.FieldSite, collections.FieldOwner,
	}},
	collections.Clusters: {noun: "cluster", more: clusterEvents, fields: []string{
		collections.FieldName, collections.FieldDescription, collections.FieldSite, collections.FieldOwner,
		collections.FieldEndpoints, collections.FieldNodes, collections.FieldKubernetesEndpoint, collections.FieldOperators,
		collections.FieldProtected, collections.FieldRequireSecondApproval,
		collections.FieldGates, collections.FieldAfterNodeHook, collections.FieldMaxKubernetesVersion, collections.FieldInstallerRegistry,
	}},
	// Viewers read events, so a patch's body is in none.
	collections.Patches: {noun: "patch", more: patchEvents, fields: []string{collections.FieldName, collections.FieldRole, collections.FieldMachine}},
	collections.Machines: {noun: "machine", fields: []string{
		collections.FieldNetwork, collections.FieldPort, collections.FieldNotes, collections.FieldLabels,
	}},
	collections.Teams: {noun: "team", fields: []string{collections.FieldName, collections.FieldMembers, collections.FieldOwner}},
	collections.Shares: {noun: "share", fields: []string{
		collections.FieldNetwork, collections.FieldCluster, collections.FieldUser, collections.FieldTeam, collections.FieldLevel,
	}},
	collections.Users: {noun: "user", more: userEvents, fields: []string{collections.FieldName, core.FieldNameEmail}},
	collections.Webhooks: {noun: "webhook", more: webhookEvents, fields: []string{
		collections.FieldName, collections.FieldURL, collections.FieldEvents, collections.FieldEnabled,
	}},
}

// dependents are the collections whose records are deleted with their network or cluster.
var dependents = []string{collections.Shares, collections.Patches}

// Verbs of the actions that every kind has.
const (
	verbCreated = "created"
	verbUpdated = "updated"
	verbDeleted = "deleted"
)

// first is a priority ahead of the hooks that take a secret out of a record, or that cascade.
const first = -100

func bindWrites(app core.App) {
	for collection, k := range kinds {
		app.OnRecordCreateRequest(collection).BindFunc(setActorFromRequest)
		app.OnRecordUpdateRequest(collection).BindFunc(setActorFromRequest)
		app.OnRecordDeleteRequest(collection).BindFunc(setActorFromRequest)

		if collection != collections.Machines {
			app.OnRecordCreate(collection).BindFunc(recording(k.created))
		}
		app.OnRecordUpdate(collection).BindFunc(recording(k.updated))
		app.OnRecordDelete(collection).Bind(&hook.Handler[*core.RecordEvent]{Func: trackDeletion, Priority: first})
		app.OnRecordDelete(collection).BindFunc(k.deleted)
	}
	app.OnRecordUpdate(collections.Clusters).Bind(markNewSecret(collections.FieldTalosconfig))
	app.OnRecordUpdate(collections.Webhooks).Bind(markNewSecret(collections.FieldSecret))
}

func markNewSecret(field string) *hook.Handler[*core.RecordEvent] {
	return &hook.Handler[*core.RecordEvent]{Priority: first, Func: func(e *core.RecordEvent) error {
		setNote(e.Record, note{actor: noteOf(e.Record).actor, newSecret: e.Record.GetString(field) != ""})
		return e.Next()
	}}
}

func (k kind) created(txApp core.App, _, record *core.Record) ([]entry, error) {
	created := k.entry(txApp, record, verbCreated)
	created.after = k.shownValues(record)
	entries := []entry{created}
	if record.GetBool(collections.FieldHasTalosconfig) {
		entries = append(entries, credentialEvent("provided", nil, record))
	}
	return entries, nil
}

func (k kind) updated(txApp core.App, before, record *core.Record) ([]entry, error) {
	var entries []entry
	changed := savehook.ChangedFields(record, k.fields...)
	if len(changed) > 0 {
		updated := k.entry(txApp, record, verbUpdated)
		updated.before, updated.after = valuesOf(before, changed...), valuesOf(record, changed...)
		if record.Collection().Name != collections.Shares {
			updated.message = describeEdit(txApp, before, record, changed)
		}
		entries = append(entries, updated)
	}
	if k.more != nil {
		entries = append(entries, k.more(before, record)...)
	}
	return entries, nil
}

// deleted writes its event first, so that it is detached from the record like every other.
func (k kind) deleted(e *core.RecordEvent) error {
	return savehook.Atomically(e, func() error {
		if slices.Contains(dependents, e.Record.Collection().Name) && beingDeleted(e.App, parentID(e.Record)) != nil {
			return e.Next() // the event of its network or cluster is enough
		}
		deleted := k.entry(e.App, e.Record, verbDeleted)
		deleted.before = k.shownValues(e.Record)
		if err := deleted.write(e.App, ActorOf(e.App, e.Record)); err != nil {
			return err
		}
		return e.Next()
	})
}

func (k kind) entry(txApp core.App, record *core.Record, verb string) entry {
	e := entry{subject: record, action: collections.Action(k.noun + "." + verb), message: verb}
	if record.Collection().Name == collections.Shares {
		e.name, e.message = describeShare(txApp, record, verb)
	}
	return e
}

// shownValues returns what an event shows of a record that is created or deleted.
func (k kind) shownValues(record *core.Record) map[string]any {
	switch record.Collection().Name {
	case collections.Users:
		return valuesOf(record, append([]string{collections.FieldRole, collections.FieldService}, k.fields...)...)
	case collections.Machines:
		return valuesOf(record, append([]string{collections.FieldAddress}, k.fields...)...)
	default:
		return valuesOf(record, k.fields...)
	}
}
