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
	"talos-manager/collections/intent"
	"talos-manager/talosx"
)

// addMembers marks the intent's machines ready, and adds its control planes to the cluster's endpoints.
func addMembers(op *operation) ([]*collections.Machine, error) {
	machines, err := op.held()
	if err != nil {
		return nil, err
	}
	for _, machine := range machines {
		machine.Set(collections.FieldStatus, string(collections.Ready))
		if err := op.save(machine.Record); err != nil {
			return nil, err
		}
	}
	endpoints, nodes := op.addressesOf(machines)
	if len(endpoints) == 0 {
		return nil, nil
	}
	op.cluster.Set(collections.FieldEndpoints, union(op.cluster.Endpoints(), endpoints))
	op.cluster.Set(collections.FieldNodes, union(op.cluster.Nodes(), nodes))
	return nil, op.save(op.cluster.Record)
}

// addressesOf lists the control planes among machines, as endpoints and as nodes.
func (op *operation) addressesOf(machines []*collections.Machine) (endpoints, nodes []string) {
	notes := op.Notes()
	for _, machine := range machines {
		host := cmp.Or(notes[intent.NoteAddress+machine.Id], machine.GetString(collections.FieldAddress))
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

// removeMembers releases the intent's machines, and takes them off the cluster's lists.
func removeMembers(op *operation) ([]*collections.Machine, error) {
	machines, err := op.held()
	if err != nil {
		return nil, err
	}
	if err := op.release(machines); err != nil {
		return nil, err
	}
	survivors, err := op.members()
	if err != nil {
		return nil, err
	}
	endpoints, nodes := op.addressesOf(survivors)
	op.cluster.Set(collections.FieldEndpoints, op.without(machines, op.cluster.Endpoints(), endpoints))
	op.cluster.Set(collections.FieldNodes, op.without(machines, op.cluster.Nodes(), nodes))
	return machines, op.save(op.cluster.Record)
}

// without removes the machines from a list of endpoints or nodes. It never empties
// the list: that becomes spare instead, or stays as it is if there is no spare.
func (op *operation) without(machines []*collections.Machine, list, spare []string) []string {
	kept := slices.DeleteFunc(slices.Clone(list), func(entry string) bool {
		return slices.ContainsFunc(machines, func(machine *collections.Machine) bool { return op.isAddressOf(entry, machine) })
	})
	switch {
	case len(kept) > 0:
		return kept
	case len(list) > 0 && len(spare) > 0:
		return spare
	default:
		return orEmpty(list)
	}
}

// isAddressOf reports whether an endpoint or node is the machine's own. A VIP is not, since it moves to another node.
func (op *operation) isAddressOf(entry string, machine *collections.Machine) bool {
	host, _, _ := net.SplitHostPort(talosx.EndpointAddress(entry))
	is := func(address netip.Addr) bool { return address.String() == host }

	return !slices.ContainsFunc(op.cluster.VIPs(), is) && (slices.ContainsFunc(machine.Addresses(), is) ||
		host == machine.GetString(collections.FieldAddress) || strings.EqualFold(host, machine.GetString(collections.FieldHostname)))
}

func (op *operation) release(machines []*collections.Machine) error {
	for _, machine := range machines {
		if err := op.supersede(holding(machine.Id)); err != nil {
			return err
		}
		machine.Release()
		if err := op.save(machine.Record); err != nil {
			return err
		}
	}
	return nil
}

// supersede cancels the open intents that this one has left nothing to work on.
func (op *operation) supersede(condition dbx.Expression) error {
	return eachOpen(op.app, op.actor, func(other *operation) error {
		other.Set(collections.FieldError, "Overtaken by the "+op.Label()+".")
		return other.cancel()
	}, condition)
}

// clearCluster leaves an empty record with no credential, for its owner to delete.
func clearCluster(op *operation) ([]*collections.Machine, error) {
	if err := op.supersede(inCluster(op.cluster.Id)); err != nil {
		return nil, err
	}
	machines, err := op.members()
	if err != nil {
		return nil, err
	}
	if err := op.release(machines); err != nil {
		return nil, err
	}
	op.cluster.ForgetObservations()
	op.cluster.Set(collections.FieldClearTalosconfig, true)
	return machines, op.save(op.cluster.Record)
}
