package access

import (
	"fmt"
	"net/netip"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

// scanRange lists the fields that decide which hosts a network's scans probe.
var scanRange = []string{collections.FieldCIDR, collections.FieldPort, collections.FieldSite}

// bindCoverage moves or flags the machines that a changed network no longer covers.
func bindCoverage(app core.App) {
	app.OnRecordCreate(collections.Networks).BindFunc(savehook.After(applyCoverage))
	app.OnRecordUpdate(collections.Networks).BindFunc(savehook.After(applyCoverage))
}

// Coverage counts what saving a network would do to the machines that its scans check now.
type Coverage struct {
	// Rehomed go to another network that holds them.
	Rehomed int `json:"rehomed"`
	// OutOfRange stay, and are flagged.
	OutOfRange int `json:"out_of_range"`
}

// PreviewCoverage says what saving the network's pending changes would do.
func PreviewCoverage(app core.App, network *core.Record) (Coverage, error) {
	var coverage Coverage
	if err := normaliseScanRange(network); err != nil {
		return coverage, err
	}
	machines, err := planCoverage(app, network)
	for _, machine := range machines {
		switch {
		case machine.Flagged || machine.target == network.Id:
		case machine.target == "":
			coverage.OutOfRange++
		default:
			coverage.Rehomed++
		}
	}
	return coverage, err
}

// placedMachine is where a machine is recorded, and where it belongs once a network is saved.
type placedMachine struct {
	ID        string                `db:"id"`
	Network   string                `db:"network"`
	Cluster   string                `db:"cluster"`
	Address   string                `db:"address"`
	Port      int                   `db:"port"`
	Lifecycle collections.Lifecycle `db:"lifecycle"`
	Flagged   bool                  `db:"out_of_range"`

	target      string // the network that covers it and may take it, or ""
	followsPort bool   // its port changes with the network's
}

// planCoverage finds the target network of the network's machines, and of those out of range at its site.
func planCoverage(app core.App, record *core.Record) ([]*placedMachine, error) {
	network := collections.AsNetwork(record)
	neighbours, err := app.FindAllRecords(collections.Networks, dbx.Not(dbx.HashExp{collections.FieldID: record.Id}),
		dbx.HashExp{collections.FieldSite: network.Site()})
	if err != nil {
		return nil, err
	}
	site := newSiteNetworks(app, append([]*core.Record{record}, neighbours...))

	var machines []*placedMachine
	err = app.DB().Select(collections.FieldID, collections.FieldNetwork, collections.FieldCluster, collections.FieldAddress,
		collections.FieldPort, collections.FieldLifecycle, collections.FieldOutOfRange).From(collections.Machines).
		Where(dbx.Or(dbx.HashExp{collections.FieldNetwork: record.Id}, dbx.HashExp{collections.FieldOutOfRange: true})).All(&machines)
	if err != nil {
		return nil, fmt.Errorf("load the network's machines: %w", err)
	}

	var planned []*placedMachine
	for _, machine := range machines {
		if site.records[machine.Network] == nil {
			continue
		}
		// A machine that has never answered had its port from the network.
		formerPort := record.Original().GetInt(collections.FieldPort)
		if machine.Network == record.Id && machine.Lifecycle == collections.Unknown && machine.Cluster == "" &&
			machine.Port == formerPort && network.Covers(machine.Address, int(network.Port())) {
			machine.Port, machine.followsPort = int(network.Port()), formerPort != int(network.Port())
		}
		if machine.target, err = site.find(machine); err != nil {
			return nil, err
		}
		planned = append(planned, machine)
	}
	return planned, nil
}

// siteNetworks are the networks of one site.
type siteNetworks struct {
	app      core.App
	networks []*collections.Network
	prefixes []netip.Prefix
	records  map[string]*core.Record // those networks, and the users and clusters loaded so far
}

func newSiteNetworks(app core.App, networks []*core.Record) *siteNetworks {
	h := &siteNetworks{app: app, records: map[string]*core.Record{}}
	for _, record := range networks {
		network := collections.AsNetwork(record)
		prefix, _ := network.Prefix() // an invalid one holds nothing
		h.networks, h.prefixes, h.records[record.Id] = append(h.networks, network), append(h.prefixes, prefix), record
	}
	return h
}

// find returns the network that covers a machine. As in a scan, another network takes
// the machine only if that network's owner can already edit it.
func (h *siteNetworks) find(machine *placedMachine) (string, error) {
	address, _ := netip.ParseAddr(machine.Address)
	for i, network := range h.networks {
		if !h.prefixes[i].Contains(address) || int(network.Port()) != machine.Port {
			continue
		}
		if network.Id == machine.Network {
			return network.Id, nil
		}
		owner, err := h.load(collections.Users, network.GetString(collections.FieldOwner))
		if err != nil {
			return "", err
		}
		cluster, err := h.load(collections.Clusters, machine.Cluster)
		if err != nil || !collections.CanEditMachine(owner, h.records[machine.Network], cluster) {
			return "", err
		}
		return network.Id, nil
	}
	return "", nil
}

func (h *siteNetworks) load(collection, id string) (record *core.Record, err error) {
	key := collection + "/" + id
	if h.records[key] == nil && id != "" {
		h.records[key], err = h.app.FindRecordById(collection, id)
	}
	return h.records[key], err
}

func applyCoverage(txApp core.App, network *core.Record) error {
	if !savehook.Changed(network, scanRange...) {
		return nil
	}
	machines, err := planCoverage(txApp, network)
	if err != nil {
		return err
	}
	networks, clusters := map[string]bool{}, map[string]bool{}
	for _, machine := range machines {
		switch {
		case machine.target != "" && machine.target != machine.Network:
			err = machine.moveToTarget(txApp)
		case machine.followsPort || machine.Flagged != (machine.target == ""):
			networks[machine.Network], clusters[machine.Cluster] = true, true
			err = machine.updateFlag(txApp)
		}
		if err != nil {
			return err
		}
	}
	if len(networks) == 0 {
		return nil
	}
	return AnnounceMachines(txApp, networks, clusters)
}

func (p *placedMachine) moveToTarget(txApp core.App) error {
	machine, err := collections.FindMachine(txApp, p.ID)
	if err != nil {
		return err
	}
	machine.Set(collections.FieldNetwork, p.target)
	return txApp.Save(machine)
}

// updateFlag uses SQL, since one edit can affect 65,536 machines.
func (p *placedMachine) updateFlag(txApp core.App) error {
	values := dbx.Params{collections.FieldOutOfRange: p.target == ""}
	if p.followsPort {
		values[collections.FieldPort], values[collections.FieldUpdated] = p.Port, types.NowDateTime().String()
	}
	_, err := txApp.DB().Update(collections.Machines, values, dbx.HashExp{collections.FieldID: p.ID}).Execute()
	return err
}
