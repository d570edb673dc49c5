package talossim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"slices"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
)

// Link indexes. Network cards follow the loopback link, and overlays come in the order of overlayKinds.
const (
	loopbackIndex = 1
	logicalIndex  = 100
	dummyIndex    = 200
	overlayIndex  = 201
	flannelIndex  = 210
	bridgeIndex   = 211
	podIndex      = 212
)

const (
	flannelLink = "flannel.1"
	bridgeLink  = "cni0"
	flagsUp     = nethelpers.LinkFlags(nethelpers.LinkUp | nethelpers.LinkRunning | nethelpers.LinkLowerUp)
	flagsEther  = nethelpers.LinkFlags(nethelpers.LinkBroadcast | nethelpers.LinkMulticast)
)

var overlayKinds = []OverlayKind{KubeSpan, SideroLink, Tailscale, WireGuard}

// Link is a network card. What is left out is made up.
type Link struct {
	// Name is like "eth0", BusPath like "0000:3b:00.0", and Driver like "ice".
	Name, BusPath, Driver string
	// Unplugged has no cable. Any other card without an extra address is on the same network as the first.
	Unplugged bool
}

func checkLinks(links []Link) error {
	for i, link := range links {
		if link.Name != "" && slices.ContainsFunc(links[:i], func(other Link) bool { return other.Name == link.Name }) {
			return fmt.Errorf("link %q is given twice", link.Name)
		}
	}
	if len(links) > 0 && links[0].Unplugged {
		return errors.New("the first link has the machine's address, and cannot be unplugged")
	}

	return nil
}

func (n *Node) givenLink(card int) Link {
	if card < len(n.hardware.links) {
		return n.hardware.links[card]
	}

	return Link{Unplugged: true}
}

func (n *Node) cardName(card int) string {
	return cmp.Or(n.givenLink(card).Name, fmt.Sprint("eth", card))
}

func (n *Node) hasCarrier(card int) bool {
	return card < len(n.addresses) || !n.givenLink(card).Unplugged
}

// linkIndex is that of a card, a bond, a bridge or a VLAN, or 0.
func (n *Node) linkIndex(name string) uint32 {
	for card := range n.cards() {
		if n.cardName(card) == name {
			return cardIndex(card)
		}
	}
	index := uint32(logicalIndex)
	for _, logical := range n.logicalLinks() {
		if logical == name {
			return index
		}
		index++
	}

	return 0
}

func (n *Node) logicalLinks() []string {
	if n.wiring == nil {
		return nil
	}

	return slices.Sorted(maps.Keys(n.wiring.logical))
}

func cardIndex(card int) uint32 { return loopbackIndex + 1 + uint32(card) }

func links(n *Node) (items []resource.Resource) {
	add := func(name string, spec network.LinkStatusSpec) {
		if w := n.wiring; w != nil {
			spec.Alias = w.aliases[name]
			if master := w.master(name); master != "" {
				spec.MasterIndex, spec.SlaveKind = n.linkIndex(master), w.logical[master].kind
			}
		}
		items = append(items, with(network.NewLinkStatus(network.NamespaceName, name), spec))
	}

	lo := virtualLink(loopbackIndex, "", 65536)
	lo.Type, lo.Flags = nethelpers.LinkLoopbck, flagsUp|nethelpers.LinkFlags(nethelpers.LinkLoopback)
	lo.HardwareAddr, lo.BroadcastAddr = make(nethelpers.HardwareAddr, 6), make(nethelpers.HardwareAddr, 6)
	add("lo", lo)

	dummy := n.virtualEthernet(dummyIndex, "dummy", 1500)
	dummy.Flags, dummy.QueueDisc = nethelpers.LinkFlags(nethelpers.LinkBroadcast|nethelpers.LinkNoArp), "noop"
	dummy.OperationalState, dummy.LinkState = nethelpers.OperStateDown, false
	add("dummy0", dummy)

	for card := range n.cards() {
		add(n.cardName(card), n.card(card))
	}
	for _, name := range n.logicalLinks() {
		link := n.wiring.logical[name]
		spec := n.virtualEthernet(n.linkIndex(name), link.kind, 1500)
		if cards, _ := n.wiring.carriers(name); len(cards) > 0 {
			spec.HardwareAddr = nethelpers.HardwareAddr(n.hardware.mac(slices.Min(cards)))
		}
		if link.kind == network.LinkKindVLAN {
			spec.LinkIndex = n.linkIndex(link.lower[0])
		}
		add(name, spec)
	}
	for i, kind := range overlayKinds {
		if _, ok := n.overlays[kind]; !ok {
			continue
		}
		spec := virtualLink(overlayIndex+uint32(i), network.LinkKindWireguard, 1420)
		if kind == Tailscale {
			spec.Kind, spec.MTU = "tun", 1280
		}
		add(string(kind), spec)
	}
	if n.inKubernetes() {
		add(flannelLink, n.virtualEthernet(flannelIndex, "vxlan", 1450))
		add(bridgeLink, n.virtualEthernet(bridgeIndex, network.LinkKindBridge, 1450))
		for pod := range uint32(2) {
			spec := n.virtualEthernet(podIndex+pod, "veth", 1450)
			spec.MasterIndex, spec.SlaveKind = bridgeIndex, network.LinkKindBridge
			add("veth"+n.hardware.seed.hex(fmt.Sprint("pod", n.boots, pod), 4), spec)
		}
	}

	return items
}

func virtualLink(index uint32, kind string, mtu uint32) network.LinkStatusSpec {
	return network.LinkStatusSpec{
		Index: index, Type: nethelpers.LinkNone, Kind: kind, MTU: mtu, Flags: flagsUp, QueueDisc: "noqueue",
		OperationalState: nethelpers.OperStateUnknown, LinkState: true, Port: nethelpers.Port(0xff), Duplex: nethelpers.Duplex(0xff),
	}
}

// virtualEthernet has a MAC that changes with every boot, and so identifies nothing.
func (n *Node) virtualEthernet(index uint32, kind string, mtu uint32) network.LinkStatusSpec {
	spec := virtualLink(index, kind, mtu)
	spec.Type, spec.Flags, spec.Driver, spec.OperationalState = nethelpers.LinkEther, flagsUp|flagsEther, kind, nethelpers.OperStateUp
	spec.HardwareAddr = n.hardware.seed.bytes(fmt.Sprint("link", index, n.boots))[:6]
	spec.HardwareAddr[0] = spec.HardwareAddr[0]&0xfc | 0x02
	spec.BroadcastAddr = nethelpers.HardwareAddr{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}

	return spec
}

func (n *Node) card(card int) network.LinkStatusSpec {
	h := n.hardware
	spec := n.virtualEthernet(cardIndex(card), "", 1500)
	spec.HardwareAddr, spec.PermanentAddr = nethelpers.HardwareAddr(h.mac(card)), nethelpers.HardwareAddr(h.mac(card))
	spec.AltNames = []string{fmt.Sprint("enp0s", 16+card), fmt.Sprintf("enx%x", []byte(h.mac(card)))}
	spec.QueueDisc, spec.BusPath = "fq_codel", cmp.Or(n.givenLink(card).BusPath, fmt.Sprintf("0000:00:%02x.0", 16+card))
	spec.Driver, spec.Vendor, spec.Product = cmp.Or(n.givenLink(card).Driver, h.cardDriver), h.cardMaker, h.cardName

	unknownSpeed := uint32(math.MaxUint32)
	spec.SpeedMegabits = int(unknownSpeed)
	switch {
	case !n.hasCarrier(card):
		spec.Flags = nethelpers.LinkFlags(nethelpers.LinkUp) | flagsEther
		spec.OperationalState, spec.LinkState = nethelpers.OperStateDown, false
	case h.megabits > 0:
		spec.SpeedMegabits, spec.Port, spec.Duplex = h.megabits, nethelpers.TwistedPair, nethelpers.Full
	}

	return spec
}

func hardwareAddresses(n *Node) []resource.Resource {
	return one(network.NewHardwareAddr(network.NamespaceName, network.FirstHardwareAddr), network.HardwareAddrSpec{
		Name: n.cardName(0), HardwareAddr: nethelpers.HardwareAddr(n.hardware.mac(0)),
	})
}

// linkLocal is the IPv6 address that the kernel derives from a MAC.
func linkLocal(mac net.HardwareAddr) [16]byte {
	return [16]byte{0: 0xfe, 1: 0x80, 8: mac[0] ^ 2, 9: mac[1], 10: mac[2], 11: 0xff, 12: 0xfe, 13: mac[3], 14: mac[4], 15: mac[5]}
}
