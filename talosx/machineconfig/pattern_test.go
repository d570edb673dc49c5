package machineconfig_test

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/internal/devices"
	"talos-manager/talosx/machineconfig"
)

// chassis describes a server. The pattern is number 11, and the new machine number 12.
type chassis struct {
	// cards are names. The first has the address, and one that starts with "-" has no cable.
	cards []string
	// bus is the PCI bus of the cards.
	bus string
	// disks are the sizes in TB of the disks after the system disk, sda.
	disks []uint64
}

var twin = chassis{cards: []string{"eth0", "eth1"}, bus: "3b", disks: []uint64{1}}

func (c chassis) host(number int) machineconfig.Host {
	var lists devices.Lists

	address := netip.MustParsePrefix(fmt.Sprintf("192.0.2.%d/24", number))

	for i, name := range c.cards {
		name, unplugged := strings.CutPrefix(name, "-")
		mac := nethelpers.HardwareAddr(net.HardwareAddr{2, 0, 0, 0, byte(0x10 + number - 10), byte(i)})
		link := network.NewLinkStatus(network.NamespaceName, name)
		*link.TypedSpec() = network.LinkStatusSpec{
			Type: nethelpers.LinkEther, HardwareAddr: mac, PermanentAddr: mac, BusPath: fmt.Sprintf("0000:%s:00.%d", c.bus, i), LinkState: !unplugged,
		}
		lists.Links = append(lists.Links, link)
	}

	held := network.NewAddressStatus(network.NamespaceName, "held")
	*held.TypedSpec() = network.AddressStatusSpec{Address: address, LinkName: c.cards[0]}
	lists.Addresses = append(lists.Addresses, held)

	for i, size := range append([]uint64{0}, c.disks...) {
		name := "sd" + string(rune('a'+i))
		disk := block.NewDisk(block.NamespaceName, name)
		*disk.TypedSpec() = block.DiskSpec{DevPath: "/dev/" + name, Size: max(size*1e12, 2e11), Transport: "sata", Serial: fmt.Sprint(name, "-of-", number)}
		lists.Disks = append(lists.Disks, disk)
	}

	return machineconfig.Host{
		Names: []string{fmt.Sprint("srv-", number)}, Addresses: []netip.Addr{address.Addr()},
		Devices: (*machineconfig.Devices)(devices.NewHandle(lists)), SystemDisk: "/dev/sda",
	}
}

func docsOf(docs ...string) string {
	for i, doc := range docs {
		if strings.HasPrefix(doc, "kind:") {
			docs[i] = "{apiVersion: v1alpha1, " + doc + "}"
		}
	}

	return strings.Join(docs, "\n---\n")
}

func interfaces(list string) string { return "machine: {network: {interfaces: [" + list + "]}}" }

func aliasOf(name, mac string) string {
	return fmt.Sprintf(`kind: LinkAliasConfig, name: %s, selector: {match: 'mac(link.permanent_addr) == "%s"'}`, name, mac)
}

func draftOf(t *testing.T, settings, role string, machine chassis, pattern int) *machineconfig.Draft {
	t.Helper()

	const version = "v1.13.9"

	live := patched(t, generated(t, node("controlplane", "", version)), settings)
	draft, err := machineconfig.NewDraft(live, node(role, "fresh", version), twin.host(pattern), machine.host(12))
	require.NoError(t, err)

	return draft
}

// completed returns a valid config, and the gaps that are not settled.
func completed(t *testing.T, draft *machineconfig.Draft, patch string) (string, []machineconfig.Gap) {
	t.Helper()

	config, gaps, err := draft.Complete(func(base []byte) ([]byte, error) { return machineconfig.Patch(base, patch) })
	require.NoError(t, err)
	_, err = machineconfig.Validate(config, "v1.13.9")
	require.NoError(t, err)
	assert.NotRegexp(t, `192\.0\.2\.11\b|srv-11\b|00:11:0|of-11`, string(config), "something of the pattern's own")

	return string(config), slices.DeleteFunc(gaps, func(gap machineconfig.Gap) bool { return gap.Settled })
}

const (
	patternMAC0, patternMAC1 = "02:00:00:00:11:00", "02:00:00:00:11:01"
	machineMAC0, machineMAC1 = "02:00:00:00:12:00", "02:00:00:00:12:01"

	dhcpOnNet0 = "kind: DHCPv4Config, name: net0"
	bondByMAC  = "{interface: bond0, dhcp: true, vip: {ip: 192.0.2.100}, bond: {mode: 802.3ad, deviceSelectors: [{hardwareAddr: '" +
		patternMAC0 + "'}, {hardwareAddr: '" + patternMAC1 + "'}]}}"
	bondByBus = "{interface: bond0, dhcp: true, vlans: [{vlanId: 40, dhcp: true}], " +
		"bond: {mode: 802.3ad, deviceSelectors: [{busPath: '0000:3b:00.0'}, {busPath: '0000:3b:00.1'}]}}"
	longhornDisk = "machine: {disks: [{device: /dev/sdb, partitions: [{mountpoint: /var/lib/longhorn}]}], " +
		"kubelet: {extraMounts: [{destination: /var/lib/longhorn, source: /var/lib/longhorn, type: bind, options: [bind]}]}}"
	largeEphemeral = `kind: VolumeConfig, name: EPHEMERAL, provisioning: {minSize: 900GB, diskSelector: {match: 'disk.dev_path == "/dev/sdb"'}}`
	volumeBySerial = `kind: UserVolumeConfig, name: data, provisioning: {minSize: 1GB, diskSelector: {match: 'disk.serial == "sdb-of-11"'}}`
)

func TestWhatAPatternHasIsCarriedOver(t *testing.T) {
	t.Parallel()

	for name, tc := range map[string]struct {
		settings string
		worker   bool
		machine  chassis
		want     []string
	}{
		"an alias with a VIP": {
			settings: docsOf(aliasOf("net0", patternMAC0), dhcpOnNet0, "kind: Layer2VIPConfig, name: 192.0.2.100, link: net0"),
			machine:  twin, want: []string{machineMAC0, "DHCPv4Config", "link: net0"},
		},
		"an alias beside another link": {
			settings: docsOf(aliasOf("net0", patternMAC0), dhcpOnNet0, "kind: LinkConfig, name: eth1, mtu: 9000"),
			machine:  twin, want: []string{machineMAC0, "DHCPv4Config", "mtu: 9000"},
		},
		"DHCP beside a VLAN document": {
			settings: docsOf(interfaces("{interface: eth0, dhcp: true}"), "kind: VLANConfig, name: v40, vlanID: 40, parent: eth0"),
			machine:  twin, want: []string{"interface: eth0", "dhcp: true", "vlanID: 40"},
		},
		"a bond by MAC":      {settings: interfaces(bondByMAC), machine: twin, want: []string{machineMAC0, machineMAC1, "802.3ad", "ip: 192.0.2.100"}},
		"a bond by bus path": {settings: interfaces(bondByBus), machine: twin, want: []string{"0000:3b:00.0", "0000:3b:00.1", "vlanId: 40"}},
		"a bond on another bus": {
			settings: interfaces(bondByBus), machine: chassis{cards: twin.cards, bus: "af"}, want: []string{"0000:af:00.0", "0000:af:00.1", "vlanId: 40"},
		},
		"a card with another name": {
			settings: interfaces("{interface: eth0, dhcp: true, mtu: 9000}"), machine: chassis{cards: []string{"ens18"}}, want: []string{"interface: ens18"},
		},
		"cards that are cabled the other way round": {
			settings: docsOf("kind: DHCPv4Config, name: eth0", "kind: LinkConfig, name: eth1, mtu: 9000"),
			machine:  chassis{cards: []string{"eth1", "eth0"}}, want: []string{"DHCPv4Config\nname: eth1", "name: eth0\nmtu: 9000"},
		},
		"a VIP, which stays on one card": {
			settings: interfaces("{deviceSelector: {busPath: '*3b:00.0'}, dhcp: true, vip: {ip: 192.0.2.100}}"),
			machine:  chassis{cards: twin.cards, bus: "af"}, want: []string{"busPath: 0000:af:00.0", "ip: 192.0.2.100"},
		},
		"a static address where DHCP serves": {
			settings: interfaces("{interface: eth0, mtu: 9000, addresses: [192.0.2.11/24], routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]}"),
			machine:  twin, want: []string{"dhcp: true", "mtu: 9000"},
		},
		"a data disk":        {settings: longhornDisk, machine: twin, want: []string{"device: /dev/sdb", "source: /var/lib/longhorn"}},
		"EPHEMERAL's disk":   {settings: docsOf(largeEphemeral), machine: twin, want: []string{"900GB", `"/dev/sdb"`}},
		"a volume by serial": {settings: docsOf(volumeBySerial), machine: twin, want: []string{"sdb-of-12"}},
		"words that only look like the pattern's": {
			settings: "machine: {env: {A: 192.0.2.110, B: srv-110}, certSANs: [srv-11, srv-13]}", machine: twin, want: []string{"A: 192.0.2.110", "srv-13"},
		},
		"a first worker's network, firewall, disks and extensions": {
			settings: docsOf(interfaces(bondByMAC), "kind: NetworkDefaultActionConfig, ingress: block", volumeBySerial,
				"kind: NetworkRuleConfig, name: apid, portSelector: {ports: [50000], protocol: tcp}, ingress: [{subnet: 192.0.2.0/24}]",
				"kind: ExtensionServiceConfig, name: tailscale, environment: [TS_ROUTES=10.96.0.0/12]"),
			worker: true, machine: twin, want: []string{machineMAC1, "ingress: block", "name: apid", "sdb-of-12", "TS_ROUTES"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			role := "controlplane"
			if tc.worker {
				role = "worker"
			}

			config, gaps := completed(t, draftOf(t, tc.settings, role, tc.machine, 11), "")
			assert.Empty(t, gaps)

			for _, want := range tc.want {
				assert.Contains(t, config, want)
			}
		})
	}
}

func TestWhatCannotBeCarriedOverIsAskedFor(t *testing.T) {
	t.Parallel()

	const link, disk, setting = machineconfig.NetworkArea, machineconfig.StorageArea, machineconfig.SettingArea

	oneCable, twoSpares := chassis{cards: []string{"eth0", "-eth1"}, bus: "3b"}, chassis{cards: twin.cards, disks: []uint64{2, 2}}

	for name, tc := range map[string]struct {
		settings string
		worker   bool
		machine  chassis
		area     machineconfig.Area
		// asks is in the message, and gone is not in the config until answer is patched in.
		asks, gone, answer string
	}{
		"a kernel argument": {
			settings: "machine: {install: {grubUseUKICmdline: false, extraKernelArgs: ['ip=192.0.2.11::192.0.2.1:255.255.255.0:cp1:eth0:off']}}",
			area:     link, asks: "ip=", gone: "ip=", answer: "machine: {install: {extraKernelArgs: ['ip=192.0.2.12::192.0.2.1:255.255.255.0::eth0:off']}}",
		},
		"a flag of the API server": {
			settings: "cluster: {apiServer: {extraArgs: {advertise-address: 192.0.2.11}}}", area: setting,
			asks: "cluster.apiServer.extraArgs.advertise-address", gone: "advertise-address", answer: "cluster: {apiServer: {extraArgs: {advertise-address: 192.0.2.12}}}",
		},
		"a routing rule": {
			settings: docsOf("kind: RoutingRuleConfig, name: '1000', src: 192.0.2.11/32, table: '100'"), area: link,
			asks: "RoutingRuleConfig 1000", gone: "RoutingRuleConfig", answer: docsOf("kind: RoutingRuleConfig, name: '1000', src: 192.0.2.12/32, table: '100'"),
		},
		"an extension's variable": {
			settings: docsOf("kind: ExtensionServiceConfig, name: tailscale, environment: [TS_HOSTNAME=k8s-srv-11]"), area: setting,
			asks: "TS_HOSTNAME= in environment of ExtensionServiceConfig tailscale", gone: "TS_HOSTNAME",
			answer: docsOf("kind: ExtensionServiceConfig, name: tailscale, environment: [TS_HOSTNAME=fresh]"),
		},
		"a file with a MAC address": {
			settings: "machine: {files: [{path: /var/id, op: create, permissions: 0o600, content: 'id " + patternMAC1 + "'}]}", area: setting,
			asks: "/var/id", gone: "/var/id", answer: "machine: {files: [{path: /var/id, op: create, permissions: 0o600, content: mine}]}",
		},
		"a first worker's file": {
			settings: "machine: {files: [{path: /var/key, op: create, permissions: 0o600, content: hush}]}", worker: true, area: setting,
			asks: "for control planes alone", gone: "hush", answer: "machine: {files: [{path: /var/key, op: create, permissions: 0o600, content: hush}]}",
		},
		"an address in another subnet": {
			settings: interfaces("{interface: eth1, addresses: [198.51.100.11/24]}"), area: link,
			asks: "198.51.100.0/24 on eth1", gone: "198.51.100.", answer: interfaces("{interface: eth1, addresses: [198.51.100.12/24]}"),
		},
		"a bond's member": {
			settings: interfaces(bondByMAC), machine: oneCable, area: link, asks: "eth1 (" + machineMAC1 + ", not connected)", gone: "802.3ad",
			answer: interfaces("{interface: bond0, bond: {deviceSelectors: [{busPath: '0000:3b:*'}]}}"),
		},
		"an alias below a bond": {
			settings: docsOf(aliasOf("net0", patternMAC0), aliasOf("net1", patternMAC1),
				"kind: BondConfig, name: bond0, links: [net0, net1], bondMode: active-backup", "kind: DHCPv4Config, name: bond0"),
			machine: oneCable, area: link, asks: "LinkAliasConfig named net1", gone: "BondConfig", answer: docsOf(aliasOf("net1", machineMAC1)),
		},
		"a card that is not there": {
			settings: interfaces("{interface: eth1, dhcp: true, vlans: [{vlanId: 40, dhcp: true}]}"), machine: chassis{cards: []string{"eth0"}}, area: link,
			asks: "eth1, with VLAN 40", gone: "vlanId", answer: interfaces("{interface: eth0, dhcp: true, vlans: [{vlanId: 40, dhcp: true}]}"),
		},
		"a WireGuard link": {
			settings: docsOf("kind: DHCPv4Config, name: eth0", "kind: WireguardConfig, name: wg0, privateKey: "+strings.Repeat("A", 43)+"="), area: link,
			asks: "wg0", gone: "privateKey", answer: docsOf("kind: WireguardConfig, name: wg0, privateKey: " + strings.Repeat("E", 43) + "="),
		},
		"a data disk": {
			settings: longhornDisk, machine: twoSpares, area: disk, asks: "/dev/sdc (unknown model, 2.0 TB)", gone: "source: /var/lib/longhorn",
			answer: "machine: {disks: [{device: /dev/sdc, partitions: [{mountpoint: /var/lib/longhorn}]}]}",
		},
		"a volume's disk": {
			settings: docsOf(volumeBySerial), machine: twoSpares, area: disk, asks: "UserVolumeConfig data", gone: "minSize",
			answer: docsOf(`kind: UserVolumeConfig, name: data, provisioning: {diskSelector: {match: 'disk.serial == "sdc-of-12"'}}`),
		},
		"EPHEMERAL's disk": {
			settings: docsOf(largeEphemeral), machine: oneCable, area: disk, asks: "no disk but the one for Talos", gone: "minSize",
			answer: docsOf("kind: VolumeConfig, name: EPHEMERAL, provisioning: {minSize: 50GB, diskSelector: {match: system_disk}}"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			role := "controlplane"
			if tc.worker {
				role = "worker"
			}

			if tc.machine.cards == nil {
				tc.machine = twin
			}

			draft := draftOf(t, tc.settings, role, tc.machine, 11)

			config, gaps := completed(t, draft, "machine: {sysctls: {vm.swappiness: '1'}}")
			require.Len(t, gaps, 1)
			assert.Equal(t, tc.area, gaps[0].Area)
			assert.Contains(t, gaps[0].Message, tc.asks)
			assert.Contains(t, gaps[0].Message, "machine patch")
			assert.NotContains(t, config, tc.gone)

			config, gaps = completed(t, draft, tc.answer)
			assert.Empty(t, gaps)
			assert.Contains(t, config, tc.gone)
		})
	}
}

func TestAPatchThatGivesAnAddressIsAskedForTheRouteToo(t *testing.T) {
	t.Parallel()

	const route = "routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]"

	draft := draftOf(t, interfaces("{interface: eth0, addresses: [192.0.2.11/24], "+route+"}"), "controlplane", twin, 11)

	_, gaps := completed(t, draft, interfaces("{interface: eth0, addresses: [192.0.2.12/24]}"))
	require.Len(t, gaps, 1)
	assert.Contains(t, gaps[0].Message, "default route via 192.0.2.1")

	_, gaps = completed(t, draft, interfaces("{interface: eth0, addresses: [192.0.2.12/24], "+route+"}"))
	assert.Empty(t, gaps)
}

func TestPatternsDifferOnlyInWhatIsNotTheirOwn(t *testing.T) {
	t.Parallel()

	variant := func(settings string, pattern int) string {
		digest, err := draftOf(t, settings, "controlplane", twin, pattern).Variant()
		require.NoError(t, err)

		return digest
	}

	settings := docsOf("{machine: {certSANs: [srv-11, srv-13], network: {interfaces: ["+bondByMAC+"]}}}", volumeBySerial)
	sibling := strings.NewReplacer("00:11:0", "00:13:0", "of-11", "of-13").Replace(settings)

	assert.Equal(t, variant(settings, 11), variant(sibling, 13))
	assert.NotEqual(t, variant("", 11), variant("machine: {env: {SELF: srv-13}}", 13), "one has a setting that the other lacks")
}
