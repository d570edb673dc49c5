package overview

import (
	"errors"
	"fmt"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/search"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
)

// fleet is what one person may see, reduced to what the overview needs.
type fleet struct {
	networks []network
	clusters []cluster
	groups   []group
	flagged  []flaggedMachine
	halted   []haltedIntent
}

type network struct {
	ID, Name string
	// Failure is the error of the last finished scan, if it failed.
	Failure string
}

type cluster struct {
	ID, Name, Status, Version, Failure string
	Findings                           types.JSONArray[collections.Finding]
}

// group sums up the machines that share a cluster, a lifecycle and a version.
type group struct {
	Cluster, Version string
	Lifecycle        collections.Lifecycle
	// OutOfRange machines lie outside their network's range, so no scan checks them.
	OutOfRange            bool
	Machines, Unknown     int
	Threads, Memory, Disk float64
}

// flaggedMachine is a machine that needs attention, and may have no cluster to report it.
type flaggedMachine struct {
	ID, Network, Cluster, Hostname, Address, UUID string
	OutOfRange, Mismatch                          bool
	Lifecycle                                     collections.Lifecycle
	Duplicate                                     bool
}

// load takes five queries, however large the fleet.
func load(app core.App, user *core.Record) (*fleet, error) {
	var f fleet
	read := func(collection string, into any, columns, rest string) error {
		ids, err := listable(app, user, collection)
		if err != nil {
			return err
		}
		query := fmt.Sprintf("SELECT %s FROM %s r WHERE r.id IN (%s) %s", columns, collection, ids.SQL(), rest)
		return app.DB().NewQuery(query).Bind(ids.Params()).All(into)
	}
	byName := "ORDER BY " + collections.FieldName + " COLLATE NOCASE"

	lastFailure := fmt.Sprintf("SELECT iif(%[1]s = '%[2]s', %[3]s, '') FROM %[4]s WHERE %[5]s = r.id AND %[1]s != '%[6]s' ORDER BY %[7]s DESC LIMIT 1",
		collections.FieldState, collections.RunFailed, collections.FieldError, collections.Runs,
		collections.FieldNetwork, collections.RunRunning, collections.FieldSequence)
	networks := fmt.Sprintf("id, %s AS name, COALESCE((%s), '') AS failure", collections.FieldName, lastFailure)

	clusters := fmt.Sprintf("id, %s AS name, %s AS status, %s AS version, %s AS failure, %s AS findings",
		collections.FieldName, collections.FieldStatus, collections.FieldKubernetesVersion, collections.FieldConnectionError, collections.FieldFindings)

	groups := fmt.Sprintf(`%s AS cluster, %s AS lifecycle, %s AS version, %[7]s AS out_of_range, COUNT(*) AS machines,
		SUM(%[4]s = 0 OR %[5]s = 0) AS unknown, TOTAL(%[4]s) AS threads, TOTAL(%[5]s) AS memory, TOTAL(%[6]s) AS disk`,
		collections.FieldCluster, collections.FieldLifecycle, collections.FieldTalosVersion,
		collections.FieldCPUThreads, collections.FieldMemorySize, collections.FieldDiskSize, collections.FieldOutOfRange)

	flagged := fmt.Sprintf(`id, %s AS network, %s AS cluster, %s AS hostname, %s AS address, %s AS lifecycle,
		%s AS uuid, %s AS duplicate, %s AS out_of_range, %s AS mismatch`,
		collections.FieldNetwork, collections.FieldCluster, collections.FieldHostname, collections.FieldAddress, collections.FieldLifecycle,
		collections.FieldUUID, collections.FieldDuplicateUUID, collections.FieldOutOfRange, collections.FieldSerialMismatch)
	onlyFlagged := fmt.Sprintf("AND (%s = '%s' OR %s OR %s = '' AND (%s OR %s)) ORDER BY %s DESC, id",
		collections.FieldLifecycle, collections.Unreachable, collections.FieldSerialMismatch,
		collections.FieldCluster, collections.FieldDuplicateUUID, collections.FieldOutOfRange, collections.FieldLastSeen)

	// Intents need no access check: only those of the clusters that the user may see are ever used.
	var err error
	f.halted, err = loadHalted(app)

	return &f, errors.Join(
		err,
		read(collections.Networks, &f.networks, networks, byName),
		read(collections.Clusters, &f.clusters, clusters, byName),
		read(collections.Machines, &f.groups, groups, "GROUP BY 1, 2, 3, 4"),
		read(collections.Machines, &f.flagged, flagged, onlyFlagged),
	)
}

// listable is the query for the ids that a collection's list rule shows to user.
func listable(app core.App, user *core.Record, name string) (*dbx.Query, error) {
	collection, err := app.FindCachedCollectionByNameOrId(name)
	if err != nil {
		return nil, err
	}
	query := app.DB().Select(name + "." + collections.FieldID).From(name)

	switch rule := collection.ListRule; {
	case user.IsSuperuser():
	case rule == nil:
		query.Where(dbx.NewExp("FALSE"))
	case *rule != "":
		resolver := core.NewRecordFieldResolver(app, collection, &core.RequestInfo{Auth: user, Context: core.RequestInfoContextDefault}, true)
		condition, err := search.FilterData(*rule).BuildExpr(resolver)
		if err != nil {
			return nil, err
		}
		if err := resolver.UpdateQuery(query.Where(condition)); err != nil {
			return nil, err
		}
	}
	return query.Build(), nil
}
