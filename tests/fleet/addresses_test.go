package fleet_test

import (
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

func TestANodeOnSeveralLinksIsOneMachineAndKeepsItsAddress(t *testing.T) {
	for kind, boot := range hostKinds {
		t.Run("known by "+kind, func(t *testing.T) {
			r := newRack(t)
			node := boot(r)[1]
			require.NoError(t, node.Move(lastSpot))
			r.scan()
			before := r.byAddress(idOf)
			require.NoError(t, node.AddAddress(spot2))

			outcomes := r.scan()
			assert.Equal(t, 2, outcomes["changed"]+outcomes["unchanged"], outcomes)
			assert.Equal(t, before, r.byAddress(idOf))
			if node.Cluster() == nil { // only a blank node tells a scan which addresses are its own
				assert.ElementsMatch(t, []string{spot2, lastSpot}, r.Member.MachineAt(lastSpot).Addresses)
			}
		})
	}
}

func TestANodeInTwoNetworksStaysInTheFirstWhileItAnswersThere(t *testing.T) {
	r := newRack(t)
	annex := r.Member.AddNetwork(annexCIDR)
	node := r.BootSpec(talossim.NodeSpec{Address: spot1, ExtraAddresses: []string{annexSpot}})
	r.scan()
	before := r.Member.MachineAt(spot1)

	for _, network := range []string{annex, r.network, annex} {
		assert.Equal(t, counts{"unchanged": 1}, r.Member.Scan(network).Outcomes())
		assert.Equal(t, r.network, r.Member.MachineAt(spot1).Network)
	}

	require.NoError(t, node.Move("127.0.3.1"))
	r.scan()
	r.Member.Scan(annex)
	assert.Equal(t, map[string]string{annexSpot: before.ID}, r.byAddress(idOf))
	assert.Equal(t, annex, r.Member.Machine(before.ID).Network)
}

func TestAProvisionedNodeChangesNetworkThoughItsCertificateKeepsTheOldAddress(t *testing.T) {
	r := newRack(t)
	annex, cluster := r.Member.AddNetwork(annexCIDR), r.BootCluster(pair())
	r.scan()
	before := r.byAddress(idOf)
	require.NoError(t, cluster.Workers()[0].Move(annexSpot))

	r.Member.Scan(annex)
	r.scan()
	r.Member.Scan(annex)

	assert.Equal(t, map[string]string{cp1: before[cp1], annexSpot: before[worker1]}, r.byAddress(idOf))
	assert.Equal(t, "provisioned", r.Member.MachineAt(annexSpot).Lifecycle)
}

func withVIP() talossim.ClusterSpec {
	spec := trio()
	spec.VIP = vip

	return spec
}

func TestFourAnswersFromThreeNodesAndAVIPAreThreeMachines(t *testing.T) {
	r := newRack(t)
	cluster := r.BootCluster(withVIP())

	assert.Equal(t, counts{"new": 3}, r.scan())
	for _, holder := range cluster.ControlPlanes() {
		require.NoError(t, cluster.MoveVIP(holder))
		r.scan()
		assert.ElementsMatch(t, []string{"provisioned", "provisioned", "provisioned"}, slices.Collect(maps.Values(r.byAddress(lifecycleOf))))
	}
}

func TestAfterASyncAVIPIsNobodysAddressAndItsMovingMovesNoMachine(t *testing.T) {
	for _, role := range []string{"os:admin", "os:reader"} {
		t.Run(role, func(t *testing.T) {
			r := newRack(t)
			cluster, id := r.onboard(withVIP(), talossim.TalosconfigSpec{Roles: []string{role}, Endpoints: []string{vip}})
			r.scan()
			r.sync(id)
			before := r.byAddress(idOf)
			require.ElementsMatch(t, []string{cp1, cp2, cp3}, slices.Collect(maps.Keys(before)))

			for _, holder := range slices.Backward(cluster.ControlPlanes()) {
				require.NoError(t, cluster.MoveVIP(holder))
				assert.Equal(t, counts{"unchanged": 3}, r.scan())
				assert.Equal(t, counts{"already_here": 3}, r.sync(id))
				assert.Equal(t, before, r.byAddress(idOf))
			}
			assert.Equal(t, []string{vip}, r.Member.Cluster(id).VIPs)
		})
	}
}

func TestANodeThatAnswersOnlyAtTheVIPDoesNotMoveThere(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(withVIP())
	r.scan()
	r.sync(id)
	before := r.byAddress(idOf)
	r.Dialer.Fail(syscall.EHOSTUNREACH, cluster.VIPHolder().Address()+talosPort)

	r.scan()
	assert.Equal(t, before, r.byAddress(idOf))
	r.sync(id)
	assert.Equal(t, before, r.byAddress(idOf))
}

func TestAVIPThatKubernetesReportsAsANodesAddressIsNotTaken(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(withVIP())
	require.True(t, cluster.Kubernetes().UpdateNode(cluster.VIPHolder().KubernetesName(), func(node *kubesim.Node) {
		node.Addresses = addrs(vip)
	}))

	assert.Equal(t, counts{"created": 3}, r.sync(id))
	assert.Equal(t, map[string]string{cp1: "ready", cp2: "ready", cp3: "ready"}, r.byAddress(statusOf))
}

func TestDualStackNodesAreCountedAsMachinesNotAddresses(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(pair())
	worker := cluster.Workers()[0]
	require.True(t, cluster.Kubernetes().UpdateNode(worker.KubernetesName(), func(node *kubesim.Node) {
		node.Addresses = addrs("::1", worker1)
	}))

	assert.Equal(t, counts{"created": 2}, r.sync(id))
	assert.Equal(t, counts{"already_here": 2}, r.sync(id))
	assert.Equal(t, map[string]string{cp1: "ready", worker1: "ready"}, r.byAddress(statusOf))
}

func TestAnOverlayAddressIsLabelledAndTheMachineStaysPut(t *testing.T) {
	for _, kind := range []talossim.OverlayKind{talossim.Tailscale, talossim.KubeSpan} {
		t.Run(string(kind), func(t *testing.T) {
			const overlay = "127.0.0.100" // sorts before the node's own
			r := newRack(t)
			cluster, id := r.onboard(pair())
			r.sync(id)
			before, worker := r.byAddress(idOf), cluster.Workers()[0]
			require.NoError(t, worker.AddOverlay(kind, overlay))
			cluster.Kubernetes().UpdateNode(worker.KubernetesName(), func(node *kubesim.Node) { node.Addresses = addrs(overlay) })

			assert.Equal(t, counts{"already_here": 2}, r.sync(id))
			assert.Equal(t, before, r.byAddress(idOf))
			assert.Equal(t, []string{overlay}, r.Member.MachineAt(worker1).OverlayAddresses)
		})
	}
}

func TestANetworkWithASiteIsOutOfTheServersReach(t *testing.T) {
	r := newRack(t)
	r.Boot(annexSpot)
	remote := r.Member.AddNetwork(annexCIDR, fields{collections.FieldSite: "edge"})

	response := r.Member.Do(http.MethodPost, harness.ScanPath(remote)+"?wait=true", nil)

	assert.Equal(t, http.StatusBadRequest, response.Status)
	assert.Contains(t, response.Body, "edge")
	assert.Empty(t, r.Dialer.Take())
}

func TestAddressesMatchWithinOneSite(t *testing.T) {
	r := newRack(t)
	remote := r.Member.AddNetwork(rackCIDR, fields{collections.FieldSite: "edge"})
	before := []harness.Machine{
		r.Member.Machine(r.Member.AddMachine(remote, spot1)),
		r.Member.Machine(r.Member.AddMachine(remote, worker1)),
	}
	r.Boot(spot1)
	assert.Equal(t, counts{"new": 1}, r.scan())
	_, id := r.onboard(pair())
	assert.Equal(t, counts{"created": 2}, r.sync(id))

	machines := r.Member.Machines()
	assert.Equal(t, before, machines[:2])
	for _, machine := range machines[2:] {
		assert.Equal(t, r.network, machine.Network)
	}
}

func TestNetworksOnOnePortOfOneSiteMayNotOverlapOrBeHuge(t *testing.T) {
	r := newRack(t)
	for name, tc := range map[string]struct {
		network fields
		want    int
	}{
		"the same":        {fields{collections.FieldCIDR: rackCIDR}, http.StatusBadRequest},
		"inside":          {fields{collections.FieldCIDR: spot1}, http.StatusBadRequest},
		"around":          {fields{collections.FieldCIDR: "127.0.0.0/16"}, http.StatusBadRequest},
		"beside":          {fields{collections.FieldCIDR: "127.0.1.32/27"}, http.StatusOK},
		"on another port": {fields{collections.FieldCIDR: rackCIDR, collections.FieldPort: 50001}, http.StatusOK},
		"at another site": {fields{collections.FieldCIDR: rackCIDR, collections.FieldSite: "edge"}, http.StatusOK},
		"the largest":     {fields{collections.FieldCIDR: "127.1.0.0/16"}, http.StatusOK},
		"too large":       {fields{collections.FieldCIDR: "127.2.0.0/15"}, http.StatusBadRequest},
	} {
		tc.network[collections.FieldName] = name
		response := r.Admin.Do(http.MethodPost, harness.Records(collections.Networks), tc.network)
		assert.Equal(t, tc.want, response.Status, "%s: %s", name, response.Body)
	}
}

func addrs(addresses ...string) []netip.Addr {
	parsed := make([]netip.Addr, len(addresses))
	for i, address := range addresses {
		parsed[i] = netip.MustParseAddr(address)
	}

	return parsed
}

func TestAVIPThatTalosDidNotSetIsNoMachinesAddress(t *testing.T) {
	r := newRack(t)
	spec := trio()
	spec.VIP, spec.ForeignVIP = vip, true
	sim, cluster := r.onboard(spec)
	own := map[string]string{cp1: "provisioned", cp2: "provisioned", cp3: "provisioned"}

	r.scan() // without a credential, it cannot tell the holder's two addresses apart
	r.sync(cluster)
	assert.Equal(t, own, r.byAddress(lifecycleOf))
	assert.Equal(t, []string{cp1}, r.Member.MachineAt(cp1).Addresses)

	require.NoError(t, sim.MoveVIP(sim.Nodes()[1]))
	assert.Equal(t, counts{"unchanged": 3}, r.scan())
	r.sync(cluster)
	assert.Equal(t, own, r.byAddress(lifecycleOf))
}
