package talossim_test

import (
	"context"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"talos-manager/talosx/talossim"
)

func TestDialReachesNothingButTheSimulator(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t, talossim.ClusterSpec{}), t.Context()
	outside, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = outside.Close() })

	require.ErrorIs(t, errOf(l.Dial(ctx, "tcp", outside.Addr().String())), syscall.EHOSTUNREACH)
	require.ErrorIs(t, errOf(l.Dial(ctx, "tcp", "[::1]:50000")), syscall.ENETUNREACH)
	require.ErrorIs(t, errOf(l.Dial(ctx, "tcp", cp1+":22")), syscall.ECONNREFUSED)
	require.ErrorContains(t, errOf(l.Dial(ctx, "tcp", "localhost:50000")), "no such host")

	require.NoError(t, l.SetName("talos.example", cp2))
	assert.Equal(t, "lab-cp-2", l.certificate("talos.example").Subject.CommonName)

	l.Close()
	require.ErrorIs(t, errOf(l.Dial(ctx, "tcp", cp1+":50000")), syscall.ENETUNREACH)
}

func TestADeadNodeRefusesOrDropsPackets(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t, talossim.ClusterSpec{}), t.Context()
	proxy := l.admin(cp1)
	open, err := l.handshake(blank+":50000", unverified())
	require.NoError(t, err)

	l.blank.SetFault(talossim.Fault{Down: true})
	for err == nil { // ends only if the connection was cut
		_, err = open.Read(make([]byte, 64))
	}
	require.ErrorIs(t, errOf(l.Dial(ctx, "tcp", blank+":50000")), syscall.ECONNREFUSED)

	l.worker.SetFault(talossim.Fault{Silent: true})
	require.ErrorIs(t, errOf(l.Dial(briefly(t), "tcp", worker1+":50000")), context.DeadlineExceeded)
	assert.Equal(t, codes.DeadlineExceeded, status.Code(errOf(proxy.Version(client.WithNode(briefly(t), worker1)))))

	l.worker.Unplug()
	require.ErrorIs(t, errOf(l.Dial(ctx, "tcp", worker1+":50000")), syscall.EHOSTUNREACH)
	assert.NotEqual(t, l.worker.UUID(), l.addNode(talossim.NodeSpec{Address: worker1}).UUID())
}

func TestAFirewalledNodeAnswersThroughItsCluster(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	l.worker.SetFault(talossim.Fault{Firewalled: true})
	require.ErrorIs(t, errOf(l.Dial(briefly(t), "tcp", worker1+":50000")), context.DeadlineExceeded)
	require.NoError(t, errOf(l.admin(cp1).Version(client.WithNode(t.Context(), worker1))))
	assert.True(t, l.readiness()["lab-worker-1"])
}

func TestAHungNodeAnswersOnceItRecovers(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]talossim.Fault{
		"handshake": {HangHandshake: true}, "all calls": {Hang: true}, "one call": {HangMethods: []string{"Version"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, talossim.ClusterSpec{})
			l.blank.SetFault(fault)
			assert.Equal(t, codes.DeadlineExceeded, status.Code(errOf(l.insecure(blank).Version(briefly(t)))))
			l.blank.SetFault(talossim.Fault{})
			require.NoError(t, errOf(l.insecure(blank).Version(t.Context())))
		})
	}
}

func TestASlowNodeTakesItsTime(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	l.worker.SetFault(talossim.Fault{Delay: 100 * time.Millisecond})
	c, start := l.admin(cp1), time.Now()
	require.NoError(t, errOf(c.Version(client.WithNode(t.Context(), worker1))))
	assert.GreaterOrEqual(t, time.Since(start), 100*time.Millisecond)
}

func TestAResourceTypeCanBeDeniedUnknownOrEmpty(t *testing.T) {
	t.Parallel()
	l, kinds := newLab(t, talossim.ClusterSpec{}), []string{"Disks.block.talos.dev"}
	c := l.insecure(blank)

	l.blank.SetFault(talossim.Fault{DeniedResources: kinds})
	assertStatus(t, errOf(ids(t.Context(), c, "runtime", "Disks.block")), codes.PermissionDenied, "not authorized")
	l.blank.SetFault(talossim.Fault{UnsupportedResources: kinds})
	assertStatus(t, errOf(ids(t.Context(), c, "runtime", "Disks.block")), codes.PermissionDenied, `resource type "Disks.block.talos.dev" is not supported`)
	l.blank.SetFault(talossim.Fault{MissingResources: kinds})
	assert.Empty(t, l.ids(c, "runtime", "Disks.block"))
}
