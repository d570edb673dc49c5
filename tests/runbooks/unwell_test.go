package runbooks_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

var (
	acceptingUnwell = harness.Fields{intent.AcceptParam: []intent.Code{intent.ClusterUnwell}}
	apiServerFails  = talossim.Fault{APIServerNotReady: true}
	schedulerFails  = talossim.Fault{CrashingPods: []string{"kube-scheduler"}}
)

func (r *rig) whenChanged(react func(*talossim.Node)) {
	r.Fleet.OnMutation(func(mutation talossim.Mutation) talossim.Reply {
		react(mutation.Node)

		return talossim.Deliver
	})
}

func TestTheGateHoldsForAControlPlaneThatOnlyKubernetesCallsReady(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3, workers: 1})
	sick := r.sim.ControlPlanes()[2]
	id := r.request(intent.Reboot, r.sim.Workers()[0], nil)

	for reason, fault := range map[string]talossim.Fault{
		"has an API server that does not serve":                apiServerFails,
		"has kube-scheduler not ready: CrashLoopBackOff":       schedulerFails,
		"has the unmet condition services: trustd not healthy": {UnhealthyServices: []string{"trustd"}},
	} {
		sick.SetFault(fault)
		r.halts(id, intent.Paused, sick.Hostname()+" "+reason, "--gate-timeout", "100ms")
		require.Empty(t, r.mutations())
	}

	sick.SetFault(talossim.Fault{})
	r.run(id)
}

func TestAControlPlaneRestartsOnlyWhileEveryAPIServerServes(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3})
	planes := r.sim.ControlPlanes()
	r.whenChanged(func(node *talossim.Node) {
		for _, other := range planes {
			assert.True(t, other == node || other.APIServerReady(), "%s restarted while %s did not serve", node.Hostname(), other.Hostname())
		}
	})

	r.run(r.request(intent.Reboot, nil, nil))

	assert.Len(t, r.mutations(), 3)
}

func TestARestartAfterWhichTheAPIServerStaysDownStopsTheRollout(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3})
	r.whenChanged(func(node *talossim.Node) { node.SetFault(apiServerFails) })

	r.halts(r.request(intent.Reboot, nil, nil), intent.Failed, "has an API server that does not serve", "--reboot-timeout", "3s")

	assert.Len(t, r.mutations(), 1)
}

func TestARolloutGoesOnWhereOnlyTheEndpointCanBeReached(t *testing.T) {
	t.Parallel()
	vip := rigAddress(9)
	r := newRig(t, rigSpec{controlPlanes: 3, cluster: func(spec *talossim.ClusterSpec) { spec.VIP = vip }})
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		if strings.HasSuffix(address, ":6443") && address != vip+":6443" {
			return nil, harness.DialError(syscall.ECONNREFUSED)
		}

		return r.Fleet.Dial(ctx, network, address)
	}

	id := r.request(intent.Reboot, nil, nil)
	require.NoError(t, r.owner.StartCommandDialling(dial, slices.Concat([]string{"run", id, "--yes"}, r.runnerFlags())...).Err())

	assert.Len(t, r.mutations(), 3)
	assert.Empty(t, r.Fleet.Violations())
}

func TestNodesThatAreNotReadyRestartOnceThatIsAccepted(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3, workers: 1})
	for _, node := range r.sim.Nodes() {
		node.SetReady(false)
	}
	r.setVolume("degraded")
	r.gateOnVolumes("volumes")
	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"after_node_hook": repairJob})

	refused := r.request(intent.Reboot, nil, nil)
	plan := r.halts(refused, intent.Paused, "is not Ready", "--gate-timeout", "100ms").Plan
	assert.Equal(t, intent.ClusterUnwell, plan.Notices[0].Code)
	assert.Contains(t, fmt.Sprint(plan.Warnings), `"accept": ["cluster_unwell"]`)
	r.act(refused, "cancel")

	plan = r.run(r.request(intent.Reboot, nil, acceptingUnwell)).Plan

	assert.True(t, plan.Notices[0].Accepted)
	assert.NotContains(t, actionsOf(*plan), "drain")
	assert.NotContains(t, actionsOf(*plan), "hook")
	assert.Len(t, r.mutations(), 4)
	assert.Equal(t, 1, r.sim.MostDown())
}

func TestAnAcceptedRolloutTakesTheUnwellFirstAndStopsAtWhatGetsWorse(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2})
	well, sick := r.sim.Workers()[0], r.sim.Workers()[1]
	sick.SetReady(false)
	id := r.request(intent.Reboot, nil, acceptingUnwell)
	r.runUntil(id, "before gate 2")
	require.Len(t, r.mutations(), 1)

	well.SetReady(false)
	record := r.halts(id, intent.Paused, well.Hostname()+" is not Ready", "--gate-timeout", "100ms")
	assert.NotContains(t, record.Error, sick.Hostname())
	well.SetReady(true)

	sick.SetFault(talossim.Fault{UnhealthyServices: []string{"cri"}})
	r.halts(id, intent.Paused, sick.Hostname()+" has the unmet condition services", "--gate-timeout", "100ms")
	sick.SetFault(talossim.Fault{})

	r.run(id)
	assert.Equal(t, []string{"Reboot " + sick.Serial(), "Reboot " + well.Serial()}, r.mutations()[1:])
}

func TestAcceptingSparesNeitherTheQuorumNorTheLastAPIServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3})
	planes := r.sim.ControlPlanes()

	planes[2].SetFault(talossim.Fault{Down: true})
	one := r.request(intent.Reboot, planes[1], acceptingUnwell)
	assert.Equal(t, intent.QuorumLost, r.draft(one).Blockers[0].Code)
	r.act(one, "cancel")

	planes[0].SetFault(apiServerFails)
	planes[2].SetFault(apiServerFails)
	id := r.request(intent.Reboot, nil, acceptingUnwell)
	record := r.halts(id, intent.Paused, planes[1].Hostname()+" has the last API server that serves", "--gate-timeout", "2s")
	assert.Contains(t, fmt.Sprint(record.Plan.Warnings), "it will wait until another one does")
	assert.ElementsMatch(t, []string{"Reboot " + planes[0].Serial(), "Reboot " + planes[2].Serial()}, r.mutations())

	planes[0].SetFault(talossim.Fault{})
	r.run(id)
}

func TestARepairReachesAClusterWhoseAPICannotBeRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3, workers: 1})
	for _, node := range r.sim.ControlPlanes() {
		node.SetFault(talossim.Fault{CrashingPods: []string{"kube-apiserver"}})
	}
	id := r.request(intent.Reboot, nil, acceptingUnwell)
	r.runUntil(id, "before gate 3")
	require.Len(t, r.mutations(), 2)

	// Once the API is back, what it hid is no longer excused.
	for _, node := range r.sim.ControlPlanes() {
		node.SetFault(talossim.Fault{})
	}
	r.Eventually("the cluster is well", func() bool { r.owner.Sync(r.cluster); return r.owner.Cluster(r.cluster).Status == "ready" })
	r.runUntil(id, "before gate 2")
	worker := r.sim.Workers()[0]
	worker.SetReady(false)
	r.halts(id, intent.Paused, worker.Hostname()+" is not Ready", "--gate-timeout", "100ms")

	worker.SetReady(true)
	r.run(id)
	assert.Len(t, r.mutations(), 4)
}

func TestARemovalPassesTheGateButForItsNodeAndCordons(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3, workers: 1})
	planes := r.sim.ControlPlanes()
	cordonByHand(r.sim.Workers()[0])
	planes[2].SetFault(schedulerFails)
	planes[1].SetFault(apiServerFails)
	id := r.request(intent.RemoveNode, planes[2], nil)

	r.halts(id, intent.Paused, planes[1].Hostname()+" has an API server that does not serve", "--gate-timeout", "100ms")
	require.Empty(t, r.mutations())

	planes[1].SetFault(talossim.Fault{})
	r.run(id)
}

func TestANodeOlderThanTalos18IsNeitherRestartedNorReset(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	version, err := proto.Marshal(&machineapi.VersionResponse{Messages: []*machineapi.Version{{Version: &machineapi.VersionInfo{Tag: "v1.7.7"}}}})
	require.NoError(t, err)
	worker.SetFault(talossim.Fault{Replies: map[string][]byte{"Version": version}})

	for _, request := range []func() string{
		func() string { return r.request(intent.Reboot, nil, acceptingUnwell) },
		func() string { return r.request(intent.RemoveNode, worker, nil) },
		func() string { return requestDestruction(r) },
	} {
		id := request()
		blockers := r.draft(id).Blockers
		require.Len(t, blockers, 1)
		assert.Equal(t, intent.TalosTooOld, blockers[0].Code)
		r.act(id, "cancel")
	}
}
