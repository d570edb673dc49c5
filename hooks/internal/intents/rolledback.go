package intents

import (
	"maps"
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

const (
	// verifyAction is the step of a Talos upgrade that proves a node's new version.
	verifyAction = "verify"
	// rolledBackNote, followed by a machine's id, marks a node whose turn was undone.
	rolledBackNote = "rolled_back:"
)

// undoTurn concludes a rollback: the upgrade that it interrupted no longer counts its node as done.
func undoTurn(rollback *work) ([]*collections.Machine, error) {
	return nil, eachStoppedUpgrade(rollback.app, rollback.actor, rollback.cluster.Id, func(upgrade *work) error {
		return upgrade.reopen(rollback.GetString(collections.FieldMachine))
	})
}

// bindRollbacks does the same for a node that a sync finds back on its old version, as after talosctl rollback.
func bindRollbacks(app core.App) {
	app.OnRecordAfterUpdateSuccess(collections.Runs).BindFunc(func(e *core.RecordEvent) error {
		if run := collections.AsRun(e.Record); run.State() == collections.RunDone && run.Kind() == collections.KindSync {
			err := app.RunInTransaction(func(txApp core.App) error {
				return eachStoppedUpgrade(txApp, nil, run.GetString(collections.FieldCluster), func(upgrade *work) error {
					return upgrade.reopen(upgrade.seenRolledBack(run)...)
				})
			})
			if err != nil {
				app.Logger().Error("Could not note the rollbacks that a sync found", "run", run.Id, "error", err)
			}
		}
		return e.Next()
	})
}

func eachStoppedUpgrade(txApp core.App, actor *core.Record, clusterID string, do func(*work) error) error {
	return eachOpen(txApp, actor, do, inCluster(clusterID), hasStarted(), dbx.HashExp{collections.FieldKind: string(intent.UpgradeTalos)},
		dbx.Not(dbx.HashExp{collections.FieldState: string(intent.Running)}))
}

// turn is the progress of one node of a rollout, from its gate on. Its entries point into the intent's steps.
type turn struct {
	gate, verify *intent.Progress
	rest         []*intent.Progress
}

func turnsOf(plan *intent.Plan, steps []intent.Progress) map[string]*turn {
	turns := map[string]*turn{}
	if plan == nil || len(plan.Steps) != len(steps) {
		return turns
	}
	for i, step := range plan.Steps {
		switch t := turns[step.Machine]; {
		case step.Machine == "":
		case t != nil:
			t.rest = append(t.rest, &steps[i])
			if step.Action == verifyAction {
				t.verify = &steps[i]
			}
		case step.Action == gateAction:
			turns[step.Machine] = &turn{gate: &steps[i]}
		}
	}
	return turns
}

func (t *turn) has(state intent.State) bool {
	return slices.ContainsFunc(t.rest, func(step *intent.Progress) bool { return step.State == state })
}

// seenRolledBack lists the upgraded nodes that answered the sync with another version than the upgrade's.
func (w *work) seenRolledBack(sync *collections.Run) (machineIDs []string) {
	target := decoded[intent.UpgradeTalosParams](w.Record, collections.FieldParams).Version
	turns := turnsOf(w.plan(), decoded[[]intent.Progress](w.Record, collections.FieldSteps))

	for _, member := range decoded[[]struct {
		Machine  string `json:"machine"`
		Answered bool   `json:"answered"`
		Version  string `json:"talos_version"`
	}](w.cluster.Record, collections.FieldMembers) {
		t := turns[member.Machine]
		// A sync that began earlier may have looked before the upgrade.
		upgraded := t != nil && t.verify != nil && t.verify.State == intent.Done && t.verify.Finished < sync.GetString(collections.FieldCreated)
		if upgraded && member.Answered && member.Version != "" && strings.TrimPrefix(member.Version, "v") != strings.TrimPrefix(target, "v") {
			machineIDs = append(machineIDs, member.Machine)
		}
	}
	return machineIDs
}

// reopen takes back the turns of nodes that were rolled back, so that the approved steps are done anew if someone continues.
func (w *work) reopen(machineIDs ...string) error {
	plan, steps, notes := w.plan(), decoded[[]intent.Progress](w.Record, collections.FieldSteps), map[string]string{}
	maps.Copy(notes, w.notes())
	turns := turnsOf(plan, steps)

	var names []string
	for _, id := range machineIDs {
		t := turns[id]
		if t == nil || !t.has(intent.Done) && !t.has(intent.Failed) {
			continue
		}
		for _, step := range append(t.rest, t.gate) {
			forget(step)
		}
		// The runner's notes on a node, such as the boot that was to end, are of the turn that is undone.
		maps.DeleteFunc(notes, func(key, _ string) bool { return strings.HasSuffix(key, ":"+id) && key != addressNote+id })
		notes[rolledBackNote+id] = "yes"
		if i := slices.IndexFunc(plan.Nodes, func(node intent.Node) bool { return node.Machine == id }); i >= 0 {
			names = append(names, plan.Nodes[i].Label())
		}
	}
	if len(names) == 0 {
		return nil
	}

	// The node at which it stopped now comes after another restart, so its gate is out of date.
	for _, t := range turns {
		if t.has(intent.Failed) || t.has(intent.Pending) && (t.verify == nil || t.verify.State != intent.Done) {
			forget(t.gate)
		}
	}
	// Whoever had it go on did not know of this yet.
	if w.state() == intent.Approved {
		w.setState(intent.Paused)
	}
	notice := "Rolled back since: " + strings.Join(names, ", ") + ". Going on upgrades that again, from its health gate. To keep the old version, cancel."
	w.Load(map[string]any{
		collections.FieldSteps: steps, collections.FieldNotes: notes,
		collections.FieldError: strings.TrimSpace(clip(w.GetString(collections.FieldError)) + "\n" + notice),
	})
	return w.save(w.Record)
}

func forget(step *intent.Progress) {
	*step = intent.Progress{ID: step.ID, Title: step.Title, Machine: step.Machine, State: intent.Pending}
}
