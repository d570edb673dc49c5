package access

import (
	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/talosx"
)

func prepareNetwork(txApp core.App, record *core.Record) error {
	trim(record, collections.FieldName, collections.FieldSite)
	if err := checkNameIsFree(txApp, record); err != nil {
		return err
	}
	if record.GetFloat(collections.FieldPort) == 0 {
		record.Set(collections.FieldPort, talosx.DefaultPort)
	}

	network := collections.AsNetwork(record)
	prefix, err := network.Prefix()
	if err != nil {
		return Invalid(collections.FieldCIDR, "%s", err)
	}
	record.Set(collections.FieldCIDR, prefix.String())
	if firstChanged(record, collections.FieldCIDR, collections.FieldPort, collections.FieldSite) == "" {
		return nil
	}

	neighbours, err := txApp.FindAllRecords(collections.Networks, otherThan(record), dbx.HashExp{
		collections.FieldSite: network.Site(),
		collections.FieldPort: record.GetInt(collections.FieldPort),
	})
	if err != nil {
		return err
	}
	for _, neighbour := range neighbours {
		if other, err := collections.AsNetwork(neighbour).Prefix(); err == nil && other.Overlaps(prefix) {
			return Invalid(collections.FieldCIDR, "%s overlaps %s on the same port and site. Choose another range, or give one of them a site.",
				prefix, Describe(neighbour, record))
		}
	}
	return nil
}

func guardNetworkDeletion(txApp core.App, network *core.Record) error {
	count, err := txApp.CountRecords(collections.Machines, dbx.HashExp{collections.FieldNetwork: network.Id})
	if err != nil || count == 0 {
		return err
	}
	return Refusal("This network still has %s: delete its machines first.", counted(count, collections.Machines))
}
