package fleet_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// findingCodes syncs a cluster and returns the codes of its findings, each of which must have a remedy.
func (r rack) findingCodes(t *testing.T, id string) []string {
	t.Helper()
	r.sync(id)

	var codes []string
	for _, finding := range r.Member.Cluster(id).Findings {
		assert.NotEmpty(t, finding.Message, finding.Code)
		assert.NotEmpty(t, finding.Remedy, finding.Code)
		codes = append(codes, finding.Code)
	}

	return codes
}

func TestEachFaultHasItsFindingsAndAHealthyClusterNone(t *testing.T) {
	type scene struct {
		*testing.T
		rack
		cluster        *talossim.Cluster
		lastCP, worker *talossim.Node
	}

	for name, tc := range map[string]struct {
		fault func(scene)
		want  []string
	}{
		"dead worker": {func(s scene) { s.worker.SetFault(down) }, []string{"node_unreachable"}},
		"not ready":   {func(s scene) { s.worker.SetReady(false) }, []string{"node_not_ready"}},
		"cordoned": {
			func(s scene) { s.worker.EditKubernetesNode(func(n *kubesim.Node) { n.Cordoned = true }) }, []string{"node_cordoned"},
		},
		"older Talos":   {func(s scene) { require.NoError(s, s.worker.SetVersion("v1.12.6")) }, []string{"talos_versions_mixed"}},
		"older kubelet": {func(s scene) { s.worker.SetKubeletVersion("v1.34.1") }, []string{"kubernetes_versions_mixed"}},
		"unsupported kubelet": {
			func(s scene) { s.worker.SetKubeletVersion("v1.30.1") }, []string{"versions_unsupported", "kubernetes_versions_mixed"},
		},
		"unreadable kubelet version": {
			func(s scene) { s.worker.SetKubeletVersion("nightly") }, []string{"versions_unknown", "kubernetes_versions_mixed"},
		},
		"no leader":  {func(s scene) { s.cluster.SetEtcdLeaderless(true) }, []string{"etcd_no_leader", "etcd_unreadable"}},
		"alarm":      {func(s scene) { s.lastCP.SetFault(talossim.Fault{EtcdNoSpace: true}) }, []string{"etcd_alarm"}},
		"two voters": {func(s scene) { s.lastCP.SetFault(talossim.Fault{EtcdLearner: true}) }, []string{"etcd_even_size"}},
		"control plane reset without leaving etcd": {
			func(s scene) { s.lastCP.ResetWith(talossim.ResetSpec{StayInEtcd: true, DeleteKubernetesNode: true}) },
			[]string{"etcd_stale_member", "endpoint_dead"},
		},
		"reset worker":   {func(s scene) { s.worker.Reset() }, []string{"node_leftover"}},
		"renamed worker": {func(s scene) { s.worker.SetHostname("renamed") }, []string{"node_leftover"}},
		"worker long gone": {
			func(s scene) { s.worker.Unplug(); s.cluster.ExpireDiscovery() }, []string{"node_unreachable", "node_leftover"},
		},
		"discovery off": {func(s scene) { s.cluster.SetDiscovery(talossim.DiscoveryOff) }, []string{"discovery_off"}},
		"twin member": {
			func(s scene) {
				require.NoError(s, s.cluster.Join(s.BootSpec(talossim.NodeSpec{Address: worker2, UUID: s.worker.UUID()}), talossim.Worker, ""))
			},
			[]string{"duplicate_uuid", "duplicate_uuid"},
		},
		"blank twin": {
			func(s scene) { s.BootSpec(talossim.NodeSpec{Address: spot1, UUID: s.worker.UUID()}); s.scan() }, []string{"duplicate_uuid"},
		},
		"firewalled endpoint": {func(s scene) { s.Dialer.Fail(syscall.ECONNREFUSED, cp3+talosPort) }, []string{"endpoint_dead"}},
		"staged config":       {func(s scene) { require.NoError(s, s.worker.StageConfig()) }, []string{"config_staged"}},
		"config withheld": {
			func(s scene) {
				s.worker.SetFault(talossim.Fault{DeniedResources: []string{"MachineConfigs.config.talos.dev"}})
			},
			[]string{"node_unread"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			cluster, id := r.onboard(trio(worker1))
			require.Empty(t, r.findingCodes(t, id))

			tc.fault(scene{t, r, cluster, cluster.ControlPlanes()[2], cluster.Workers()[0]})

			assert.ElementsMatch(t, tc.want, r.findingCodes(t, id), "%+v", r.Member.Cluster(id).Findings)
		})
	}
}

func TestATalosconfigIsReportedForAVIPAndForItsLastThirtyDays(t *testing.T) {
	const day = 24 * time.Hour

	for name, tc := range map[string]struct {
		talosconfig talossim.TalosconfigSpec
		want        []string
	}{
		"31 days left": {talossim.TalosconfigSpec{NotAfter: time.Now().Add(31 * day)}, nil},
		"29 days left": {talossim.TalosconfigSpec{NotAfter: time.Now().Add(29 * day)}, []string{"credential_expiring"}},
		"a VIP":        {talossim.TalosconfigSpec{Endpoints: []string{vip, cp2}}, []string{"endpoint_is_vip"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			spec := trio()
			spec.VIP = vip
			_, id := r.onboard(spec, tc.talosconfig)

			assert.Equal(t, tc.want, r.findingCodes(t, id))
		})
	}
}

func TestALargeHealthyClusterHasNoFinding(t *testing.T) {
	r := newRack(t)
	spec := trio()
	spec.Workers = make([]talossim.NodeSpec, 97)
	_, id := r.onboard(spec)

	assert.Empty(t, r.findingCodes(t, id))
}

func TestTheMatrixHoldsEachNodeAgainstEachSource(t *testing.T) {
	r := newRack(t)
	spec := pair()
	spec.Workers = harness.Nodes(worker1, worker2)
	cluster, id := r.onboard(spec)
	matrix := func() map[string]string {
		r.sync(id)
		rows := map[string]string{}
		for _, row := range harness.Get[struct{ Members []fields }](r.Member, collections.Clusters, id).Members {
			assert.Equal(t, r.Member.MachineAt(row["address"].(string)).ID, row["machine"])
			rows[row["address"].(string)] = fmt.Sprint([]any{row["outcome"], row["answered"], row["ready"], row["discovery"], row["kubernetes"], row["etcd"]})
		}

		return rows
	}
	r.sync(id)

	cluster.Workers()[0].SetFault(down)
	cluster.Workers()[1].ResetWith(talossim.ResetSpec{DeleteKubernetesNode: true})
	assert.Equal(t, map[string]string{
		cp1:     "[already_here true true yes yes yes]",
		worker1: "[already_here false false yes yes n/a]",
		worker2: "[missing false false no no n/a]",
	}, matrix())

	cluster.SetDiscovery(talossim.DiscoveryOff)
	cluster.SetKubernetesDown(true)
	assert.Contains(t, matrix()[cp1], " n/a unknown yes]")
}
