package intents

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
)

// need says whether an intent of some kind names a machine.
type need int

const (
	never need = iota
	optional
	required
)

// kind is all that the server knows of one kind of intent. Only read is required.
type kind struct {
	machine need
	// read checks the params, which are a JSON object.
	read func(params []byte, machineID string) (order, error)
	// marks is the status of its machines while it is open. With pending, it takes unassigned ones.
	marks collections.MachineStatus
	// allowed is asked at the request, at the approval and at the start.
	allowed func(w *work, requester *core.Record) error
	// repairs reports whether it may run while the intent that holds the cluster is paused or failed.
	repairs func(w *work) bool
	// changesVersions means that even a run that stops half way outdates the recorded versions.
	changesVersions bool
	// seenDone reports whether the records show that the work has been done on a machine.
	seenDone func(w *work, machine *collections.Machine) bool
	// conclude changes the records once it is done, and returns the machines that were reset.
	conclude func(w *work) ([]*collections.Machine, error)
}

var kinds map[intent.Kind]kind

// The table is filled here because its functions refer back to it.
func init() {
	kinds = map[intent.Kind]kind{
		intent.AddNode: {
			machine: required, read: readAddNode, marks: collections.Pending,
			allowed: mayGrow, seenDone: hasJoined, conclude: admitMachines,
		},
		intent.RemoveNode: {
			machine: required, read: readChecked(checkRemoval), marks: collections.Leaving,
			repairs: removesDeadNode, seenDone: hasLeft, conclude: dismissMachines,
		},
		intent.ApplyConfig: {machine: optional, read: readChecked(checkConfigRollout)},
		intent.CreateCluster: {
			read: readCreateCluster, marks: collections.Pending,
			allowed: mayCreate, seenDone: hasJoined, conclude: admitMachines,
		},
		intent.DestroyCluster: {read: readPlain[intent.DestroyClusterParams], allowed: mayDestroy, conclude: dissolveCluster},

		intent.UpgradeTalos:      {read: readChecked(checkTalosUpgrade), changesVersions: true},
		intent.UpgradeKubernetes: {read: readChecked(checkKubernetesUpgrade), changesVersions: true},
		intent.Rollback:          {machine: required, read: readChecked(checkRollout), repairs: always, changesVersions: true, conclude: undoTurn},
		intent.Reboot:            {machine: optional, read: readChecked(checkReboot), repairs: isForOneNode},
		intent.Uncordon:          {machine: optional, read: readPlain[intent.UncordonParams], repairs: always},
		intent.EtcdSnapshot:      {read: readChecked(checkSnapshot)},
		intent.RenewTalosconfig:  {read: readChecked(checkRenewal), allowed: mayRenew},
		intent.RunHook:           {machine: optional, read: readChecked(checkHookRun)},
	}
}

func always(*work) bool { return true }

func isForOneNode(w *work) bool { return w.GetString(collections.FieldMachine) != "" }

func removesDeadNode(w *work) bool {
	return decoded[intent.RemoveNodeParams](w.Record, collections.FieldParams).Dead
}

// checkAllowed asks the kind's conditions again, for an intent that exists.
func (w *work) checkAllowed() error {
	allowed := w.kind().allowed
	if allowed == nil {
		return nil
	}
	var requester *core.Record
	if id := w.GetString(collections.FieldRequestedBy); id != "" {
		var err error
		if requester, err = w.app.FindRecordById(collections.Users, id); err != nil {
			return err
		}
	}
	return allowed(w, requester)
}

// owns takes no requester for a dashboard superuser: a user with an open intent cannot be deleted.
func (w *work) owns(requester *core.Record) bool {
	return requester == nil || !collections.IsDisabled(requester) && access.Level(requester, w.cluster.Record) == collections.LevelOwner
}

func mayGrow(w *work, _ *core.Record) error {
	if !w.hasStarted() && w.cluster.Status() == collections.ClusterDeleting {
		return apierr.Invalid(collections.FieldCluster, "This cluster is marked for deletion, so it takes no machines.")
	}
	return nil
}

func mayCreate(w *work, requester *core.Record) error {
	if w.hasStarted() {
		return nil // its CA and members are its own doing
	}
	if !w.owns(requester) {
		return apierr.Forbidden(collections.FieldKind, "Only the cluster's owner or an admin may ask to create it, since that sets its CA.")
	}
	if w.cluster.GetString(collections.FieldCAFingerprint) != "" {
		return apierr.Invalid(collections.FieldCluster, "This cluster exists already: it has a CA. Add nodes to it, or start from a new cluster record.")
	}
	members, err := w.members()
	if err != nil {
		return err
	}
	later, err := w.heldByLater()
	if err != nil {
		return err
	}
	if len(members) > len(w.GetStringSlice(collections.FieldMachines))+later {
		return apierr.Invalid(collections.FieldCluster, "This cluster has machines already. Release them, or cancel their intents, before creating it.")
	}
	return mayGrow(w, requester)
}

func mayDestroy(w *work, requester *core.Record) error {
	switch {
	case !w.owns(requester):
		return apierr.Forbidden(collections.FieldKind, "Only the cluster's owner or an admin may ask to destroy it.")
	case w.cluster.GetBool(collections.FieldProtected):
		return apierr.Invalid(collections.FieldCluster, "This cluster is protected. Its owner must lift that before it can be destroyed.")
	case w.cluster.Status() != collections.ClusterDeleting:
		return apierr.Invalid(collections.FieldCluster, "A cluster must be marked as deleting before it can be destroyed.")
	case decoded[intent.DestroyClusterParams](w.Record, collections.FieldParams).Confirm != w.cluster.Name():
		return apierr.Invalid(collections.FieldParams, "To destroy this cluster, confirm must be its name, %q.", w.cluster.Name())
	default:
		return nil
	}
}
