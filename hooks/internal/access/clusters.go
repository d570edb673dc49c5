package access

import (
	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

// safeguards are a cluster's fields that only its owner sets.
var safeguards = []string{
	collections.FieldProtected, collections.FieldRequireSecondApproval,
	collections.FieldGates, collections.FieldAfterNodeHook, collections.FieldMaxKubernetesVersion, collections.FieldInstallerRegistry,
}

// ByOwner reports whether a network or cluster is being saved by its owner, by
// an admin, or by the program itself.
func ByOwner(resource *core.Record) bool {
	request := savehook.RequestOf(resource)
	return request == nil || Level(request.Auth, resource) == collections.LevelOwner
}

func isDeleting(cluster *core.Record) bool {
	return collections.AsCluster(cluster).Status() == collections.ClusterDeleting
}

func prepareCluster(txApp core.App, record *core.Record) error {
	trim(record, collections.FieldName, collections.FieldSite)
	if err := checkNameIsFree(txApp, record); err != nil {
		return err
	}
	if savehook.Changed(record, collections.FieldOperators) && !ByOwner(record) {
		return apierr.Forbidden(collections.FieldOperators, "Only the cluster's owner or an admin chooses its operators.")
	}
	if changed := savehook.ChangedFields(record, safeguards...); len(changed) > 0 && !ByOwner(record) {
		return apierr.Forbidden(changed[0], "Only the cluster's owner or an admin sets its safeguards.")
	}
	if record.IsNew() {
		if request := savehook.RequestOf(record); request == nil || request.Body[collections.FieldProtected] == nil {
			record.Set(collections.FieldProtected, true)
		}
		defaultToEmptyList(record, collections.FieldEndpoints, collections.FieldNodes, collections.FieldVIPs, collections.FieldFindings, collections.FieldMembers)
	}
	defaultToEmptyList(record, collections.FieldGates)

	deletionCancelled := savehook.RequestOf(record) != nil && isDeleting(record.Original()) && !isDeleting(record)
	if deletionCancelled || record.GetString(collections.FieldStatus) == "" {
		record.Set(collections.FieldStatus, string(collections.AsCluster(record).Health()))
	}
	return nil
}

// defaultToEmptyList makes blank JSON fields show as [] rather than null.
func defaultToEmptyList(record *core.Record, fields ...string) {
	for _, field := range fields {
		if savehook.IsEmpty(record, field) {
			record.Set(field, []string{})
		}
	}
}

// releaseMachines unassigns the machines of a cluster that is being deleted. A foreign key deletes its secret.
func releaseMachines(txApp core.App, cluster *core.Record) error {
	members, err := txApp.FindAllRecords(collections.Machines, dbx.HashExp{collections.FieldCluster: cluster.Id})
	if err != nil {
		return err
	}
	return forEach(txApp, members, func(txApp core.App, member *core.Record) error {
		collections.AsMachine(member).Release()
		return txApp.Save(member)
	})
}
