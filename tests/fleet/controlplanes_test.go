package fleet_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const apiServerPort = ":6443"

var (
	crashingScheduler = talossim.Fault{CrashingPods: []string{"kube-scheduler"}}
	asReader          = talossim.TalosconfigSpec{Roles: []string{"os:reader"}}
)

func TestACheckFailsOnAControlPlaneThatOnlyKubernetesCallsReady(t *testing.T) {
	for name, tc := range map[string]struct {
		fault   talossim.Fault
		codes   []string
		message string
	}{
		"crashing scheduler": {crashingScheduler, []string{"static_pod_not_ready"}, "staticPods: .*kube-scheduler not ready: CrashLoopBackOff"},
		"crashing API server": {
			talossim.Fault{CrashingPods: []string{"kube-apiserver"}}, []string{"static_pod_not_ready", "api_server_not_ready"}, "does not serve",
		},
		"failing /readyz":   {talossim.Fault{APIServerNotReady: true}, []string{"api_server_not_ready"}, cp3 + ":6443: it is not ready"},
		"unhealthy service": {talossim.Fault{UnhealthyServices: []string{"trustd"}}, []string{"node_not_ready"}, "services: trustd not healthy"},
		"pods withheld": {
			talossim.Fault{DeniedResources: []string{"StaticPodStatuses.kubernetes.talos.dev"}}, []string{"node_unread"}, "did not report its static pods",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			cluster, id := r.onboard(trio())
			cluster.ControlPlanes()[2].SetFault(tc.fault)

			report := r.check(t, r.Member)

			var codes []string
			for _, finding := range report.Findings {
				codes = append(codes, finding.Code)
			}
			assert.False(t, report.OK)
			assert.Equal(t, tc.codes, codes)
			assertFinding(t, r.Member.Cluster(id), tc.message)
			assert.Equal(t, "degraded", r.Member.Cluster(id).Status)
			assert.Equal(t, map[string]string{cp1: "ready", cp2: "ready", cp3: "not_ready"}, r.byAddress(statusOf))
		})
	}
}

func TestAReaderAndASiteSeeABrokenControlPlaneToo(t *testing.T) {
	t.Run("reader", func(t *testing.T) {
		r := newRack(t)
		cluster, id := r.onboard(trio(), asReader)
		cluster.ControlPlanes()[2].SetFault(crashingScheduler)

		assert.Equal(t, []string{"static_pod_not_ready", "kubernetes_denied"}, r.findingCodes(t, id))
	})

	t.Run("site", func(t *testing.T) {
		r := newSite(t)
		cluster := r.BootCluster(trio())
		talosconfig := r.Talosconfig(cluster)
		id := r.Member.Onboard(talosconfig, atEdge)
		cluster.ControlPlanes()[2].SetFault(talossim.Fault{APIServerNotReady: true})

		r.Member.Command("sync", "--site", "edge", "--talosconfig", r.File(talosconfig)).Into(nil)

		assertFinding(t, r.Member.Cluster(id), "API server that does not serve")
		assert.Equal(t, "degraded", r.Member.Cluster(id).Status)
	})
}

func TestAnAPIServerBehindAFirewallIsNotTakenForDown(t *testing.T) {
	for name, errno := range map[string]syscall.Errno{"rejects": syscall.ECONNREFUSED, "drops": syscall.ETIMEDOUT} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			_, id := r.onboard(trio())
			r.Dialer.Fail(errno, cp3+apiServerPort)

			assert.Equal(t, []string{"api_server_unasked"}, r.findingCodes(t, id))
			assert.Equal(t, "ready", r.Member.Cluster(id).Status)
			assert.True(t, r.check(t, r.Member).OK)
		})
	}
}

func TestAClosedPortIsJudgedByTheOthersWhereTalosListsNoSockets(t *testing.T) {
	r := newRack(t)
	spec := trio()
	spec.VIP = vip
	cluster, id := r.onboard(spec)
	for _, node := range cluster.ControlPlanes() {
		node.SetFault(replying("Netstat", nil))
	}

	r.Dialer.Fail(syscall.ECONNREFUSED, cp3+apiServerPort)
	assert.Equal(t, []string{"api_server_not_ready"}, r.findingCodes(t, id))

	r.Dialer.Fail(syscall.ECONNREFUSED, cp1+apiServerPort, cp2+apiServerPort, cp3+apiServerPort)
	assert.Equal(t, []string{"api_server_unasked", "api_server_unasked", "api_server_unasked"}, r.findingCodes(t, id))
}

func TestADeadNodeInDiscoveryDoesNotCostACallTimeout(t *testing.T) {
	r := newRack(t, func(c *jobs.Config) { c.CallTimeout = 2 * harness.Patience })
	cluster, id := r.onboard(pair())
	r.sync(id)
	cluster.Workers()[0].SetFault(talossim.Fault{Silent: true})

	assert.Equal(t, []string{"node_unreachable"}, r.findingCodes(t, id))
	assertFinding(t, r.Member.Cluster(id), "neither through a control plane nor at its own address")
}

func TestASlowNodeBehindAFirewallIsNotTakenForDead(t *testing.T) {
	r := newRack(t, func(c *jobs.Config) { c.ConnectTimeout, c.CallTimeout = 900*time.Millisecond, harness.Patience })
	cluster, id := r.onboard(pair())
	cluster.Workers()[0].SetFault(talossim.Fault{Firewalled: true, Delay: 1500 * time.Millisecond})

	assert.Empty(t, r.findingCodes(t, id))
}

func TestAnExpiringTalosconfigIsRenewedByAnIntent(t *testing.T) {
	r := newRack(t)
	_, id := r.onboard(pair(), talossim.TalosconfigSpec{NotAfter: time.Now().Add(time.Hour)})
	r.sync(id)

	findings := harness.Get[struct{ Findings []collections.Finding }](r.Member, collections.Clusters, id).Findings
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].Remedy, "renew_talosconfig")
}
