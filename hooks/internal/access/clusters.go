package access

import (
	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// safeguards are a cluster's fields that only its owner sets.
var safeguards = []string{
	collections.FieldProtected, collections.FieldRequireSecondApproval,
	collections.FieldGates, collections.FieldAfterNodeHook, collections.FieldMaxKubernetesVersion, collections.FieldInstallerRegistry,
}

// ByOwner reports whether a network or cluster is being saved by its owner, by
// an admin, or by the program itself.
func ByOwner(resource *core.Record) bool {
	request := RequestOf(resource)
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
	if Changed(record, collections.FieldOperators) && !ByOwner(record) {
		return Forbidden(collections.FieldOperators, "Only the cluster's owner or an admin chooses its operators.")
	}
	if field := firstChanged(record, safeguards...); field != "" && !ByOwner(record) {
		return Forbidden(field, "Only the cluster's owner or an admin sets its safeguards.")
	}
	if record.IsNew() {
		if request := RequestOf(record); request == nil || request.Body[collections.FieldProtected] == nil {
			record.Set(collections.FieldProtected, true)
		}
		startLists(record, collections.FieldEndpoints, collections.FieldNodes, collections.FieldVIPs, collections.FieldFindings, collections.FieldMembers)
	}
	startLists(record, collections.FieldGates)

	unmarked := RequestOf(record) != nil && isDeleting(record.Original()) && !isDeleting(record)
	if !unmarked && record.GetString(collections.FieldStatus) != "" {
		return nil
	}
	status, err := observedStatus(txApp, record)
	record.Set(collections.FieldStatus, string(status))
	return err
}

// startLists makes blank JSON fields show as [] rather than null.
func startLists(record *core.Record, fields ...string) {
	for _, field := range fields {
		if plain(record.GetRaw(field)) == nil {
			record.Set(field, []string{})
		}
	}
}

// observedStatus is the status that the records of the last sync add up to.
func observedStatus(txApp core.App, cluster *core.Record) (collections.ClusterStatus, error) {
	if cluster.GetDateTime(collections.FieldLastSynced).IsZero() {
		return collections.ClusterPending, nil
	}
	members, err := membersOf(txApp, cluster)
	if err != nil || len(members) == 0 || cluster.GetString(collections.FieldConnectionError) != "" {
		return collections.ClusterDegraded, err
	}
	for _, record := range members {
		if member := collections.AsMachine(record); member.Status() != collections.Ready || member.Lifecycle() != collections.Provisioned {
			return collections.ClusterDegraded, nil
		}
	}
	if unsettled, err := lastSyncLeftDisputes(txApp, cluster); err != nil || unsettled {
		return collections.ClusterDegraded, err
	}
	return collections.ClusterReady, nil
}

// lastSyncLeftDisputes tells of what a sync only reports, and no machine's record shows.
func lastSyncLeftDisputes(txApp core.App, cluster *core.Record) (bool, error) {
	var run collections.Run
	err := txApp.RecordQuery(collections.Runs).
		AndWhere(dbx.HashExp{collections.FieldCluster: cluster.Id, collections.FieldState: string(collections.RunDone)}).
		OrderBy(collections.FieldSequence + " DESC").Limit(1).One(&run)
	if err != nil {
		return false, ignoreMissing(err)
	}
	counts := run.Counts()
	return counts[collections.OutcomeMissing]+counts[collections.OutcomeElsewhere]+counts[collections.OutcomeStale] > 0, nil
}

func membersOf(txApp core.App, cluster *core.Record) ([]*core.Record, error) {
	return txApp.FindAllRecords(collections.Machines, dbx.HashExp{collections.FieldCluster: cluster.Id})
}

// releaseMachines precedes a cluster's deletion. Its secret goes by foreign key.
func releaseMachines(txApp core.App, cluster *core.Record) error {
	members, err := membersOf(txApp, cluster)
	if err != nil {
		return err
	}
	return forEach(txApp, members, func(txApp core.App, member *core.Record) error {
		collections.AsMachine(member).Release()
		return txApp.Save(member)
	})
}
