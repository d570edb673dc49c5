package intents

import (
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// memberRow is what the last sync saw of a machine: a row of its cluster's members.
type memberRow struct {
	Machine  string              `json:"machine"`
	Outcome  collections.Outcome `json:"outcome"`
	Answered bool                `json:"answered"`
	Version  string              `json:"talos_version"`
	Ready    bool                `json:"ready"`
	// Etcd is "yes" or "no" for a control plane, if etcd's member list was read.
	Etcd string `json:"etcd"`
}

func (op *operation) lastSeen(machine *collections.Machine) (memberRow, bool) {
	for _, seen := range decoded[[]memberRow](op.cluster.Record, collections.FieldMembers) {
		if seen.Machine == machine.Id {
			return seen, true
		}
	}
	return memberRow{}, false
}

// hasJoined requires a control plane to be in etcd too.
func hasJoined(op *operation, machine *collections.Machine) bool {
	seen, _ := op.lastSeen(machine)
	return seen.Ready && seen.Etcd != "no" && seen.Outcome == collections.OutcomeAlreadyHere && machine.Lifecycle() == collections.Provisioned
}

// hasLeft requires a control plane to be out of etcd too, since until then it counts towards the quorum.
func hasLeft(op *operation, machine *collections.Machine) bool {
	seen, _ := op.lastSeen(machine)
	return machine.Lifecycle() == collections.Maintenance && seen.Etcd != "yes"
}

// afterRun calls do, in a transaction, when a scan or sync has succeeded. An error is logged as failure.
func afterRun(app core.App, failure string, do func(txApp core.App, run *collections.Run) error) {
	app.OnRecordAfterUpdateSuccess(collections.Runs).BindFunc(func(e *core.RecordEvent) error {
		if run := collections.AsRun(e.Record); run.State() == collections.RunDone && collections.AsRun(e.Record.Original()).State() != collections.RunDone {
			if err := app.RunInTransaction(func(txApp core.App) error { return do(txApp, run) }); err != nil {
				app.Logger().Error(failure, "run", run.Id, "error", err)
			}
		}
		return e.Next()
	})
}

// completeSeen completes the intents whose work a run shows that someone has done by hand. One that has
// started is left alone: a node that has joined says nothing of the steps that failed or never ran.
// A run that was posted from a site is trusted only for the clusters that its poster may edit.
func completeSeen(txApp core.App, run *collections.Run) (err error) {
	var poster *core.Record // nil for the server, and for a dashboard superuser
	if id := run.GetString(collections.FieldStartedBy); id != "" && run.GetBool(collections.FieldRemote) {
		if poster, err = txApp.FindRecordById(collections.Users, id); err != nil {
			return err
		}
	}
	return eachOpen(txApp, poster, func(op *operation) error {
		if poster != nil && !collections.CanEdit(poster, op.cluster.Record) {
			return nil
		}
		return op.completeIfSeen(run)
	}, dbx.Not(started()))
}

func (op *operation) completeIfSeen(run *collections.Run) error {
	seenDone := op.rules().seenDone
	synced := run.GetString(collections.FieldCluster) == op.cluster.Id
	// Only a sync can tell that a machine has joined.
	if seenDone == nil || !synced && (run.Kind() == collections.KindSync || op.Kind().Traits().AddsMachines) {
		return nil
	}
	// Completing it early would let the intents that wait for it run ahead of those that it waits for.
	if behind, err := op.waitsForOpenIntent(); err != nil || behind {
		return err
	}
	machines, err := op.held()
	if err != nil || len(machines) == 0 {
		return err
	}
	if slices.ContainsFunc(machines, func(machine *collections.Machine) bool {
		looked := synced || machine.GetString(collections.FieldNetwork) == run.GetString(collections.FieldNetwork) &&
			machine.GetInt(collections.FieldLastRun) >= run.GetInt(collections.FieldSequence)
		return !looked || !seenDone(op, machine)
	}) {
		return nil
	}
	_, err = op.complete()
	return err
}
