package talossim

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
)

const (
	subnetBits = 24
	dhcpMetric = 1024
	permanent  = nethelpers.AddressFlags(nethelpers.AddressPermanent)
)

// heldAddress is an address on a link.
type heldAddress struct {
	prefix         netip.Prefix
	link           string
	index          uint32
	scope          nethelpers.Scope
	dhcp, vip, pod bool
}

func (a heldAddress) routed() bool { return a.link != string(SideroLink) }

func (a heldAddress) id() string { return network.AddressID(a.link, a.prefix) }

func (a heldAddress) metric() uint32 {
	if a.dhcp {
		return dhcpMetric
	}

	return 0
}

func familyOf(addr netip.Addr) nethelpers.Family {
	if addr.Is4() {
		return nethelpers.FamilyInet4
	}

	return nethelpers.FamilyInet6
}

func byAddress(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) }

// heldAddresses are those of global scope. A VIP is a /32 beside the primary address, and the pod network
// is 127.244.0.0/16, where nothing answers.
func (n *Node) heldAddresses() (held []heldAddress) {
	primary := cmp.Or(n.primaryLink, n.cardName(0))
	held = []heldAddress{{prefix: netip.PrefixFrom(n.addresses[0], subnetBits), link: primary, index: n.linkIndex(primary), dhcp: !n.static}}
	for i, addr := range n.addresses[1:] {
		held = append(held, heldAddress{prefix: netip.PrefixFrom(addr, subnetBits), link: n.cardName(i + 1), index: cardIndex(i + 1)})
	}
	if n.holdsVIP() {
		held = append(held, heldAddress{prefix: netip.PrefixFrom(n.cluster.vip, 32), link: primary, index: n.linkIndex(primary), vip: true})
	}
	for i, kind := range overlayKinds {
		if addr, ok := n.overlays[kind]; ok {
			held = append(held, heldAddress{prefix: netip.PrefixFrom(addr, 32), link: string(kind), index: overlayIndex + uint32(i)})
		}
	}
	if n.inKubernetes() {
		pods := n.podSubnet()
		held = append(held,
			heldAddress{prefix: netip.PrefixFrom(pods.Addr(), 32), link: flannelLink, index: flannelIndex, pod: true},
			heldAddress{prefix: netip.PrefixFrom(pods.Addr().Next(), subnetBits), link: bridgeLink, index: bridgeIndex, pod: true})
	}

	return held
}

func (n *Node) podSubnet() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{127, 244, byte((n.ordinal - 1) & 0xff), 0}), subnetBits)
}

// localAddresses are of host or link scope.
func (n *Node) localAddresses() (local []heldAddress) {
	onLoopback := []string{"127.0.0.1/8", "::1/128"}
	if n.cluster != nil {
		onLoopback = append(onLoopback, "169.254.116.108/32") // the host's DNS cache
	}
	for _, text := range onLoopback {
		local = append(local, heldAddress{prefix: netip.MustParsePrefix(text), link: "lo", index: loopbackIndex, scope: nethelpers.ScopeHost})
	}
	for card := range n.addresses {
		prefix := netip.PrefixFrom(netip.AddrFrom16(linkLocal(n.hardware.mac(card))), 64)
		local = append(local, heldAddress{prefix: prefix, link: n.cardName(card), index: cardIndex(card), scope: nethelpers.ScopeLink})
	}

	return local
}

func addressStatuses(n *Node) (items []resource.Resource) {
	for _, a := range append(n.heldAddresses(), n.localAddresses()...) {
		items = append(items, with(network.NewAddressStatus(network.NamespaceName, a.id()), network.AddressStatusSpec{
			Address: a.prefix, LinkIndex: a.index, LinkName: a.link, Family: familyOf(a.prefix.Addr()),
			Scope: a.scope, Flags: permanent, Priority: a.metric(),
		}))
	}

	return items
}

// addressSpecs are the addresses that Talos itself assigns. Each appears twice: merged, and in the
// configuration namespace under the name of its source, which is what tells a VIP from a lease.
func addressSpecs(n *Node) (items []resource.Resource) {
	for _, a := range n.heldAddresses() {
		if a.pod || a.link == string(Tailscale) || a.vip && n.cluster.foreignVIP {
			continue
		}
		source, layer := "configuration", network.ConfigMachineConfiguration
		switch {
		case a.vip:
			source, layer = "vip/"+a.link, network.ConfigOperator
		case a.dhcp:
			source, layer = "dhcp4/"+a.link, network.ConfigOperator
		}
		spec := network.AddressSpecSpec{
			Address: a.prefix, LinkName: a.link, Family: nethelpers.FamilyInet4, Flags: permanent,
			AnnounceWithARP: a.vip, Priority: a.metric(), ConfigLayer: layer,
		}
		items = append(items,
			with(network.NewAddressSpec(network.NamespaceName, a.id()), spec),
			with(network.NewAddressSpec(network.ConfigNamespaceName, source+"/"+a.id()), spec))
	}

	return items
}

// operatorSpecs name the VIP on every control plane, whether it holds it or not. They are sensitive.
func operatorSpecs(n *Node) []resource.Resource {
	link := cmp.Or(n.primaryLink, n.cardName(0))
	items := one(network.NewOperatorSpec(network.NamespaceName, "dhcp4/"+link), network.OperatorSpecSpec{
		Operator: network.OperatorDHCP4, LinkName: link, RequireUp: true, DHCP4: network.DHCP4OperatorSpec{RouteMetric: dhcpMetric},
	})
	if n.static {
		items = nil
	}
	if n.role == ControlPlane && n.cluster.vip.IsValid() && !n.cluster.foreignVIP {
		items = append(items, with(network.NewOperatorSpec(network.NamespaceName, "vip/"+link), network.OperatorSpecSpec{
			Operator: network.OperatorVIP, LinkName: link, RequireUp: true, ConfigLayer: network.ConfigMachineConfiguration,
			VIP: network.VIPOperatorSpec{IP: n.cluster.vip, GratuitousARP: true},
		}))
	}

	return items
}

func nodeAddresses(n *Node) (items []resource.Resource) {
	add := func(id string, prefixes []netip.Prefix) {
		items = append(items, with(network.NewNodeAddress(network.NamespaceName, id), network.NodeAddressSpec{
			Addresses: slices.SortedFunc(slices.Values(prefixes), byAddress),
		}))
	}
	var current, routed, pods []netip.Prefix
	for _, a := range n.heldAddresses() {
		if a.pod {
			pods = append(pods, a.prefix)

			continue
		}
		current = append(current, a.prefix)
		if a.routed() {
			routed = append(routed, a.prefix)
		}
	}

	add(network.NodeAddressDefaultID, current[:1])
	for id, prefixes := range map[string][]netip.Prefix{
		network.NodeAddressCurrentID: current, network.NodeAddressRoutedID: routed, network.NodeAddressAccumulativeID: n.everHeld,
	} {
		add(id, slices.Concat(prefixes, pods))
		if n.cluster != nil {
			add(network.FilteredNodeAddressID(id, k8s.NodeAddressFilterNoK8s), prefixes)
			add(network.FilteredNodeAddressID(id, k8s.NodeAddressFilterOnlyK8s), pods)
		}
	}

	return items
}

func routes(n *Node) (items []resource.Resource) {
	add := func(a heldAddress, spec network.RouteStatusSpec) {
		spec.Family, spec.OutLinkIndex, spec.OutLinkName = familyOf(a.prefix.Addr()), a.index, a.link
		id := network.RouteID(spec.Table, spec.Family, spec.Destination, spec.Gateway, spec.Priority, a.link)
		if !slices.ContainsFunc(items, func(r resource.Resource) bool { return r.Metadata().ID() == id }) {
			items = append(items, with(network.NewRouteStatus(network.NamespaceName, id), spec))
		}
	}
	for _, a := range append(n.heldAddresses(), n.localAddresses()...) {
		addr, subnet := a.prefix.Addr(), a.prefix.Masked()
		add(a, network.RouteStatusSpec{
			Table: nethelpers.TableLocal, Destination: netip.PrefixFrom(addr, addr.BitLen()), Source: addr,
			Scope: nethelpers.ScopeHost, Type: nethelpers.TypeLocal, Protocol: nethelpers.ProtocolKernel,
		})
		if a.scope != nethelpers.ScopeHost && !subnet.IsSingleIP() {
			add(a, network.RouteStatusSpec{
				Table: nethelpers.TableMain, Destination: subnet, Source: addr, Priority: a.metric(),
				Scope: nethelpers.ScopeLink, Type: nethelpers.TypeUnicast, Protocol: nethelpers.ProtocolKernel,
			})
		}
		if addr == n.addresses[0] {
			add(a, network.RouteStatusSpec{
				Table: nethelpers.TableMain, Gateway: subnet.Addr().Next(), Source: addr, Priority: dhcpMetric,
				Type: nethelpers.TypeUnicast, Protocol: nethelpers.ProtocolBoot,
			})
		}
	}

	return items
}
