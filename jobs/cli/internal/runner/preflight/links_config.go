package preflight

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
)

const (
	interfacesPath = "machine.network.interfaces"
	loopbackLink   = "lo"
)

var (
	// A single document of one of these kinds turns Talos's default DHCP off, on every link.
	linkKinds = []string{"LinkConfig", "BondConfig", "BridgeConfig", "VLANConfig", "VRFConfig", "WireguardConfig", "DummyLinkConfig", "VethConfig"}
	dhcpKinds = []string{"DHCPv4Config", "DHCPv6Config"}
	vipKinds  = []string{"Layer2VIPConfig", "HCloudVIPConfig"}
)

// linkSetting is what one entry or document says about a link, in either form of config.
type linkSetting struct {
	path string
	// name may be an alias. With a selector it is empty, and the setting holds for every link that matches.
	name     string
	selector value

	// members are those of a bond or a bridge. vlan makes the link a VLAN on parent, or else on name or selector.
	members         []string
	memberSelectors []value
	parent, vlan    string

	addresses []netip.Prefix
	vips      []netip.Addr

	dhcp4, dhcp6, down, lacp bool
	// local marks a link whose addresses no other node sees. overlay marks a tunnel.
	local, overlay bool
}

func configuredLinks(c config) []linkSetting {
	var settings []linkSetting

	for _, entry := range c.all(interfacesPath) {
		link := entrySetting(entry, entry)
		link.members = slices.Concat(entry.texts("bond.interfaces"), entry.texts("bridge.interfaces"))
		link.memberSelectors = entry.all("bond.deviceSelectors")
		link.down, link.lacp = entry.isOn("ignore"), entry.text("bond.mode") == "802.3ad"
		link.local, link.overlay = link.name == loopbackLink || entry.isOn("dummy"), entry.has("wireguard")
		settings = append(settings, link)

		if bridge := entry.text("bridgePort.master"); bridge != "" {
			port := linkSetting{path: interfacesPath, name: bridge, members: entry.texts("interface"), memberSelectors: entry.all("deviceSelector")}
			settings = append(settings, port)
		}

		for _, vlan := range entry.all("vlans") {
			link := entrySetting(entry, vlan)
			link.vlan = vlan.text("vlanId")
			settings = append(settings, link)
		}
	}

	for _, doc := range c {
		if slices.Contains(slices.Concat(linkKinds, dhcpKinds, vipKinds), doc.kind()) {
			settings = append(settings, documentSetting(doc))
		}
	}

	return settings
}

// entrySetting reads what an entry of machine.network.interfaces and one of its VLANs have in common.
func entrySetting(entry, own value) linkSetting {
	return linkSetting{
		path: interfacesPath, name: entry.text("interface"), selector: first(entry.all("deviceSelector")),
		addresses: prefixes(slices.Concat(own.texts("addresses"), own.texts("cidr"))), vips: addresses(own.texts("vip.ip")),
		dhcp4: own.isOn("dhcp") && !own.isOff("dhcpOptions.ipv4"), dhcp6: own.isOn("dhcp") && own.isOn("dhcpOptions.ipv6"),
	}
}

func documentSetting(doc value) linkSetting {
	kind := doc.kind()
	link := linkSetting{
		path: kind, name: doc.text("name"), parent: doc.text("parent"), vlan: doc.text("vlanID"),
		addresses: prefixes(doc.texts("addresses.address")),
		dhcp4:     kind == "DHCPv4Config", dhcp6: kind == "DHCPv6Config", down: doc.isOff("up"), lacp: doc.text("bondMode") == "802.3ad",
		overlay: kind == "WireguardConfig",
	}

	switch kind {
	case "BondConfig", "BridgeConfig":
		link.members = doc.texts("links")
	case "Layer2VIPConfig", "HCloudVIPConfig":
		link.name, link.vips = doc.text("link"), addresses(doc.texts("name"))
	}

	link.local = link.name == loopbackLink || kind == "DummyLinkConfig" || kind == "VethConfig" || kind == "VRFConfig"

	return link
}

// endsDefaultDHCP names the first document that turns the default DHCP off, or is empty.
func endsDefaultDHCP(c config) string {
	for _, doc := range c {
		if slices.Contains(linkKinds, doc.kind()) || slices.Contains(dhcpKinds, doc.kind()) {
			return doc.kind() + " " + doc.text("name")
		}
	}

	return ""
}

func vlanName(parent, id string) string {
	number, _ := strconv.ParseUint(id, 10, 16) // Talos's validation refuses any other

	return nethelpers.VLANLinkName(parent, uint16(number))
}

// prefixes parses CIDRs. An address without a length is a single host.
func prefixes(texts []string) []netip.Prefix {
	var found []netip.Prefix

	for _, text := range texts {
		if prefix, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil {
			found = append(found, prefix)
		} else if address := addressIn(text); address.IsValid() {
			found = append(found, netip.PrefixFrom(address, address.BitLen()))
		}
	}

	return found
}

func addresses(texts []string) []netip.Addr {
	var found []netip.Addr
	for _, prefix := range prefixes(texts) {
		found = append(found, prefix.Addr())
	}

	return found
}
