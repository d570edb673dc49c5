package talossim_test

import (
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"talos-manager/talosx/talossim"
)

func TestOneBootstrapGathersEveryNode(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{NotBootstrapped: true, VIP: vip})
	require.NoError(t, l.admin(cp2).Bootstrap(t.Context(), &machine.BootstrapRequest{}))
	l.eventually("joined", func() bool { return l.stage(cp1) == "running" && len(l.readiness()) == 3 })
	assert.Len(t, l.etcdMembers(cp1), 2)
	assert.Same(t, l.cp2, l.cluster.VIPHolder())
	assert.Equal(t, codes.AlreadyExists, status.Code(l.admin(cp1).Bootstrap(t.Context(), &machine.BootstrapRequest{})))
	assert.Empty(t, l.Violations())
	assert.Zero(t, l.cluster.MostDown())
}

func TestASecondBootstrapForks(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{Pace: time.Hour})
	l.cluster = l.addCluster(talossim.ClusterSpec{Name: "lab", NotBootstrapped: true, ControlPlanes: []talossim.NodeSpec{{Address: cp1}, {Address: cp2}}})
	require.NoError(t, l.admin(cp1).Bootstrap(t.Context(), &machine.BootstrapRequest{}))
	require.NoError(t, l.admin(cp2).Bootstrap(t.Context(), &machine.BootstrapRequest{}))
	for _, n := range l.cluster.Nodes() {
		n.Reboot()
		assert.Len(t, l.etcdMembers(n.Address()), 1)
	}
	assert.Equal(t, []string{`etcd of "lab" forked: lab-cp-2 was bootstrapped as well`}, l.Violations())
}

func TestMembersLeaveUntilTheLast(t *testing.T) {
	t.Parallel()
	l, ctx := newTrio(t, ""), t.Context()
	forfeit := func(address string) string {
		reply, err := l.admin(address).EtcdForfeitLeadership(ctx, &machine.EtcdForfeitLeadershipRequest{})
		require.NoError(t, err)

		return reply.Messages[0].Member
	}
	assert.Equal(t, "lab-cp-2", forfeit(cp1))
	assert.Empty(t, forfeit(cp1))

	require.NoError(t, l.admin(cp2).EtcdLeaveCluster(ctx, &machine.EtcdLeaveClusterRequest{}))
	assert.NotContains(t, l.ids(l.admin(cp2), "runtime", "Services.v1alpha1"), "etcd")
	assert.False(t, l.answers(cp2+":6443"))
	require.NoError(t, l.admin(cp3).EtcdLeaveCluster(ctx, &machine.EtcdLeaveClusterRequest{}))
	require.ErrorContains(t, l.admin(cp1).EtcdLeaveCluster(ctx, &machine.EtcdLeaveClusterRequest{}), "not enough started members")
	require.ErrorContains(t, errOf(l.admin(cp1).EtcdForfeitLeadership(ctx, &machine.EtcdForfeitLeadershipRequest{})), "only one member")
	assert.Len(t, l.etcdMembers(cp1), 1)
	assert.Len(t, l.Mutations(), 3)
	assert.Empty(t, l.Violations())
}

func TestADeadMemberIsRemovedThroughASurvivor(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	members := l.etcdMembers(cp1)
	remove := func(name string) error {
		return l.admin(cp1).EtcdRemoveMemberByID(t.Context(), &machine.EtcdRemoveMemberByIDRequest{MemberId: members[name].Id})
	}
	l.cp2.SetFault(talossim.Fault{Silent: true})
	require.ErrorContains(t, remove("lab-cp-3"), "etcdserver: unhealthy cluster")
	require.NoError(t, remove("lab-cp-2"))
	assert.Equal(t, codes.NotFound, status.Code(remove("lab-cp-2")))
	assert.Len(t, l.etcdMembers(cp3), 2)
}

func TestWithoutQuorumEtcdAndKubernetesStop(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	l.cp2.SetFault(talossim.Fault{Down: true})
	require.NoError(t, l.admin(cp3).ResetGeneric(t.Context(), resetOf("STATE", "EPHEMERAL")))
	l.eventually("Kubernetes is gone", func() bool { return !l.cp1.APIServerReady() })
	require.ErrorContains(t, errOf(l.admin(cp1).EtcdMemberList(t.Context(), &machine.EtcdMemberListRequest{})), "no leader")
	assert.Equal(t, []string{`etcd of "lab" lost quorum through lab-cp-3`}, l.Violations())
	assert.Equal(t, 2, l.cluster.MostDown())

	l.cp2.SetFault(talossim.Fault{})
	assert.True(t, l.cp1.APIServerReady())
}
