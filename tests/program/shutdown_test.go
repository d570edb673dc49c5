//go:build unix

package program_test

import (
	"net"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/tools/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

// hungHost accepts a connection and never answers, which keeps a scan running.
type hungHost struct {
	t        *testing.T
	listener *net.TCPListener
	port     int
}

func newHungHost(t *testing.T) hungHost {
	t.Helper()
	listener, address := listen(t)
	return hungHost{t: t, listener: listener.(*net.TCPListener), port: int(address.Port())}
}

func (h hungHost) awaitProbe() {
	h.t.Helper()
	require.NoError(h.t, h.listener.SetDeadline(time.Now().Add(binary.Patience)))
	conn, err := h.listener.Accept()
	require.NoError(h.t, err)
	h.t.Cleanup(func() { _ = conn.Close() })
}

// assertNeverProbed relies on the queue's order: an earlier probe would be
// accepted before the connection that it makes itself.
func (h hungHost) assertNeverProbed() {
	h.t.Helper()
	own, err := net.Dial("tcp", h.listener.Addr().String())
	require.NoError(h.t, err)
	defer own.Close()
	first, err := h.listener.Accept()
	require.NoError(h.t, err)
	defer first.Close()
	assert.Equal(h.t, own.LocalAddr().String(), first.RemoteAddr().String())
}

// startBusyServer returns a server in the middle of a scan, and that run's path.
func startBusyServer(t *testing.T, dir string) (server, string) {
	t.Helper()
	host := newHungHost(t)
	s := startServer(t, dir, "--allow-targets", "127.0.0.1", "--call-timeout", "1h")
	admin := s.setUp()
	network := admin.create("networks", record{"name": "hung", "cidr": "127.0.0.1/32", "port": host.port})
	run := admin.post("/api/talos/networks/"+network+"/scan", nil)
	require.Equal(t, "running", run.text("state"))
	host.awaitProbe()
	return s, "/api/collections/runs/records/" + run.text("id")
}

func finished(t *testing.T, run record) time.Time {
	t.Helper()
	date, err := types.ParseDateTime(run["finished"])
	require.NoError(t, err)
	require.False(t, date.IsZero())
	return date.Time()
}

func TestShutdownCancelsARunAndRecordsItsEnd(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, path := startBusyServer(t, dir)

	require.Equal(t, 0, s.Stop(), s.Stderr())
	stopped := time.Now()

	assert.Empty(t, s.Stderr())
	run := startServer(t, dir).admin().get(path)
	assert.Equal(t, "failed", run.text("state"))
	assert.NotEmpty(t, run.text("error"))
	assert.False(t, finished(t, run).After(stopped), "the first server ended the run itself")
}

func TestARunCutOffByACrashIsFailedAfterARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, path := startBusyServer(t, dir)

	s.Kill()
	killed := time.Now()

	run := startServer(t, dir).admin().get(path)
	assert.Equal(t, "failed", run.text("state"))
	assert.NotEmpty(t, run.text("error"))
	assert.True(t, finished(t, run).After(killed), "the second server ended the run")
}

func TestASecondServerOnTheSameDataIsRefusedAndFailsNoRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, path := startBusyServer(t, dir)

	fail(t, dir, "in use by another talos-manager", "serve", "--http", "127.0.0.1:0")

	assert.Equal(t, "running", s.admin().get(path).text("state"))
}
