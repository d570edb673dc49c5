package history

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

// credentialFields describe a talosconfig, and hold nothing secret.
var credentialFields = []string{
	collections.FieldContext, collections.FieldCredentialRole, collections.FieldCredentialExpires, collections.FieldCAFingerprint,
}

func clusterEvents(before, cluster *core.Record) []entry {
	entries := fieldEvent(before, cluster, collections.FieldStatus, collections.ActionClusterStatus)
	had, has := before.GetBool(collections.FieldHasTalosconfig), cluster.GetBool(collections.FieldHasTalosconfig)
	switch {
	case has && !had:
		return append(entries, credentialEvent("provided", nil, cluster))
	case had && !has:
		return append(entries, credentialEvent("cleared", before, cluster))
	case noteOf(cluster).newSecret:
		return append(entries, credentialEvent("replaced", before, cluster))
	default:
		return entries
	}
}

func credentialEvent(verb string, before, cluster *core.Record) entry {
	e := entry{subject: cluster, action: collections.ActionClusterTalosconfig, message: "talosconfig " + verb}
	if before != nil {
		e.before = valuesOf(before, credentialFields...)
	}
	if cluster.GetBool(collections.FieldHasTalosconfig) {
		e.after = valuesOf(cluster, credentialFields...)
	}
	return e
}

func userEvents(before, user *core.Record) []entry {
	entries := fieldEvent(before, user, collections.FieldRole, collections.ActionUserRole)
	for _, e := range fieldEvent(before, user, collections.FieldDisabled, collections.ActionUserEnabled) {
		e.message = "enabled"
		if user.GetBool(collections.FieldDisabled) {
			e.action, e.message = collections.ActionUserDisabled, "disabled"
		}
		entries = append(entries, e)
	}
	// A record holds a password only while a new one is being saved.
	if user.GetString(core.FieldNamePassword) != "" {
		entries = append(entries, entry{subject: user, action: collections.ActionUserPassword, message: "password changed"})
	}
	return entries
}

func webhookEvents(_, webhook *core.Record) []entry {
	if !noteOf(webhook).newSecret {
		return nil
	}
	return []entry{{subject: webhook, action: collections.ActionWebhookSecret, message: "signing secret replaced"}}
}

// fieldEvent returns an event for the field if it changed.
func fieldEvent(before, after *core.Record, field string, action collections.Action) []entry {
	if !savehook.Changed(after, field) {
		return nil
	}
	return []entry{{
		subject: after, action: action, message: describeChange(field, before.GetString(field), after.GetString(field)),
		before: valuesOf(before, field), after: valuesOf(after, field),
	}}
}
