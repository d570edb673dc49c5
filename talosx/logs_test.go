package talosx_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"talos-manager/talosx"
	"talos-manager/talosx/talossim"
)

func logOf(t *testing.T, client *talosx.Client, service string, lines int) talosx.Log {
	t.Helper()
	log, err := client.Logs(t.Context(), talosx.LogRequest{Service: service, Lines: lines})
	require.NoError(t, err)
	return log
}

func TestLogsAreWholePlainLines(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	cluster := l.cluster(talossim.ClusterSpec{Name: "lab"})
	worker := cluster.Workers()[0]
	client := l.client(cluster.ControlPlanes()[0], "os:reader").Via(worker.Address())

	coloured := logOf(t, client, "controller-runtime", 0)
	assert.False(t, coloured.Truncated)
	require.Len(t, coloured.Lines, 200)
	for _, line := range coloured.Lines {
		assert.Regexp(t, `^\S+Z INFO reconciled \{.*\}$`, line)
	}

	worker.AppendLog("kubelet", "\x1b[31m<b>one</b>\x1b[0m", "two")
	assert.Equal(t, talosx.Log{Lines: []string{"<b>one</b>", "two"}}, logOf(t, client, "kubelet", 2))
	assert.Len(t, logOf(t, client, "kubelet", talosx.MaxLogLines).Lines, 302)

	worker.AppendLog("kernel", "a record\n of two lines")
	kernel := logOf(t, client, talosx.KernelLog, 0).Lines
	require.Len(t, kernel, 200)
	assert.Regexp(t, `^kern: +info: .*a record$`, kernel[198])
	assert.Equal(t, " of two lines", kernel[199])
}

func TestLogThatBreaksOffIsTruncated(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	node := l.controlPlane()
	client := l.client(node)
	for _, service := range []string{"kubelet", talosx.KernelLog} {
		node.SetFault(talossim.Fault{})
		whole := logOf(t, client, service, talosx.MaxLogLines)
		node.SetFault(talossim.Fault{BreakLogsAfter: 1500})
		cut := logOf(t, client, service, talosx.MaxLogLines)

		assert.False(t, whole.Truncated)
		assert.True(t, cut.Truncated)
		assert.Equal(t, strings.TrimSuffix(strings.Join(whole.Lines, "\n")[:1500], "\n"), strings.Join(cut.Lines, "\n"))
	}
}

func TestLogRequestsThatCannotBeServedSayWhy(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	cluster := l.cluster(talossim.ClusterSpec{Name: "lab"})
	worker := cluster.Workers()[0]
	client := l.client(cluster.ControlPlanes()[0]).Via(worker.Address())

	for _, service := range []string{"etcd", "", "two\nlines"} {
		_, err := client.Logs(t.Context(), talosx.LogRequest{Service: service})
		require.ErrorIs(t, err, talosx.ErrNoSuchLog, service)
	}
	for _, lines := range []int{-1, talosx.MaxLogLines + 1} {
		_, err := client.Logs(t.Context(), talosx.LogRequest{Service: "kubelet", Lines: lines})
		require.ErrorContains(t, err, "1 to 5000")
	}
	worker.SetFault(talossim.Fault{Down: true})
	_, err := client.Logs(t.Context(), talosx.LogRequest{Service: "kubelet"})
	requireFailure(t, talosx.Refused, err)
}

func TestMaintenanceModeServesLogsFromThirteen(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	current, old, member := l.blank(talossim.NodeSpec{}), l.blank(talossim.NodeSpec{Version: "v1.12.11"}), l.controlPlane()
	for _, service := range []string{"machined", talosx.KernelLog} {
		request := talosx.LogRequest{Service: service, Lines: 7}
		log, err := talosx.MaintenanceLogs(t.Context(), l.opts, current.AddrPort(), request)
		require.NoError(t, err)
		assert.Len(t, log.Lines, 7)

		_, err = talosx.MaintenanceLogs(t.Context(), l.opts, old.AddrPort(), request)
		requireFailure(t, talosx.Unsupported, err)
		require.ErrorContains(t, err, "Talos 1.13")
		_, err = talosx.MaintenanceLogs(t.Context(), l.opts, member.AddrPort(), request)
		requireFailure(t, talosx.Denied, err)
	}
	_, err := talosx.MaintenanceLogs(t.Context(), l.opts, current.AddrPort(), talosx.LogRequest{Service: "kubelet"})
	require.ErrorIs(t, err, talosx.ErrNoSuchLog)
}

// oddLogs misbehaves as the id of the log says.
type oddLogs struct {
	machineapi.UnimplementedMachineServiceServer
}

func (o oddLogs) register(s *grpc.Server) { machineapi.RegisterMachineServiceServer(s, o) }

func (oddLogs) Logs(request *machineapi.LogsRequest, stream grpc.ServerStreamingServer[common.Data]) error {
	for request.GetId() == "endless" {
		if err := stream.Send(&common.Data{Bytes: bytes.Repeat([]byte("x"), 64<<10)}); err != nil {
			return err
		}
	}
	if request.GetId() == "stalls" {
		if err := stream.Send(&common.Data{Bytes: []byte("one\ntw")}); err != nil {
			return err
		}
	}
	<-stream.Context().Done()
	return stream.Context().Err()
}

func (oddLogs) Dmesg(_ *machineapi.DmesgRequest, stream grpc.ServerStreamingServer[common.Data]) error {
	if err := stream.Send(&common.Data{Metadata: &common.Metadata{Error: "bad prefix"}}); err != nil {
		return err
	}
	return stream.Send(&common.Data{Bytes: []byte("next\n")})
}

func TestOddLogStreamsAreBoundedAndNeverPassForComplete(t *testing.T) {
	t.Parallel()
	for service, want := range map[string]talosx.Log{
		"stalls":  {Lines: []string{"one", "tw"}, Truncated: true},
		"endless": {Lines: []string{strings.Repeat("x", 8<<10) + "…"}, Truncated: true},
		"kernel":  {Lines: []string{"(unreadable record: bad prefix)", "next"}},
	} {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			opts := serveGRPC(t, maintenanceTLS(t), oddLogs{}.register)
			opts.CallTimeout = stallTimeout
			got, err := talosx.MaintenanceLogs(t.Context(), opts, someHost, talosx.LogRequest{Service: service})
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}

	opts := serveGRPC(t, maintenanceTLS(t), oddLogs{}.register)
	opts.CallTimeout = shortly
	_, err := talosx.MaintenanceLogs(t.Context(), opts, someHost, talosx.LogRequest{Service: "mute"})
	requireFailure(t, talosx.Hung, err)
	assert.True(t, logOf(t, serveMember(t, oddLogs{}.register), "endless", 1).Truncated)
}
