package inventory

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	// Poster is the user who posted a remote run. Their rights, not the owner's, decide Machine.ClusterEditable.
	Poster *core.Record
}

// Load returns the machines that query selects, oldest first.
func Load(app core.App, query Query) ([]*Machine, error) {
	records, err := app.FindAllRecords(collections.Machines, query.expression())
	if err != nil {
		return nil, fmt.Errorf("load machines: %w", err)
	}

	parents := parents{app: app, loaded: map[string]*core.Record{}}
	owner := parents.get(collections.Users, query.Owner)
	runUser := owner

	if poster := query.Poster; poster != nil {
		runUser = parents.get(poster.Collection().Name, poster.Id) // their role may have changed since the run opened
	}

	synced := parents.get(collections.Clusters, query.Cluster)
	foreign := map[string]bool{}
	machines := make([]*Machine, len(records))

	for i, record := range records {
		machine := parents.describe(collections.AsMachine(record), owner)
		machine.ClusterEditable = collections.CanEdit(runUser, parents.get(collections.Clusters, machine.Cluster))

		if synced != nil && machine.Cluster == "" {
			if _, known := foreign[machine.Network]; !known {
				foreign[machine.Network] = parents.hasOutsiders(machine.Network, synced)
			}

			machine.NetworkHasOutsiders = foreign[machine.Network]
		}

		machines[i] = machine
	}

	slices.SortFunc(machines, OldestFirst)

	return machines, parents.err
}

// Describe is Load for a record that is already loaded.
func Describe(app core.App, record *collections.Machine) (*Machine, error) {
	parents := parents{app: app, loaded: map[string]*core.Record{}}
	machine := parents.describe(record, nil)

	return machine, parents.err
}

func (q Query) expression() dbx.Expression {
	var uuids, macs, imported []string

	for _, hardware := range q.Hardware {
		imported = append(append(imported, hardware.UUID, hardware.Serial), hardware.MACs...)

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

	if slices.ContainsFunc(imported, func(value string) bool { return value != "" }) {
		parts = append(parts, labelledWith(imported))
	}

	return dbx.Or(parts...)
}

// labelledWith matches, among others, the machines that have not reported their hardware yet and
// were imported with one of the values. A label that may hold several MACs matches anyway.
func labelledWith(values []string) dbx.Expression {
	const bare = "lower(replace(replace(replace(trim(%s), ':', ''), '-', ''), '.', ''))"

	return dbx.NewExp(fmt.Sprintf(
		"[[%s]] = '' AND EXISTS (SELECT 1 FROM json_each([[%s]]) label WHERE "+bare+" IN (SELECT "+bare+" FROM json_each({:imported}) wanted)"+
			" OR label.key LIKE '%%mac%%' AND length(label.value) > 17)",
		collections.FieldUUID, collections.FieldLabels, "label.value", "wanted.value",
	), dbx.Params{"imported": jsonList(values)})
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

	machine.Editable = collections.CanEditMachine(owner, network, cluster)

	if cluster != nil {
		machine.ClusterSite = cluster.GetString(collections.FieldSite)
	}

	if machine.Site = machine.ClusterSite; network != nil {
		machine.Site = network.GetString(collections.FieldSite)
	}

	return machine
}

// hasOutsiders reports whether someone may edit the network who may not edit cluster.
func (p *parents) hasOutsiders(networkID string, cluster *core.Record) bool {
	network := p.get(collections.Networks, networkID)

	return network != nil && slices.ContainsFunc(strings.Split(network.GetString(collections.FieldACLEdit), ","), func(id string) bool {
		return !collections.CanEdit(p.get(collections.Users, id), cluster)
	})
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
