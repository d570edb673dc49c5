// Package clustersync reads a cluster's members and brings the inventory up to date with them, in three steps:
//
//   - Observe asks the cluster over the network and uses no database. Runners and `sync --site` call it too.
//   - A decision matches the members to machine records, and works out outcomes and findings. It is a pure function.
//   - Syncer, which runs in the server, loads the records and saves what was decided.
package clustersync

import (
	"net/netip"
	"slices"
	"strings"

	"talos-manager/jobs/internal/inventory"
	"talos-manager/kubex"
	"talos-manager/talosx"
)

// Observation is all that a sync saw. It holds no secret.
type Observation struct {
	// Answers holds one entry for each endpoint or node that was asked.
	Answers    []Answer                   `json:"answers"`
	Discovery  Listing[talosx.Member]     `json:"discovery"`
	Etcd       Listing[talosx.EtcdMember] `json:"etcd"`
	Kubernetes Listing[kubex.Node]        `json:"kubernetes"`

	KubernetesEndpoint string `json:"kubernetes_endpoint"`
	KubernetesVersion  string `json:"kubernetes_version"`
	// KubernetesDenied means that the talosconfig may not fetch a kubeconfig.
	KubernetesDenied bool `json:"kubernetes_denied"`
}

// Listing is one source's list of members.
type Listing[T any] struct {
	Read  bool   `json:"read"`
	Items []T    `json:"items"`
	Error string `json:"error,omitempty"` // why it could not be read
}

// Answer is the result of asking one endpoint or node for its identity.
type Answer struct {
	Target string `json:"target"`
	// Endpoint means that Target is one of the cluster's endpoints, not a node's address.
	Endpoint bool `json:"endpoint,omitempty"`

	Node  *talosx.Node `json:"node,omitempty"`  // it answered as a member
	Blank *talosx.Node `json:"blank,omitempty"` // it answered in maintenance mode
	Error string       `json:"error,omitempty"`

	Snapshot *talosx.Snapshot `json:"snapshot,omitempty"` // of Node
	// ControlPlane is set in one answer of each control plane.
	ControlPlane *ControlPlane `json:"control_plane,omitempty"`
}

// address is the target's address, unless it is a name.
func (a *Answer) address() netip.Addr {
	if addrPort, err := netip.ParseAddrPort(a.Target); err == nil {
		return addrPort.Addr()
	}

	address, _ := netip.ParseAddr(strings.Trim(a.Target, "[]"))

	return address
}

// entry is a member's names and addresses in one list: discovery's, etcd's or Kubernetes's.
type entry struct {
	names     []string
	addresses []netip.Addr
}

func discoveryEntry(m talosx.Member) entry {
	return entry{names: normalNames(m.Hostname, m.Name), addresses: m.Addresses}
}

func etcdEntry(m talosx.EtcdMember) entry {
	return entry{names: normalNames(m.Hostname), addresses: m.Addresses}
}

func kubernetesEntry(n kubex.Node) entry {
	return entry{names: normalNames(n.Name), addresses: n.Addresses}
}

func nodeEntry(n *talosx.Node) entry {
	return entry{names: normalNames(n.Hostname, n.KubernetesName), addresses: n.Addresses}
}

// isAt reports whether e and other are one node by address. The names must not
// contradict that, since a dead member's address may have gone to another.
func (e entry) isAt(other entry) bool {
	namesAgree := len(e.names) == 0 || len(other.names) == 0 || inventory.Overlap(shortNames(e.names), shortNames(other.names))

	return namesAgree && inventory.Overlap(e.addresses, other.addresses)
}

// normalNames spells hostnames as Kubernetes does.
func normalNames(names ...string) []string {
	var normal []string

	for _, name := range names {
		if name != "" {
			normal = append(normal, strings.ReplaceAll(strings.ToLower(name), "_", "-"))
		}
	}

	return slices.Compact(normal)
}

func shortNames(names []string) []string {
	short := make([]string, len(names))
	for i, name := range names {
		short[i], _, _ = strings.Cut(name, ".")
	}

	return short
}

// nodeKey is equal for two answers of one node.
func nodeKey(n *talosx.Node) string {
	return strings.Join(slices.Concat([]string{n.Hostname, n.UUID}, n.MACs, inventory.AddressTexts(n.Addresses)), " ")
}

// sharedSpace is where Tailscale and other tunnels take their addresses from.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

// remoteness ranks an address by how likely it is to belong to a tunnel rather than to a physical link.
func remoteness(address netip.Addr) int {
	switch {
	case sharedSpace.Contains(address), address.Is6() && address.IsPrivate():
		return 2
	case address.Is6():
		return 1
	default:
		return 0
	}
}
