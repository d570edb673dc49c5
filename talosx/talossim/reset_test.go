package talossim_test

import (
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
)

func resetOf(labels ...string) *machine.ResetRequest {
	req := &machine.ResetRequest{Reboot: true, Mode: machine.ResetRequest_SYSTEM_DISK}
	for _, label := range labels {
		req.SystemPartitionsToWipe = append(req.SystemPartitionsToWipe, &machine.ResetPartitionSpec{Label: label, Wipe: true})
	}

	return req
}

func TestADefaultResetGoesDark(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	require.NoError(t, l.admin(worker1).Reset(t.Context(), true, true))
	l.eventually("dark", l.worker.Dark)
	assert.False(t, l.answers(worker1+":50000"))
	assert.Equal(t, []string{"Talos was wiped off the disk of lab-worker-1"}, l.Violations())
}

func TestResettingNamedPartitionsReturnsToMaintenance(t *testing.T) {
	t.Parallel()
	for graceful, members := range map[bool]int{true: 2, false: 3} {
		l := newTrio(t, "")
		req := resetOf("STATE", "EPHEMERAL")
		req.Graceful = graceful
		require.NoError(t, l.admin(cp2).ResetGeneric(t.Context(), req))
		l.awaitMaintenance(l.cp2)
		assert.Equal(t, []string{"system-disk"}, l.ids(l.insecure(cp2), "runtime", "SystemDisks.block"))
		assert.Len(t, l.etcdMembers(cp1), members)
		left := l.cluster.Kubernetes().Nodes()[1]
		assert.Equal(t, []any{"lab-cp-2", false, graceful}, []any{left.Name, left.Ready, left.Cordoned})
		assert.Empty(t, l.Violations())
	}
}

func TestPartitionsWithoutTheWipeFlagDifferByVersion(t *testing.T) {
	t.Parallel()
	req := &machine.ResetRequest{Reboot: true, SystemPartitionsToWipe: []*machine.ResetPartitionSpec{{Label: "STATE"}}}
	old := newTrio(t, "v1.9.6")
	require.NoError(t, old.admin(worker1).ResetGeneric(t.Context(), req))
	old.eventually("dark", old.worker.Dark)

	l := newTrio(t, "v1.10.7")
	before := l.bootID(worker1)
	require.NoError(t, l.admin(worker1).ResetGeneric(t.Context(), req))
	l.awaitReboot(worker1, before)
}

func TestOnlyTheNewestTalosKnowsTheSeparateVolumes(t *testing.T) {
	t.Parallel()
	req := resetOf("STATE", "EPHEMERAL", "ETCD", "CRI", "KUBELET", "LOG")
	assertStatus(t, newTrio(t, "").admin(cp2).ResetGeneric(t.Context(), req), codes.Unknown,
		`failed to get volume status with label "ETCD": resource VolumeStatuses.block.talos.dev(runtime/ETCD@undefined) doesn't exist`)
	l := newTrio(t, "v1.14.0")
	require.NoError(t, l.admin(cp2).ResetGeneric(t.Context(), req))
	l.awaitMaintenance(l.cp2)
}

func TestTheLastControlPlaneSurvivesAGracefulReset(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{})
	l.cluster = l.addCluster(talossim.ClusterSpec{Name: "lab", ControlPlanes: []talossim.NodeSpec{{Address: cp1}}})
	before := l.bootID(cp1)
	require.NoError(t, l.admin(cp1).Reset(t.Context(), true, true))
	l.awaitReboot(cp1, before)
	assert.Empty(t, l.Violations())
}

func TestARebootKeepsTheCordonAndTheEtcdMember(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	l.cp2.EditKubernetesNode(func(node *kubesim.Node) { node.Cordoned = true })
	before, id := l.bootID(cp2), l.etcdMembers(cp1)["lab-cp-2"].Id
	require.NoError(t, l.admin(cp2).Reboot(t.Context()))
	l.awaitReboot(cp2, before)
	l.eventually("Ready", func() bool { return l.readiness()["lab-cp-2"] })
	assert.True(t, l.cluster.Kubernetes().Nodes()[1].Cordoned)
	assert.Equal(t, id, l.etcdMembers(cp2)["lab-cp-2"].Id)
	assert.Equal(t, 1, l.cluster.MostDown())
}

func TestABusyNodeAcknowledgesAndDrops(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{Pace: time.Hour})
	l.cluster = l.addCluster(talossim.ClusterSpec{Name: "lab", ControlPlanes: []talossim.NodeSpec{{Address: cp1}}})
	require.NoError(t, l.admin(cp1).Reboot(t.Context()))
	require.NoError(t, l.admin(cp1).Reset(t.Context(), false, true))
	assert.Equal(t, "rebooting", l.stage(cp1))
	assert.Equal(t, []talossim.Mutation{{Node: l.cluster.Nodes()[0], Method: "Reboot", Detail: "DEFAULT"}}, l.Mutations())
}
