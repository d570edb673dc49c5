package intents

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pocketbase/dbx"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// addressNote, followed by a machine's id, is the note in which a runner says where it found the machine again.
const addressNote = "address:"

// admitMachines makes members of the intent's machines, and endpoints of the control planes.
func admitMachines(w *work) ([]*collections.Machine, error) {
	machines, err := w.held()
	if err != nil {
		return nil, err
	}
	for _, machine := range machines {
		machine.Set(collections.FieldStatus, string(collections.Ready))
		if err := w.save(machine.Record); err != nil {
			return nil, err
		}
	}
	endpoints, nodes := w.addressesOf(machines)
	if len(endpoints) == 0 {
		return nil, nil
	}
	w.cluster.Set(collections.FieldEndpoints, union(w.cluster.Endpoints(), endpoints))
	w.cluster.Set(collections.FieldNodes, union(w.cluster.Nodes(), nodes))
	return nil, w.save(w.cluster.Record)
}

// addressesOf lists the control planes among machines, as endpoints and as nodes.
func (w *work) addressesOf(machines []*collections.Machine) (endpoints, nodes []string) {
	notes := w.notes()
	for _, machine := range machines {
		host := cmp.Or(notes[addressNote+machine.Id], machine.GetString(collections.FieldAddress))
		port := cmp.Or(machine.GetInt(collections.FieldPort), talosx.DefaultPort)

		endpoint, err := talosx.NormalizeEndpoints([]string{net.JoinHostPort(host, strconv.Itoa(port))})
		if err == nil && machine.GetString(collections.FieldRole) == collections.ControlPlane && machine.Status() != collections.Pending {
			endpoints, nodes = append(endpoints, endpoint...), append(nodes, host)
		}
	}
	return endpoints, nodes
}

func union(list, more []string) []string {
	for _, entry := range more {
		if !slices.Contains(list, entry) {
			list = append(list, entry)
		}
	}
	return list
}

// dismissMachines releases the intent's machines, and takes them off the cluster's lists.
func dismissMachines(w *work) ([]*collections.Machine, error) {
	machines, err := w.held()
	if err != nil {
		return nil, err
	}
	if err := w.release(machines); err != nil {
		return nil, err
	}
	survivors, err := w.members()
	if err != nil {
		return nil, err
	}
	endpoints, nodes := w.addressesOf(survivors)
	w.cluster.Set(collections.FieldEndpoints, w.without(machines, w.cluster.Endpoints(), endpoints))
	w.cluster.Set(collections.FieldNodes, w.without(machines, w.cluster.Nodes(), nodes))
	return machines, w.save(w.cluster.Record)
}

// without takes machines off a list. Should none be left, spare takes their place, or else they stay.
func (w *work) without(machines []*collections.Machine, list, spare []string) []string {
	kept := slices.DeleteFunc(slices.Clone(list), func(entry string) bool {
		return slices.ContainsFunc(machines, func(machine *collections.Machine) bool { return w.names(entry, machine) })
	})
	switch {
	case len(kept) > 0:
		return kept
	case len(list) > 0 && len(spare) > 0:
		return spare
	default:
		return listOf(list)
	}
}

// names reports whether an endpoint or node is the machine's own. A VIP moves on to another.
func (w *work) names(entry string, machine *collections.Machine) bool {
	host, _, _ := net.SplitHostPort(talosx.EndpointAddress(entry))
	is := func(address netip.Addr) bool { return address.String() == host }

	return !slices.ContainsFunc(w.cluster.VIPs(), is) && (slices.ContainsFunc(machine.Addresses(), is) ||
		host == machine.GetString(collections.FieldAddress) || strings.EqualFold(host, machine.GetString(collections.FieldHostname)))
}

func (w *work) release(machines []*collections.Machine) error {
	for _, machine := range machines {
		if err := w.supersede(holding(machine.Id)); err != nil {
			return err
		}
		machine.Release()
		if err := w.save(machine.Record); err != nil {
			return err
		}
	}
	return nil
}

// supersede cancels the open intents that this one has left nothing to work on.
func (w *work) supersede(condition dbx.Expression) error {
	return eachOpen(w.app, w.actor, func(other *work) error {
		other.Set(collections.FieldError, "Overtaken by the "+describe(w.Record)+".")
		return other.cancel()
	}, condition)
}

// dissolveCluster leaves an empty record with no credential, for its owner to delete.
func dissolveCluster(w *work) ([]*collections.Machine, error) {
	if err := w.supersede(inCluster(w.cluster.Id)); err != nil {
		return nil, err
	}
	machines, err := w.members()
	if err != nil {
		return nil, err
	}
	if err := w.release(machines); err != nil {
		return nil, err
	}
	w.cluster.ForgetObservations()
	w.cluster.Set(collections.FieldClearTalosconfig, true)
	return machines, w.save(w.cluster.Record)
}
