package history

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

func intentCreated(txApp core.App, _, intent *core.Record) ([]entry, error) {
	return []entry{{
		subject: intent, name: intentName(txApp, intent), action: collections.ActionIntentCreated, message: "requested",
		after: valuesOf(intent, collections.FieldKind, collections.FieldMachines, collections.FieldParams, collections.FieldState),
	}}, nil
}

// intentChanges never shows the plan, whose diffs are not for viewers.
func intentChanges(txApp core.App, before, intent *core.Record) ([]entry, error) {
	entries := fieldEvent(before, intent, collections.FieldState, collections.ActionIntentState)
	for i := range entries {
		entries[i].after = valuesOf(intent, collections.FieldState, collections.FieldKind, collections.FieldApprovedHash, collections.FieldError)
	}
	if stop := intent.GetString(collections.FieldStop); stop != "" && savehook.Changed(intent, collections.FieldStop) {
		entries = append(entries, entry{
			subject: intent, action: collections.ActionIntentStop, message: "to be " + stop + " at the next safe point",
			after: valuesOf(intent, collections.FieldStop),
		})
	}
	for i := range entries {
		entries[i].name = intentName(txApp, intent)
	}
	return entries, nil
}

// intentName reads like "add node: worker-3".
func intentName(txApp core.App, intent *core.Record) string {
	collection, id := collections.Machines, intent.GetString(collections.FieldMachine)
	if id == "" {
		collection, id = collections.Clusters, intent.GetString(collections.FieldCluster)
	}
	return collections.AsIntent(intent).Kind().Words() + ": " + nameByID(txApp, collection, id)
}

func patchEvents(_, patch *core.Record) []entry {
	if !savehook.Changed(patch, collections.FieldBody) {
		return nil
	}
	return []entry{{subject: patch, action: "patch." + verbUpdated, message: "body changed"}}
}
