package runbooks_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// kubernetesNode returns the Node of that name, or nil.
func (r *rig) kubernetesNode(name string) *kubesim.Node {
	nodes := r.sim.Kubernetes().Nodes()
	if i := slices.IndexFunc(nodes, func(node kubesim.Node) bool { return node.Name == name }); i >= 0 {
		return &nodes[i]
	}

	return nil
}

// pin puts a pod on node that its budget allows nobody to evict.
func (r *rig) pin(node *talossim.Node) {
	labels := map[string]string{"app": "db"}
	r.sim.Kubernetes().PutPod(kubesim.Pod{Namespace: "shop", Name: "db-0", Node: node.KubernetesName(), Labels: labels, Controller: "ReplicaSet"})
	r.sim.Kubernetes().PutBudget(kubesim.Budget{Namespace: "shop", Name: "db-primary", Selector: labels})
}

func TestARemovedWorkerIsDrainedResetAndBlankAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2})
	worker := r.sim.Workers()[0]
	name, machine := worker.KubernetesName(), r.machine(worker)
	r.sim.Kubernetes().PutPod(kubesim.Pod{Namespace: "shop", Name: "web-1", Node: name, Controller: "ReplicaSet"})

	r.run(r.request(intent.RemoveNode, worker, nil))

	assert.Equal(t, []string{"Reset " + worker.Serial()}, r.mutations())
	assert.Contains(t, fmt.Sprint(r.sim.Kubernetes().Writes()), "evict shop/web-1")
	assert.Nil(t, r.kubernetesNode(name))
	assert.False(t, worker.Dark(), "Talos stays on the disk")

	after := r.owner.Machine(machine)
	assert.Equal(t, []string{"maintenance", "unassigned", ""}, []string{after.Lifecycle, after.Status, after.Cluster})
	assert.Equal(t, "ready", r.owner.Cluster(r.cluster).Status)
}

func TestRemovingAControlPlaneSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()
	killedAtEveryStep(t, func(t *testing.T) (*rig, string) {
		r := newRig(t, rigSpec{controlPlanes: 3})

		return r, r.request(intent.RemoveNode, r.sim.ControlPlanes()[2], nil)
	})
}

func TestTheEtcdLeaderLeavesEtcdAndTheEndpoints(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3})
	leader := r.sim.ControlPlanes()[0]
	id := r.request(intent.RemoveNode, leader, nil)

	assert.Contains(t, fmt.Sprint(r.plan(id).Warnings), "etcd will have 2 members")
	r.run(id)

	serial := " " + leader.Serial()
	assert.Equal(t, []string{"EtcdForfeitLeadership" + serial, "EtcdLeaveCluster" + serial, "Reset" + serial}, r.mutations())
	assert.ElementsMatch(t, []string{rigAddress(2), rigAddress(3)}, r.owner.Cluster(r.cluster).Endpoints)
}

func TestABlockedDrainOfAReadyNodeAbortsAndLiftsOnlyOurCordon(t *testing.T) {
	t.Parallel()
	for name, cordoned := range map[string]bool{"our cordon": false, "someone else's": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigSpec{workers: 1})
			worker := r.sim.Workers()[0]
			r.pin(worker)
			r.sim.Kubernetes().PutPod(kubesim.Pod{Namespace: "shop", Name: "debug", Node: worker.KubernetesName()})
			r.sim.Kubernetes().UpdateNode(worker.KubernetesName(), func(node *kubesim.Node) { node.Cordoned = cordoned })
			id := r.request(intent.RemoveNode, worker, intent.RemoveNodeParams{DrainTimeout: "1s", EvictBarePods: true})

			forecast := fmt.Sprint(r.plan(id).Warnings)
			assert.Contains(t, forecast, "db-primary")
			assert.Contains(t, forecast, "shop/debug")

			record, err := r.try(id)
			require.Error(t, err)
			assert.Equal(t, intent.Failed, record.State)
			assert.Contains(t, record.Error, "db-0")
			assert.Empty(t, r.mutations())
			assert.Equal(t, cordoned, r.kubernetesNode(worker.KubernetesName()).Cordoned)
		})
	}
}

func TestABlockedDrainOfANodeThatIsNotReadyOnlyWarns(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	r.pin(worker)
	worker.SetReady(false)

	record := r.run(r.request(intent.RemoveNode, worker, intent.RemoveNodeParams{DrainTimeout: "1s"}))

	assert.Contains(t, record.Steps[0].Message, "Warning")
	assert.Nil(t, worker.Cluster())
}

func TestRemovalRefusesTheLastControlPlaneAndALossOfQuorum(t *testing.T) {
	t.Parallel()
	lone := newRig(t, rigSpec{workers: 1})
	assert.Contains(t, fmt.Sprint(lone.draft(lone.request(intent.RemoveNode, lone.sim.ControlPlanes()[0], nil)).Blockers), "last control plane")

	r := newRig(t, rigSpec{controlPlanes: 3})
	id := r.request(intent.RemoveNode, r.sim.ControlPlanes()[1], nil)
	r.sim.ControlPlanes()[2].SetFault(talossim.Fault{Down: true})

	record, err := r.try(id)
	require.Error(t, err)
	assert.Contains(t, fmt.Sprint(record.Plan.Blockers), "would lose its quorum")
	assert.Empty(t, r.mutations())
}

func TestADeadControlPlaneIsRemovedThroughASurvivor(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3})
	dead := r.sim.ControlPlanes()[2]
	name, machine := dead.KubernetesName(), r.machine(dead)

	early := r.request(intent.RemoveNode, dead, intent.RemoveNodeParams{Dead: true})
	assert.Contains(t, fmt.Sprint(r.draft(early).Blockers), "is not dead")
	r.act(early, "cancel")

	dead.SetFault(talossim.Fault{Down: true})
	plain := r.request(intent.RemoveNode, dead, nil)
	assert.Equal(t, "dead", r.draft(plain).Blockers[0].Param)
	r.act(plain, "cancel")

	record := r.run(r.request(intent.RemoveNode, dead, intent.RemoveNodeParams{Dead: true}))

	assert.Contains(t, fmt.Sprint(record.Plan.Warnings), "still holds the cluster's secrets")
	require.Len(t, r.Fleet.Mutations(), 1)
	assert.Equal(t, "EtcdRemoveMemberByID", r.Fleet.Mutations()[0].Method)
	assert.Nil(t, r.kubernetesNode(name))
	assert.Empty(t, r.owner.Machine(machine).Cluster, "though discovery still lists it")
	assert.Equal(t, "ready", r.owner.Cluster(r.cluster).Status)
}

func TestAnotherMemberAtThePlannedAddressIsNotReset(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2})
	planned, other := r.sim.Workers()[0], r.sim.Workers()[1]
	id := r.request(intent.RemoveNode, planned, nil)
	r.runUntil(id, "before reset 1")
	require.NoError(t, r.Fleet.Swap(planned, other))

	record, err := r.try(id)

	require.Error(t, err)
	assert.Contains(t, record.Error, "a different host answers")
	assert.Empty(t, r.mutations())
}

func TestAResetMachineThatIsNotFoundAgainIsANoteAndNoFailure(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	id := r.request(intent.RemoveNode, worker, nil)
	r.runUntil(id, "before find 1")
	worker.Unplug()

	record := r.run(id, "--reboot-timeout", "300ms")

	assert.Contains(t, record.Steps[len(record.Steps)-1].Message, "not found again")
}

func requestDestruction(r *rig) string {
	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"protected": false, "status": "deleting"})

	return r.request(intent.DestroyCluster, nil, intent.DestroyClusterParams{Confirm: "prod"})
}

func TestDestroyingAClusterReturnsEveryMachineToMaintenance(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2})
	controlPlane := r.sim.ControlPlanes()[0]

	record, err := r.try(requestDestruction(r))

	require.NoError(t, err, record.Error)
	require.Len(t, r.mutations(), 3)
	assert.Equal(t, "Reset "+controlPlane.Serial(), r.mutations()[2], "workers go first")
	for _, machine := range r.owner.Machines() {
		assert.Equal(t, []string{"maintenance", "unassigned"}, []string{machine.Lifecycle, machine.Status}, machine.Address)
	}
}

func TestDestructionSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()
	killedAtEveryStep(t, func(t *testing.T) (*rig, string) {
		r := newRig(t, rigSpec{workers: 1})

		return r, requestDestruction(r)
	})
}

func TestProtectingAClusterAgainStopsItsDestruction(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	id := requestDestruction(r)
	r.runUntil(id, "before reset 1")
	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"protected": true})

	_, err := r.try(id)

	require.Error(t, err)
	assert.Empty(t, r.mutations())
}
