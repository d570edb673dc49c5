package preflight

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/enums"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
)

// currentAddress is an address at which the node can be reached now.
type currentAddress struct {
	link     string
	prefix   netip.Prefix
	segments []segment
}

// currentAddresses returns the address that the runner uses. Behind NAT or a tunnel, it returns every address that could
// carry that one.
func (s *parsedNode) currentAddresses() []currentAddress {
	var found []currentAddress

	links := s.realLinks()

	for _, link := range s.heldLinks() {
		for _, prefix := range ownPrefixes(link) {
			current := currentAddress{link: link.Name, prefix: prefix, segments: links.segments(link.Name, 0)}

			switch {
			case len(current.segments) == 0:
			case prefix.Addr() == s.Address && s.isSelfAssigned(link, prefix):
				return nil
			case prefix.Addr() == s.Address:
				return []currentAddress{current}
			default:
				found = append(found, current)
			}
		}
	}

	// Routers assign IPv6 addresses automatically, which would hide the loss of the IPv4 ones.
	if ipv4 := slices.DeleteFunc(slices.Clone(found), func(current currentAddress) bool { return current.prefix.Addr().Is6() }); len(ipv4) > 0 {
		return ipv4
	}

	return found
}

// isSelfAssigned reports whether the kernel took the address from a router, which it does whatever the config says.
func (s *parsedNode) isSelfAssigned(link talosx.Link, prefix netip.Prefix) bool {
	planned := valueOf(s.layoutOf(s.running).links[link.Name])

	return prefix.Addr().Is6() && !planned.gets(prefix.Addr())
}

func ownPrefixes(link talosx.Link) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(link.Addresses), func(prefix netip.Prefix) bool {
		return link.Pod || prefix.Addr().IsLinkLocalUnicast() || isLocalhost(prefix.Addr()) || slices.Contains(link.VIPs, prefix.Addr())
	})
}

func checkAddress(s *parsedNode, _ cluster) []issue {
	addresses := s.currentAddresses()
	if len(addresses) == 0 {
		return nil
	}

	next := s.layoutOf(s.next)

	for _, alias := range slices.Sorted(maps.Keys(next.skipped)) {
		if next.skipped[alias] == unreadableSelector {
			return s.introduced(func(c config) []issue {
				if !slices.Contains(c.texts("LinkAliasConfig:name"), alias) {
					return nil
				}

				return []issue{warn(intent.NotChecked, "whether it keeps an address was not checked: the alias %s %s.", alias, unreadableSelector)}
			})
		}
	}

	if s.joins() && slices.Contains(s.next.kernelArgs(), "net.ifnames=0") && next.real["eth0"] == nil {
		return []issue{warn(intent.NotChecked, "whether it gets an address was not checked: with net.ifnames=0, its links will have other names.")}
	}

	issues := s.introduced(s.checkSelectors)

	// If the running config seems to give no address either, the node has one by means that are not seen here.
	if !s.joins() && !slices.ContainsFunc(addresses, s.layoutOf(s.running).reaches) {
		return issues
	}

	if i := slices.IndexFunc(addresses, next.reaches); i >= 0 {
		return slices.Concat(issues, s.checkBond(next, addresses[i]), s.introduced(func(c config) []issue { return s.layoutOf(c).checkMove(addresses[i]) }))
	}

	// A new machine often waits on the untagged network, and is meant for a VLAN.
	if vlan := next.vlanOn(addresses[0]); s.joins() && vlan != "" {
		return append(issues, warn(intent.ConfigWarning, "it would have no address on %s, where it answers now, and only one on %s.", addresses[0].link, vlan))
	}

	return append(issues, block(intent.NoAddress, "it would lose its address on %s, and need a console: %s. "+
		"Give the link DHCP (a DHCPv4Config, or dhcp: true in its entry) or a static address.", addresses[0].link, next.whyNot(s.next, addresses[0])))
}

// reaching lists the links that would have an address where the node has this one.
func (l *layout) reaching(current currentAddress) []string {
	return slices.DeleteFunc(l.names(), func(name string) bool {
		link, segments := l.links[name], l.segments(name, 0)

		sameSegment := slices.ContainsFunc(segments, func(seg segment) bool { return slices.Contains(current.segments, seg) })
		// An address of the same subnet may move to another card.
		moved := slices.ContainsFunc(link.addresses, func(prefix netip.Prefix) bool { return current.prefix.Contains(prefix.Addr()) }) &&
			slices.ContainsFunc(segments, func(seg segment) bool { return l.real.isPlugged(seg.card) && seg.vlan == current.segments[0].vlan })

		return !link.gets(current.prefix.Addr()) || !sameSegment && !moved
	})
}

func (l *layout) reaches(current currentAddress) bool { return len(l.reaching(current)) > 0 }

// vlanOn names a VLAN with an address on a card of the current address, if the config sets that card up too.
func (l *layout) vlanOn(current currentAddress) string {
	return first(slices.DeleteFunc(l.names(), func(name string) bool {
		return !l.links[name].gets(current.prefix.Addr()) || !slices.ContainsFunc(l.segments(name, 0), func(seg segment) bool {
			return seg.card == current.segments[0].card && valueOf(l.links[seg.card]).configured
		})
	}))
}

func (l *layout) whyNot(c config, current currentAddress) string {
	var reasons []string

	switch link := valueOf(l.links[current.link]); {
	case link.down:
		reasons = append(reasons, "the config takes the link down, or ignores it")
	case link.enslaved:
		reasons = append(reasons, "the link would be part of a bond or a bridge that has neither DHCP nor an address")
	case len(l.segments(current.link, 0)) == 0:
		reasons = append(reasons, "the config no longer builds that link on a network card")
	case endsDefaultDHCP(c) != "":
		reasons = append(reasons, "any link or DHCP document, such as "+endsDefaultDHCP(c)+", turns Talos's default DHCP off on every link")
	case link.configured:
		reasons = append(reasons, "an entry in "+interfacesPath+" turns Talos's default DHCP off on its link")
	default:
		reasons = append(reasons, "Talos's default DHCP does not run on that link")
	}

	for _, name := range l.names() {
		if why := l.skipped[name]; why != "" {
			reasons = append(reasons, "the alias "+name+" "+why)
		} else if link := l.links[name]; link.gets(current.prefix.Addr()) && !link.local && !link.overlay && len(l.segments(name, 0)) == 0 {
			reasons = append(reasons, name+" leads to no network card of this machine")
		}
	}

	return strings.Join(reasons, "; ")
}

// checkMove warns if the node's only address would be in another subnet, as happens when one was meant to be added.
func (l *layout) checkMove(current currentAddress) []issue {
	var others []string

	for _, name := range l.reaching(current) {
		if l.links[name].isDynamic(current.prefix.Addr()) {
			return nil
		}

		for _, prefix := range l.links[name].addresses {
			if current.prefix.Contains(prefix.Addr()) || prefix.Contains(current.prefix.Addr()) {
				return nil
			}

			others = append(others, prefix.String())
		}
	}

	return []issue{warn(intent.ConfigWarning, "it would give up %s on %s, and with no DHCP there have only %s.", current.prefix, current.link, listed(others))}
}

// checkBond rejects taking apart an LACP bond, since the switch goes on treating its ports as one.
func (s *parsedNode) checkBond(next *layout, current currentAddress) []issue {
	card := current.segments[0].card
	bond := first(next.real.where(func(name string) bool {
		return next.real[name].GetIndex() == next.real[card].GetMasterIndex() &&
			next.real[name].GetBondMaster().GetMode() == enums.NethelpersBondMode_BOND_MODE8023_AD
	}))

	if bond == "" || slices.Contains(next.inherited, bond) {
		return nil
	}

	for _, link := range next.links {
		if link.lacp && slices.ContainsFunc(current.segments, func(seg segment) bool { return slices.Contains(link.members, seg.card) }) {
			return nil
		}
	}

	if !valueOf(s.layoutOf(s.running).links[bond]).lacp {
		return nil
	}

	return []issue{block(intent.NoAddress, "its address is on the LACP bond %s, which the config no longer makes. "+
		"A switch that expects LACP passes neither DHCP nor any other traffic without it.", bond)}
}

// checkSelectors rejects one address on several cards, which is what a wide deviceSelector gives.
func (s *parsedNode) checkSelectors(c config) []issue {
	var issues []issue

	links := s.realLinks()

	for _, setting := range configuredLinks(c) {
		cards := slices.DeleteFunc(links.selected(setting.selector), func(name string) bool { return !links.isPlugged(name) })
		if len(cards) < 2 || len(setting.vips)+len(setting.addresses) == 0 {
			continue
		}

		what := fmt.Sprint("the address ", first(setting.addresses))
		if len(setting.vips) > 0 {
			what = fmt.Sprint("the VIP ", setting.vips[0])
		}

		issues = append(issues, block(intent.NoAddress, "a deviceSelector matches %s, and Talos would set up %s on each of them, with no bond. "+
			"Select one link, or bond them.", listed(cards), what))
	}

	return issues
}
