package intents

import (
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// sighting is what the last sync saw of a machine: a row of its cluster's members.
type sighting struct {
	Machine string              `json:"machine"`
	Outcome collections.Outcome `json:"outcome"`
	Ready   bool                `json:"ready"`
	// Etcd is "yes" or "no" where the member list was read and the question arises.
	Etcd string `json:"etcd"`
}

func (w *work) lastSeen(machine *collections.Machine) (sighting, bool) {
	for _, seen := range decoded[[]sighting](w.cluster.Record, collections.FieldMembers) {
		if seen.Machine == machine.Id {
			return seen, true
		}
	}
	return sighting{}, false
}

// hasJoined asks of a control plane that it is in etcd too.
func hasJoined(w *work, machine *collections.Machine) bool {
	seen, _ := w.lastSeen(machine)
	return seen.Ready && seen.Etcd != "no" && seen.Outcome == collections.OutcomeAlreadyHere && machine.Lifecycle() == collections.Provisioned
}

// hasLeft waits for etcd to forget a control plane, since until then its vote is missed.
func hasLeft(w *work, machine *collections.Machine) bool {
	seen, _ := w.lastSeen(machine)
	return machine.Lifecycle() == collections.Maintenance && seen.Etcd != "yes"
}

// bindCompletion completes the intents whose work a scan or sync shows that someone has done.
// One that has started is left alone: a node that has joined says nothing of the steps that failed or never ran.
func bindCompletion(app core.App) {
	app.OnRecordAfterUpdateSuccess(collections.Runs).BindFunc(func(e *core.RecordEvent) error {
		if run := collections.AsRun(e.Record); run.State() == collections.RunDone && collections.AsRun(e.Record.Original()).State() != collections.RunDone {
			if err := app.RunInTransaction(func(txApp core.App) error { return completeSeen(txApp, run) }); err != nil {
				app.Logger().Error("Could not complete the intents that a run found done", "run", run.Id, "error", err)
			}
		}
		return e.Next()
	})
}

// completeSeen takes a posted run's word only for the clusters that its poster may edit.
func completeSeen(txApp core.App, run *collections.Run) (err error) {
	var poster *core.Record // nil for the server, and for a dashboard superuser
	if id := run.GetString(collections.FieldStartedBy); id != "" && run.GetBool(collections.FieldRemote) {
		if poster, err = txApp.FindRecordById(collections.Users, id); err != nil {
			return err
		}
	}
	return eachOpen(txApp, poster, func(w *work) error {
		if poster != nil && !collections.CanEdit(poster, w.cluster.Record) {
			return nil
		}
		return w.completeIfSeen(run)
	}, dbx.Not(hasStarted()))
}

func (w *work) completeIfSeen(run *collections.Run) error {
	seenDone := w.kind().seenDone
	synced := run.GetString(collections.FieldCluster) == w.cluster.Id
	// Only a sync can tell that a machine has joined.
	if seenDone == nil || !synced && (run.Kind() == collections.KindSync || w.kind().marks == collections.Pending) {
		return nil
	}
	// Were it done out of turn, those after it would overtake those before it.
	if behind, err := w.isBehindOthers(); err != nil || behind {
		return err
	}
	machines, err := w.held()
	if err != nil || len(machines) == 0 {
		return err
	}
	if slices.ContainsFunc(machines, func(machine *collections.Machine) bool {
		looked := synced || machine.GetString(collections.FieldNetwork) == run.GetString(collections.FieldNetwork) &&
			machine.GetInt(collections.FieldLastRun) >= run.GetInt(collections.FieldSequence)
		return !looked || !seenDone(w, machine)
	}) {
		return nil
	}
	_, err = w.complete()
	return err
}
