package clustersync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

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
		reading = inventory.FailedReading(clusterID, role, cmp.Or(m.silence, "the node sent no snapshot"))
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

// Refresh reads one machine of a cluster anew. The change is to be stored
// whether or not there is an error: then it records why nothing could be read.
func Refresh(ctx context.Context, request Request, machine *inventory.Machine) (inventory.Change, error) {
	request.Nodes, request.Recorded, request.skipListed = []string{nodeAddress(machine).String()}, nil, true

	change := inventory.Change{Before: machine, After: *machine}

	observation, err := Observe(ctx, request)
	if err != nil {
		observation.Kubernetes.Error = err.Error()
	}

	m := &member{silence: cmp.Or(observation.Kubernetes.Error, "it did not answer")}
	if err == nil {
		m = findMember(observation, request, machine)
	}

	change.Reading = m.reading(machine.Cluster, machine.Role, observation.Kubernetes)

	if m.node == nil {
		return change, errors.New(m.silence)
	}

	change.Contact = inventory.ThroughCluster
	change.After.Lifecycle = collections.Provisioned
	change.After.TalosVersion = cmp.Or(m.node.Version, machine.TalosVersion)
	change.After.Capacity.Learn(m.snapshot)

	return change, nil
}

// findMember returns the machine as a member, or a silent member that says why it is none.
func findMember(observation Observation, request Request, machine *inventory.Machine) *member {
	members := assemble(observation, request.VIPs)
	silence := "another machine answers at its address; sync the cluster"

	for _, answer := range observation.Answers {
		if !answer.Endpoint && answer.Target == request.Nodes[0] && answer.Error != "" {
			silence = answer.Error
		}
	}

	for _, m := range members.members {
		if m.node != nil && isMachine(m.node, machine) {
			return m
		}
	}

	silent := &member{silence: silence}
	if listed := members.find(entry{names: normalNames(machine.Hostname), addresses: machine.Addresses}); listed != nil {
		silent.kubernetes = listed.kubernetes
	}

	return silent
}

// isMachine goes by hardware, and by name where there is none to go by.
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

	return WithEndpoint(ctx, request.Options, request.Credential, slices.Concat(request.Endpoints, request.ControlPlanes),
		func(endpoint *talosx.Client, node *talosx.Node) error {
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
