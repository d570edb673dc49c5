package clustersync

import (
	"net/netip"

	"talos-manager/kubex"
	"talos-manager/talosx"
)

// Member is one node of a cluster as all sources together have it, for callers that keep no records.
type Member struct {
	Hostname string
	Role     string
	// Addresses are its own: no VIP is among them.
	Addresses []netip.Addr

	Node     *talosx.Node // nil unless it answered as a member
	Snapshot *talosx.Snapshot
	Blank    bool   // a node in maintenance mode answers at its address
	Silence  string // why it did not answer

	Kubernetes *kubex.Node
	Etcd       *talosx.EtcdMember
	// ControlPlane is nil unless it answered as one.
	ControlPlane *ControlPlane
	// Ailments are all that is wrong with it.
	Ailments []Ailment
}

// Members joins an observation's answers and lists, by hostname.
func Members(observation Observation, knownVIPs []netip.Addr) []Member {
	var members []Member

	for _, m := range assemble(observation, knownVIPs).members {
		members = append(members, Member{
			Hostname: m.hostname(), Role: m.role(), Addresses: m.addresses,
			Node: m.node, Snapshot: m.snapshot, Blank: m.blank != nil, Silence: m.silence,
			Kubernetes: m.kubernetes, Etcd: m.etcd, ControlPlane: m.plane, Ailments: m.ailments,
		})
	}

	return members
}
