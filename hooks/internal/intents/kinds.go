package intents

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
)

// rules are what the server itself does for a kind of intent. Most kinds need none.
type rules struct {
	// allowed is checked at the request, at the approval and at the start.
	allowed func(op *operation, requester *core.Record) error
	// seenDone reports whether the records show that someone has done the work on a machine by hand.
	seenDone func(op *operation, machine *collections.Machine) bool
	// onDone updates the records, and returns the machines that were reset.
	onDone func(op *operation) ([]*collections.Machine, error)
}

func (op *operation) rules() rules {
	switch traits := op.Kind().Traits(); {
	case traits.CreatesCluster:
		return rules{allowed: mayCreate, seenDone: hasJoined, onDone: addMembers}
	case traits.AddsMachines:
		return rules{allowed: mayGrow, seenDone: hasJoined, onDone: addMembers}
	case traits.RemovesMachine:
		return rules{seenDone: hasLeft, onDone: removeMembers}
	case traits.DestroysCluster:
		return rules{allowed: mayDestroy, onDone: clearCluster}
	case op.Kind() == intent.Rollback:
		return rules{onDone: reopenRolledBack}
	case op.Kind() == intent.RenewTalosconfig:
		return rules{allowed: mayRenew}
	default:
		return rules{}
	}
}

// checkAllowed checks the kind's conditions again, for an intent that exists.
func (op *operation) checkAllowed() error {
	allowed := op.rules().allowed
	if allowed == nil {
		return nil
	}
	var requester *core.Record
	if id := op.GetString(collections.FieldRequestedBy); id != "" {
		var err error
		if requester, err = op.app.FindRecordById(collections.Users, id); err != nil {
			return err
		}
	}
	return allowed(op, requester)
}

// owns reports whether requester owns the cluster. A nil requester is a dashboard superuser:
// it cannot be a deleted user, since a user with an open intent cannot be deleted.
func (op *operation) owns(requester *core.Record) bool {
	return requester == nil || !collections.IsDisabled(requester) && access.Level(requester, op.cluster.Record) == collections.LevelOwner
}

func mayGrow(op *operation, _ *core.Record) error {
	if !op.HasStarted() && op.cluster.Status() == collections.ClusterDeleting {
		return apierr.Invalid(collections.FieldCluster, "This cluster is marked for deletion, so it takes no machines.")
	}
	return nil
}

func mayCreate(op *operation, requester *core.Record) error {
	if op.HasStarted() {
		return nil // any CA and members are those that this intent has made
	}
	if !op.owns(requester) {
		return apierr.Forbidden(collections.FieldKind, "Only the cluster's owner or an admin may ask to create it, since that sets its CA.")
	}
	if op.cluster.GetString(collections.FieldCAFingerprint) != "" {
		return apierr.Invalid(collections.FieldCluster, "This cluster exists already: it has a CA. Add nodes to it, or start from a new cluster record.")
	}
	members, err := op.members()
	if err != nil {
		return err
	}
	later, err := op.heldByLater()
	if err != nil {
		return err
	}
	if len(members) > len(op.GetStringSlice(collections.FieldMachines))+later {
		return apierr.Invalid(collections.FieldCluster, "This cluster has machines already. Release them, or cancel their intents, before creating it.")
	}
	return mayGrow(op, requester)
}

func mayDestroy(op *operation, requester *core.Record) error {
	switch {
	case !op.owns(requester):
		return apierr.Forbidden(collections.FieldKind, "Only the cluster's owner or an admin may ask to destroy it.")
	case op.cluster.GetBool(collections.FieldProtected):
		return apierr.Invalid(collections.FieldCluster, "This cluster is protected. Its owner must lift that before it can be destroyed.")
	case op.cluster.Status() != collections.ClusterDeleting:
		return apierr.Invalid(collections.FieldCluster, "A cluster must be marked as deleting before it can be destroyed.")
	case decoded[intent.DestroyClusterParams](op.Record, collections.FieldParams).Confirm != op.cluster.Name():
		return apierr.Invalid(collections.FieldParams, "To destroy this cluster, confirm must be its name, %q.", op.cluster.Name())
	default:
		return nil
	}
}

func mayRenew(op *operation, _ *core.Record) error {
	// An earlier intent may bring the talosconfig.
	if behind, err := op.waitsForOpenIntent(); err != nil || behind {
		return err
	}
	if !op.cluster.GetBool(collections.FieldHasTalosconfig) {
		return apierr.Invalid(collections.FieldCluster, "The server holds no talosconfig of this cluster, so there is none to renew. Provide one instead.")
	}
	return nil
}
