package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(addFleetIndexes, dropFleetIndexes) }

// fleetIndexes spare each run and each browser a reading of the whole table.
var fleetIndexes = []struct{ collection, name, columns string }{
	// The machines page's order, then all that its search and the read rule look at.
	{machinesID, "idx_machines_page", "hostname, address, id, network, cluster, addresses, macs, serial, uuid"},
	{runsID, "idx_runs_state", "state"},
	{clustersID, "idx_clusters_ca_key", "ca_key_id"},
}

func addFleetIndexes(app core.App) error {
	for _, index := range fleetIndexes {
		collection, err := app.FindCollectionByNameOrId(index.collection)
		if err != nil {
			return err
		}
		collection.AddIndex(index.name, false, index.columns, "")
		if err := app.Save(collection); err != nil {
			return err
		}
	}
	return nil
}

func dropFleetIndexes(app core.App) error {
	for _, index := range fleetIndexes {
		collection, err := app.FindCollectionByNameOrId(index.collection)
		if err != nil {
			return err
		}
		collection.RemoveIndex(index.name)
		if err := app.Save(collection); err != nil {
			return err
		}
	}
	return nil
}
