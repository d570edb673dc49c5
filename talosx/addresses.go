package talosx

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"

	"talos-manager/talosx/internal/apid"
)

// maxPerNode bounds each list of addresses that one node can put into the inventory.
const maxPerNode = apid.MaxPerNode

// Links by the start of their names.
var (
	podLinks = []string{
		"antrea-", "cali", "cilium_", "cni", "flannel", "kube-bridge", "kube-dummy-if", "kube-ipvs", "lxc",
		"nodelocaldns", "ovn", "tunl", "veth", "vxlan.calico", "vxlan-v6.calico", "weave", "wg-v6.cali", "wireguard.cali",
	}
	overlayLinks = []string{"kubespan", "siderolink", "tailscale"}
)

// networkResources are the answers from which a node's addresses are worked out.
type networkResources struct {
	links     []*network.LinkStatus
	addresses []*network.AddressStatus
	// requested are the addresses that each source of configuration asks for, before Talos merges them.
	requested []*network.AddressSpec
	// inKubernetes are the node's addresses inside the pod and service subnets.
	inKubernetes *network.NodeAddress
}

func (r *networkResources) macs() []string {
	var macs []string
	for _, link := range r.links {
		spec := link.TypedSpec()
		// A bond overwrites its members' current addresses, but not their permanent ones.
		mac := spec.PermanentAddr
		if !usableMAC(mac) {
			mac = spec.HardwareAddr
		}
		if spec.Physical() && usableMAC(mac) {
			macs = append(macs, net.HardwareAddr(mac).String())
		}
	}
	slices.Sort(macs)
	return atMost(slices.Compact(macs), maxPerNode)
}

func usableMAC(mac []byte) bool { return len(mac) == 6 && [6]byte(mac) != [6]byte{} }

// vips finds the shared addresses by who asked for them: Talos's VIP operator files a request under "vip/"
// for as long as it is the leader, and kube-vip and its like file none. On the link, a VIP looks like any
// static, cloud or DHCP host address.
func (r *networkResources) vips() []netip.Addr { return apid.SortedAddresses(r.shared()) }

// shared is vips without its limit.
func (r *networkResources) shared() []netip.Addr {
	vips := r.unrequested()
	for _, request := range r.requested {
		if strings.HasPrefix(request.Metadata().ID(), "vip/") {
			vips = append(vips, request.TypedSpec().Address.Addr())
		}
	}
	return vips
}

// unrequested are the addresses that some program has put beside Talos's, or alone on a link without a subnet.
// Tunnels set their own, and the kernel those from IPv6 router advertisements, which expire.
func (r *networkResources) unrequested() (vips []netip.Addr) {
	if len(r.requested) == 0 {
		return nil // withheld: even the loopback has a request
	}
	requested, configured := map[netip.Addr]bool{}, map[string]bool{}
	for _, request := range r.requested {
		requested[request.TypedSpec().Address.Addr()], configured[request.TypedSpec().LinkName] = true, true
	}
	for _, held := range r.hostAddresses() {
		address := held.Address.Addr()
		advertised := address.Is6() && held.Flags&nethelpers.AddressFlags(nethelpers.AddressPermanent) == 0
		if !requested[address] && !held.overlay && (held.Address.IsSingleIP() || configured[held.LinkName] && !advertised) {
			vips = append(vips, address)
		}
	}
	return vips
}

type hostAddress struct {
	*network.AddressStatusSpec
	overlay bool
}

// hostAddresses leaves out what is link-local, or on the loopback, or belongs to pods and services.
func (r *networkResources) hostAddresses() (held []hostAddress) {
	inKubernetes := map[netip.Addr]bool{}
	if r.inKubernetes != nil {
		for _, address := range r.inKubernetes.TypedSpec().IPs() {
			inKubernetes[address] = true
		}
	}
	kinds := map[string]string{}
	for _, link := range r.links {
		kinds[link.Metadata().ID()] = link.TypedSpec().Kind
	}
	for _, status := range r.addresses {
		link, address := status.TypedSpec().LinkName, status.TypedSpec().Address.Addr()
		if !inKubernetes[address] && !address.IsLinkLocalUnicast() && link != "lo" && !hasAnyPrefix(link, podLinks) {
			held = append(held, hostAddress{status.TypedSpec(), isOverlay(link, kinds[link])})
		}
	}
	return held
}

func (r *networkResources) ownAddresses() (own, overlay []netip.Addr) {
	vips := map[netip.Addr]bool{}
	for _, vip := range r.shared() {
		vips[vip] = true
	}
	for _, held := range r.hostAddresses() {
		if address := held.Address.Addr(); !vips[address] {
			own = append(own, address)
			if held.overlay {
				overlay = append(overlay, address)
			}
		}
	}
	own = apid.SortedAddresses(own)
	return own, apid.SortedAddresses(slices.DeleteFunc(overlay, func(a netip.Addr) bool { return !slices.Contains(own, a) }))
}

func isOverlay(link, kind string) bool {
	return kind == network.LinkKindWireguard || hasAnyPrefix(link, overlayLinks)
}

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// atMost copies what it keeps of a longer list, so that the rest can be freed.
func atMost[T any](items []T, limit int) []T {
	if len(items) > limit {
		return slices.Clone(items[:limit])
	}
	return items
}
