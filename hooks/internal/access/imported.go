package access

import (
	"maps"
	"slices"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// importedKey marks a machine that an import saves.
const importedKey = "@imported"

// AdmitImported checks and completes a machine as if the caller had sent it by hand. The import
// vouches that a new machine's address is free: asking for each row would read the whole network each time.
func AdmitImported(txApp core.App, request *core.RequestInfo, machine *core.Record) error {
	machine.SetRaw(requestKey, request)
	machine.SetRaw(importedKey, true)
	machine.Hide(requestKey, importedKey)
	// The machine was read in this transaction, so no hook need bring it up to date.
	defer machine.SetRaw(requestKey, nil)
	return prepareMachine(txApp, machine)
}

// AnnounceImport tells those who see one of the networks or clusters, given as sets of ids, to
// read everything again once the transaction has committed.
func AnnounceImport(txApp core.App, networks, clusters map[string]bool) error {
	var touched []*core.Record
	for collection, ids := range map[string]map[string]bool{collections.Networks: networks, collections.Clusters: clusters} {
		records, err := txApp.FindRecordsByIds(collection, slices.Collect(maps.Keys(ids)))
		if err != nil {
			return err
		}
		touched = append(touched, records...)
	}
	a := &announcer{app: txApp}
	txApp.TxInfo().OnComplete(func(txErr error) error {
		if txErr == nil {
			a.sendTo(func(user *core.Record) bool {
				return collections.IsAdmin(user) || slices.ContainsFunc(touched, func(record *core.Record) bool { return Level(user, record) != "" })
			})
		}
		return nil
	})
	return nil
}
