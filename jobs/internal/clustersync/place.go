package clustersync

import (
	"cmp"
	"net/netip"
	"slices"

	"talos-manager/jobs/internal/inventory"
	"talos-manager/talosx"
)

// placeOf returns the member's network, address and port. It keeps a record's if they are still right.
func (d *decision) placeOf(m *member, own []*inventory.Machine) inventory.Place {
	for _, machine := range own {
		proven := d.Proofs[machine.AddrPort()] == m.hostname() && m.hostname() != "" && !slices.Contains(d.vips, machine.Address)
		if proven || d.isAt(m, machine) {
			return machine.Place
		}
	}

	var overlay []netip.Addr
	if m.node != nil {
		overlay = m.node.Overlay
	}

	addresses := m.addresses
	if len(addresses) == 0 {
		addresses = m.reachedAt
	}

	place := inventory.Place{Port: talosx.DefaultPort}
	place.Address = bestAddress(addresses, overlay, func(address netip.Addr) bool { return d.networkOf(address) != nil })

	holder := d.networkOf(place.Address)
	if holder == nil {
		return place
	}

	place.Port = holder.Port

	if len(own) == 0 || holder.Trusted || slices.ContainsFunc(own, func(machine *inventory.Machine) bool { return machine.Network == holder.ID }) {
		place.Network = holder.ID
	}

	return place
}

// networkOf finds the network that holds address, the one on Talos's own port first.
func (d *decision) networkOf(address netip.Addr) *network {
	var found *network

	for i, candidate := range d.Networks {
		if candidate.Prefix.Contains(address) && (found == nil || candidate.Port == talosx.DefaultPort) {
			found = &d.Networks[i]
		}
	}

	return found
}

// bestAddress picks the address by which to know a node: a preferred one if
// there is one, and a tunnel's only if there is no other.
func bestAddress(addresses, overlay []netip.Addr, preferred func(netip.Addr) bool) netip.Addr {
	if len(addresses) == 0 {
		return netip.Addr{}
	}

	rank := func(address netip.Addr) int {
		rank := remoteness(address)
		if !preferred(address) {
			rank += 10
		}

		if slices.Contains(overlay, address) {
			rank += 100
		}

		return rank
	}

	return slices.MinFunc(addresses, func(a, b netip.Addr) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Compare(b)) })
}
