package intents

import (
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/history"
)

func bindPatches(app core.App) {
	app.OnRecordCreate(collections.Patches).BindFunc(access.Before(preparePatch))
	app.OnRecordUpdate(collections.Patches).BindFunc(access.Before(preparePatch))
	app.OnRecordUpdate(collections.Machines).BindFunc(access.Before(dropPatches))
}

func preparePatch(txApp core.App, patch *core.Record) error {
	patch.Set(collections.FieldName, strings.TrimSpace(patch.GetString(collections.FieldName)))
	if !patch.IsNew() && access.Changed(patch, collections.FieldCluster) {
		return access.Invalid(collections.FieldCluster, "A patch stays with its cluster. Create another for the other cluster.")
	}
	return checkScope(txApp, patch)
}

// checkScope holds a patch to its own cluster's machines, and to a name that settles its place in the order.
func checkScope(txApp core.App, patch *core.Record) error {
	if id := patch.GetString(collections.FieldMachine); id != "" {
		if patch.GetString(collections.FieldRole) != "" {
			return access.Invalid(collections.FieldRole, "A patch is for a role or for a machine, not for both.")
		}
		found, err := txApp.CountRecords(collections.Machines, dbx.HashExp{collections.FieldID: id}, inCluster(patch.GetString(collections.FieldCluster)))
		if err != nil {
			return err
		}
		if found == 0 {
			return access.Invalid(collections.FieldMachine, "This cluster has no such machine.")
		}
	}

	same := dbx.HashExp{}
	for _, field := range []string{collections.FieldCluster, collections.FieldName, collections.FieldRole, collections.FieldMachine} {
		same[field] = patch.GetString(field)
	}
	namesakes, err := txApp.CountRecords(collections.Patches, same, dbx.Not(dbx.HashExp{collections.FieldID: patch.Original().Id}))
	if err != nil || namesakes == 0 {
		return err
	}
	return access.Invalid(collections.FieldName, "There is a patch of that name for the same nodes already.")
}

// dropPatches deletes the patches of a machine that leaves its cluster.
func dropPatches(txApp core.App, machine *core.Record) error {
	if !leavesCluster(machine) {
		return nil
	}
	patches, err := txApp.FindAllRecords(collections.Patches, dbx.HashExp{collections.FieldMachine: machine.Id})
	if err != nil {
		return err
	}
	for _, patch := range patches {
		history.By(history.ActorOf(txApp, machine), patch)
		if err := txApp.Delete(patch); err != nil {
			return err
		}
	}
	return nil
}

func leavesCluster(machine *core.Record) bool {
	was := machine.Original().GetString(collections.FieldCluster)
	return was != "" && was != machine.GetString(collections.FieldCluster)
}
