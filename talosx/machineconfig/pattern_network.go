package machineconfig

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	interfacesPath = "machine.network.interfaces"
	aliasKind      = "LinkAliasConfig"
	dhcpKind       = "DHCPv4Config"
)

var (
	// linkKinds can hold addresses.
	linkKinds = []string{"LinkConfig", "BondConfig", "BridgeConfig", "VLANConfig", "VRFConfig", "DummyLinkConfig", "WireguardConfig"}
	// perLinkKinds are named after the link that they set up.
	perLinkKinds = append([]string{aliasKind, dhcpKind, "DHCPv6Config", "EthernetConfig"}, linkKinds...)
	vipKinds     = []string{"Layer2VIPConfig", "HCloudVIPConfig"}

	// oneCard finds a whole MAC address, also in a link's name, or a whole PCI address.
	oneCard = regexp.MustCompile(`(?i)([0-9a-f]{2}:){5}[0-9a-f]{2}|^enx[0-9a-f]{12}|[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]`)
)

func namesOneCard(node *yaml.Node, paths ...string) bool {
	for _, path := range paths {
		for _, value := range values(get(node, path)) {
			if oneCard.MatchString(value.Value) {
				return true
			}
		}
	}

	return false
}

// dropAddresses removes a link's static addresses and the routes that depend on them, and reports whether it had any.
func dropAddresses(link *yaml.Node) (had bool) {
	had = get(link, "cidr") != nil

	remove(link, "cidr", "hardwareAddr", "dhcpOptions.duidv6")
	removeItems(link, "addresses", func(entry *yaml.Node) bool {
		_, own := ownAddress(entry)
		had = had || own

		return own
	})

	if had {
		removeItems(link, "routes", func(route *yaml.Node) bool {
			to := text(route, "network") + text(route, "destination")

			return to == "" || strings.HasSuffix(to, "/0") || text(route, "source") != ""
		})
	}

	return had
}

func hasOnly(node *yaml.Node, names ...string) bool {
	for key := range fields(node) {
		if !slices.Contains(names, key) {
			return false
		}
	}

	return true
}

// generalizeInterfaces puts DHCP where static addresses were, since a configured link gets none by default.
func generalizeInterfaces(main *yaml.Node) {
	removeItems(main, interfacesPath, func(link *yaml.Node) bool {
		virtual := text(link, "dummy") == "true" || text(link, "interface") == "lo"

		for _, part := range append([]*yaml.Node{link}, items(link, "vlans")...) {
			if dropAddresses(part) && !virtual {
				set(part, "dhcp", yes())
			}
		}

		if namesOneCard(link, "interface", "deviceSelector", "bond.deviceSelectors", "bond.interfaces", "bridge.interfaces") {
			remove(link, "interface", "deviceSelector", "bond", "bridge")
			set(link, "deviceSelector.physical", yes())

			return !slices.ContainsFunc(append([]*yaml.Node{link}, items(link, "vlans")...), func(part *yaml.Node) bool {
				return get(part, "vip") != nil
			})
		}

		plain := hasOnly(link, "interface", "deviceSelector", "dhcp") && text(link, "dhcp") != "false"

		return plain || get(link, "wireguard") != nil
	})
}

// generalizeLinks does for the network's documents what generalizeInterfaces does for the v1alpha1 form.
func (docs *documents) generalizeLinks() {
	docs.dropOwnLinks()

	var lost []string

	docs.drop(func(doc *document) bool {
		if get(doc.root, "duidRaw") != nil && slices.Contains(perLinkKinds, doc.kind()) {
			remove(doc.root, "duidRaw", "clientIdentifier")
		}

		if !slices.Contains(linkKinds, doc.kind()) || !dropAddresses(doc.root) {
			return false
		}

		if doc.kind() != "DummyLinkConfig" && doc.name() != "lo" {
			lost = append(lost, doc.name())
		}

		return doc.kind() == "LinkConfig" && hasOnly(doc.root, "apiVersion", "kind", "name", "up")
	})

	// Talos runs DHCP on every link only while no document sets one up.
	if !slices.ContainsFunc(*docs, func(doc *document) bool {
		return doc.kind() != aliasKind && slices.Contains(perLinkKinds, doc.kind()) || slices.Contains(vipKinds, doc.kind())
	}) {
		return
	}

	for _, name := range lost {
		docs.ensure(dhcpKind, name)
	}
}

func (docs *documents) ensure(kind, name string) *document {
	doc := docs.find(kind, name)
	if doc == nil {
		doc = newDocument(kind)
		set(doc.root, "name", scalar(name))
		*docs = append(*docs, doc)
	}

	return doc
}

// dropOwnLinks removes the links that exist only on this machine, and those built on
// them. One that carries a VIP becomes an alias for the new machine's own link.
func (docs *documents) dropOwnLinks() {
	carriers, gone := docs.vipCarriers(), map[string]bool{}

	var replaced []string

	for count := -1; count != len(gone); {
		count = len(gone)

		for _, doc := range *docs {
			switch name := doc.name(); {
			case !slices.Contains(perLinkKinds, doc.kind()) || !isOwnLink(doc, gone):
			case carriers[name]:
				replaced = append(replaced, name)
			default:
				gone[name] = true
			}
		}
	}

	docs.drop(func(doc *document) bool {
		builds := doc.kind() == "BondConfig" || doc.kind() == "BridgeConfig"

		return slices.Contains(perLinkKinds, doc.kind()) && gone[doc.name()] || builds && slices.Contains(replaced, doc.name())
	})

	for _, name := range replaced {
		set(docs.ensure(aliasKind, name).root, "selector.match", scalar("true"))
		docs.ensure(dhcpKind, name)
	}
}

func isOwnLink(doc *document, gone map[string]bool) bool {
	return doc.kind() == "WireguardConfig" || namesOneCard(doc.root, "name", "selector", "links") || gone[text(doc.root, "parent")] ||
		slices.ContainsFunc(items(doc.root, "links"), func(link *yaml.Node) bool { return gone[link.Value] })
}

// vipCarriers has the links with a VIP, and the parents of those that are VLANs.
func (docs documents) vipCarriers() map[string]bool {
	carriers := map[string]bool{}

	for _, doc := range docs {
		if !slices.Contains(vipKinds, doc.kind()) {
			continue
		}

		for name := text(doc.root, "link"); name != "" && !carriers[name]; {
			carriers[name] = true

			if vlan := docs.find("VLANConfig", name); vlan != nil {
				name = text(vlan.root, "parent")
			}
		}
	}

	return carriers
}
