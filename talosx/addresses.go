package talosx

import (
	"net"
	"net/netip"
	"slices"
	"strings"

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
// for as long as it is the leader. On the link, a VIP looks like any static, cloud or DHCP host address.
func (r *networkResources) vips() []netip.Addr {
	var vips []netip.Addr
	for _, request := range r.requested {
		if strings.HasPrefix(request.Metadata().ID(), "vip/") {
			vips = append(vips, request.TypedSpec().Address.Addr())
		}
	}
	return apid.SortedAddresses(vips)
}

func (r *networkResources) ownAddresses() (own, overlay []netip.Addr) {
	foreign := map[netip.Addr]bool{}
	for _, vip := range r.vips() {
		foreign[vip] = true
	}
	if r.inKubernetes != nil {
		for _, address := range r.inKubernetes.TypedSpec().IPs() {
			foreign[address] = true
		}
	}
	kinds := map[string]string{}
	for _, link := range r.links {
		kinds[link.Metadata().ID()] = link.TypedSpec().Kind
	}

	for _, status := range r.addresses {
		link, address := status.TypedSpec().LinkName, status.TypedSpec().Address.Addr()
		if foreign[address] || address.IsLinkLocalUnicast() || link == "lo" || hasAnyPrefix(link, podLinks) {
			continue
		}
		own = append(own, address)
		if isOverlay(link, kinds[link]) {
			overlay = append(overlay, address)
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
