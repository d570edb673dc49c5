package clustersync

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx"
)

const (
	ready    = collections.ClusterReady
	degraded = collections.ClusterDegraded
	day      = 24 * time.Hour
)

func TestEachFaultHasItsFindingsAndStatus(t *testing.T) {
	t.Parallel()

	alarm := func(name string) func(*fixture) {
		return func(f *fixture) {
			for _, h := range []*host{f.cp1, f.cp2, f.cp3} {
				h.snapshot.Etcd.Data.Alarms = []talosx.EtcdAlarm{{MemberID: f.cp3.etcd.ID, Alarm: name}}
			}
			f.cp3.snapshot.Etcd.Data.Errors = []string{"memberID:13 alarm:" + name}
		}
	}

	for name, tc := range map[string]struct {
		fault    func(*fixture)
		status   collections.ClusterStatus
		findings []string // worst first
		says     string   // a pattern that the first one's message and remedy match
	}{
		"dead worker": {func(f *fixture) { f.worker.powerOff() }, degraded, []string{"node_unreachable worker remove_node"}, "does not answer: connection refused"},
		"not Ready":   {func(f *fixture) { f.worker.kubernetes.Ready = false }, degraded, []string{"node_not_ready worker logs"}, "worker is not Ready"},
		"cordoned":    {func(f *fixture) { f.worker.kubernetes.Cordoned = true }, ready, []string{"node_cordoned worker uncordon"}, "is cordoned"},
		"staged config": {
			func(f *fixture) { f.worker.snapshot.Status.Data.ConfigStaged = new(true) }, ready, []string{"config_staged worker reboot"}, "awaits a reboot",
		},
		"config withheld": {
			func(f *fixture) { f.worker.snapshot.Status.Data.ConfigStaged = nil }, ready, []string{"node_unread worker sync"}, "whether a config is staged",
		},
		"crashing pod": {
			func(f *fixture) { f.cp3.controlPlane.Pods[0].Ready = false }, degraded, []string{"static_pod_not_ready cp-3 apply_config"}, "kube-apiserver not ready",
		},
		"API server down": {
			func(f *fixture) { f.cp3.controlPlane.API = APIDown }, degraded, []string{"api_server_not_ready cp-3 logs"}, "does not serve",
		},
		"API server behind a firewall": {
			func(f *fixture) { f.cp3.controlPlane.API = APIUnknown }, ready, []string{"api_server_unasked cp-3"}, "could not be asked",
		},

		"older Talos": {
			func(f *fixture) { f.worker.Version = "v1.12.6" }, ready, []string{"talos_versions_mixed upgrade_talos"}, "v1.12.6 on worker; v1.13.9 on cp-1, cp-2, cp-3",
		},
		"older kubelet": {
			func(f *fixture) { f.worker.kubernetes.KubeletVersion = "v1.34.1" }, ready, []string{"kubernetes_versions_mixed upgrade_kubernetes"}, "v1.34.1 on worker",
		},
		"unsupported kubelet": {
			func(f *fixture) { f.worker.kubernetes.KubeletVersion = "v1.30.1" }, ready,
			[]string{"versions_unsupported upgrade_talos", "kubernetes_versions_mixed upgrade_kubernetes"},
			"does not support Kubernetes v1.30.1, on worker",
		},
		"unreadable kubelet version": {
			func(f *fixture) { f.worker.kubernetes.KubeletVersion = "nightly" }, ready,
			[]string{"kubernetes_versions_mixed upgrade_kubernetes", "versions_unknown"},
			"nightly on worker",
		},
		"no version from the API server": {func(f *fixture) { f.extra.KubernetesVersion = "" }, ready, []string{"versions_unknown sync"}, "its version"},

		"no etcd leader": {func(f *fixture) { f.cp2.snapshot.Etcd.Data.LeaderID = "" }, ready, []string{"etcd_no_leader"}, "as seen from cp-2,"},
		"no etcd leader, so no list of members": {
			func(f *fixture) {
				f.extra.Etcd = Listing[talosx.EtcdMember]{Error: "no leader"}
				f.cp1.snapshot.Etcd.Data.LeaderID = ""
			},
			ready,
			[]string{"etcd_unreadable", "etcd_no_leader"},
			"no leader",
		},
		"etcd full":    {alarm("NOSPACE"), ready, []string{"etcd_alarm cp-3"}, "NOSPACE on cp-3.*defrag"},
		"etcd corrupt": {alarm("CORRUPT"), ready, []string{"etcd_alarm cp-3 etcd_snapshot"}, "CORRUPT on cp-3"},
		"two voters":   {func(f *fixture) { f.cp3.etcd.Learner = true }, ready, []string{"etcd_even_size"}, "2 voting members"},
		"control plane outside etcd": {
			func(f *fixture) { f.cp3.etcd = nil }, ready, []string{"etcd_even_size", "not_in_etcd cp-3 logs"}, "2 voting members",
		},
		"control plane that rejoined": {
			func(f *fixture) {
				f.cp3.snapshot.Etcd.Data.Members = []talosx.EtcdMember{*f.cp3.etcd, {ID: "old", Hostname: "cp-3", Addresses: f.cp3.Addresses}}
			},
			ready,
			[]string{"etcd_stale_member cp-3"},
			"talosctl etcd remove-member old",
		},

		"control plane reset without leaving etcd": {
			func(f *fixture) { f.cp3.reset("etcd") }, degraded,
			[]string{"endpoint_dead edit_cluster", "etcd_stale_member 127.0.1.13 remove_node"},
			"127.0.1.13 does not answer",
		},
		"control plane reset without leaving etcd or Kubernetes": {
			func(f *fixture) { f.cp3.reset("etcd", "kubernetes") }, degraded,
			[]string{"endpoint_dead edit_cluster", "node_leftover 127.0.1.13 remove_node", "etcd_stale_member 127.0.1.13 remove_node"},
			"127.0.1.13",
		},
		"reset worker": {func(f *fixture) { f.worker.reset("kubernetes") }, degraded, []string{"node_leftover 127.0.1.21 remove_node"}, "the Node worker"},
		"reset worker that discovery lists": {
			func(f *fixture) { f.worker.reset("discovery") }, degraded, []string{"member_stale 127.0.1.21"}, "still listed by discovery",
		},
		"worker that left": {func(f *fixture) { f.worker.reset() }, degraded, []string{"machine_missing worker release"}, "no longer one of its members"},
		// Removing the machine would remove the live node, so no action is offered.
		"renamed worker": {func(f *fixture) { f.rename(f.worker, "renamed") }, degraded, []string{"node_leftover"}, "the Node worker.*kubectl delete node"},
		"worker long gone": {
			func(f *fixture) { f.worker.powerOff(); f.worker.discovery = nil }, degraded,
			[]string{"node_unreachable worker remove_node", "node_leftover worker remove_node"},
			"does not answer",
		},
		"worker of another cluster": {func(f *fixture) { f.machineOf(f.worker).Cluster = "test" }, degraded, []string{"member_elsewhere"}, "another cluster"},
		"not in discovery":          {func(f *fixture) { f.worker.discovery = nil }, ready, []string{"not_in_discovery worker"}, "discovery does not list it"},
		"not in Kubernetes": {
			func(f *fixture) { f.worker.kubernetes = nil }, degraded, []string{"node_not_ready worker logs", "not_in_kubernetes worker logs"}, "Kubernetes",
		},
		"swapped role labels": {
			func(f *fixture) { f.cp1.kubernetes.ControlPlane, f.worker.kubernetes.ControlPlane = false, true }, ready,
			[]string{"role_mismatch cp-1", "role_mismatch worker"},
			"control-plane label",
		},
		"twin member": {
			func(f *fixture) { f.join("worker-2", 22).UUID = f.worker.UUID }, ready,
			[]string{"duplicate_uuid worker", "duplicate_uuid worker-2"},
			"worker has the UUID 4c4c",
		},
		"blank twin": {
			func(f *fixture) { f.scanned("twin", f.worker, at(1)).Hardware.MACs = []string{"02:00:00:00:00:01"} }, ready,
			[]string{"duplicate_uuid worker"},
			"so has another machine",
		},

		"discovery off": {(*fixture).discoveryOff, ready, []string{"discovery_off"}, "discovery is off"},
		"discovery unreadable": {
			func(f *fixture) { f.extra.Discovery = Listing[talosx.Member]{Error: "denied"} }, ready, []string{"discovery_unreadable sync"}, "denied",
		},
		"Kubernetes down": {(*fixture).kubernetesDown, degraded, []string{"kubernetes_unreachable edit_cluster"}, "Kubernetes API.*connection refused"},
		"reader":          {(*fixture).asReader, ready, []string{"kubernetes_denied replace_talosconfig"}, "os:admin"},
		"reader with discovery off": {
			func(f *fixture) { f.asReader(); f.discoveryOff() }, ready,
			[]string{"kubernetes_denied replace_talosconfig", "members_incomplete edit_cluster", "discovery_off"},
			"os:admin",
		},

		"talosconfig with 31 days left": {func(f *fixture) { f.Cluster.CredentialExpires = syncTime.Add(31 * day) }, ready, nil, ""},
		"talosconfig with 29 days left": {
			func(f *fixture) { f.Cluster.CredentialExpires = syncTime.Add(29 * day) }, ready,
			[]string{"credential_expiring renew_talosconfig"},
			"expires on 2026-04-09",
		},
		"VIP as an endpoint": {
			func(f *fixture) {
				f.cp1.VIPs, f.Cluster.Endpoints = []netip.Addr{at(8)}, []string{"127.0.1.8", "127.0.1.12"}
				f.extra.Answers = []Answer{{Target: "127.0.1.8", Endpoint: true, Node: &f.cp1.Node, Snapshot: &f.cp1.snapshot}}
			},
			ready,
			[]string{"endpoint_is_vip edit_cluster"},
			"127.0.1.8 is a VIP",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			f := newFixture()
			f.sync()
			require.Empty(t, f.findings())
			require.Equal(t, ready, f.record.Health())

			tc.fault(f)
			f.sync()

			require.Equal(t, tc.findings, f.findings())
			assert.Equal(t, tc.status, f.record.Health())

			for i, finding := range f.record.Findings() {
				assert.NotEmpty(t, finding.Message, finding.Code)
				assert.NotEmpty(t, finding.Remedy, finding.Code)

				if i == 0 {
					assert.Regexp(t, tc.says, finding.Message+" "+finding.Remedy)
				}

				// Talos Manager reads no pod's log and disarms no alarm, so these remedies need talosctl beside their action.
				if finding.Action != "" && !finding.Is(collections.FindingStaticPodNotReady, collections.FindingAPIServerNotReady, collections.FindingEtcdAlarm) {
					assert.NotRegexp(t, "kubectl|talosctl", finding.Remedy)
				}
			}
		})
	}
}

func TestAControlPlaneThatHasJustJoinedHasTimeToGetItsLabel(t *testing.T) {
	t.Parallel()

	f := newFixture()
	f.sync()
	f.join("cp-4", 14).kubernetes.ControlPlane = false

	f.sync()
	assert.NotContains(t, f.findings(), "role_mismatch cp-4")
	f.sync()
	assert.Contains(t, f.findings(), "role_mismatch cp-4", "it is no longer new")
}

func TestAClusterFollowsWhatIsSeenOfItsMachinesBetweenSyncs(t *testing.T) {
	t.Parallel()

	seen := func(lifecycle collections.Lifecycle, status collections.MachineStatus) func(*fixture) {
		return func(f *fixture) { f.machineOf(f.worker).Lifecycle, f.machineOf(f.worker).Status = lifecycle, status }
	}
	healthy := func(*host) {}
	release := func(f *fixture) { f.release(f.worker) }

	for name, tc := range map[string]struct {
		atSync   func(*host)
		since    func(*fixture)
		status   collections.ClusterStatus
		findings []string
	}{
		"stops answering": {healthy, seen(collections.Unreachable, collections.NotReady), degraded, []string{"node_unreachable worker remove_node"}},
		"is reset":        {healthy, seen(collections.Maintenance, collections.NotReady), degraded, []string{"node_reset worker sync"}},
		"answers a scan again": {
			(*host).powerOff, seen(collections.Provisioned, collections.NotReady), degraded, []string{"node_unchecked worker sync"},
		},
		"is ready again":            {(*host).powerOff, seen(collections.Provisioned, collections.Ready), ready, nil},
		"is released after it left": {func(h *host) { h.reset() }, release, ready, nil},
		"is released while dead":    {(*host).powerOff, release, degraded, []string{"node_unreachable sync"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			f := newFixture()
			f.sync()
			tc.atSync(f.worker)
			f.sync()

			tc.since(f)
			f.correctByMachines()

			assert.Equal(t, tc.findings, f.findings())
			assert.Equal(t, tc.status, f.record.Health())
		})
	}
}

func TestTheMembersFieldHoldsEachNodeAgainstEachSource(t *testing.T) {
	t.Parallel()

	f := newFixture()
	left := f.join("worker-2", 22)
	rowOf := func(h *host) []any {
		var rows []map[string]any
		require.NoError(t, f.record.UnmarshalJSONField(collections.FieldMembers, &rows))
		require.Len(t, rows, len(f.hosts))

		row := rows[slices.IndexFunc(rows, func(row map[string]any) bool { return row["address"] == h.Addresses[0].String() })]
		assert.Equal(t, f.machineOf(h).ID, row["machine"])

		return []any{row["outcome"], row["answered"], row["ready"], row["discovery"], row["kubernetes"], row["etcd"]}
	}
	f.sync()

	f.worker.powerOff()
	left.reset()
	f.sync()
	assert.Equal(t, []any{"already_here", true, true, "yes", "yes", "yes"}, rowOf(f.cp1))
	assert.Equal(t, []any{"already_here", false, false, "yes", "yes", "n/a"}, rowOf(f.worker))
	assert.Equal(t, []any{"missing", false, false, "no", "no", "n/a"}, rowOf(left))

	f.discoveryOff()
	f.kubernetesDown()
	f.sync()
	assert.Equal(t, []any{"already_here", true, true, "n/a", "unknown", "yes"}, rowOf(f.cp1))
}
