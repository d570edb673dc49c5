package intents

import (
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/bounds"
	"talos-manager/hooks/internal/history"
)

// ownPatchName names the patch that comes with the request to add a machine.
const ownPatchName = "own"

func bindPatches(app core.App) {
	app.OnRecordCreate(collections.Patches).BindFunc(access.Before(preparePatch))
	app.OnRecordUpdate(collections.Patches).BindFunc(access.Before(preparePatch))
}

func preparePatch(txApp core.App, patch *core.Record) error {
	patch.Set(collections.FieldName, strings.TrimSpace(patch.GetString(collections.FieldName)))
	if !patch.IsNew() && access.Changed(patch, collections.FieldCluster) {
		return apierr.Invalid(collections.FieldCluster, "A patch stays with its cluster. Create another for the other cluster.")
	}
	noteAuthor(txApp, patch)
	return checkScope(txApp, patch)
}

// checkScope holds a patch to its own cluster's machines, and to a name that settles its place in the order.
func checkScope(txApp core.App, patch *core.Record) error {
	if id := patch.GetString(collections.FieldMachine); id != "" {
		if patch.GetString(collections.FieldRole) != "" {
			return apierr.Invalid(collections.FieldRole, "A patch is for a role or for a machine, not for both.")
		}
		found, err := txApp.CountRecords(collections.Machines, dbx.HashExp{collections.FieldID: id}, inCluster(patch.GetString(collections.FieldCluster)))
		if err != nil {
			return err
		}
		// A patch that was kept when its machine left can still be edited.
		if found == 0 && access.Changed(patch, collections.FieldMachine) {
			return apierr.Invalid(collections.FieldMachine, "This cluster has no such machine.")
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
	return apierr.Invalid(collections.FieldName, "There is a patch of that name for the same nodes already.")
}

// inForce matches a cluster's patches, but for those of machines that have left it. They are kept for the machine's return.
func inForce(clusterID string) dbx.Expression {
	return dbx.And(inCluster(clusterID),
		dbx.NewExp("([[machine]] = '' OR [[machine]] IN (SELECT [[id]] FROM {{machines}} WHERE [[cluster]] = {:member_of}))", dbx.Params{"member_of": clusterID}))
}

// ownPatch loads the own patch of the intent's machine, or makes a blank one.
func (w *work) ownPatch() (*core.Record, error) {
	scope := map[string]any{
		collections.FieldCluster: w.cluster.Id, collections.FieldMachine: w.GetString(collections.FieldMachine), collections.FieldName: ownPatchName,
	}
	stored, err := w.app.FindAllRecords(collections.Patches, dbx.HashExp(scope))
	if err != nil {
		return nil, err
	} else if len(stored) > 0 {
		return stored[0], nil
	}
	patches, err := w.app.FindCachedCollectionByNameOrId(collections.Patches)
	if err != nil {
		return nil, err
	}
	patch := core.NewRecord(patches)
	patch.Load(scope)
	return patch, nil
}

// formerPatch is what undoOwnPatch puts back. Its body is empty if the machine had no own patch.
type formerPatch struct {
	Body string `json:"body"`
}

// storeOwnPatch shares the intent's transaction, so that no runner plans without the patch.
// It takes the place of one that was kept from the machine's last time in the cluster.
func (w *work) storeOwnPatch(body string) error {
	if strings.TrimSpace(body) == "" {
		return nil
	}
	patch, err := w.ownPatch()
	if err != nil {
		return err
	}
	if decoded[*formerPatch](w.Record, collections.FieldPatchBefore) == nil {
		w.Set(collections.FieldPatchBefore, formerPatch{Body: patch.GetString(collections.FieldBody)})
	}
	patch.Set(collections.FieldBody, body)
	bounds.Trust(patch) // it was read with the params
	return w.save(patch)
}

// undoOwnPatch takes back the patch that came with a request which never started.
func (w *work) undoOwnPatch() error {
	before := decoded[*formerPatch](w.Record, collections.FieldPatchBefore)
	if before == nil || w.hasStarted() {
		return nil
	}
	patch, err := w.ownPatch()
	if err != nil {
		return err
	}
	if before.Body == "" && patch.IsNew() {
		return nil
	}
	history.By(w.actor, patch)
	if before.Body == "" {
		return w.app.Delete(patch)
	}
	patch.Set(collections.FieldBody, before.Body)
	bounds.Trust(patch)
	return w.app.Save(patch)
}

func leavesCluster(machine *core.Record) bool {
	was := machine.Original().GetString(collections.FieldCluster)
	return was != "" && was != machine.GetString(collections.FieldCluster)
}
