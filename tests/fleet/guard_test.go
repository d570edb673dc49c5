package fleet_test

import (
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// allow sets the allowed targets; none means the server's default.
func allow(cidrs ...string) func(*jobs.Config) {
	return func(config *jobs.Config) {
		config.AllowTargets = nil
		for _, cidr := range cidrs {
			config.AllowTargets = append(config.AllowTargets, netip.MustParsePrefix(cidr))
		}
	}
}

// scanIsRefused reports whether the scan was turned down or failed.
func (r rack) scanIsRefused(network string) bool {
	response := r.Member.Do(http.MethodPost, harness.ScanPath(network)+"?wait=true", nil)
	if response.Status == http.StatusBadRequest {
		return true
	}
	var run harness.Run
	response.Into(&run)

	return run.State == "failed"
}

func TestByDefaultOnlyUnicastOutsideLoopbackAndLinkLocalIsDialled(t *testing.T) {
	r := newRack(t, allow())
	r.Dialer.Fail(syscall.ECONNREFUSED) // dials are recorded, and open no socket

	for _, cidr := range []string{"127.0.0.1", "::1", "::ffff:127.0.0.2", "0.0.0.0", "::", "169.254.7.0/30", "fe80::/126", "224.0.0.0/30", "ff02::1", "255.255.255.255"} {
		assert.True(t, r.scanIsRefused(r.Member.AddNetwork(cidr)), cidr)
		assert.Empty(t, r.Dialer.Take(), cidr)
	}

	r.Member.Scan(r.Member.AddNetwork("192.0.2.1"))
	assert.Equal(t, []string{"192.0.2.1" + talosPort}, r.Dialer.Take())
}

func TestAllowedTargetsReplaceTheDefault(t *testing.T) {
	r := newRack(t, allow(rackCIDR))
	r.Boot(spot1)
	assert.Equal(t, counts{"new": 1}, r.scan())
	r.Dialer.Take()
	r.Dialer.Fail(syscall.ECONNREFUSED)

	for _, cidr := range []string{annexCIDR, "192.0.2.1"} {
		assert.True(t, r.scanIsRefused(r.Member.AddNetwork(cidr)), cidr)
	}
	assert.Empty(t, r.Dialer.Take())
}

func TestAForbiddenNetworksMachinesAreNotMarkedUnreachable(t *testing.T) {
	r := newRack(t)
	r.Boot(lastSpot)
	r.scan()
	r.Stop()
	r.Start(allow("127.0.1.0/28"))

	r.Member.Do(http.MethodPost, harness.ScanPath(r.network)+"?wait=true", nil)

	assert.Equal(t, "maintenance", r.Member.MachineAt(lastSpot).Lifecycle)
}

func TestEndpointsAreCheckedAfterNameResolution(t *testing.T) {
	r := newRack(t, allow())
	require.NoError(t, r.Fleet.SetName("talos.example.test", cp1))
	_, id := r.onboard(pair(), talossim.TalosconfigSpec{Endpoints: []string{"talos.example.test", cp1}, Nodes: []string{worker1}})

	assert.Contains(t, r.Member.Cluster(id).ConnectionError, "allow")
	assert.Equal(t, "failed", r.Member.Finish(harness.SyncPath(id)).State)
	assert.Empty(t, r.Dialer.Take())
}

func TestAddressesThatAClusterReportsPassTheGuardToo(t *testing.T) {
	r := newRack(t, allow(rackCIDR))
	spec := pair()
	spec.ControlPlanes = harness.Nodes(cp1, annexSpot)
	spec.Workers = harness.Nodes("127.0.2.2")
	spec.KubernetesEndpoint = "https://" + annexSpot + ":6443"
	cluster, id := r.onboard(spec, talossim.TalosconfigSpec{Endpoints: []string{cp1}})
	cluster.Workers()[0].SetFault(down) // so that the sync wants to look at it directly

	r.sync(id)
	r.Member.Update(collections.Clusters, id, fields{collections.FieldNodes: []string{"127.0.2.3"}})
	r.sync(id)

	dialled := r.Dialer.Take()
	assert.Contains(t, dialled, cp1+":6443")
	for _, address := range dialled {
		assert.True(t, strings.HasPrefix(address, "127.0.1."), "dialled %s", address)
	}
	assert.Equal(t, "ready", r.Member.MachineAt(annexSpot).Status)
}
