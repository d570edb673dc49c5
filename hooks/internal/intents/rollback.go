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

// rolledBackNote, followed by a machine's id, is the note that marks a node which was rolled back.
const rolledBackNote = "rolled_back:"

// reopenRolledBack runs when a rollback is done: the upgrade that it interrupted no longer counts its node as done.
func reopenRolledBack(rollback *operation) ([]*collections.Machine, error) {
	return nil, eachStoppedUpgrade(rollback.app, rollback.actor, rollback.cluster.Id, func(upgrade *operation) error {
		return upgrade.reopen(rollback.GetString(collections.FieldMachine))
	})
}

// reopenSeenRolledBack does the same for a node that a sync finds back on its old version, as after talosctl rollback.
func reopenSeenRolledBack(txApp core.App, run *collections.Run) error {
	if run.Kind() != collections.KindSync {
		return nil
	}
	return eachStoppedUpgrade(txApp, nil, run.GetString(collections.FieldCluster), func(upgrade *operation) error {
		return upgrade.reopen(upgrade.seenRolledBack(run)...)
	})
}

func eachStoppedUpgrade(txApp core.App, actor *core.Record, clusterID string, do func(*operation) error) error {
	return eachOpen(txApp, actor, do, inCluster(clusterID), started(), dbx.HashExp{collections.FieldKind: string(intent.UpgradeTalos)},
		dbx.Not(dbx.HashExp{collections.FieldState: string(intent.Running)}))
}

// nodeSteps is the progress of one node of a rollout, from its gate on. Its entries point into the intent's steps.
type nodeSteps struct {
	gate, verify *intent.Progress
	rest         []*intent.Progress
}

func stepsByNode(plan *intent.Plan, steps []intent.Progress) map[string]*nodeSteps {
	byNode := map[string]*nodeSteps{}
	if plan == nil || len(plan.Steps) != len(steps) {
		return byNode
	}
	for i, step := range plan.Steps {
		switch node := byNode[step.Machine]; {
		case step.Machine == "":
		case node != nil:
			node.rest = append(node.rest, &steps[i])
			if step.Action == intent.ActionVerify {
				node.verify = &steps[i]
			}
		case step.Action == intent.ActionGate:
			byNode[step.Machine] = &nodeSteps{gate: &steps[i]}
		}
	}
	return byNode
}

func (node *nodeSteps) has(state intent.State) bool {
	return slices.ContainsFunc(node.rest, func(step *intent.Progress) bool { return step.State == state })
}

// seenRolledBack lists the upgraded nodes that answered the sync with another version than the upgrade's.
func (op *operation) seenRolledBack(sync *collections.Run) (machineIDs []string) {
	target := decoded[intent.UpgradeTalosParams](op.Record, collections.FieldParams).Version
	byNode := stepsByNode(op.Plan(), op.Steps())

	for _, member := range decoded[[]memberRow](op.cluster.Record, collections.FieldMembers) {
		node := byNode[member.Machine]
		// A sync that began earlier may have looked before the upgrade.
		upgraded := node != nil && node.verify != nil && node.verify.State == intent.Done && node.verify.Finished < sync.GetString(collections.FieldCreated)
		if upgraded && member.Answered && member.Version != "" && strings.TrimPrefix(member.Version, "v") != strings.TrimPrefix(target, "v") {
			machineIDs = append(machineIDs, member.Machine)
		}
	}
	return machineIDs
}

// reopen resets the steps of nodes that were rolled back, so that they run again if someone continues.
func (op *operation) reopen(machineIDs ...string) error {
	plan, steps, notes := op.Plan(), op.Steps(), op.Notes()
	byNode := stepsByNode(plan, steps)

	var names []string
	for _, id := range machineIDs {
		node := byNode[id]
		if node == nil || !node.has(intent.Done) && !node.has(intent.Failed) {
			continue
		}
		for _, step := range append(node.rest, node.gate) {
			resetStep(step)
		}
		// The runner's notes on the node, such as its boot id, belong to the undone steps. Only its address still holds.
		maps.DeleteFunc(notes, func(key, _ string) bool { return strings.HasSuffix(key, ":"+id) && key != intent.NoteAddress+id })
		notes[rolledBackNote+id] = "yes"
		if i := slices.IndexFunc(plan.Nodes, func(planned intent.Node) bool { return planned.Machine == id }); i >= 0 {
			names = append(names, plan.Nodes[i].Label())
		}
	}
	if len(names) == 0 {
		return nil
	}

	// The node at which it stopped now comes after another restart, so its gate is out of date.
	for _, node := range byNode {
		if node.has(intent.Failed) || node.has(intent.Pending) && (node.verify == nil || node.verify.State != intent.Done) {
			resetStep(node.gate)
		}
	}
	// Whoever retried it did not know of the rollback yet.
	if op.State() == intent.Approved {
		op.SetState(intent.Paused)
	}
	notice := "Rolled back since: " + strings.Join(names, ", ") + ". Continuing repeats the upgrade there, from the health gate. To keep the old version, cancel."
	op.Load(map[string]any{
		collections.FieldSteps: steps, collections.FieldNotes: notes,
		collections.FieldError: strings.TrimSpace(truncate(op.GetString(collections.FieldError)) + "\n" + notice),
	})
	return op.save(op.Record)
}

func resetStep(step *intent.Progress) {
	*step = intent.Progress{ID: step.ID, Title: step.Title, Machine: step.Machine, State: intent.Pending}
}
