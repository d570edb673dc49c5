package preflight

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
)

const (
	// maxLinkDepth limits the nesting of links. A bridge on a VLAN on a bond needs less.
	maxLinkDepth       = 8
	unreadableSelector = "has a selector that this program cannot evaluate"
)

// layout is the network that a config would give a node with its real links.
type layout struct {
	real  realLinks
	links map[string]*plannedLink
	// cardOf and skipped are the aliases that name a card, and why the others do not.
	cardOf, skipped map[string]string
	// inherited are the bonds and VLANs that the node has by other means than its config.
	inherited []string
}

// plannedLink is the sum of a link's settings.
type plannedLink struct {
	members      []string
	parent, vlan string
	addresses    []netip.Prefix

	dhcp4, dhcp6, down, lacp, local, overlay bool
	// configured turns the link's default DHCP off. preset means that it gets an address from outside the config.
	configured, enslaved, preset bool
}

func (s *parsedNode) layoutOf(c config) *layout {
	l := &layout{real: s.realLinks(), links: map[string]*plannedLink{}}
	l.cardOf, l.skipped = l.real.aliases(c)

	// Links that the running config created disappear with that config.
	made := configuredLinks(s.running)
	l.inherited = l.real.where(func(name string) bool {
		return !slices.ContainsFunc(made, func(setting linkSetting) bool { return setting.makes(name) })
	})

	for _, setting := range configuredLinks(c) {
		for _, name := range l.targets(setting) {
			l.apply(name, setting)
		}
	}

	for _, name := range s.Makeup.PresetLinks {
		l.link(l.resolve(name)).preset = true
	}

	if s.joins() {
		l.applyKernelArgs(c.kernelArgs())
	}

	if endsDefaultDHCP(c) == "" {
		for _, card := range l.real.where(l.real.isCard) {
			if link := l.link(card); !link.configured {
				link.dhcp4 = true
			}
		}
	}

	return l
}

// makes reports whether the setting creates the link with this name.
func (s linkSetting) makes(name string) bool {
	if s.vlan != "" && s.parent == "" {
		return name == vlanName(s.name, s.vlan)
	}

	return name == s.name && (s.parent != "" || len(s.members)+len(s.memberSelectors) > 0)
}

func (l *layout) link(name string) *plannedLink {
	if l.links[name] == nil {
		l.links[name] = &plannedLink{}
	}

	return l.links[name]
}

func (l *layout) names() []string { return slices.Sorted(maps.Keys(l.links)) }

func (l *layout) resolve(name string) string {
	if l.real[name] != nil {
		return name
	}

	alternative := first(l.real.where(func(other string) bool { return slices.Contains(l.real[other].GetAltNames(), name) }))

	return cmp.Or(l.cardOf[name], alternative, name)
}

func (l *layout) targets(setting linkSetting) []string {
	if setting.name == "" {
		return l.real.selected(setting.selector)
	}

	return []string{l.resolve(setting.name)}
}

func (l *layout) apply(name string, setting linkSetting) {
	parent := l.resolve(setting.parent)
	if setting.vlan != "" && setting.parent == "" {
		name, parent = vlanName(name, setting.vlan), name
	}

	link := l.link(name)
	link.parent, link.vlan = cmp.Or(parent, link.parent), cmp.Or(setting.vlan, link.vlan)
	link.addresses = append(link.addresses, setting.addresses...)
	link.dhcp4, link.dhcp6 = link.dhcp4 || setting.dhcp4, link.dhcp6 || setting.dhcp6
	link.down, link.lacp = link.down || setting.down, link.lacp || setting.lacp
	link.local, link.overlay = link.local || setting.local, link.overlay || setting.overlay
	link.configured = link.configured || !slices.Contains(vipKinds, setting.path)

	members := slices.Clone(setting.members)
	for _, selector := range setting.memberSelectors {
		members = append(members, l.real.selected(selector)...)
	}

	for _, member := range members {
		// A bond has the address of its first member, so a selector can match the bond itself.
		if member = l.resolve(member); member != name {
			link.members = append(link.members, member)
			l.link(member).configured, l.link(member).enslaved = true, true
		}
	}
}

// applyKernelArgs adds what a first install puts on the kernel's command line.
func (l *layout) applyKernelArgs(args []string) {
	for _, setting := range slices.Concat(kernelLinks(args), kernelAddressSettings(args, first(l.real.where(l.real.isCard)))) {
		l.apply(l.resolve(setting.name), setting)
	}
}

// segments leads from a link down to the cards that would carry its traffic.
func (l *layout) segments(name string, depth int) []segment {
	link := valueOf(l.links[name])

	switch {
	case link.down || depth > maxLinkDepth:
		return nil
	case link.parent != "":
		return tagged(l.segments(link.parent, depth+1), link.vlan)
	case len(link.members) == 0 && slices.Contains(l.inherited, name):
		return l.real.segments(name, depth)
	}

	var found []segment
	for _, member := range link.members {
		found = append(found, l.segments(member, depth+1)...)
	}

	return found
}

// gets reports whether the link would have an address of the same family as like.
func (p *plannedLink) gets(like netip.Addr) bool {
	static := slices.ContainsFunc(p.addresses, func(prefix netip.Prefix) bool {
		return prefix.Addr().Is4() == like.Is4() && !prefix.Addr().IsLinkLocalUnicast()
	})

	return !p.enslaved && (static || p.isDynamic(like))
}

func (p *plannedLink) isDynamic(like netip.Addr) bool {
	return p.preset || p.dhcp4 && like.Is4() || p.dhcp6 && like.Is6()
}
