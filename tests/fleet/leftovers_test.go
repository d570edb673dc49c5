package fleet_test

import (
	"bufio"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// PocketBase starts this at the next full minute, and it rightly lives as long as the server.
var cronTicker = goleak.IgnoreAnyFunction("github.com/pocketbase/pocketbase/tools/cron.(*Cron).Start.func1.1")

// The test's own servers end with it.
var webhookTargets = goleak.IgnoreAnyFunction("net/http/httptest.(*Server).goServe.func1")

// awaitNoGoroutine is more patient than goleak, for a busy machine.
func awaitNoGoroutine(t *testing.T, except ...goleak.Option) {
	t.Helper()
	deadline := time.Now().Add(harness.Patience / 4)
	for err := goleak.Find(except...); err != nil; err = goleak.Find(except...) {
		require.True(t, time.Now().Before(deadline), err.Error())
	}
}

// openFiles lists this process's descriptors into a directory, where the system tells.
func openFiles(dir string) (paths []string) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if path, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.HasPrefix(path, dir) {
			paths = append(paths, path)
		}
	}

	return paths
}

// Not parallel, since it looks at every goroutine of the process.
func TestNoGoroutineOrConnectionOutlastsItsJobOrTheServer(t *testing.T) {
	beforeServer := goleak.IgnoreCurrent()
	h := harness.New(t, harness.NoTimeouts)
	r := rack{Harness: h, network: h.Member.AddNetwork(rackCIDR)}
	blank, cluster := r.Boot(spot1), r.BootCluster(trio(worker1))
	in := r.subscribe(nil)
	first, err := r.Fleet.Dial(t.Context(), "tcp", spot1+talosPort) // at which the simulator opens its port
	require.NoError(t, err)
	require.NoError(t, first.Close())
	whileIdle := goleak.IgnoreCurrent()

	id := r.Member.Onboard(r.Talosconfig(cluster))
	for _, fault := range []talossim.Fault{healthy, down} {
		for _, node := range []*talossim.Node{blank, cluster.ControlPlanes()[0], cluster.Workers()[0]} {
			node.SetFault(fault)
		}
		r.scan()
		r.sync(id)
		for _, machine := range r.Member.Machines() {
			r.Member.Do(http.MethodPost, snapshotPath(machine.ID), nil)
			r.Member.Do(http.MethodGet, logsPath(machine.ID, "service=kernel"), nil)
		}
	}
	require.NotEmpty(t, r.settled(in))

	r.Eventually("every connection is closed", r.Dialer.Idle)
	awaitNoGoroutine(t, whileIdle, cronTicker)

	// Now a shutdown cuts off a scan, a sync, a delivery and a browser.
	for _, node := range append(cluster.Nodes(), blank) {
		node.SetFault(talossim.Fault{Hang: true})
	}
	hung := r.subscribe(func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	r.Member.AddMachine(r.network, lastSpot)
	r.Eventually("the webhook is called", func() bool { return len(hung.received()) > 0 })
	browser, err := http.Get(r.URL + "/api/realtime")
	require.NoError(t, err)
	defer browser.Body.Close()
	_, err = bufio.NewReader(browser.Body).ReadString('\n')
	require.NoError(t, err)
	for _, path := range []string{harness.SyncPath(id), harness.ScanPath(r.network)} {
		before := r.Fleet.Calls()
		r.Member.Begin(path)
		r.Eventually("the run waits for a node", func() bool { return !maps.Equal(before, r.Fleet.Calls()) })
	}
	require.False(t, r.Dialer.Idle())

	r.Stop()

	r.Eventually("every connection is closed", r.Dialer.Idle)
	assert.Empty(t, openFiles(r.DataDir))
	r.Fleet.Close()
	browser.Body.Close()
	http.DefaultClient.CloseIdleConnections()
	awaitNoGoroutine(t, beforeServer, webhookTargets)
}
