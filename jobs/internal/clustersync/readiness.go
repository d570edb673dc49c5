package clustersync

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
)

// watchedFields are the fields of a machine that its cluster's record repeats or depends on.
var watchedFields = []string{collections.FieldCluster, collections.FieldStatus, collections.FieldLifecycle, collections.FieldTalosVersion}

// clusterUpdater keeps each cluster's members, findings and status in line with its machines.
type clusterUpdater struct {
	app core.App
	// outdated holds ids of clusters, so that a batch of machines costs each cluster one update.
	outdated sync.Map
}

// BindReadiness updates a cluster whenever the status of one of its machines changes,
// whether a scan, a sync, a refresh or an intent saved the machine.
func BindReadiness(app core.App) {
	u := &clusterUpdater{app: app}

	app.OnRecordCreateExecute(collections.Machines).BindFunc(func(e *core.RecordEvent) error {
		collections.AsMachine(e.Record).MarkNotReadyIfDown()

		return e.Next()
	})

	app.OnRecordUpdateExecute(collections.Machines).BindFunc(func(e *core.RecordEvent) error {
		collections.AsMachine(e.Record).MarkNotReadyIfDown()

		before := e.Record.Original()
		if err := e.Next(); err != nil {
			return err
		}

		if slices.ContainsFunc(watchedFields, func(field string) bool { return before.GetString(field) != e.Record.GetString(field) }) {
			u.updateAfter(e.App, e.Record, before.GetString(collections.FieldCluster))
			u.updateAfter(e.App, e.Record, e.Record.GetString(collections.FieldCluster))
		}

		return nil
	})

	app.OnRecordDeleteExecute(collections.Machines).BindFunc(func(e *core.RecordEvent) error {
		if err := e.Next(); err != nil {
			return err
		}

		u.updateAfter(e.App, e.Record, e.Record.Original().GetString(collections.FieldCluster))

		return nil
	})

	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		if err := u.updateAll(); err != nil {
			return fmt.Errorf("update the clusters from their machines: %w", err)
		}

		return e.Next()
	})
}

// updateAfter updates a cluster as soon as the write to one of its machines is committed, before the writer continues.
func (u *clusterUpdater) updateAfter(writer core.App, machine *core.Record, id string) {
	if id == "" {
		return
	}

	poster, _ := machine.GetRaw(collections.KeyPostedBy).(*core.Record)

	if !writer.IsTransactional() {
		u.update(id, poster)

		return
	}

	u.outdated.Store(id, nil)
	writer.TxInfo().OnComplete(func(error) error {
		if _, due := u.outdated.LoadAndDelete(id); due {
			u.update(id, poster)
		}

		return nil
	})
}

// updateAll corrects, at start, clusters that an older release stored, or that a crash left behind their machines.
func (u *clusterUpdater) updateAll() error {
	var ids []string

	err := u.app.DB().Select(collections.FieldCluster).Distinct(true).From(collections.Machines).
		Where(dbx.NotIn(collections.FieldStatus, collections.Ready, collections.Unassigned)).Column(&ids)

	for _, id := range ids {
		u.update(id, nil)
	}

	return err
}

// update only logs a failure: the machine is saved, and the next sync rewrites the cluster.
func (u *clusterUpdater) update(id string, poster *core.Record) {
	err := u.app.RunInTransaction(func(tx core.App) error {
		record, err := collections.FindCluster(tx, id)
		if err != nil {
			return err
		}

		if changed, err := correctByMachines(tx, record); err != nil || !changed {
			return err
		}

		// A sync writes the machines first. Until its findings are in, "ready" could be a false all-clear.
		syncing, err := tx.CountRecords(collections.Runs, dbx.HashExp{collections.FieldCluster: id, collections.FieldState: string(collections.RunRunning)})
		if err != nil {
			return err
		}

		if health := record.Health(); health != collections.ClusterReady || syncing == 0 {
			record.SetHealth(health)
		}

		inventory.Attribute(record.Record, poster)

		return tx.Save(record)
	})
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		u.app.Logger().Error("Could not update a cluster from its machines", "cluster", id, "error", err)
	}
}

// correctByMachines corrects a cluster's members and findings by its machines' records. It saves nothing.
func correctByMachines(tx core.App, record *collections.Cluster) (changed bool, err error) {
	if record.GetDateTime(collections.FieldLastSynced).IsZero() {
		return false, nil
	}

	var machines []machineState

	err = tx.DB().Select(
		collections.FieldID, collections.FieldHostname, collections.FieldAddress, collections.FieldRole,
		collections.FieldStatus, collections.FieldLifecycle, collections.FieldTalosVersion+" AS version",
	).From(collections.Machines).Where(dbx.HashExp{collections.FieldCluster: record.Id}).
		OrderBy(collections.FieldHostname, collections.FieldID).All(&machines)
	if err != nil {
		return false, fmt.Errorf("load the cluster's machines: %w", err)
	}

	before := summaryOf(record)
	after := before.correctedBy(machines)

	if slices.Equal(before.rows, after.rows) && slices.Equal(before.findings, after.findings) {
		return false, nil
	}

	after.write(record)

	return true, nil
}
