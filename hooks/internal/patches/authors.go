package patches

import (
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/history"
	"talos-manager/hooks/internal/savehook"
)

// Authors lists the ids of the users who have written the patch since it was last applied.
func Authors(patch *core.Record) (ids []string) {
	_ = patch.UnmarshalJSONField(collections.FieldAuthors, &ids) // blank until someone writes it
	return ids
}

func noteAuthor(txApp core.App, patch *core.Record) {
	// The name counts, since it decides which of two patches wins.
	written := savehook.Changed(patch, collections.FieldBody, collections.FieldName, collections.FieldRole, collections.FieldMachine)
	if actor := history.ActorOf(txApp, patch); written && actor != nil {
		if authors, id := Authors(patch), access.UserID(txApp, actor); !slices.Contains(authors, id) {
			patch.Set(collections.FieldAuthors, append(authors, id))
		}
	}
}

// ClearAuthors uses SQL, since the newer date of a save would make the patch look unapplied.
func ClearAuthors(app core.App, patchID string) error {
	_, err := app.DB().Update(collections.Patches, dbx.Params{collections.FieldAuthors: "[]"}, dbx.HashExp{collections.FieldID: patchID}).Execute()
	return err
}

// ForMachines lists, without their bodies, the cluster's patches that apply to any of the machines.
func ForMachines(app core.App, clusterID string, machines []*collections.Machine) (patches []*core.Record, err error) {
	ids, roles := []any{""}, []any{""}
	for _, machine := range machines {
		ids, roles = append(ids, machine.Id), append(roles, machine.GetString(collections.FieldRole))
	}
	err = app.RecordQuery(collections.Patches).
		Select(collections.FieldID, collections.FieldMachine, collections.FieldAuthors, collections.FieldUpdated).
		AndWhere(dbx.HashExp{collections.FieldCluster: clusterID, collections.FieldMachine: ids, collections.FieldRole: roles}).
		All(&patches)
	return patches, err
}
