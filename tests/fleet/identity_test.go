package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// hostKinds are the ways in which a host shows a scan who it is. Each boots two hosts.
// The tables in jobs/internal/scan have the variations on these.
var hostKinds = map[string]func(r rack) []*talossim.Node{
	"a UUID": func(r rack) []*talossim.Node { return twoLike(r, talossim.NodeSpec{}) },
	"a certificate": func(r rack) []*talossim.Node {
		return r.BootCluster(talossim.ClusterSpec{Name: "prod", ControlPlanes: harness.Nodes(spot1, spot2)}).Nodes()
	},
	"MACs, with no UUID": func(r rack) []*talossim.Node { return twoLike(r, talossim.NodeSpec{NoSMBIOS: true}) },
}

func twoLike(r rack, spec talossim.NodeSpec) []*talossim.Node {
	first, second := spec, spec
	first.Address, second.Address = spot1, spot2

	return []*talossim.Node{r.BootSpec(first), r.BootSpec(second)}
}

func TestAKnownIdentityAtANewAddressIsTheSameRecord(t *testing.T) {
	for kind, boot := range hostKinds {
		t.Run("known by "+kind, func(t *testing.T) {
			r := newRack(t)
			nodes := boot(r)
			require.Equal(t, counts{"new": 2}, r.scan())
			first, second := r.annotate(spot1), r.Member.MachineAt(spot2)

			require.NoError(t, r.Fleet.Swap(nodes[0], nodes[1]))
			assert.Equal(t, counts{"moved": 2}, r.scan())
			assert.Equal(t, map[string]string{spot1: second.ID, spot2: first.ID}, r.byAddress(idOf))

			require.NoError(t, nodes[0].Move(lastSpot))
			assert.Equal(t, counts{"moved": 1, "unchanged": 1}, r.scan())
			assert.Equal(t, map[string]string{spot1: second.ID, lastSpot: first.ID}, r.byAddress(idOf))
			assert.Equal(t, note, r.Member.Machine(first.ID).Notes)
		})
	}
}

func TestAMachineKeepsItsRecordThroughProvisioningAndReset(t *testing.T) {
	r := newRack(t)
	node := r.Boot(worker2)
	r.scan()
	blank := r.annotate(worker2)

	require.NoError(t, r.BootCluster(pair()).Join(node, talossim.Worker, "joined"))
	assert.Equal(t, counts{"new": 2, "changed": 1}, r.scan())
	joined := r.Member.MachineAt(worker2)
	assert.Equal(t, []string{blank.ID, blank.UUID, "joined", "provisioned"}, []string{joined.ID, joined.UUID, joined.Hostname, joined.Lifecycle})

	node.Reset()
	require.NoError(t, node.Move(spot1))
	assert.Equal(t, counts{"moved": 1, "unchanged": 2}, r.scan())
	reset := r.Member.MachineAt(spot1)
	assert.Equal(t, []string{blank.ID, note, "maintenance"}, []string{reset.ID, reset.Notes, reset.Lifecycle})
}

func TestHostsThatShareAUUIDStayTwoFlaggedMachines(t *testing.T) {
	r := newRack(t)
	r.Boot(lastSpot)
	r.BootSpec(talossim.NodeSpec{Address: spot2, UUID: someUUID})
	r.scan()
	first := r.annotate(spot2)
	r.BootSpec(talossim.NodeSpec{Address: spot1, UUID: someUUID})

	assert.Equal(t, 1, r.scan()["new"])
	assert.Equal(t, counts{"unchanged": 3}, r.scan())
	assert.Equal(t, first.ID, r.Member.MachineAt(spot2).ID)
	assert.True(t, r.Member.MachineAt(spot1).DuplicateUUID)
	assert.True(t, r.Member.MachineAt(spot2).DuplicateUUID)
	assert.False(t, r.Member.MachineAt(lastSpot).DuplicateUUID)
}

func TestATwinNeverInheritsTheFirstMachinesCluster(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(pair())
	r.scan()
	r.sync(id)
	first, worker := r.annotate(worker1), cluster.Workers()[0]
	worker.SetFault(down)
	r.BootSpec(talossim.NodeSpec{Address: spot1, UUID: worker.UUID()})

	assert.Equal(t, counts{"new": 1, "unchanged": 1, "unreachable": 1}, r.scan())
	r.sync(id)
	twin, kept := r.Member.MachineAt(spot1), r.Member.MachineAt(worker1)
	assert.Empty(t, twin.Cluster)
	assert.Empty(t, twin.Notes)
	assert.Equal(t, []string{first.ID, id, note}, []string{kept.ID, kept.Cluster, kept.Notes})
}

func TestMembersWithOneUUIDStayApartInASync(t *testing.T) {
	for _, uuid := range []string{someUUID, talossim.ZeroUUID} {
		t.Run(uuid, func(t *testing.T) {
			r := newRack(t)
			spec := pair()
			spec.Workers = []talossim.NodeSpec{{Address: worker1, UUID: uuid}, {Address: worker2, UUID: uuid}}
			cluster, id := r.onboard(spec)
			cluster.Workers()[1].SetReady(false)

			assert.Equal(t, counts{"created": 3}, r.sync(id))
			assert.Equal(t, counts{"already_here": 3}, r.sync(id))
			assert.Equal(t, map[string]string{cp1: "ready", worker1: "ready", worker2: "not_ready"}, r.byAddress(statusOf))
			assert.Equal(t, uuid == someUUID, r.Member.MachineAt(worker2).DuplicateUUID)
		})
	}
}

func TestAMachineMovesOnlyToANetworkWhoseOwnerCanEditIt(t *testing.T) {
	for level, moves := range map[string]bool{"": false, collections.LevelViewer: false, collections.LevelEditor: true} {
		t.Run("access "+level, func(t *testing.T) {
			r := newRack(t)
			node := r.Boot(spot1)
			r.scan()
			before := r.annotate(spot1)
			neighbour := r.NewUser(collections.RoleMember)
			annex := neighbour.AddNetwork(annexCIDR)
			if level != "" {
				r.Member.Share(collections.FieldNetwork, r.network, neighbour, level)
			}
			require.NoError(t, node.Move(annexSpot))

			// It is the owner's rights that count, not those of whoever presses the button.
			run := r.Admin.Scan(annex)

			after := r.Admin.Machine(before.ID)
			if moves {
				assert.Equal(t, counts{"moved": 1}, run.Outcomes())
				assert.Equal(t, []string{annex, annexSpot, note}, []string{after.Network, after.Address, after.Notes})

				return
			}
			assert.Equal(t, []string{r.network, spot1}, []string{after.Network, after.Address})
			assert.Empty(t, neighbour.MachineAt(annexSpot).Notes)
			assert.Equal(t, counts{"unchanged": 1}, neighbour.Scan(annex).Outcomes())
		})
	}
}
