package intents

import (
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/history"
	"talos-manager/hooks/internal/patches"
	"talos-manager/hooks/internal/savehook"
)

// The reasons why someone cannot be an intent's second approver.
const (
	asRequester   = "requester"
	asPatchAuthor = "patch_author"
)

var secondApprovalRefusals = map[string]string{
	asRequester:   "This intent needs a second person's approval: someone other than who requested it.",
	asPatchAuthor: "This intent needs a second person's approval, and you wrote a patch that it applies.",
}

// bindSecondApproval marks the unstarted intents of a cluster that requires a second approval, so that
// turning the setting off frees none of them. It also reviews approvals whenever a patch is written.
func bindSecondApproval(app core.App) {
	app.OnRecordUpdate(collections.Clusters).BindFunc(savehook.After(func(txApp core.App, cluster *core.Record) error {
		if !cluster.GetBool(collections.FieldRequireSecondApproval) {
			return nil
		}
		return eachOpen(txApp, history.ActorOf(txApp, cluster), func(op *operation) error {
			op.Set(collections.FieldSecondApproval, true)
			return op.save(op.Record)
		}, inCluster(cluster.Id), dbx.HashExp{collections.FieldStarted: "", collections.FieldSecondApproval: false})
	}))

	reviewApprovals := savehook.After(func(txApp core.App, patch *core.Record) error {
		return eachOpen(txApp, history.ActorOf(txApp, patch), (*operation).reviewApproval,
			inCluster(patch.GetString(collections.FieldCluster)), isApprovedAndUnstarted())
	})
	app.OnRecordCreate(collections.Patches).BindFunc(reviewApprovals)
	app.OnRecordUpdate(collections.Patches).BindFunc(reviewApprovals)
}

// barredAs says why user cannot be the second approver. It is empty if they can, or if none is needed.
func (op *operation) barredAs(user *core.Record) (string, error) {
	if !op.GetBool(collections.FieldSecondApproval) && !op.cluster.GetBool(collections.FieldRequireSecondApproval) {
		return "", nil
	}
	id := access.UserID(op.app, user)
	if id == op.GetString(collections.FieldRequestedBy) {
		return asRequester, nil
	}
	applied, err := op.patchesApplied()
	if err != nil || !slices.ContainsFunc(applied, func(patch *core.Record) bool { return slices.Contains(patches.Authors(patch), id) }) {
		return "", err
	}
	return asPatchAuthor, nil
}

// patchesApplied lists, without their bodies, the patches that reach a node which the intent configures.
func (op *operation) patchesApplied() ([]*core.Record, error) {
	if !op.Kind().Traits().AppliesPatches {
		return nil, nil
	}
	nodes, err := op.held()
	if err == nil && len(nodes) == 0 {
		nodes, err = op.members()
		nodes = slices.DeleteFunc(nodes, func(machine *collections.Machine) bool { return machine.Status() == collections.Pending })
	}
	if err != nil {
		return nil, err
	}
	return patches.ForMachines(op.app, op.cluster.Id, nodes)
}

// clearAuthors runs when an intent is done. A patch that all its nodes run is no longer
// a requested change, and would otherwise bar its authors from approving for ever.
func (op *operation) clearAuthors() error {
	applied, err := op.patchesApplied()
	if err != nil || !op.HasStarted() {
		return err
	}
	for _, patch := range applied {
		forOthersToo := patch.GetString(collections.FieldMachine) == "" && op.GetString(collections.FieldMachine) != ""
		if forOthersToo || patch.GetDateTime(collections.FieldUpdated).After(op.GetDateTime(collections.FieldStarted)) {
			continue
		}
		if err := patches.ClearAuthors(op.app, patch.Id); err != nil {
			return err
		}
	}
	return nil
}
