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

// followed are the fields of a machine that its cluster's record repeats or depends on.
var followed = []string{collections.FieldCluster, collections.FieldStatus, collections.FieldLifecycle, collections.FieldTalosVersion}

// follower keeps each cluster's members, findings and status in line with its machines.
type follower struct {
	app core.App
	// outdated holds ids of clusters, so that a batch of machines costs each cluster one update.
	outdated sync.Map
}

// BindReadiness makes a machine's status the one word on its readiness, whoever
// saves the machine: a scan, a sync, a refresh or an intent.
func BindReadiness(app core.App) {
	f := &follower{app: app}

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

		if slices.ContainsFunc(followed, func(field string) bool { return before.GetString(field) != e.Record.GetString(field) }) {
			f.outdate(e.App, e.Record, before.GetString(collections.FieldCluster))
			f.outdate(e.App, e.Record, e.Record.GetString(collections.FieldCluster))
		}

		return nil
	})

	app.OnRecordDeleteExecute(collections.Machines).BindFunc(func(e *core.RecordEvent) error {
		if err := e.Next(); err != nil {
			return err
		}

		f.outdate(e.App, e.Record, e.Record.Original().GetString(collections.FieldCluster))

		return nil
	})

	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		if err := f.catchUp(); err != nil {
			return fmt.Errorf("bring the clusters in line with their machines: %w", err)
		}

		return e.Next()
	})
}

// outdate updates a cluster once the write to one of its machines is over, and before the writer goes on.
func (f *follower) outdate(writer core.App, machine *core.Record, id string) {
	if id == "" {
		return
	}

	poster, _ := machine.GetRaw(collections.KeyPostedBy).(*core.Record)

	if !writer.IsTransactional() {
		f.update(id, poster)

		return
	}

	f.outdated.Store(id, nil)
	writer.TxInfo().OnComplete(func(error) error {
		if _, due := f.outdated.LoadAndDelete(id); due {
			f.update(id, poster)
		}

		return nil
	})
}

// catchUp mends what an older release stored, and what a crash between the two writes left.
func (f *follower) catchUp() error {
	var ids []string

	err := f.app.DB().Select(collections.FieldCluster).Distinct(true).From(collections.Machines).
		Where(dbx.NotIn(collections.FieldStatus, collections.Ready, collections.Unassigned)).Column(&ids)

	for _, id := range ids {
		f.update(id, nil)
	}

	return err
}

// update only logs a failure: the machine is saved, and the next sync writes the cluster anew.
func (f *follower) update(id string, poster *core.Record) {
	err := f.app.RunInTransaction(func(tx core.App) error {
		record, err := collections.FindCluster(tx, id)
		if err != nil {
			return err
		}

		if changed, err := followMachines(tx, record); err != nil || !changed {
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
		f.app.Logger().Error("Could not bring a cluster in line with its machines", "cluster", id, "error", err)
	}
}

// followMachines corrects a cluster's members and findings by its machines' records. It saves nothing.
func followMachines(tx core.App, record *collections.Cluster) (changed bool, err error) {
	if record.GetDateTime(collections.FieldLastSynced).IsZero() {
		return false, nil
	}

	var machines []standing

	err = tx.DB().Select(
		collections.FieldID, collections.FieldHostname, collections.FieldAddress, collections.FieldRole,
		collections.FieldStatus, collections.FieldLifecycle, collections.FieldTalosVersion+" AS version",
	).From(collections.Machines).Where(dbx.HashExp{collections.FieldCluster: record.Id}).
		OrderBy(collections.FieldHostname, collections.FieldID).All(&machines)
	if err != nil {
		return false, fmt.Errorf("load the cluster's machines: %w", err)
	}

	before := summaryOf(record)
	after := before.following(machines)

	if slices.Equal(before.rows, after.rows) && slices.Equal(before.findings, after.findings) {
		return false, nil
	}

	after.write(record)

	return true, nil
}
