package access

import (
	"slices"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

// writable lists what people write. Any field that is not here, one added
// later too, belongs to jobs and hooks.
var writable = map[string][]string{
	collections.Teams: {collections.FieldName, collections.FieldMembers, collections.FieldOwner},
	collections.Networks: {
		collections.FieldName, collections.FieldCIDR, collections.FieldDescription,
		collections.FieldPort, collections.FieldSite, collections.FieldOwner,
	},
	collections.Clusters: {
		collections.FieldName, collections.FieldDescription, collections.FieldSite, collections.FieldOwner,
		collections.FieldTalosconfig, collections.FieldContext, collections.FieldClearTalosconfig,
		collections.FieldEndpoints, collections.FieldNodes, collections.FieldKubernetesEndpoint,
		collections.FieldOperators, collections.FieldProtected, collections.FieldRequireSecondApproval,
		collections.FieldGates, collections.FieldAfterNodeHook, collections.FieldMaxKubernetesVersion, collections.FieldInstallerRegistry,
	},
	collections.Intents: {collections.FieldKind, collections.FieldCluster, collections.FieldMachine, collections.FieldParams, collections.FieldAfter},
	collections.Patches: {
		collections.FieldCluster, collections.FieldName, collections.FieldRole, collections.FieldMachine, collections.FieldBody,
	},
	collections.Machines: {collections.FieldNotes, collections.FieldLabels},
	collections.Webhooks: {
		collections.FieldName, collections.FieldURL, collections.FieldEvents, collections.FieldEnabled, collections.FieldSecret,
	},
}

// initial holds the values with which hooks start a record; sending them is harmless.
var initial = map[string]map[string]string{
	collections.Clusters: {collections.FieldStatus: string(collections.ClusterPending)},
	collections.Intents:  {collections.FieldState: string(intent.Pending)},
	collections.Machines: {
		collections.FieldLifecycle: string(collections.Unknown),
		collections.FieldStatus:    string(collections.Unassigned),
	},
}

// drifting fields, like hidden ones, may differ in a copy that has the record's own date.
var drifting = append([]string{
	collections.FieldLastSeen, collections.FieldLastProbed, collections.FieldFindings, collections.FieldOutOfRange,
}, capacityFields...)

// admitRequest looks at the record and not at the body, so modifiers such as
// "field+" are already applied and cannot slip past.
func admitRequest(e *core.RecordRequestEvent) error {
	if err := guardFields(e); err != nil {
		return err
	}
	if e.Record.IsNew() && e.Collection.Fields.GetByName(collections.FieldOwner) != nil {
		fillOwner(e)
	}
	return carryRequest(e)
}

// carryRequest lets the save hooks know of the request, and so bring the record up to date.
func carryRequest(e *core.RecordRequestEvent) error {
	request, err := e.RequestInfo()
	if err != nil {
		return err
	}
	savehook.SetRequest(e.Record, request)
	return e.Next()
}

// guardFields refuses changes to fields that are not for people. In an old copy
// of the record such differences are the jobs' doing, so they are dropped.
func guardFields(e *core.RecordRequestEvent) error {
	body := map[string]any{}
	if err := e.BindBody(&body); err != nil {
		return e.BadRequestError("Failed to read the submitted data.", nil)
	}
	copiedAt, isCopy := body[collections.FieldUpdated].(string)
	original := e.Record.Original()
	isOldCopy := isCopy && copiedAt != original.GetString(collections.FieldUpdated)

	for _, name := range savehook.ChangedFields(e.Record, e.Collection.Fields.FieldNames()...) {
		if mayWrite(e.Record, name) {
			continue
		}
		drifts := e.Collection.Fields.GetByName(name).GetHidden() || slices.Contains(drifting, name)
		if !isOldCopy && (!isCopy || !drifts) {
			return notWritable(e.Record, name)
		}
		e.Record.SetRaw(name, original.GetRaw(name))
	}
	return nil
}

func mayWrite(record *core.Record, field string) bool {
	collection := record.Collection().Name
	if field == collections.FieldID || slices.Contains(writable[collection], field) {
		return true
	}
	if start, ok := initial[collection][field]; ok && record.IsNew() && record.GetString(field) == start {
		return true
	}
	switch collection {
	case collections.Clusters:
		return field == collections.FieldStatus && (isDeleting(record) || isDeleting(record.Original()))
	case collections.Machines:
		return slices.Contains(placement, field) && !hasAnswered(record)
	default:
		return false
	}
}

func notWritable(record *core.Record, field string) error {
	switch collection := record.Collection().Name; {
	case collection == collections.Clusters && field == collections.FieldStatus:
		return apierr.Invalid(field, "A cluster's status comes from syncing; people set and unset only %q.", collections.ClusterDeleting)
	case collection == collections.Machines && slices.Contains(placement, field):
		return placementIsFixed(field)
	default:
		return apierr.Invalid(field, "The field %s is written by Talos Manager and cannot be set by hand.", field)
	}
}

// fillOwner makes the creator the owner. If no user stands for them, the owner must be given.
func fillOwner(e *core.RecordRequestEvent) {
	if e.Record.GetString(collections.FieldOwner) == "" {
		e.Record.Set(collections.FieldOwner, UserID(e.App, e.Auth))
	}
}

// UserID is the id of the user who stands for a caller. A dashboard superuser is no user.
func UserID(app core.App, caller *core.Record) string {
	if !caller.IsSuperuser() {
		return caller.Id
	}
	return standIn(app, caller)
}
