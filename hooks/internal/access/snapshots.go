package access

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

// capacityFields are copied to a machine from its snapshot, and need the same access.
var capacityFields = []string{collections.FieldCPUThreads, collections.FieldMemorySize, collections.FieldDiskSize}

func bindSnapshots(app core.App) {
	refuse := func(e *core.RecordRequestEvent) error {
		return e.ForbiddenError("Snapshots come from scans, syncs and Refresh, and cannot be written by hand.", nil)
	}
	app.OnRecordCreateRequest(collections.Snapshots).BindFunc(refuse)
	app.OnRecordUpdateRequest(collections.Snapshots).BindFunc(refuse)

	app.OnRecordUpdate(collections.Machines).BindFunc(savehook.Before(dropClusterSnapshot))
	app.OnRecordEnrich(collections.Snapshots).BindFunc(func(e *core.RecordEnrichEvent) error {
		e.Record.Set(collections.FieldSections, collections.AsSnapshot(e.Record).Sections())
		return e.Next()
	})
}

// dropClusterSnapshot deletes what was read with a cluster's certificate when the machine leaves that cluster.
func dropClusterSnapshot(txApp core.App, machine *core.Record) error {
	left := machine.Original().GetString(collections.FieldCluster)
	if left == "" || left == machine.GetString(collections.FieldCluster) {
		return nil
	}
	snapshot, err := collections.FindSnapshotOf(txApp, machine.Id)
	if err != nil || snapshot.GetString(collections.FieldCluster) != left {
		return ignoreMissing(err)
	}
	for _, field := range capacityFields {
		if !savehook.Changed(machine, field) { // a changed value comes from a new read
			machine.Set(field, 0)
		}
	}
	return txApp.Delete(snapshot)
}

// maskCapacity hides a member's capacity from those without access to its cluster.
func maskCapacity(machine *core.Record, clusterLevel string) {
	if machine.GetString(collections.FieldCluster) != "" && clusterLevel == "" {
		for _, field := range capacityFields {
			machine.Set(field, 0)
		}
	}
}
