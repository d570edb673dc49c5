package sheet

import (
	"context"
	"fmt"
	"slices"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/history"
)

const (
	// maxBroadcast is the largest import whose machines are sent to realtime clients one by one.
	maxBroadcast = 100
	// loadedAtOnce is how many machines one query loads.
	loadedAtOnce = 200
)

// write saves the edits, and gives each new machine its id.
func write(ctx context.Context, txApp core.App, request *core.RequestInfo, edits []*edit) error {
	if len(edits) <= maxBroadcast {
		return saveAll(ctx, txApp, request, edits)
	}
	networks, clusters := map[string]bool{}, map[string]bool{}
	for _, ed := range edits {
		networks[ed.machine.NetworkID], clusters[ed.machine.ClusterID] = true, true
		if ed.to.network != nil {
			networks[ed.to.network.id] = true
		}
	}
	if err := access.AnnounceMachines(txApp, networks, clusters); err != nil {
		return err
	}
	unmute := access.MuteRealtime(txApp)
	defer unmute()
	return saveAll(ctx, txApp, request, edits)
}

func saveAll(ctx context.Context, txApp core.App, request *core.RequestInfo, edits []*edit) error {
	for batch := range slices.Chunk(edits, loadedAtOnce) {
		if err := ctx.Err(); err != nil {
			return err
		}
		stored, err := loadStored(txApp, batch)
		if err != nil {
			return err
		}
		for _, ed := range batch {
			if err := ed.save(txApp, request, stored[ed.machine.ID]); err != nil {
				return apierr.Refusal("Nothing was imported. Row %d: %s", ed.row, err)
			}
		}
	}
	return nil
}

// loadStored returns the records of the known machines, by id.
func loadStored(txApp core.App, edits []*edit) (map[string]*core.Record, error) {
	var ids []string
	for _, ed := range edits {
		if ed.machine.ID != "" {
			ids = append(ids, ed.machine.ID)
		}
	}
	records, err := txApp.FindRecordsByIds(collections.Machines, ids)
	if err != nil {
		return nil, fmt.Errorf("load the machines: %w", err)
	}
	byID := make(map[string]*core.Record, len(records))
	for _, record := range records {
		byID[record.Id] = record
	}
	return byID, nil
}

// save changes record or, if that is nil, adds a machine.
func (ed *edit) save(txApp core.App, request *core.RequestInfo, record *core.Record) error {
	if record == nil {
		added, err := collections.NewMachine(txApp)
		if err != nil {
			return err
		}
		record = added.Record
	}
	if ed.to.network != nil {
		record.Set(collections.FieldNetwork, ed.to.network.id)
		record.Set(collections.FieldAddress, ed.to.address)
		record.Set(collections.FieldPort, ed.to.port)
	}
	record.Set(collections.FieldHostname, ed.hostname)
	record.Set(collections.FieldNotes, ed.notes)
	record.Set(collections.FieldLabels, ed.labels)
	if err := access.AdmitImported(txApp, request, record); err != nil {
		return err
	}
	history.By(request.Auth, record)
	record.IgnoreUnchangedFields(true) // the indexes of the other fields are then not rewritten
	if err := txApp.Save(record); err != nil {
		return err
	}
	ed.machine.ID = record.Id
	return nil
}
