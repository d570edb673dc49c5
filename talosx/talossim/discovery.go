package talossim

import (
	"net/netip"
	"slices"
	"strconv"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
)

// Discovery says whom a node lists as members.
type Discovery int

// The states of discovery.
const (
	// DiscoveryOn lists every member.
	DiscoveryOn Discovery = iota
	// DiscoveryOff lists nobody, not even the node itself.
	DiscoveryOff
	// DiscoverySelfOnly lists the node alone, as when the discovery service is unreachable.
	DiscoverySelfOnly
	// DiscoverySameRole lists the members that have the node's own role.
	DiscoverySameRole
)

// member is an entry in discovery.
type member = cluster.AffiliateSpec

// SetDiscovery switches discovery on every node of the cluster.
func (c *Cluster) SetDiscovery(d Discovery) { c.fleet.apply(func() { c.discovery = d }) }

// ExpireDiscovery drops dead and departed nodes from discovery, as half an hour's wait does.
func (c *Cluster) ExpireDiscovery() {
	c.fleet.apply(func() {
		c.staleMembers = nil
		for _, n := range c.nodes {
			n.undiscovered = !n.alive()
		}
	})
}

// member has all routed addresses, a held VIP among them.
func (n *Node) member() member {
	m := member{
		NodeID: n.discoveryID, Hostname: n.hostname, Nodename: n.nodename(),
		OperatingSystem: "Talos (" + n.release.tag + ")", MachineType: n.machineType(),
	}
	for _, held := range n.heldAddresses() {
		if held.routed() && !held.pod {
			m.Addresses = append(m.Addresses, held.prefix.Addr())
		}
	}
	if n.diedWithVIP {
		m.Addresses = append(m.Addresses, n.cluster.vip)
	}
	slices.SortFunc(m.Addresses, netip.Addr.Compare)
	if n.role == ControlPlane {
		m.ControlPlane = &cluster.ControlPlane{APIServerPort: kubernetesPort}
	}

	return m
}

// discovered lists the members that n knows of, stale ones first.
func (n *Node) discovered() []member {
	c := n.cluster
	if c == nil || c.discovery == DiscoveryOff {
		return nil
	}
	if c.discovery == DiscoverySelfOnly {
		return []member{n.member()}
	}
	members := slices.Clone(c.staleMembers)
	for _, other := range c.nodes {
		if !other.undiscovered {
			members = append(members, other.member())
		}
	}

	return slices.DeleteFunc(members, func(m member) bool {
		return c.discovery == DiscoverySameRole && m.MachineType != n.machineType()
	})
}

func affiliates(n *Node) (items []resource.Resource) {
	for _, m := range n.discovered() {
		items = append(items, with(cluster.NewAffiliate(cluster.NamespaceName, m.NodeID), m))
	}

	return items
}

// members are keyed by Kubernetes name, so a successor hides a stale entry of the same name.
func members(n *Node) (items []resource.Resource) {
	byName := map[string]member{}
	for _, m := range n.discovered() {
		byName[m.Nodename] = m
	}
	for name, m := range byName {
		items = append(items, with(cluster.NewMember(cluster.NamespaceName, name), cluster.MemberSpec{
			NodeID: m.NodeID, Addresses: m.Addresses, Hostname: m.Hostname,
			MachineType: m.MachineType, OperatingSystem: m.OperatingSystem, ControlPlane: m.ControlPlane,
		}))
	}

	return items
}

func identities(n *Node) []resource.Resource {
	return one(cluster.NewIdentity(cluster.NamespaceName, cluster.LocalIdentity), cluster.IdentitySpec{NodeID: n.discoveryID})
}

func clusterInfos(n *Node) []resource.Resource {
	return one(cluster.NewInfo(), cluster.InfoSpec{ClusterID: n.cluster.pki.id, ClusterName: n.cluster.name})
}

// kubePrismEndpoints starts with the cluster's endpoint, then has the control planes.
func kubePrismEndpoints(n *Node) []resource.Resource {
	port, err := strconv.ParseUint(n.cluster.endpoint.Port(), 10, 16)
	if err != nil {
		port = 443
	}
	endpoints := []k8s.KubePrismEndpoint{{Host: n.cluster.endpoint.Hostname(), Port: uint32(port)}}
	if n.role == ControlPlane {
		endpoints = append(endpoints, k8s.KubePrismEndpoint{Host: "localhost", Port: kubernetesPort})
	}
	for _, m := range n.discovered() {
		if m.ControlPlane == nil {
			continue
		}
		for _, addr := range m.Addresses {
			endpoints = append(endpoints, k8s.KubePrismEndpoint{Host: addr.String(), Port: kubernetesPort})
		}
	}

	return one(k8s.NewKubePrismEndpoints(k8s.NamespaceName, k8s.KubePrismEndpointsID), k8s.KubePrismEndpointsSpec{Endpoints: endpoints})
}
