package machineconfig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// wholeMAC finds a MAC address, also in a link's name.
var wholeMAC = regexp.MustCompile(`(?i)([0-9a-f]{2}:){5}[0-9a-f]{2}|^enx[0-9a-f]{12}`)

func namesMAC(node *yaml.Node) bool {
	for _, value := range values(node) {
		if wholeMAC.MatchString(value.Value) {
			return true
		}
	}

	return false
}

// followCards has whatever names or selects a card of the pattern mean the same card of the new machine.
func (c *copier) followCards() {
	pairs := pairCards(c.from.Devices, c.to.Devices)

	c.followNames(pairs)

	for _, link := range slices.Clone(items(c.docs.main(), interfacesPath)) {
		if get(link, "deviceSelector") != nil {
			c.followInterface(pairs, link)
		} else if get(link, "bond.deviceSelectors") != nil {
			c.followBond(pairs, link)
		}
	}

	for _, alias := range c.docs.ofKind(aliasKind) {
		c.followAlias(pairs, alias)
	}
}

// follow is cardPairs.follow, for a pattern whose cards may not be known. A MAC address is its own in any case.
func (c *copier) follow(pairs *cardPairs, selector *yaml.Node, selects func(*card) bool, exact bool) (wanted []*card, stays bool) {
	if c.from.Devices == nil {
		return nil, !namesMAC(selector)
	}

	return pairs.follow(selects, exact)
}

func (c *copier) followNames(pairs *cardPairs) {
	renamed := map[*yaml.Node]string{}

	for _, part := range c.docs.linkParts() {
		for _, name := range part.names() {
			if c.docs.find(aliasKind, name.Value) != nil {
				continue
			}

			switch wanted, stays := c.follow(pairs, name, func(c *card) bool { return c.isCalled(name.Value) }, true); {
			case len(wanted) == 1 && !stays:
				renamed[name] = wanted[0].name
			case !stays, len(wanted) == 0 && pairs.isTaken(name.Value):
				c.loseParts("the link "+name.Value, c.docs.builtOn(name.Value))
			}
		}
	}

	// Last, since two cards may swap their names.
	for name, value := range renamed {
		*name = *scalar(value)
	}
}

// isTaken reports whether the name is that of a card on both machines, and the new one's stands for another.
func (p *cardPairs) isTaken(name string) bool {
	has := cardCalled(p.to, name)

	return has != nil && cardCalled(p.from, name) != nil && slices.ContainsFunc(p.from, func(had *card) bool { return p.counterpart[had] == has })
}

func (c *copier) followInterface(pairs *cardPairs, link *yaml.Node) {
	selector, part := get(link, "deviceSelector"), linkPart{root: link}

	// Talos sets an interface up on every card that it selects, and a VIP belongs on one.
	hasVIP := slices.ContainsFunc(append([]*yaml.Node{link}, items(link, "vlans")...), func(link *yaml.Node) bool { return get(link, "vip") != nil })

	wanted, stays := c.follow(pairs, selector, func(c *card) bool { return c.fitsSelector(selector) }, hasVIP)
	if len(wanted) > 1 {
		wanted = cardsWhere(wanted, (*card).connected)
	}

	switch {
	case stays:
	case len(wanted) == 1:
		set(link, "deviceSelector", pairs.selectorOf(wanted[0], selector))
	case c.from.Devices == nil && hasVIP:
		remove(link, "deviceSelector")
		set(link, "deviceSelector.physical", yes())
	default:
		c.loseParts("a link that machine.network.interfaces selects", []linkPart{part})
	}
}

// selectorOf selects one card of the new machine, by the same kind of address as old did.
func (p *cardPairs) selectorOf(c *card, old *yaml.Node) *yaml.Node {
	selector := mapping("hardwareAddr", c.spec.HardwareAddr.String())

	switch {
	case get(old, "permanentAddr") != nil && len(c.spec.PermanentAddr) > 0:
		selector = mapping("permanentAddr", c.spec.PermanentAddr.String())
	case !namesMAC(old) && len(cardsWhere(p.to, c.sharesSlot)) == 1:
		return mapping("busPath", c.spec.BusPath)
	}

	// A VLAN has its card's address.
	if !namesMAC(old) || get(old, "physical") != nil {
		set(selector, "physical", yes())
	}

	return selector
}

func (c *copier) followBond(pairs *cardPairs, link *yaml.Node) {
	var selectors []*yaml.Node

	for _, selector := range items(link, "bond.deviceSelectors") {
		wanted, stays := c.follow(pairs, selector, func(c *card) bool { return c.fitsSelector(selector) }, true)

		switch {
		case stays:
			selectors = append(selectors, selector)
		case len(wanted) == 0:
			c.loseMembers(link)

			return
		default:
			for _, member := range wanted {
				selectors = append(selectors, pairs.selectorOf(member, selector))
			}
		}
	}

	get(link, "bond.deviceSelectors").Content = selectors
}

// loseMembers keeps the bond and all that is on it, so that a patch need only name its cards.
func (c *copier) loseMembers(link *yaml.Node) {
	name := text(link, "interface")
	traits := traitsOf(c.docs.builtOn(name))

	removeField(get(link, "bond"), "deviceSelectors")
	c.gaps = append(c.gaps, gap{
		Gap:   c.linkGap("a member of "+name, traits, fmt.Sprintf("Give the interface %s its bond.deviceSelectors in a machine patch.", name)),
		place: "link " + name,
		filled: func(base, final documents) bool {
			if bond := final.interfaceCalled(name); bond != nil {
				return len(items(bond, "bond.deviceSelectors"))+len(items(bond, "bond.interfaces")) > 0
			}

			return suppliesLink(base, final, traits)
		},
		fallback: func(docs *documents) { docs.dropLink(name) },
	})
}

func (c *copier) followAlias(pairs *cardPairs, alias *document) {
	name, match := alias.name(), text(alias.root, "selector.match")

	// Talos skips an alias that selects several cards, unless it numbers them.
	wanted, stays := c.follow(pairs, get(alias.root, "selector"), func(c *card) bool { return c.fitsMatch(match) }, true)
	carriesVIP := slices.ContainsFunc(c.docs.ofKind(vipKinds...), func(vip *document) bool { return text(vip.root, "link") == name })

	switch {
	case stays:
	case len(wanted) > 0:
		set(alias.root, "selector.match", scalar(matchOf(wanted)))
	case c.from.Devices == nil && carriesVIP:
		set(alias.root, "selector.match", scalar("link.link_state"))
	default:
		c.docs.dropParts(linkPart{root: alias.root})

		for _, link := range aliasNames(name, len(cardsWhere(pairs.from, func(c *card) bool { return c.fitsMatch(match) }))) {
			c.loseAlias(name, link)
		}
	}
}

// aliasNames are the names that an alias gives to this many cards.
func aliasNames(alias string, cards int) []string {
	if !strings.Contains(alias, "%d") {
		return []string{alias}
	}

	var names []string
	for i := range max(cards, 1) {
		names = append(names, strings.Replace(alias, "%d", fmt.Sprint(i), 1))
	}

	return names
}

func matchOf(cards []*card) string {
	var terms []string

	for _, c := range cards {
		if len(c.spec.PermanentAddr) > 0 {
			terms = append(terms, fmt.Sprintf("mac(link.permanent_addr) == %q", c.spec.PermanentAddr.String()))
		} else {
			terms = append(terms, fmt.Sprintf("mac(link.hardware_addr) == %q", c.spec.HardwareAddr.String()))
		}
	}

	return strings.Join(terms, " || ")
}

// loseAlias keeps all that is built on the link, so that a patch need only name its card.
func (c *copier) loseAlias(alias, link string) {
	parts := c.docs.builtOn(link)
	if len(parts) == 0 {
		return
	}

	traits := traitsOf(parts)

	c.gaps = append(c.gaps, gap{
		Gap:   c.linkGap("the link "+link, traits, fmt.Sprintf("Add a %s named %s in a machine patch.", aliasKind, link)),
		place: "link " + link,
		filled: func(base, final documents) bool {
			return final.find(aliasKind, alias) != nil || final.find(aliasKind, link) != nil ||
				len(final.builtOn(link)) == 0 && suppliesLink(base, final, traits)
		},
		fallback: func(docs *documents) { docs.dropLink(link) },
	})
}

func (c *copier) loseParts(what string, parts []linkPart) {
	if len(parts) == 0 {
		return
	}

	traits := traitsOf(parts)

	c.docs.dropParts(parts...)
	c.gaps = append(c.gaps, gap{
		Gap:    c.linkGap(what, traits, "Set the link up in a machine patch."),
		place:  fmt.Sprint("link with ", traits),
		filled: func(base, final documents) bool { return suppliesLink(base, final, traits) },
	})
}

func (c *copier) linkGap(what string, traits []string, remedy string) Gap {
	if len(traits) > 0 {
		what += ", with " + strings.Join(traits, " and ")
	}

	var cards []string

	for _, has := range c.to.Devices.cards() {
		state := "connected"
		if !has.connected() {
			state = "not connected"
		}

		cards = append(cards, fmt.Sprintf("%s (%s, %s)", has.name, has.spec.HardwareAddr, state))
	}

	return Gap{Area: NetworkArea, Message: fmt.Sprintf("no card of this machine clearly stands for %s. %s The cards are %s.", what, remedy, strings.Join(cards, ", "))}
}
