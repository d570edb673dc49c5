package clustersync

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/kubex"
	"talos-manager/talosx"
)

// reading is the member's snapshot, with what Kubernetes says of it. That can
// be read even of a node that is down.
func (m *member) reading(clusterID, role string, kubernetes Listing[kubex.Node]) *inventory.Reading {
	var reading *inventory.Reading
	if m.snapshot != nil {
		reading = inventory.ReadingOf(clusterID, m.snapshot)
	} else {
		reading = inventory.FailedReading(clusterID, role, cmp.Or(m.failure, "the node sent no snapshot"))
	}

	section := talosx.Section[kubex.Node]{Data: m.kubernetes}

	switch {
	case !kubernetes.Read:
		section.Error = cmp.Or(kubernetes.Error, "Kubernetes was not read")
	case m.kubernetes == nil:
		section.Error = "Kubernetes has no Node for this machine"
	}

	inventory.AddSection(reading, collections.SectionKubernetes, section)

	return reading
}

// isMachine compares by hardware, or by hostname if the hardware is unknown.
func isMachine(node *talosx.Node, machine *inventory.Machine) bool {
	likeness := inventory.HardwareOf(node).Compare(machine.Hardware)

	return likeness == inventory.Same || likeness == inventory.Undecided && node.Hostname == machine.Hostname
}

// nodeAddress is where the cluster's own nodes find the machine, which differs from its address behind NAT.
func nodeAddress(machine *inventory.Machine) netip.Addr {
	return cmp.Or(bestAddress(machine.Addresses, machine.Overlay, func(address netip.Addr) bool { return address == machine.Address }), machine.Address)
}

// WithMachine calls use with a client of one of the cluster's machines, once
// the host at its address has shown that it is that machine.
func WithMachine(ctx context.Context, request Request, machine *inventory.Machine, use func(*talosx.Client) error) error {
	verified := func(client *talosx.Client) error {
		node, err := client.Node(ctx)
		if err != nil {
			return err
		}

		if !isMachine(node, machine) {
			return fmt.Errorf("another machine answers at %s; sync the cluster", machine.Address)
		}

		return use(client)
	}

	return request.WithEndpoint(ctx, func(endpoint *talosx.Client, node *talosx.Node) error {
		if node.Role == talosx.ControlPlane {
			return verified(endpoint.Via(nodeAddress(machine).String()))
		}

		// Workers forward nothing.
		client, err := talosx.Connect(request.Options, request.Credential, machine.AddrPort().String())
		if err != nil {
			return err
		}
		defer client.Close()

		return verified(client)
	})
}
