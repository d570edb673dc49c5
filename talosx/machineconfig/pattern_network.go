package machineconfig

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	interfacesPath = "machine.network.interfaces"
	kernelArgsPath = "machine.install.extraKernelArgs"
	aliasKind      = "LinkAliasConfig"
	dhcpKind       = "DHCPv4Config"
)

var (
	// linkKinds can hold addresses.
	linkKinds = []string{"LinkConfig", "BondConfig", "BridgeConfig", "VLANConfig", "VRFConfig", "DummyLinkConfig", "WireguardConfig"}
	// perLinkKinds are named after the link that they set up.
	perLinkKinds = append([]string{aliasKind, dhcpKind, "DHCPv6Config", "EthernetConfig"}, linkKinds...)
	vipKinds     = []string{"Layer2VIPConfig", "HCloudVIPConfig"}
)

func (docs documents) ofKind(kinds ...string) documents {
	return slices.DeleteFunc(slices.Clone(docs), func(doc *document) bool { return !slices.Contains(kinds, doc.kind()) })
}

// links are the places that can hold addresses and routes, in either form.
func (docs documents) links() []*yaml.Node {
	var links []*yaml.Node

	for _, link := range items(docs.main(), interfacesPath) {
		links = append(append(links, link), items(link, "vlans")...)
	}

	for _, doc := range docs.ofKind(linkKinds...) {
		links = append(links, doc.root)
	}

	return links
}

// runsDefaultDHCP reports whether Talos asks for a lease on each card that has no entry. One document for a link ends that.
func (docs documents) runsDefaultDHCP() bool {
	return len(docs.ofKind(linkKinds...))+len(docs.ofKind(dhcpKind, "DHCPv6Config")) == 0
}

func (docs documents) asksForDHCP() bool {
	return len(docs.ofKind(dhcpKind)) > 0 || slices.ContainsFunc(docs.links(), func(link *yaml.Node) bool { return text(link, "dhcp") == "true" })
}

// dropOwnNetwork takes out the addresses and tunnels. DHCP takes the place of the addresses, since a configured link gets none by default.
func (c *copier) dropOwnNetwork() {
	c.dropTunnels()
	c.dropKernelAddresses()
	c.dropDocuments("KubeSpanEndpointsConfig", NetworkArea, "announces the pattern's own addresses")

	for _, link := range items(c.docs.main(), interfacesPath) {
		virtual := text(link, "dummy") == "true" || text(link, "interface") == "lo"
		name := cmp.Or(text(link, "interface"), "a selected link")

		if c.dropAddresses(link, name) && !virtual {
			set(link, "dhcp", yes())
		}

		for _, vlan := range items(link, "vlans") {
			if c.dropAddresses(vlan, "VLAN "+text(vlan, "vlanId")+" of "+name) {
				set(vlan, "dhcp", yes())
			}
		}
	}

	c.dropAddressDocuments()

	if !c.docs.runsDefaultDHCP() {
		return
	}

	// What only asks for DHCP on a card says nothing that Talos would not do by itself.
	removeItems(c.docs.main(), interfacesPath, func(link *yaml.Node) bool {
		name := text(link, "interface")

		return hasOnly(link, "interface", "deviceSelector", "dhcp") && text(link, "dhcp") == "true" &&
			(name == "" || c.from.Devices == nil || cardCalled(c.from.Devices.cards(), name) != nil)
	})
}

func (c *copier) dropAddressDocuments() {
	var emptied []string

	c.docs.drop(func(doc *document) bool {
		if get(doc.root, "duidRaw") != nil && slices.Contains(perLinkKinds, doc.kind()) {
			remove(doc.root, "duidRaw", "clientIdentifier")
		}

		if !slices.Contains(linkKinds, doc.kind()) || !c.dropAddresses(doc.root, doc.name()) {
			return false
		}

		if doc.kind() != "DummyLinkConfig" && doc.name() != "lo" {
			emptied = append(emptied, doc.name())
		}

		return doc.kind() == "LinkConfig" && hasOnly(doc.root, "apiVersion", "kind", "name", "up")
	})

	if c.docs.runsDefaultDHCP() && len(c.docs.ofKind(vipKinds...))+len(c.docs.ofKind("EthernetConfig")) == 0 {
		return
	}

	for _, name := range emptied {
		c.docs.ensureDHCP(name)
	}
}

func (docs *documents) ensureDHCP(link string) {
	if docs.find(dhcpKind, link) == nil {
		doc := newDocument(dhcpKind)
		set(doc.root, "name", scalar(link))
		*docs = append(*docs, doc)
	}
}

func (c *copier) dropTunnels() {
	var names []string

	for _, doc := range c.docs.ofKind("WireguardConfig") {
		names = append(names, doc.name())
	}

	for _, link := range items(c.docs.main(), interfacesPath) {
		if get(link, "wireguard") != nil {
			names = append(names, text(link, "interface"))
		}
	}

	for _, name := range names {
		c.docs.dropLink(name)
		c.gaps = append(c.gaps, gap{
			Gap:   Gap{Area: NetworkArea, Message: fmt.Sprintf("the WireGuard link %s has the pattern's own key. Set up %[1]s with another in a machine patch.", name)},
			place: "link " + name,
			filled: func(_, final documents) bool {
				return final.find("WireguardConfig", name) != nil || get(final.interfaceCalled(name), "wireguard") != nil
			},
		})
	}
}

// kernelAddress reads an argument of the form ip=ADDRESS:SERVER:GATEWAY:MASK:HOSTNAME:…, whose IPv6 addresses are in brackets.
func kernelAddress(arg string) (netip.Addr, bool) {
	value, found := strings.CutPrefix(arg, "ip=")

	end := ":"
	if strings.HasPrefix(value, "[") {
		value, end = value[1:], "]"
	}

	host, _, _ := strings.Cut(value, end)
	address, err := netip.ParseAddr(host)

	return address, found && err == nil
}

func setsKernelAddress(arg *yaml.Node) bool {
	return slices.ContainsFunc(strings.Fields(arg.Value), func(word string) bool {
		_, sets := kernelAddress(word)

		return sets
	})
}

func (c *copier) dropKernelAddresses() {
	if !slices.ContainsFunc(items(c.docs.main(), kernelArgsPath), setsKernelAddress) {
		return
	}

	removeItems(c.docs.main(), kernelArgsPath, setsKernelAddress)
	c.gaps = append(c.gaps, gap{
		Gap: Gap{Area: NetworkArea, Message: "the kernel argument ip= in " + kernelArgsPath + " sets the pattern's own address. " +
			"Give this machine its own ip= there, or a static address on a link, in a machine patch."},
		place: "ip=",
		filled: func(_, final documents) bool {
			return len(final.identity().addresses) > 0 ||
				slices.ContainsFunc(items(final.main(), kernelArgsPath), func(arg *yaml.Node) bool { return strings.HasPrefix(arg.Value, "ip=") })
		},
	})
}

// dropAddresses removes a link's static addresses and the routes that depend on them, and reports whether it had any.
func (c *copier) dropAddresses(link *yaml.Node, name string) (had bool) {
	drop := func(entry *yaml.Node) bool {
		address, own := ownAddress(entry)
		if own {
			subnet, err := netip.ParsePrefix(cmp.Or(text(entry, "address"), entry.Value))
			if err != nil {
				subnet = netip.PrefixFrom(address, address.BitLen())
			}

			c.lackAddress(name, subnet.Masked())
		}

		had = had || own

		return own
	}

	if drop(get(link, "cidr")) {
		remove(link, "cidr")
	}

	remove(link, "hardwareAddr", "dhcpOptions.duidv6")
	removeItems(link, "addresses", drop)
	removeItems(link, "routes", func(route *yaml.Node) bool {
		if c.own.namedIn(get(route, "source")) {
			remove(route, "source")
		}

		// A default route into another table is none that DHCP would give.
		depends := had && isDefaultRoute(route) && cmp.Or(text(route, "table"), "main") == "main"
		if depends {
			c.lackDefaultRoute(name, text(route, "gateway"))
		}

		return depends
	})

	return had
}

func isDefaultRoute(route *yaml.Node) bool {
	to := text(route, "network") + text(route, "destination")

	return to == "" || strings.HasSuffix(to, "/0")
}

// lackAddress asks for an address unless the machine has one in the subnet now, which shows that DHCP serves it.
func (c *copier) lackAddress(link string, subnet netip.Prefix) {
	where, fits := "in "+subnet.String(), subnet.Contains
	if subnet.IsSingleIP() {
		where, fits = "of its own", func(address netip.Addr) bool { return address.Is4() == subnet.Addr().Is4() }
	}

	g := gap{
		Gap:    Gap{Area: NetworkArea, Message: fmt.Sprintf("the pattern has a static address %s on %s", where, link)},
		place:  "address " + where,
		filled: func(_, final documents) bool { return slices.ContainsFunc(final.identity().addresses, fits) },
	}

	if g.Settled = slices.ContainsFunc(c.to.Addresses, subnet.Contains); g.Settled {
		g.Message += ". This machine asks DHCP instead, unless a machine patch gives it an address."
	} else {
		g.Message += ", and nothing shows that DHCP would give this machine one. Give it an address there in a machine patch."
	}

	c.gaps = append(c.gaps, g)
}

func (c *copier) lackDefaultRoute(link, gateway string) {
	c.gaps = append(c.gaps, gap{
		Gap: Gap{Area: NetworkArea, Message: fmt.Sprintf("the default route via %s on %s went with the pattern's address, and no DHCP replaces it. "+
			"Add the route to the machine patch that gives the address.", cmp.Or(gateway, "the link"), link)},
		place: "default route",
		filled: func(_, final documents) bool {
			return final.asksForDHCP() || len(final.identity().addresses) == 0 ||
				slices.ContainsFunc(final.links(), func(link *yaml.Node) bool { return slices.ContainsFunc(items(link, "routes"), isDefaultRoute) })
		},
	})
}

func hasOnly(node *yaml.Node, names ...string) bool {
	for key := range fields(node) {
		if !slices.Contains(names, key) {
			return false
		}
	}

	return true
}

// keepReachable gives DHCP to the cards that have an address now, if the config has lost what set them up. It
// reports false if the config needs that, and the cards are not known.
func (docs *documents) keepReachable(machine *Devices) bool {
	if docs.runsDefaultDHCP() {
		return true
	}

	addressed := docs.asksForDHCP() || len(docs.identity().addresses) > 0

	for _, c := range machine.cards() {
		if len(c.addresses) > 0 && (!addressed || !docs.setsUp(c)) {
			docs.ensureDHCP(c.name)
		}
	}

	return addressed || machine != nil
}
