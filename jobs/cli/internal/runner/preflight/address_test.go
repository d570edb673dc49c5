package preflight_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/enums"
	networkpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/network"

	"talos-manager/collections/intent"
)

const (
	taggedOnly = `machine: {network: {interfaces: [{interface: eth0, vlans: [{vlanId: 7, dhcp: true}]}]}}`
	lacp       = `{kind: BondConfig, name: bond0, bondMode: 802.3ad, links: [eth0, eth1]}`
)

func alias(match string) string {
	return `{kind: LinkAliasConfig, name: net0, selector: {match: '` + match + `'}}`
}

func bondOn(busPath string) string {
	return `machine: {network: {interfaces: [{interface: bond0, vlans: [{vlanId: 7, dhcp: true}], bond: {mode: 802.3ad, deviceSelectors: [{busPath: "` +
		busPath + `"}]}}]}}`
}

// bonded joins the node's cards in an LACP bond with VLAN 7 on it, and puts its address on link.
func bonded(n node, link string) node {
	const bondIndex = 10

	for number := range byte(2) {
		member := card(number, true)
		member.MasterIndex = bondIndex
		n.setLink(fmt.Sprint("eth", number), member)
	}

	n.setLink("bond0", &networkpb.LinkStatusSpec{
		Index: bondIndex, Kind: "bond", BondMaster: &networkpb.BondMasterSpec{Mode: enums.NethelpersBondMode_BOND_MODE8023_AD},
	})
	n.setLink("bond0.7", &networkpb.LinkStatusSpec{Index: 11, Kind: "vlan", LinkIndex: bondIndex, Vlan: &networkpb.VLANSpec{Vid: 7}})
	n.holdsAddressOn(link)

	return n
}

func TestANodeKeepsAnAddress(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a link document for lo", blocks: intent.NoAddress, says: "such as LinkConfig lo, turns Talos's default DHCP off",
			arrange: func(f *fleet) {
				f.members().get(`{kind: LinkConfig, name: lo, addresses: [{address: 169.254.20.10/32}]}`)
			},
		},
		{
			name: "a bare entry for the link", blocks: intent.NoAddress, says: "default DHCP off on its link",
			arrange: func(f *fleet) { f.cp().gets(`machine: {network: {interfaces: [{interface: eth0}]}}`) },
		},
		{
			name: "a VIP without DHCP", blocks: intent.NoAddress,
			arrange: func(f *fleet) {
				f.cp().gets(`machine: {network: {interfaces: [{interface: enp1s0f0, vip: {ip: 10.0.0.100}}]}}`)
			},
		},
		{
			name: "an address on the other card only", blocks: intent.NoAddress,
			arrange: func(f *fleet) { f.cp().gets(`{kind: LinkConfig, name: eth1, addresses: [{address: 192.168.0.1/24}]}`) },
		},
		{
			name: "DHCP on a link that the machine lacks", blocks: intent.NoAddress, says: "eno1 leads to no network card",
			arrange: func(f *fleet) { f.cp().gets(`{kind: DHCPv4Config, name: eno1}`) },
		},
		{
			name: "DHCP for IPv6 only", blocks: intent.NoAddress,
			arrange: func(f *fleet) { f.cp().gets(`{kind: DHCPv6Config, name: eth0}`) },
		},
		{
			name: "the link taken down", blocks: intent.NoAddress, says: "takes the link down",
			arrange: func(f *fleet) {
				f.cp().gets(`{kind: LinkConfig, name: eth0, up: false}`, `{kind: DHCPv4Config, name: eth0}`)
			},
		},
		{
			name: "the link ignored", blocks: intent.NoAddress,
			arrange: func(f *fleet) { f.cp().gets(`machine: {network: {interfaces: [{interface: eth0, ignore: true}]}}`) },
		},
		{
			name: "a bond with no address", blocks: intent.NoAddress, says: "part of a bond",
			arrange: func(f *fleet) {
				f.cp().gets(`{kind: BondConfig, name: bond0, links: [eth0, eth1]}`, `{kind: DHCPv4Config, name: eth0}`)
			},
		},
		{
			name: "a link of Talos 1.14", blocks: intent.NoAddress,
			arrange: func(f *fleet) { f.cp().gets(`{kind: VethConfig, name: a, peer: {name: b}}`) },
		},
		{
			name: "a VLAN that takes the place of the untagged address", blocks: intent.NoAddress,
			arrange: func(f *fleet) { f.cp().gets(taggedOnly) },
		},
		{
			name: "a staged config that an upgrade would boot", blocks: intent.NoAddress,
			arrange: func(f *fleet) {
				n := f.cp().upgrades("v1.13.10", plainImage)
				n.Staged = lay(n.Running, `{kind: LinkConfig, name: lo}`)
			},
		},
		{
			name: "an address of another subnet in place of DHCP", warns: intent.ConfigWarning, says: "give up 10.0.0.1/24",
			arrange: func(f *fleet) { f.cp().gets(`{kind: LinkConfig, name: eth0, addresses: [{address: 192.168.0.1/24}]}`) },
		},
		{
			name: "an alias that only a newer Talos can evaluate", warns: intent.NotChecked,
			arrange: func(f *fleet) { f.cp().gets(alias("link.colour == 3"), `{kind: DHCPv4Config, name: net0}`) },
		},
		{name: "a bond with DHCP", arrange: func(f *fleet) {
			f.cp().gets(`{kind: BondConfig, name: bond0, links: [eth0, eth1]}`, `{kind: DHCPv4Config, name: bond0}`)
		}},
		{name: "a bridge with the address", arrange: func(f *fleet) {
			f.cp().gets(`machine: {network: {interfaces: [{interface: br0, addresses: [10.0.0.1/24], bridge: {interfaces: [eth0]}}]}}`)
		}},
		{name: "an alias by MAC", arrange: func(f *fleet) {
			f.cp().gets(alias(`mac(link.permanent_addr) == "52:54:00:00:ab:00"`), `{kind: DHCPv4Config, name: net0}`)
		}},
		{name: "numbered aliases", arrange: func(f *fleet) {
			f.cp().gets(`{kind: LinkAliasConfig, name: "net%d", selector: {match: "true"}}`, `{kind: DHCPv4Config, name: net0}`)
		}},
		{name: "an address from the platform", arrange: func(f *fleet) {
			f.cp().gets(`{kind: LinkConfig, name: lo}`).Makeup.PresetLinks = []string{"eth0"}
		}},
		{name: "an address from somewhere unseen", arrange: func(f *fleet) {
			f.cp().runs(`{kind: LinkConfig, name: lo}`).gets(`{kind: LinkConfig, name: eth1, mtu: 9000}`)
		}},
		{name: "an address that a router gave out", arrange: func(f *fleet) {
			f.cp().Address = netip.MustParseAddr("2001:db8::1")
			f.cp().gets(`{kind: LinkConfig, name: lo}`).holdsAddressOn("eth0")
		}},
	})
}

func TestANewNodeGetsAnAddressOnItsRealLinks(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "an alias that matches two cards", blocks: intent.NoAddress, says: "the alias net0 matches eth0 and eth1, so Talos skips it",
			arrange: func(f *fleet) {
				f.add("controlplane", alias("true"), `{kind: DHCPv4Config, name: net0}`, `{kind: Layer2VIPConfig, name: 10.0.0.100, link: net0}`)
			},
		},
		{
			name: "an alias for another machine's card", blocks: intent.NoAddress, says: "matches no link",
			arrange: func(f *fleet) {
				f.add("worker", alias(`mac(link.permanent_addr) == "aa:aa:aa:aa:aa:aa"`), `{kind: DHCPv4Config, name: net0}`)
			},
		},
		{
			name: "only an MTU", blocks: intent.NoAddress, says: "DHCP",
			arrange: func(f *fleet) { f.add("worker", `{kind: LinkConfig, name: enp5s0, mtu: 9000}`) },
		},
		{
			name: "only a VLAN document", blocks: intent.NoAddress, says: "DHCP",
			arrange: func(f *fleet) {
				f.add("worker", `{kind: VLANConfig, name: eth0.7, vlanID: 7, parent: eth0}`, `{kind: DHCPv4Config, name: eth0.7}`)
			},
		},
		{
			name: "a VIP on every card", blocks: intent.NoAddress, says: "the VIP 10.0.0.100 on each",
			arrange: func(f *fleet) {
				f.add("controlplane", `machine: {network: {interfaces: [{deviceSelector: {physical: true}, dhcp: true, vip: {ip: 10.0.0.100}}]}}`).
					setLink("eth1", card(1, true))
			},
		},
		{
			name: "a bond whose cards are elsewhere, beside a link document", blocks: intent.NoAddress, says: "bond0.7 leads to no network card",
			arrange: func(f *fleet) { f.add("worker", bondOn("0000:09:*"), `{kind: LinkConfig, name: lo}`) },
		},
		{name: "an alias that matches its only card", arrange: func(f *fleet) {
			delete(f.add("worker", alias("true"), `{kind: DHCPv4Config, name: net0}`).Makeup.Links, "eth1")
		}},
		{
			name: "a VLAN on a bond by bus path", warns: intent.ConfigWarning, says: "only one on bond0.7",
			arrange: func(f *fleet) { f.add("worker", bondOn("0000:01:*")) },
		},
		{name: "an address from ip=", arrange: func(f *fleet) {
			f.add("worker", `{kind: LinkConfig, name: lo}`, `machine: {install: {extraKernelArgs: ["ip=10.0.0.21::10.0.0.254:24::eth0:off"]}}`)
		}},
		{
			name: "links that the install renames", warns: intent.NotChecked,
			arrange: func(f *fleet) {
				n := f.add("worker", `{kind: DHCPv4Config, name: eth0}`, `machine: {install: {extraKernelArgs: [net.ifnames=0]}}`)
				n.Makeup.Links = map[string][]byte{"eno1": n.Makeup.Links["eth0"]}
				n.holdsAddressOn("eno1")
			},
		},
	})
}

func TestABondAndItsVLANStay(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "both dropped", blocks: intent.NoAddress, says: "no longer builds that link",
			arrange: func(f *fleet) { bonded(f.worker(), "bond0.7").runs(bondOn("0000:01:*")).gets(`machine: {network: ~}`) },
		},
		{
			name: "another VLAN", blocks: intent.NoAddress,
			arrange: func(f *fleet) {
				bonded(f.worker(), "bond0.7").runs(bondOn("0000:01:*")).gets(strings.Replace(bondOn("0000:01:*"), "vlanId: 7", "vlanId: 8", 1))
			},
		},
		{
			name: "an untagged LACP bond dropped", blocks: intent.NoAddress, says: "LACP bond bond0",
			arrange: func(f *fleet) {
				bonded(f.worker(), "bond0").runs(lacp, `{kind: DHCPv4Config, name: bond0}`).
					gets(`{kind: BondConfig, name: bond0, gone: true}`, `{kind: DHCPv4Config, name: bond0, gone: true}`)
			},
		},
		{name: "both kept", arrange: func(f *fleet) {
			bonded(f.worker(), "bond0.7").runs(bondOn("0000:01:*")).gets(`machine: {sysctls: {a: b}}`)
		}},
		{name: "both moved to documents", arrange: func(f *fleet) {
			bonded(f.worker(), "bond0.7").runs(bondOn("0000:01:*")).
				gets(`machine: {network: ~}`, lacp, `{kind: VLANConfig, name: lan, vlanID: 7, parent: bond0}`, `{kind: DHCPv4Config, name: lan}`)
		}},
		{name: "a bond that the platform made", arrange: func(f *fleet) {
			bonded(f.worker(), "bond0").gets(`{kind: LinkConfig, name: lo}`).Makeup.PresetLinks = []string{"bond0"}
		}},
	})
}
