package intents

import (
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/history"
)

// The parts in a request that bar someone from being its second approver.
const (
	asRequester   = "requester"
	asPatchAuthor = "patch_author"
)

var secondApprovalRefusals = map[string]string{
	asRequester:   "This intent needs a second person's approval: someone other than who requested it.",
	asPatchAuthor: "This intent needs a second person's approval, and you wrote a patch that it applies.",
}

// bindSecondApproval marks the requests that wait under the rule, so that lifting it frees none of them.
func bindSecondApproval(app core.App) {
	app.OnRecordUpdate(collections.Clusters).BindFunc(access.After(func(txApp core.App, cluster *core.Record) error {
		if !cluster.GetBool(collections.FieldRequireSecondApproval) {
			return nil
		}
		return eachOpen(txApp, history.ActorOf(txApp, cluster), func(w *work) error {
			w.Set(collections.FieldSecondApproval, true)
			return w.save(w.Record)
		}, inCluster(cluster.Id), dbx.HashExp{collections.FieldStarted: "", collections.FieldSecondApproval: false})
	}))

	reviewApprovals := access.After(func(txApp core.App, patch *core.Record) error {
		return eachOpen(txApp, history.ActorOf(txApp, patch), (*work).reviewApproval,
			inCluster(patch.GetString(collections.FieldCluster)), isApprovedAndUnstarted())
	})
	app.OnRecordCreate(collections.Patches).BindFunc(reviewApprovals)
	app.OnRecordUpdate(collections.Patches).BindFunc(reviewApprovals)
}

// barredAs is the part that keeps user from being the second approver. It is empty if there is none, or none is needed.
func (w *work) barredAs(user *core.Record) (string, error) {
	if !w.GetBool(collections.FieldSecondApproval) && !w.cluster.GetBool(collections.FieldRequireSecondApproval) {
		return "", nil
	}
	id := access.UserID(w.app, user)
	if id == w.GetString(collections.FieldRequestedBy) {
		return asRequester, nil
	}
	patches, err := w.patchesApplied()
	if err != nil || !slices.ContainsFunc(patches, func(patch *core.Record) bool { return slices.Contains(authorsOf(patch), id) }) {
		return "", err
	}
	return asPatchAuthor, nil
}

// authorsOf lists the ids of those who have written the patch since it was last applied.
func authorsOf(patch *core.Record) []string {
	return decoded[[]string](patch, collections.FieldAuthors)
}

func noteAuthor(txApp core.App, patch *core.Record) {
	// The name counts, since it settles which of two patches wins.
	written := slices.ContainsFunc([]string{collections.FieldBody, collections.FieldName, collections.FieldRole, collections.FieldMachine},
		func(field string) bool { return access.Changed(patch, field) })
	if actor := history.ActorOf(txApp, patch); written && actor != nil {
		patch.Set(collections.FieldAuthors, union(authorsOf(patch), []string{access.UserID(txApp, actor)}))
	}
}

// coversCluster reports whether the intent gives every member its config.
func (w *work) coversCluster() bool { return w.GetString(collections.FieldMachine) == "" }

// patchesApplied lists, without their bodies, the patches that reach a node which the intent configures.
func (w *work) patchesApplied() ([]*core.Record, error) {
	name := intent.Kind(w.GetString(collections.FieldKind))
	if name != intent.ApplyConfig && name != intent.AddNode && name != intent.CreateCluster {
		return nil, nil
	}
	nodes, err := w.held()
	if err == nil && len(nodes) == 0 {
		nodes, err = w.members()
		nodes = slices.DeleteFunc(nodes, func(machine *collections.Machine) bool { return machine.Status() == collections.Pending })
	}
	if err != nil {
		return nil, err
	}
	machines, roles := []any{""}, []any{""}
	for _, node := range nodes {
		machines, roles = append(machines, node.Id), append(roles, node.GetString(collections.FieldRole))
	}

	var patches []*core.Record
	err = w.app.RecordQuery(collections.Patches).
		Select(collections.FieldID, collections.FieldMachine, collections.FieldAuthors, collections.FieldUpdated).
		AndWhere(dbx.HashExp{collections.FieldCluster: w.cluster.Id, collections.FieldMachine: machines, collections.FieldRole: roles}).
		All(&patches)
	return patches, err
}

// clearAuthors follows an intent that is done. A patch that all its nodes run is no longer
// a change that someone asks for, and would otherwise bar its authors from approving for ever.
func (w *work) clearAuthors() error {
	patches, err := w.patchesApplied()
	if err != nil || !w.hasStarted() {
		return err
	}
	for _, patch := range patches {
		forOthersToo := patch.GetString(collections.FieldMachine) == "" && !w.coversCluster()
		if forOthersToo || patch.GetDateTime(collections.FieldUpdated).After(w.GetDateTime(collections.FieldStarted)) {
			continue
		}
		// With SQL, since a newer date would make the patch look unapplied.
		_, err := w.app.DB().Update(collections.Patches, dbx.Params{collections.FieldAuthors: "[]"}, dbx.HashExp{collections.FieldID: patch.Id}).Execute()
		if err != nil {
			return err
		}
	}
	return nil
}
