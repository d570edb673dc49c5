package talosx

import (
	"cmp"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/resources/network"

	"talos-manager/talosx/internal/apid"
)

func (in inspection) readNetwork() (*Network, error) {
	routes := list[*network.RouteStatus](in.reading, network.NamespaceName, network.RouteStatusType)
	if err := firstFailure(in.links, in.addresses, routes); err != nil {
		return nil, err
	}
	return &Network{Links: in.network().describeLinks(), Routes: gatewayRoutes(routes.wait())}, nil
}

func (r *networkResources) describeLinks() []Link {
	held := map[string][]netip.Prefix{}
	for _, status := range r.addresses {
		if spec := status.TypedSpec(); spec.Address.IsValid() {
			held[spec.LinkName] = append(held[spec.LinkName], spec.Address)
		}
	}
	vips := r.vips()

	links := make([]Link, 0, len(r.links))
	for _, status := range r.links {
		link, addresses := linkOf(status), held[status.Metadata().ID()]
		slices.SortFunc(addresses, func(a, b netip.Prefix) int { return cmp.Or(a.Addr().Compare(b.Addr()), a.Bits()-b.Bits()) })
		// In IPVS mode, one link has an address for every Kubernetes service.
		for _, address := range atMost(addresses, maxPerNode) {
			link.Addresses = append(link.Addresses, address)
			if slices.Contains(vips, address.Addr()) {
				link.VIPs = append(link.VIPs, address.Addr())
			}
		}
		links = append(links, link)
	}
	sortByName(links, func(l Link) string { return l.Name })
	return links
}

func linkOf(status *network.LinkStatus) Link {
	name, spec := status.Metadata().ID(), status.TypedSpec()
	link := Link{
		Name: apid.Clean(name), Kind: apid.Clean(spec.Kind), State: spec.OperationalState.String(), MTU: int(spec.MTU),
		Driver: apid.Clean(spec.Driver), Physical: spec.Physical(), Pod: hasAnyPrefix(name, podLinks),
		Addresses: []netip.Prefix{}, VIPs: []netip.Addr{},
	}
	link.Model = apid.Clean(strings.TrimSpace(spec.Vendor + " " + spec.Product))
	link.Overlay = !link.Pod && isOverlay(name, spec.Kind)
	if usableMAC(spec.HardwareAddr) {
		link.MAC = net.HardwareAddr(spec.HardwareAddr).String()
	}
	// Drivers say "unknown" with -1, signed or not.
	if spec.SpeedMegabits > 0 && spec.SpeedMegabits < math.MaxInt32 {
		link.SpeedMbit = spec.SpeedMegabits
	}
	return link
}

// gatewayRoutes puts default routes first.
func gatewayRoutes(statuses []*network.RouteStatus) []Route {
	routes := []Route{}
	for _, status := range statuses {
		spec := status.TypedSpec()
		if !spec.Gateway.IsValid() || spec.Gateway.IsUnspecified() {
			continue
		}
		destination := spec.Destination
		if !destination.IsValid() {
			destination = netip.PrefixFrom(spec.Gateway, 0).Masked()
		}
		routes = append(routes, Route{
			Destination: destination.String(), Gateway: spec.Gateway.WithZone("").String(), Link: apid.Clean(spec.OutLinkName),
			Metric: spec.Priority, Table: spec.Table.String(),
		})
	}
	rank := func(r Route) int {
		if r.Destination == "0.0.0.0/0" || r.Destination == "::/0" {
			return 0
		}
		return 1
	}
	slices.SortFunc(routes, func(a, b Route) int {
		return cmp.Or(rank(a)-rank(b), compareNames(a.Destination, b.Destination), cmp.Compare(a.Metric, b.Metric),
			cmp.Compare(a.Table, b.Table), cmp.Compare(a.Gateway, b.Gateway), cmp.Compare(a.Link, b.Link))
	})
	return routes
}
