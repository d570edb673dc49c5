package talossim

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
)

// uplink is how a node has its primary address. The zero value is by DHCP on its first card.
type uplink struct {
	wiring      *wiring // nil until it is given a configuration
	primaryLink string
	static      bool
	addressless bool
}

// takeAddresses claims the configuration's static addresses, and gives up the lease unless DHCP still runs.
// One outside 127.0.0.0/8 cannot be simulated, so the node keeps the address that it has in its place.
func (n *Node) takeAddresses(cfg *machineConfig) {
	w := n.wire(cfg)
	leased := w.leaseLink()
	var placedOn, standsIn string
	for _, s := range w.static {
		cards, _ := w.carriers(s.link)
		primary := slices.ContainsFunc(cards, n.onPrimaryNetwork)
		addr, err := parseAddress(s.address)
		switch {
		case len(cards) == 0:
		case err == nil && slices.Contains(n.ownAddresses(), addr):
			if addr == n.addresses[0] && primary {
				placedOn = s.link
			}
		case err != nil || n.fleet.checkVacant(addr) != nil:
			if err == nil {
				n.fleet.violate("%s was given the address %s, which is in use", n.addresses[0], addr)
			}
			if primary {
				standsIn = s.link
			}
		case leased != "" || placedOn != "" || !primary:
			n.addresses, n.fleet.owners[addr] = append(n.addresses, addr), n
		default:
			n.lease, placedOn = cmp.Or(n.lease, n.addresses[0]), s.link
			n.moveTo(addr)
		}
	}
	if placedOn == "" {
		n.returnToLease()
	}
	link := cmp.Or(placedOn, leased, standsIn)
	n.uplink = uplink{wiring: w, primaryLink: link, static: placedOn != "" || leased == "", addressless: link == ""}
}

// onPrimaryNetwork is true of the first card, and of every other with a cable and no address of its own.
func (n *Node) onPrimaryNetwork(card int) bool {
	return card == 0 || (card >= len(n.addresses) && n.hasCarrier(card))
}

func (n *Node) returnToLease() {
	if !n.lease.IsValid() {
		return
	}
	if n.fleet.checkVacant(n.lease) != nil {
		n.lease = n.fleet.spareAddress()
	}
	n.moveTo(n.lease)
	n.lease = netip.Addr{}
}

func (n *Node) moveTo(addr netip.Addr) {
	delete(n.fleet.owners, n.addresses[0])
	n.fleet.touch(n.addresses[0])
	n.addresses[0], n.fleet.owners[addr] = addr, n
}

// drops reports whether the node's ingress firewall drops TCP from an address to a port. Only one that blocks by
// default tracks connections, and so lets those through that are open already.
func (n *Node) drops(from netip.Addr, port uint16, open bool) bool {
	if n.config == nil {
		return false
	}
	firewall := n.config.NetworkRules()
	rules := slices.DeleteFunc(slices.Clone(firewall.Rules()), func(rule config.NetworkRule) bool {
		return rule.Protocol() != nethelpers.ProtocolTCP || !slices.ContainsFunc(rule.PortRanges(), func(r [2]uint16) bool { return r[0] <= port && port <= r[1] })
	})
	admits := func(rule config.NetworkRule) bool {
		holds := func(subnet netip.Prefix) bool { return subnet.Contains(from) }

		return slices.ContainsFunc(rule.Subnets(), holds) && !slices.ContainsFunc(rule.ExceptSubnets(), holds)
	}
	if firewall.DefaultAction() == nethelpers.DefaultActionBlock {
		return !open && !slices.ContainsFunc(rules, admits)
	}

	return slices.ContainsFunc(rules, func(rule config.NetworkRule) bool { return !admits(rule) })
}

// cutOff says why no new client, which is at 127.0.0.1, can reach the node even through a control plane, or is "".
func (n *Node) cutOff() string {
	proxies := func(other *Node) bool {
		return other != n && !other.addressless && !other.drops(loopback4, apiPort, false) && !n.drops(other.addresses[0], apiPort, false)
	}
	switch {
	case n.addressless:
		return "its configuration leaves it no address"
	case n.drops(loopback4, apiPort, false) && (n.authority() == nil || !slices.ContainsFunc(n.authority().controlPlanes, proxies)):
		return "its firewall closes port 50000"
	default:
		return ""
	}
}
