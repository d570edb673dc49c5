package inventory

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// Query selects the machines that a run has to consider: those that match any part.
type Query struct {
	Network      string
	Cluster      string
	Hardware     []Hardware
	IssuerKeyIDs []string
	Addresses    []string

	// Owner is the user for whom Machine.Editable is worked out.
	Owner string
}

// Load returns the machines that query selects, oldest first.
func Load(app core.App, query Query) ([]*Machine, error) {
	records, err := app.FindAllRecords(collections.Machines, query.expression())
	if err != nil {
		return nil, fmt.Errorf("load machines: %w", err)
	}

	parents := parents{app: app, loaded: map[string]*core.Record{}}
	owner := parents.get(collections.Users, query.Owner)
	machines := make([]*Machine, len(records))

	for i, record := range records {
		machines[i] = parents.describe(collections.AsMachine(record), owner)
	}

	slices.SortFunc(machines, OldestFirst)

	return machines, parents.err
}

// Describe is Load for a record at hand.
func Describe(app core.App, record *collections.Machine) (*Machine, error) {
	parents := parents{app: app, loaded: map[string]*core.Record{}}
	machine := parents.describe(record, nil)

	return machine, parents.err
}

func (q Query) expression() dbx.Expression {
	var uuids, macs []string

	for _, hardware := range q.Hardware {
		if talosx.UsableUUID(hardware.UUID) {
			uuids = append(uuids, hardware.UUID)
		} else {
			macs = append(macs, hardware.MACs...)
		}
	}

	parts := []dbx.Expression{
		AnyOf(collections.FieldNetwork, []string{q.Network}),
		AnyOf(collections.FieldCluster, []string{q.Cluster}),
		AnyOf(collections.FieldUUID, uuids),
		AnyOf(collections.FieldIssuerKeyID, q.IssuerKeyIDs),
		AnyOf(collections.FieldAddress, q.Addresses),
	}

	// No index serves this, so it is left out unless some host needs it.
	if len(macs) > 0 {
		parts = append(parts, dbx.NewExp(
			"EXISTS (SELECT 1 FROM json_each([["+collections.FieldMACs+"]]) WHERE value IN (SELECT value FROM json_each({:macs})))",
			dbx.Params{"macs": jsonList(macs)}))
	}

	return dbx.Or(parts...)
}

// AnyOf matches rows whose field is one of the values, of which there may be
// more than SQLite takes parameters. An empty value matches nothing.
func AnyOf(field string, values []string) dbx.Expression {
	return dbx.NewExp("[["+field+"]] IN (SELECT value FROM json_each({:any_"+field+"}))", dbx.Params{"any_" + field: jsonList(values)})
}

func jsonList(values []string) string {
	values = slices.DeleteFunc(append([]string{}, values...), func(value string) bool { return value == "" })
	encoded, _ := json.Marshal(values) // strings always encode

	return string(encoded)
}

// parents loads each network, cluster or user once, and keeps the first error.
type parents struct {
	app    core.App
	loaded map[string]*core.Record
	err    error
}

func (p *parents) describe(record *collections.Machine, owner *core.Record) *Machine {
	machine := machineOf(record)
	network := p.get(collections.Networks, machine.Network)
	cluster := p.get(collections.Clusters, machine.Cluster)

	machine.Editable = collections.IsAdmin(owner) || collections.CanEdit(owner, network) || collections.CanEdit(owner, cluster)

	if network != nil {
		machine.Site = network.GetString(collections.FieldSite)
	} else if cluster != nil {
		machine.Site = cluster.GetString(collections.FieldSite)
	}

	return machine
}

func (p *parents) get(collection, id string) *core.Record {
	if id == "" {
		return nil
	}

	record, ok := p.loaded[collection+id]
	if ok {
		return record
	}

	record, err := p.app.FindRecordById(collection, id)
	if err != nil && !errors.Is(err, sql.ErrNoRows) && p.err == nil {
		p.err = fmt.Errorf("load %s: %w", collection, err)
	}

	p.loaded[collection+id] = record

	return record
}
