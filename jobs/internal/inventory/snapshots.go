package inventory

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
)

// writeReadings stores the readings of a batch. One that equals the last only
// moves the snapshot's time, by plain SQL, so that it causes no realtime event.
func writeReadings(tx core.App, batch []Change, now types.DateTime, poster *core.Record) error {
	readings := map[string]*Reading{}

	var ids []string

	for _, change := range batch {
		if change.Reading != nil {
			readings[change.After.ID], ids = change.Reading, append(ids, change.After.ID)
		}
	}

	if len(ids) == 0 {
		return nil
	}

	var rows []struct {
		ID       string `db:"id"`
		Assigned string `db:"assigned"`
		Stored   string `db:"stored"`
	}

	err := tx.DB().NewQuery(fmt.Sprintf(
		"SELECT m.id, m.%s AS assigned, COALESCE(s.%s, '') AS stored FROM %s m LEFT JOIN %s s ON s.%s = m.id WHERE m.id IN (SELECT value FROM json_each({:ids}))",
		collections.FieldCluster, collections.FieldDigest, collections.Machines, collections.Snapshots, collections.FieldMachine,
	)).Bind(dbx.Params{"ids": jsonList(ids)}).All(&rows)
	if err != nil {
		return fmt.Errorf("compare snapshots: %w", err)
	}

	var unchanged []string

	for _, row := range rows {
		reading := readings[row.ID]

		switch digest := reading.digest(); {
		case reading.Cluster != "" && reading.Cluster != row.Assigned:
			// The machine was released meanwhile, so it must not keep what the cluster's certificate read.
		case digest != row.Stored:
			if err := writeReading(tx, row.ID, reading, digest, now, poster); err != nil {
				return fmt.Errorf("save the snapshot of machine %s: %w", row.ID, err)
			}
		case reading.hasData():
			unchanged = append(unchanged, row.ID)
		}
	}

	_, err = tx.DB().Update(collections.Snapshots, dbx.Params{collections.FieldTakenAt: now.String()}, AnyOf(collections.FieldMachine, unchanged)).Execute()

	return err
}

func writeReading(tx core.App, machineID string, reading *Reading, digest string, now types.DateTime, poster *core.Record) error {
	snapshot, err := collections.FindSnapshotOf(tx, machineID)
	if errors.Is(err, sql.ErrNoRows) {
		snapshot, err = collections.NewSnapshot(tx)
	}

	if err != nil {
		return err
	}

	sections := reading.over(snapshot.Sections(), snapshot.GetString(collections.FieldCluster), now)

	// A snapshot is as old as its newest data.
	if reading.hasData() || snapshot.IsNew() {
		snapshot.Set(collections.FieldTakenAt, now)
	}

	snapshot.Set(collections.FieldMachine, machineID)
	snapshot.Set(collections.FieldCluster, reading.Cluster)
	snapshot.Set(collections.FieldSections, sections)
	snapshot.Set(collections.FieldDigest, digest)
	Attribute(snapshot.Record, poster)

	return tx.Save(snapshot)
}
