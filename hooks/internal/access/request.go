package access

import (
	"slices"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

// writable lists the fields that requests may write. Only jobs and hooks write
// the others, so a new field is read-only until it is listed.
var writable = map[string][]string{
	collections.Teams: {collections.FieldName, collections.FieldMembers, collections.FieldOwner},
	collections.Networks: {
		collections.FieldName, collections.FieldCIDR, collections.FieldDescription,
		collections.FieldPort, collections.FieldSite, collections.FieldOwner,
	},
	collections.Clusters: append([]string{
		collections.FieldName, collections.FieldDescription, collections.FieldSite, collections.FieldOwner,
		collections.FieldTalosconfig, collections.FieldContext, collections.FieldClearTalosconfig,
		collections.FieldEndpoints, collections.FieldNodes, collections.FieldKubernetesEndpoint, collections.FieldOperators,
	}, safeguards...),
	collections.Intents: {collections.FieldKind, collections.FieldCluster, collections.FieldMachine, collections.FieldParams, collections.FieldAfter},
	collections.Patches: {
		collections.FieldCluster, collections.FieldName, collections.FieldRole, collections.FieldMachine, collections.FieldBody,
	},
	collections.Machines: {collections.FieldNotes, collections.FieldLabels},
	collections.Webhooks: {
		collections.FieldName, collections.FieldURL, collections.FieldEvents, collections.FieldEnabled, collections.FieldSecret,
	},
}

// initialValues holds the values with which hooks start a record; sending them is harmless.
var initialValues = map[string]map[string]string{
	collections.Clusters: {collections.FieldStatus: string(collections.ClusterPending)},
	collections.Intents:  {collections.FieldState: string(intent.Pending)},
	collections.Machines: {
		collections.FieldLifecycle: string(collections.Unknown),
		collections.FieldStatus:    string(collections.Unassigned),
	},
}

// untimedFields change without advancing a record's updated time, as hidden fields do.
var untimedFields = append([]string{
	collections.FieldLastSeen, collections.FieldLastProbed, collections.FieldFindings, collections.FieldOutOfRange,
}, capacityFields...)

// checkRequest looks at the record and not at the body, so modifiers such as
// "field+" are already applied and cannot slip past.
func checkRequest(e *core.RecordRequestEvent) error {
	if err := guardFields(e); err != nil {
		return err
	}
	if e.Record.IsNew() && e.Collection.Fields.GetByName(collections.FieldOwner) != nil {
		fillOwner(e)
	}
	return attachRequest(e)
}

// attachRequest passes the request to the save hooks, which then reload the record before they write it.
func attachRequest(e *core.RecordRequestEvent) error {
	request, err := e.RequestInfo()
	if err != nil {
		return err
	}
	savehook.SetRequest(e.Record, request)
	return e.Next()
}

// guardFields refuses changes to read-only fields. A client may send back a whole record that it
// read earlier: a job made those differences, so they are dropped instead.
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
		untimed := e.Collection.Fields.GetByName(name).GetHidden() || slices.Contains(untimedFields, name)
		if !isOldCopy && (!isCopy || !untimed) {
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
	if start, ok := initialValues[collection][field]; ok && record.IsNew() && record.GetString(field) == start {
		return true
	}
	switch collection {
	case collections.Clusters:
		return field == collections.FieldStatus && (isDeleting(record) || isDeleting(record.Original()))
	case collections.Machines:
		return slices.Contains(placementFields, field) && !hasAnswered(record)
	default:
		return false
	}
}

func notWritable(record *core.Record, field string) error {
	switch collection := record.Collection().Name; {
	case collection == collections.Clusters && field == collections.FieldStatus:
		return apierr.Invalid(field, "A cluster's status comes from syncing; people set and unset only %q.", collections.ClusterDeleting)
	case collection == collections.Machines && slices.Contains(placementFields, field):
		return errPlacementFixed(field)
	default:
		return apierr.Invalid(field, "The field %s is written by Talos Manager and cannot be set by hand.", field)
	}
}

// fillOwner makes the creator the owner. A superuser without a user must name the owner.
func fillOwner(e *core.RecordRequestEvent) {
	if e.Record.GetString(collections.FieldOwner) == "" {
		e.Record.Set(collections.FieldOwner, UserID(e.App, e.Auth))
	}
}

// UserID returns the caller's id in the users collection, or "" for a dashboard superuser who has no user.
func UserID(app core.App, caller *core.Record) string {
	if !caller.IsSuperuser() {
		return caller.Id
	}
	return userOfSuperuser(app, caller)
}
