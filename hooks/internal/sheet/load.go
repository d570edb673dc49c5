package sheet

import (
	"cmp"
	"fmt"
	"net/url"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/listing"
)

// machine is a stored machine in far less memory than a core.Record, since the whole fleet is loaded
// at once. The JSON tags define the export's format.
type machine struct {
	ID           string                  `db:"id" json:"id"`
	Address      string                  `db:"address" json:"address"`
	Port         int                     `db:"port" json:"port"`
	Hostname     string                  `db:"hostname" json:"hostname"`
	Network      string                  `db:"-" json:"network"`
	Site         string                  `db:"-" json:"site"`
	Cluster      string                  `db:"-" json:"cluster"`
	Role         string                  `db:"role" json:"role"`
	Status       string                  `db:"status" json:"status"`
	Lifecycle    string                  `db:"lifecycle" json:"lifecycle"`
	TalosVersion string                  `db:"talos_version" json:"talos_version"`
	UUID         string                  `db:"uuid" json:"uuid"`
	Serial       string                  `db:"serial" json:"serial"`
	Manufacturer string                  `db:"manufacturer" json:"manufacturer"`
	Product      string                  `db:"product" json:"product"`
	Addresses    types.JSONArray[string] `db:"addresses" json:"addresses"`
	MACs         types.JSONArray[string] `db:"macs" json:"macs"`
	CPUThreads   int64                   `db:"cpu_threads" json:"cpu_threads"`
	MemorySize   int64                   `db:"memory_size" json:"memory_size"`
	DiskSize     int64                   `db:"disk_size" json:"disk_size"`
	FirstSeen    string                  `db:"first_seen" json:"first_seen"`
	LastSeen     string                  `db:"last_seen" json:"last_seen"`
	Notes        string                  `db:"notes" json:"notes"`
	Labels       types.JSONMap[string]   `db:"labels" json:"labels"`
	NetworkID    string                  `db:"network" json:"-"`
	ClusterID    string                  `db:"cluster" json:"-"`

	// An import's matcher reads these from the labels.
	importedSerial, importedUUID string
}

func (m *machine) handAdded() bool { return m.Lifecycle == string(collections.Unknown) }

func (m *machine) String() string {
	if m.Hostname != "" && m.Address != "" {
		return fmt.Sprintf("%s (%s)", m.Hostname, m.Address)
	}
	return cmp.Or(m.Hostname, m.Address, m.ID)
}

// view is the part of the fleet that a caller sees.
type view struct {
	networks, clusters map[string]*core.Record
	machines           []*machine
}

// loadView loads what the caller sees. The params narrow the machines, as in listing.Find.
func loadView(app core.App, request *core.RequestInfo, params url.Values) (*view, error) {
	hits, err := listing.Find(app, request, collections.Machines, params)
	if err != nil {
		return nil, err
	}
	v := &view{}
	err = app.DB().NewQuery("SELECT m.* FROM json_each({:ids}) hit CROSS JOIN " + collections.Machines + " m ON m.id = hit.value").
		Bind(dbx.Params{"ids": listing.IDList(hits)}).All(&v.machines) // a cross join keeps the order of its first table
	if err != nil {
		return nil, fmt.Errorf("load the machines: %w", err)
	}
	if v.networks, err = visibleRecords(app, request.Auth, collections.Networks); err != nil {
		return nil, err
	}
	if v.clusters, err = visibleRecords(app, request.Auth, collections.Clusters); err != nil {
		return nil, err
	}
	for _, m := range v.machines {
		if cluster := v.clusters[m.ClusterID]; cluster != nil {
			m.Cluster, m.Site = cluster.GetString(collections.FieldName), cluster.GetString(collections.FieldSite)
		} else if m.ClusterID != "" {
			m.CPUThreads, m.MemorySize, m.DiskSize = 0, 0, 0 // a member's capacity needs access to its cluster
		}
		if network := v.networks[m.NetworkID]; network != nil {
			m.Network, m.Site = network.GetString(collections.FieldName), network.GetString(collections.FieldSite)
		}
	}
	return v, nil
}

func visibleRecords(app core.App, caller *core.Record, collection string) (map[string]*core.Record, error) {
	records, err := app.FindAllRecords(collection)
	if err != nil {
		return nil, fmt.Errorf("list the %s: %w", collection, err)
	}
	byID := map[string]*core.Record{}
	for _, record := range records {
		if access.Level(caller, record) != "" {
			byID[record.Id] = record
		}
	}
	return byID, nil
}
