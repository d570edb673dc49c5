package fleet_test

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

func TestAMemberIsMatchedByIdentityElseByAddressOrCreated(t *testing.T) {
	r := newRack(t)
	readdressed := r.Boot(spot1)
	r.scan()
	byIdentity := r.annotate(spot1)
	byAddress := r.Member.AddMachine(r.network, worker1)
	cluster, id := r.onboard(pair())
	require.NoError(t, cluster.Join(readdressed, talossim.Worker, ""))
	require.NoError(t, readdressed.Move(worker2))

	assert.Equal(t, counts{"assigned": 2, "created": 1}, r.sync(id))
	assert.Equal(t, map[string]string{cp1: "controlplane", worker1: "worker", worker2: "worker"}, r.byAddress(roleOf))
	assert.Equal(t, byAddress, r.Member.MachineAt(worker1).ID)
	assert.Equal(t, byIdentity.ID, r.Member.MachineAt(worker2).ID)
	assert.Equal(t, note, r.Member.MachineAt(worker2).Notes)
}

func TestARenamedMemberEndsAsOneRecordWhicheverJobSeesItFirst(t *testing.T) {
	for kind, route := range routes {
		t.Run(kind, func(t *testing.T) {
			r := newRack(t)
			cluster, id := r.onboard(pair())
			r.scan()
			r.sync(id)
			before, worker := r.byAddress(idOf), cluster.Workers()[0]
			worker.SetHostname("renamed") // its old Kubernetes Node stays behind

			r.Member.Finish(route(r, id))
			r.sync(id)

			assert.Equal(t, before, r.byAddress(idOf))
			machine := r.Member.MachineAt(worker1)
			assert.Equal(t, []string{"renamed", "ready"}, []string{machine.Hostname, machine.Status})
		})
	}
}

func TestAMemberOutsideEveryNetworkJoinsOneWhenItIsScanned(t *testing.T) {
	r := newRack(t)
	_, id := r.onboard(talossim.ClusterSpec{Name: "prod", ControlPlanes: harness.Nodes(annexSpot)})
	r.sync(id)
	before := r.Member.MachineAt(annexSpot)
	assert.Empty(t, before.Network)

	annex := r.Member.AddNetwork(annexCIDR)
	assert.Zero(t, r.Member.Scan(annex).Counts["new"])

	after := r.Member.MachineAt(annexSpot)
	assert.Equal(t, []string{before.ID, annex, id}, []string{after.ID, after.Network, after.Cluster})
}

func TestTwoRecordsOfOneHostMergeIntoTheOlder(t *testing.T) {
	r := newRack(t)
	node := r.Boot(spot1)
	r.scan()
	older := r.annotate(spot1)
	cluster, id := r.onboard(pair())

	// Provisioned at a new address, it shows a scan nothing that ties it to its first record.
	require.NoError(t, node.Move(worker2))
	node.Reboot()
	require.NoError(t, cluster.Join(node, talossim.Worker, ""))
	require.Equal(t, counts{"new": 3, "unreachable": 1}, r.scan())
	newer := r.Member.MachineAt(worker2)
	r.Member.Update(collections.Machines, newer.ID, fields{
		collections.FieldNotes: "new fans", collections.FieldLabels: map[string]string{"gpu": "yes"},
	})

	r.sync(id)

	require.Len(t, r.Member.Machines(), 3)
	merged := r.Member.MachineAt(worker2)
	assert.Equal(t, []string{older.ID, older.FirstSeen, id, "provisioned"}, []string{merged.ID, merged.FirstSeen, merged.Cluster, merged.Lifecycle})
	assert.Contains(t, merged.Notes, note)
	assert.Contains(t, merged.Notes, "new fans")
	assert.Equal(t, map[string]string{"rack": "4", "gpu": "yes"}, merged.Labels)
	assert.Equal(t, counts{"unchanged": 3}, r.scan())
}

func TestASecondSyncIsAllAlreadyHereAndChangesNothing(t *testing.T) {
	r := newRack(t)
	_, id := r.onboard(trio(worker1))
	r.scan()
	assert.Equal(t, counts{"assigned": 4}, r.sync(id))
	before := r.Member.Machines()

	assert.Equal(t, counts{"already_here": 4}, r.sync(id))
	after := r.Member.Machines()
	require.Len(t, after, len(before))
	for i := range after {
		assert.Equal(t, undated(before[i]), undated(after[i]))
	}
}

func TestAMachineThatLeftIsMissingUntilAPersonReleasesIt(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(pair())
	r.sync(id)
	left, worker := r.annotate(worker1), cluster.Workers()[0]
	worker.ResetWith(talossim.ResetSpec{DeleteKubernetesNode: true})
	worker.Unplug()

	for range 2 {
		assert.Equal(t, counts{"already_here": 1, "missing": 1}, r.sync(id))
		assert.Equal(t, id, r.Member.Machine(left.ID).Cluster)
		assert.Equal(t, "degraded", r.Member.Cluster(id).Status)
	}

	r.Member.Release(left.ID)
	assert.Equal(t, counts{"already_here": 1}, r.sync(id))
	assert.Equal(t, "ready", r.Member.Cluster(id).Status)
	released := r.Member.Machine(left.ID)
	assert.Equal(t, []string{"", "unassigned", note}, []string{released.Cluster, released.Status, released.Notes})
}

func TestAMemberRecordedInAnotherClusterIsElsewhereUntilReleased(t *testing.T) {
	r := newRack(t)
	first, firstID := r.onboard(pair())
	second, secondID := r.onboard(talossim.ClusterSpec{Name: "test", ControlPlanes: harness.Nodes(cp2)})
	r.sync(firstID)
	machine, worker := r.Member.MachineAt(worker1), first.Workers()[0]
	worker.ResetWith(talossim.ResetSpec{DeleteKubernetesNode: true})
	require.NoError(t, second.Join(worker, talossim.Worker, ""))

	assert.Equal(t, counts{"created": 1, "elsewhere": 1}, r.sync(secondID))
	assert.Equal(t, firstID, r.Member.MachineAt(worker1).Cluster)
	assert.Equal(t, counts{"already_here": 1, "missing": 1}, r.sync(firstID))

	r.Member.Release(machine.ID)
	assert.Equal(t, counts{"already_here": 1, "assigned": 1}, r.sync(secondID))
	assert.Equal(t, secondID, r.Member.Machine(machine.ID).Cluster)
}

func TestAClustersWordAloneTakesOverNoMachine(t *testing.T) {
	for name, claim := range map[string]func(claimant *talossim.Cluster, target *talossim.Node){
		"a member reports its UUID": func(claimant *talossim.Cluster, target *talossim.Node) {
			claimant.Nodes()[0].SetUUID(target.UUID())
		},
		"Kubernetes lists its UUID and address": func(claimant *talossim.Cluster, target *talossim.Node) {
			target.SetFault(down)
			claimant.Kubernetes().PutNode(kubesim.Node{Name: "claimed", UUID: target.UUID(), Addresses: addrs(spot1), Ready: true})
		},
		"it joined at an address that is not recorded": func(claimant *talossim.Cluster, target *talossim.Node) {
			assert.NoError(t, target.Move("127.0.2.2"))
			assert.NoError(t, claimant.Join(target, talossim.Worker, ""))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			target := r.Boot(spot1)
			r.scan()
			before := r.annotate(spot1)
			neighbour := r.NewUser(collections.RoleMember)
			claimant := r.BootCluster(talossim.ClusterSpec{Name: "other", ControlPlanes: harness.Nodes(annexSpot)})
			id := neighbour.Onboard(r.Talosconfig(claimant))
			claim(claimant, target)

			// It is the owner's rights that count, not those of whoever presses the button.
			assert.Zero(t, r.Admin.Sync(id).Counts["assigned"])
			known := len(r.Admin.Machines())
			r.Admin.Sync(id)

			assert.Len(t, r.Admin.Machines(), known)
			after := r.Member.Machine(before.ID)
			before.DuplicateUUID = after.DuplicateUUID
			assert.Equal(t, undated(before), undated(after))
			assert.Equal(t, http.StatusNotFound, neighbour.Do(http.MethodGet, harness.Records(collections.Machines, before.ID), nil).Status)
		})
	}
}

func TestAClusterTakesAMachineByCertificateOrByItsOwnersRights(t *testing.T) {
	for name, tc := range map[string]struct {
		answers, editor, taken bool
	}{
		"its address shows the CA": {answers: true, taken: true},
		"the owner can edit it":    {editor: true, taken: true},
		"neither":                  {},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			node := r.Boot(spot1)
			r.scan()
			machine := r.Member.MachineAt(spot1)
			neighbour := r.NewUser(collections.RoleMember)
			cluster := r.BootCluster(talossim.ClusterSpec{Name: "other", ControlPlanes: harness.Nodes(annexSpot)})
			id := neighbour.Onboard(r.Talosconfig(cluster))
			require.NoError(t, cluster.Join(node, talossim.Worker, ""))
			if !tc.answers {
				r.Dialer.Fail(syscall.ECONNREFUSED, spot1+talosPort)
			}
			if tc.editor {
				r.Member.Share(collections.FieldNetwork, r.network, neighbour, collections.LevelEditor)
			}

			neighbour.Sync(id)

			assert.Equal(t, tc.taken, r.Member.Machine(machine.ID).Cluster == id)
		})
	}
}
