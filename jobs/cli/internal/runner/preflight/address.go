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

// foothold is an address at which the node can be reached now.
type foothold struct {
	link     string
	prefix   netip.Prefix
	segments []segment
}

// footholds is the address that the runner uses. Behind NAT or in a tunnel, it is every address that could carry that one.
func (s *subject) footholds() []foothold {
	var found []foothold

	links := s.realLinks()

	for _, link := range s.heldLinks() {
		for _, prefix := range ownPrefixes(link) {
			hold := foothold{link: link.Name, prefix: prefix, segments: links.segments(link.Name, 0)}

			switch {
			case len(hold.segments) == 0:
			case prefix.Addr() == s.Address && s.isSelfAssigned(link, prefix):
				return nil
			case prefix.Addr() == s.Address:
				return []foothold{hold}
			default:
				found = append(found, hold)
			}
		}
	}

	// A router gives out IPv6 addresses unasked, and they would hide the loss of the others.
	if ipv4 := slices.DeleteFunc(slices.Clone(found), func(hold foothold) bool { return hold.prefix.Addr().Is6() }); len(ipv4) > 0 {
		return ipv4
	}

	return found
}

// isSelfAssigned reports whether the kernel took the address from a router, which it does whatever the config says.
func (s *subject) isSelfAssigned(link talosx.Link, prefix netip.Prefix) bool {
	planned := valueOf(s.layoutOf(s.running).links[link.Name])

	return prefix.Addr().Is6() && !planned.gets(prefix.Addr())
}

func ownPrefixes(link talosx.Link) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(link.Addresses), func(prefix netip.Prefix) bool {
		return link.Pod || prefix.Addr().IsLinkLocalUnicast() || isLocalhost(prefix.Addr()) || slices.Contains(link.VIPs, prefix.Addr())
	})
}

func judgeAddress(s *subject, _ cluster) []concern {
	holds := s.footholds()
	if len(holds) == 0 {
		return nil
	}

	next := s.layoutOf(s.next)

	for _, alias := range slices.Sorted(maps.Keys(next.skipped)) {
		if next.skipped[alias] == unreadableSelector {
			return s.introduced(func(c config) []concern {
				if !slices.Contains(c.texts("LinkAliasConfig:name"), alias) {
					return nil
				}

				return []concern{warn(intent.NotChecked, "whether it keeps an address was not checked: the alias %s %s.", alias, unreadableSelector)}
			})
		}
	}

	if s.joins() && slices.Contains(s.next.kernelArgs(), "net.ifnames=0") && next.real["eth0"] == nil {
		return []concern{warn(intent.NotChecked, "whether it gets an address was not checked: with net.ifnames=0, its links will have other names.")}
	}

	concerns := s.introduced(s.judgeSelectors)

	// If the running config seems to give no address either, the node has one by means that are not seen here.
	if !s.joins() && !slices.ContainsFunc(holds, s.layoutOf(s.running).reaches) {
		return concerns
	}

	if i := slices.IndexFunc(holds, next.reaches); i >= 0 {
		return slices.Concat(concerns, s.judgeBond(next, holds[i]), s.introduced(func(c config) []concern { return s.layoutOf(c).judgeMove(holds[i]) }))
	}

	// A new machine often waits on the untagged network, and is meant for a VLAN.
	if vlan := next.vlanOn(holds[0]); s.joins() && vlan != "" {
		return append(concerns, warn(intent.ConfigWarning, "it would have no address on %s, where it answers now, and only one on %s.", holds[0].link, vlan))
	}

	return append(concerns, block(intent.NoAddress, "it would lose its address on %s, and need a console: %s. "+
		"Give the link DHCP (a DHCPv4Config, or dhcp: true in its entry) or a static address.", holds[0].link, next.whyNot(s.next, holds[0])))
}

// reaching lists the links that would have an address where the node has this one.
func (l *layout) reaching(hold foothold) []string {
	return slices.DeleteFunc(l.names(), func(name string) bool {
		link, segments := l.links[name], l.segments(name, 0)

		sameWay := slices.ContainsFunc(segments, func(way segment) bool { return slices.Contains(hold.segments, way) })
		// An address of the same subnet may move to another card.
		moved := slices.ContainsFunc(link.addresses, func(prefix netip.Prefix) bool { return hold.prefix.Contains(prefix.Addr()) }) &&
			slices.ContainsFunc(segments, func(way segment) bool { return l.real.isPlugged(way.card) && way.vlan == hold.segments[0].vlan })

		return !link.gets(hold.prefix.Addr()) || !sameWay && !moved
	})
}

func (l *layout) reaches(hold foothold) bool { return len(l.reaching(hold)) > 0 }

// vlanOn names a VLAN with an address on a card of the foothold, if the config sets that card up too.
func (l *layout) vlanOn(hold foothold) string {
	return first(slices.DeleteFunc(l.names(), func(name string) bool {
		return !l.links[name].gets(hold.prefix.Addr()) || !slices.ContainsFunc(l.segments(name, 0), func(way segment) bool {
			return way.card == hold.segments[0].card && valueOf(l.links[way.card]).configured
		})
	}))
}

func (l *layout) whyNot(c config, hold foothold) string {
	var reasons []string

	switch link := valueOf(l.links[hold.link]); {
	case link.down:
		reasons = append(reasons, "the config takes the link down, or ignores it")
	case link.enslaved:
		reasons = append(reasons, "the link would be part of a bond or a bridge that has neither DHCP nor an address")
	case len(l.segments(hold.link, 0)) == 0:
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
		} else if link := l.links[name]; link.gets(hold.prefix.Addr()) && !link.local && !link.overlay && len(l.segments(name, 0)) == 0 {
			reasons = append(reasons, name+" leads to no network card of this machine")
		}
	}

	return strings.Join(reasons, "; ")
}

// judgeMove tells of a node that would be left with an address in another subnet, as happens when one is meant as a second.
func (l *layout) judgeMove(hold foothold) []concern {
	var others []string

	for _, name := range l.reaching(hold) {
		if l.links[name].isDynamic(hold.prefix.Addr()) {
			return nil
		}

		for _, prefix := range l.links[name].addresses {
			if hold.prefix.Contains(prefix.Addr()) || prefix.Contains(hold.prefix.Addr()) {
				return nil
			}

			others = append(others, prefix.String())
		}
	}

	return []concern{warn(intent.ConfigWarning, "it would give up %s on %s, and with no DHCP there have only %s.", hold.prefix, hold.link, listed(others))}
}

// judgeBond objects to taking apart an LACP bond, since the switch goes on treating its ports as one.
func (s *subject) judgeBond(next *layout, hold foothold) []concern {
	card := hold.segments[0].card
	bond := first(next.real.where(func(name string) bool {
		return next.real[name].GetIndex() == next.real[card].GetMasterIndex() &&
			next.real[name].GetBondMaster().GetMode() == enums.NethelpersBondMode_BOND_MODE8023_AD
	}))

	if bond == "" || slices.Contains(next.inherited, bond) {
		return nil
	}

	for _, link := range next.links {
		if link.lacp && slices.ContainsFunc(hold.segments, func(way segment) bool { return slices.Contains(link.members, way.card) }) {
			return nil
		}
	}

	if !valueOf(s.layoutOf(s.running).links[bond]).lacp {
		return nil
	}

	return []concern{block(intent.NoAddress, "its address is on the LACP bond %s, which the config no longer makes. "+
		"A switch that expects LACP passes neither DHCP nor any other traffic without it.", bond)}
}

// judgeSelectors objects to one address on several cards, which is what a wide deviceSelector gives.
func (s *subject) judgeSelectors(c config) []concern {
	var concerns []concern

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

		concerns = append(concerns, block(intent.NoAddress, "a deviceSelector matches %s, and Talos would set up %s on each of them, with no bond. "+
			"Select one link, or bond them.", listed(cards), what))
	}

	return concerns
}
