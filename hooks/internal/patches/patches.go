// Package patches guards the records of config patches, on the server: which nodes a patch is for,
// and who has written it. The package bounds checks a patch's YAML, and runners apply it.
package patches

import (
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/bounds"
	"talos-manager/hooks/internal/history"
	"talos-manager/hooks/internal/savehook"
)

// ownName names the patch that comes with the request to add a machine.
const ownName = "own"

// Bind attaches the package's hooks to app.
func Bind(app core.App) {
	app.OnRecordCreate(collections.Patches).BindFunc(savehook.Before(prepare))
	app.OnRecordUpdate(collections.Patches).BindFunc(savehook.Before(prepare))
}

func prepare(txApp core.App, patch *core.Record) error {
	patch.Set(collections.FieldName, strings.TrimSpace(patch.GetString(collections.FieldName)))
	if !patch.IsNew() && savehook.Changed(patch, collections.FieldCluster) {
		return apierr.Invalid(collections.FieldCluster, "A patch stays with its cluster. Create another for the other cluster.")
	}
	noteAuthor(txApp, patch)
	return checkScope(txApp, patch)
}

// checkScope requires a patch's machine to be in its cluster, and its name to be unique, since names order the patches.
func checkScope(txApp core.App, patch *core.Record) error {
	if id := patch.GetString(collections.FieldMachine); id != "" {
		if patch.GetString(collections.FieldRole) != "" {
			return apierr.Invalid(collections.FieldRole, "A patch is for a role or for a machine, not for both.")
		}
		found, err := txApp.CountRecords(collections.Machines, dbx.HashExp{collections.FieldID: id, collections.FieldCluster: patch.GetString(collections.FieldCluster)})
		if err != nil {
			return err
		}
		// A patch that was kept when its machine left can still be edited.
		if found == 0 && savehook.Changed(patch, collections.FieldMachine) {
			return apierr.Invalid(collections.FieldMachine, "This cluster has no such machine.")
		}
	}

	same := dbx.HashExp{}
	for _, field := range []string{collections.FieldCluster, collections.FieldName, collections.FieldRole, collections.FieldMachine} {
		same[field] = patch.GetString(field)
	}
	duplicates, err := txApp.CountRecords(collections.Patches, same, dbx.Not(dbx.HashExp{collections.FieldID: patch.Original().Id}))
	if err != nil || duplicates == 0 {
		return err
	}
	return apierr.Invalid(collections.FieldName, "There is a patch of that name for the same nodes already.")
}

// InForce matches a cluster's patches, except those of machines that have left it, which are kept for their return.
func InForce(clusterID string) dbx.Expression {
	return dbx.And(dbx.HashExp{collections.FieldCluster: clusterID},
		dbx.NewExp("([[machine]] = '' OR [[machine]] IN (SELECT [[id]] FROM {{machines}} WHERE [[cluster]] = {:member_of}))", dbx.Params{"member_of": clusterID}))
}

// SetOwn gives a machine's own patch a body that has been checked already, and returns the body that it had.
// An empty body stands for no patch. A nil actor is the server.
func SetOwn(app core.App, actor *core.Record, clusterID, machineID, body string) (previous string, err error) {
	patch, err := findOwn(app, clusterID, machineID)
	if err != nil || body == "" && patch.IsNew() {
		return "", err
	}
	previous = patch.GetString(collections.FieldBody)
	history.By(actor, patch)
	if body == "" {
		return previous, app.Delete(patch)
	}
	patch.Set(collections.FieldBody, body)
	bounds.MarkChecked(patch)
	return previous, app.Save(patch)
}

// findOwn loads a machine's own patch, or makes a blank one.
func findOwn(app core.App, clusterID, machineID string) (*core.Record, error) {
	scope := dbx.HashExp{collections.FieldCluster: clusterID, collections.FieldMachine: machineID, collections.FieldName: ownName}
	stored, err := app.FindAllRecords(collections.Patches, scope)
	if err != nil {
		return nil, err
	} else if len(stored) > 0 {
		return stored[0], nil
	}
	collection, err := app.FindCachedCollectionByNameOrId(collections.Patches)
	if err != nil {
		return nil, err
	}
	patch := core.NewRecord(collection)
	patch.Load(scope)
	return patch, nil
}
