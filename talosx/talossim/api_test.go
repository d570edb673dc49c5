package talossim_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"talos-manager/talosx/talossim"
)

var empty = &emptypb.Empty{}

func drain(stream grpc.ServerStreamingClient[common.Data], err error) (messages []*common.Data, _ error) {
	for err == nil {
		var data *common.Data
		if data, err = stream.Recv(); err == nil {
			messages = append(messages, data)
		}
	}
	if errors.Is(err, io.EOF) {
		return messages, nil
	}

	return messages, err
}

func TestMaintenanceAnswersReadsAndRefusesTheRest(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t, talossim.ClusterSpec{}), t.Context()
	c := l.insecure(blank)

	version, err := c.Version(client.WithNodes(ctx, cp1))
	require.NoError(t, err)
	assert.Equal(t, "v1.13.9", version.Messages[0].Version.Tag)
	assert.Nil(t, version.Messages[0].Metadata, "targets are ignored")
	assert.Nil(t, version.Messages[0].Features)

	hostname, err := c.MachineClient.Hostname(ctx, empty)
	require.NoError(t, err)
	assert.Equal(t, "(none)", hostname.Messages[0].Hostname)

	assertStatus(t, errOf(c.MachineClient.EtcdStatus(ctx, empty)), codes.Unimplemented, "etcd status is only available on control plane nodes")
	assertStatus(t, errOf(c.MachineClient.Reboot(ctx, &machine.RebootRequest{})), codes.PermissionDenied, "not authorized")
	assertStatus(t, errOf(drain(c.MachineClient.Kubeconfig(ctx, empty))), codes.PermissionDenied, "not authorized")

	assert.Equal(t, map[string]int{
		"/machine.MachineService/Version": 1, "/machine.MachineService/Hostname": 1, "/machine.MachineService/EtcdStatus": 1,
		"/machine.MachineService/Reboot": 1, "/machine.MachineService/Kubeconfig": 1,
	}, l.Calls())
}

func TestOldMaintenanceServersHaveNoVersionCall(t *testing.T) {
	t.Parallel()
	l, ctx := emptyLab(t, talossim.Config{}), t.Context()
	for version, hasResource := range map[string]bool{"v1.8.4": false, "v1.9.6": false, "v1.10.9": true, "v1.12.11": true} {
		c := l.insecure(l.addNode(talossim.NodeSpec{Version: version}).Address())
		assertStatus(t, errOf(c.MachineClient.Version(ctx, empty)), codes.Unimplemented, "API is not implemented in maintenance mode")
		assert.Equal(t, codes.Unimplemented, status.Code(errOf(c.MachineClient.Memory(ctx, empty))))
		require.NoError(t, errOf(c.Disks(ctx)))

		if _, err := ids(ctx, c, "runtime", "Versions.runtime"); hasResource {
			require.NoError(t, err)
		} else {
			assertStatus(t, err, codes.PermissionDenied, `resource type "Versions.runtime.talos.dev" is not supported`)
		}
	}
}

func TestRolesAllowWhatARealNodeAllows(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	for role, want := range map[string]string{
		"os:admin":       "version resources etcd reboot secrets kubeconfig reset",
		"os:operator":    "version resources etcd reboot",
		"os:reader":      "version resources etcd",
		"os:etcd:backup": "etcd",
	} {
		c := newLab(t, talossim.ClusterSpec{}).as(role, cp1)
		var allowed []string
		for name, err := range map[string]error{
			"version":    errOf(c.MachineClient.Version(client.WithNode(ctx, worker1), empty)),
			"resources":  errOf(ids(ctx, c, "cluster", "Members.cluster")),
			"secrets":    errOf(ids(client.WithNode(ctx, worker1), c, "network", "OperatorSpecs.net")),
			"etcd":       errOf(c.MachineClient.EtcdStatus(ctx, empty)),
			"kubeconfig": errOf(drain(c.MachineClient.Kubeconfig(ctx, empty))),
			"reboot":     errOf(c.MachineClient.Reboot(client.WithNode(ctx, cp2), &machine.RebootRequest{})),
			"reset":      errOf(c.MachineClient.Reset(client.WithNode(ctx, worker1), &machine.ResetRequest{})),
		} {
			if err == nil {
				allowed = append(allowed, name)
			} else {
				assertStatus(t, err, codes.PermissionDenied, "not authorized")
			}
		}
		assert.ElementsMatch(t, strings.Fields(want), allowed, role)
	}
}

func TestRolesDifferOnOldVersions(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	reader := newLab(t, talossim.ClusterSpec{TalosVersion: "v1.8.4"}).as("os:reader", cp1)
	assertStatus(t, errOf(reader.MachineClient.EtcdStatus(ctx, empty)), codes.PermissionDenied, "not authorized")
	require.NoError(t, errOf(reader.EtcdMemberList(ctx, &machine.EtcdMemberListRequest{})))
	require.NoError(t, errOf(ids(ctx, reader, "k8s", "KubeletSpecs.kubernetes")))

	require.NoError(t, errOf(newLab(t, talossim.ClusterSpec{TalosVersion: "v1.11.6", NoRBAC: true}).as("os:reader", cp1).Kubeconfig(ctx)))
	require.ErrorContains(t, errOf(newLab(t, talossim.ClusterSpec{NoRBAC: true}).as("os:reader", cp1).Kubeconfig(ctx)), "not authorized")
}

func TestEtcdCallsHangUntilBootstrap(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{NotBootstrapped: true})
	c := l.admin(cp1)
	require.NoError(t, errOf(c.Kubeconfig(t.Context())))
	assert.Equal(t, codes.DeadlineExceeded, status.Code(errOf(c.EtcdMemberList(briefly(t), &machine.EtcdMemberListRequest{}))))
	assert.NotContains(t, l.ids(c, "runtime", "Services.v1alpha1"), "etcd")
	assertStatus(t, errOf(drain(c.Logs(t.Context(), "system", 0, "etcd", false, 1))), codes.Unknown, `log "etcd" was not registered`)
	assert.Empty(t, l.cluster.Kubernetes().Nodes())

	l.cluster.Bootstrap()
	reply, err := c.EtcdMemberList(t.Context(), &machine.EtcdMemberListRequest{})
	require.NoError(t, err)
	assert.Equal(t, []string{"lab-cp-1", "lab-cp-2"}, reply.Messages[0].LegacyMembers)
	assert.Equal(t, []string{"https://" + cp1 + ":2380"}, reply.Messages[0].Members[0].PeerUrls)
	assert.Len(t, l.cluster.Kubernetes().Nodes(), 3)
}

func TestEtcdReportsAlarmsAndLearners(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	l.cp2.SetFault(talossim.Fault{EtcdNoSpace: true, EtcdLearner: true})
	c := l.admin(cp2)

	reply, err := c.EtcdStatus(t.Context())
	require.NoError(t, err)
	member := reply.Messages[0].MemberStatus
	assert.True(t, member.IsLearner)
	assert.NotContains(t, []uint64{0, member.MemberId}, member.Leader)

	alarms, err := c.EtcdAlarmList(t.Context())
	require.NoError(t, err)
	require.Len(t, alarms.Messages[0].MemberAlarms, 1)
	assert.Equal(t, member.MemberId, alarms.Messages[0].MemberAlarms[0].MemberId)
}

func TestLogsComeInChunksThatIgnoreLines(t *testing.T) {
	t.Parallel()
	c, ctx := newLab(t, talossim.ClusterSpec{}).as("os:reader", cp1), t.Context()
	for tail, want := range map[int32]int{0: 0, 200: 200, -1: 300, 1 << 30: 300} {
		chunks, err := drain(c.Logs(ctx, "system", 0, "machined", false, tail))
		require.NoError(t, err)
		lines := 0
		for i, chunk := range chunks {
			assert.True(t, len(chunk.Bytes) == 1024 || i == len(chunks)-1)
			lines += strings.Count(string(chunk.Bytes), "\n")
		}
		assert.Equal(t, want, lines)
	}
	assertStatus(t, errOf(drain(c.Logs(ctx, "system", 0, "nope", false, 1))), codes.Unknown, `log "nope" was not registered`)
	assertStatus(t, errOf(drain(c.Logs(ctx, "", 0, "apid", false, 1))), codes.InvalidArgument, "namespace can't be empty")
	assert.Equal(t, codes.DeadlineExceeded, status.Code(errOf(drain(c.Logs(briefly(t), "system", 0, "apid", true, 1)))))
}

func TestDmesgTailSkipsEverything(t *testing.T) {
	t.Parallel()
	c := newLab(t, talossim.ClusterSpec{}).insecure(blank)
	records, err := drain(c.Dmesg(t.Context(), false, false))
	require.NoError(t, err)
	assert.Greater(t, len(records), 200)
	assert.Regexp(t, `^kern:  notice: \[\d{4}-.*Z\]: Linux version`, string(records[0].Bytes))

	records, err = drain(c.Dmesg(t.Context(), false, true))
	require.NoError(t, err)
	assert.Empty(t, records)
}
