package harness

import (
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

// Nodes describes an ordinary machine at each address.
func Nodes(addresses ...string) []talossim.NodeSpec {
	specs := make([]talossim.NodeSpec, len(addresses))
	for i, address := range addresses {
		specs[i].Address = address
	}

	return specs
}

// Boot starts an ordinary blank machine.
func (h *Harness) Boot(address string) *talossim.Node {
	h.t.Helper()

	return h.BootSpec(talossim.NodeSpec{Address: address})
}

// BootSpec starts a blank machine.
func (h *Harness) BootSpec(spec talossim.NodeSpec) *talossim.Node {
	h.t.Helper()

	node, err := h.Fleet.AddNode(spec)
	require.NoError(h.t, err)

	return node
}

// BootCluster starts a cluster. The server knows nothing of it yet.
func (h *Harness) BootCluster(spec talossim.ClusterSpec) *talossim.Cluster {
	h.t.Helper()

	cluster, err := h.Fleet.AddCluster(spec)
	require.NoError(h.t, err)

	return cluster
}

// Talosconfig mints a cluster's talosconfig: an administrator's, unless a spec is given.
func (h *Harness) Talosconfig(cluster *talossim.Cluster, spec ...talossim.TalosconfigSpec) []byte {
	h.t.Helper()

	talosconfig, err := cluster.Talosconfig(append(spec, talossim.TalosconfigSpec{})[0])
	require.NoError(h.t, err)

	return talosconfig
}
