//go:build linux

package program_test

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/binary"
)

// crowd is many hosts that keep a probe waiting until they are dismissed, and then hang up.
type crowd struct {
	waiting   atomic.Int64
	dismissed chan struct{}
}

func (c *crowd) add(t *testing.T, address string) {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			c.waiting.Add(1)
			<-c.dismissed
			_ = conn.Close()
		}
	}()
}

// socketsTo counts a process's connections to addresses that start with 127.SECOND.
func socketsTo(t *testing.T, pid int, second byte) (count int) {
	t.Helper()
	var own []string
	for _, fd := range files(t, fmt.Sprintf("/proc/%d/fd", pid)) {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", pid, fd)) // It may be closed by now.
		own = append(own, target)
	}
	for line := range strings.Lines(read(t, "/proc/net/tcp")) {
		const remote, inode = 2, 9
		fields := strings.Fields(line)
		if strings.Contains(fields[remote], fmt.Sprintf("%02X7F:", second)) && slices.Contains(own, "socket:["+fields[inode]+"]") {
			count++
		}
	}
	return count
}

func TestWith256DescriptorsCrowdedScansLeaveRoomForTheRest(t *testing.T) {
	t.Parallel()
	// The hosts need real addresses. Two runs of this test at once get different ones.
	const second = 31
	address := func(network, host int) string {
		return fmt.Sprintf("127.%d.%d.%d", second, os.Getpid()%64*4+network, host)
	}
	hosts := &crowd{dismissed: make(chan struct{})}
	dismiss := sync.OnceFunc(func() { close(hosts.dismissed) })
	defer dismiss()
	fleet := talossim.New(talossim.Config{Listen: true})
	t.Cleanup(fleet.Close)
	for network := range 2 {
		for host := range 200 {
			hosts.add(t, address(network, host)+":50000")
		}
		_, err := fleet.AddNode(talossim.NodeSpec{Address: address(network, 250)})
		require.NoError(t, err)
	}
	cluster, err := fleet.AddCluster(talossim.ClusterSpec{
		Name: "prod", ControlPlanes: []talossim.NodeSpec{{Address: address(2, 1)}}, Workers: []talossim.NodeSpec{{Address: address(2, 2)}},
	})
	require.NoError(t, err)
	talosconfig, err := cluster.Talosconfig(talossim.TalosconfigSpec{})
	require.NoError(t, err)

	cmd := command(t, t.TempDir(), "serve", "--http", "127.0.0.1:0", "--scan-cron", "off", "--sync-cron", "off",
		"--allow-targets", fmt.Sprintf("127.%d.0.0/16", second), "--call-timeout", "1h")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}, cmd.Args...)
	process, err := binary.Start(cmd)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	admin := awaitServer(t, process).setUp()
	require.Regexp(t, `Max open files +256 +256 `, read(t, fmt.Sprintf("/proc/%d/limits", process.Pid())))
	scanOf := func(network int) string {
		cidr := address(network, 0) + "/24"
		return "networks/" + admin.create("networks", record{"name": cidr, "cidr": cidr}) + "/scan"
	}

	crowded := []record{admin.post("/api/talos/"+scanOf(0), nil), admin.post("/api/talos/"+scanOf(1), nil)}
	require.Eventually(t, func() bool { return hosts.waiting.Load() >= 120 }, binary.Patience, 20*time.Millisecond)

	assert.EqualValues(t, 2, admin.finish(scanOf(2))["new"])
	prod := admin.create("clusters", record{"name": "prod", "talosconfig": string(talosconfig)})
	assert.EqualValues(t, 2, admin.finish("clusters/" + prod + "/sync")["assigned"])
	assert.LessOrEqual(t, hosts.waiting.Load(), int64(128))
	assert.Positive(t, socketsTo(t, process.Pid(), second))

	dismiss()
	for _, run := range crowded {
		for deadline := time.Now().Add(binary.Patience); run.text("state") == "running" && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			run = admin.get("/api/collections/runs/records/" + run.text("id"))
		}
		assert.Equal(t, "done", run.text("state"), run.text("error"))
	}
	assert.EqualValues(t, 400, hosts.waiting.Load(), "every host was probed")
	assert.Len(t, admin.list("machines"), 4)
	assert.Eventually(t, func() bool { return socketsTo(t, process.Pid(), second) == 0 }, binary.Patience, 50*time.Millisecond)
}
