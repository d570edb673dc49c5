package talossim_test

import (
	"maps"
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"talos-manager/talosx/talossim"
)

func (l *lab) memberNames(endpoint string) []string {
	return slices.Sorted(maps.Keys(l.members(endpoint)))
}

func (l *lab) readiness() map[string]bool {
	ready := map[string]bool{}
	for _, node := range l.cluster.Kubernetes().Nodes() {
		ready[node.Name] = node.Ready
	}

	return ready
}

func TestDiscoveryCanBeOffOrPartial(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	for mode, want := range map[talossim.Discovery][]string{
		talossim.DiscoveryOn:       {"lab-cp-1", "lab-cp-2", "lab-worker-1"},
		talossim.DiscoverySameRole: {"lab-cp-1", "lab-cp-2"},
		talossim.DiscoverySelfOnly: {"lab-cp-1"},
		talossim.DiscoveryOff:      nil,
	} {
		l.cluster.SetDiscovery(mode)
		assert.Equal(t, want, l.memberNames(cp1))
	}
}

func TestADeadNodeLingersInDiscovery(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	l.worker.SetFault(talossim.Fault{Down: true})
	assert.Contains(t, l.memberNames(cp1), "lab-worker-1")
	assert.False(t, l.readiness()["lab-worker-1"])

	l.cluster.ExpireDiscovery()
	assert.NotContains(t, l.memberNames(cp1), "lab-worker-1")

	l.worker.SetFault(talossim.Fault{})
	assert.Contains(t, l.memberNames(cp1), "lab-worker-1")
	assert.True(t, l.readiness()["lab-worker-1"])
}

func TestTheVIPShowsOnItsHolderAndFailsOver(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{VIP: vip})
	reader := l.as("os:reader", cp1)
	assert.Equal(t, []string{vip, cp1}, l.members(cp1)["lab-cp-1"], "sorted, so the VIP can come first")
	assert.Contains(t, l.ids(reader, "network", "AddressStatuses.net"), "eth0/"+vip+"/32")
	assert.Contains(t, l.ids(reader, "network-config", "AddressSpecs.net"), "vip/eth0/eth0/"+vip+"/32")
	assert.Equal(t, "lab-cp-1", l.certificate(vip).Subject.CommonName)

	require.NoError(t, l.cluster.MoveVIP(l.cp2))
	assert.Equal(t, []string{cp1}, l.members(cp1)["lab-cp-1"])
	assert.NotContains(t, l.ids(reader, "network", "AddressStatuses.net"), "eth0/"+vip+"/32")
	assert.Equal(t, "lab-cp-2", l.certificate(vip).Subject.CommonName)

	require.NoError(t, l.cluster.Join(l.blank, talossim.ControlPlane, "")) // for quorum
	l.cp2.SetFault(talossim.Fault{Silent: true})
	l.eventually("failed over", func() bool { return l.cluster.VIPHolder() == l.cp1 })
	require.ErrorContains(t, l.cluster.MoveVIP(l.worker), "only a living control plane")
}

func TestJoiningAndResettingChangeTheMode(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	uuid := l.blank.UUID()
	require.NoError(t, l.cluster.Join(l.blank, talossim.Worker, "Big_Box.site.example"))
	require.ErrorContains(t, l.cluster.Join(l.blank, talossim.Worker, ""), "already a member")
	assert.Equal(t, []string{"Big_Box", "Big_Box.site.example"}, l.certificate(blank).DNSNames)
	assert.Equal(t, []string{blank}, l.members(cp1)["big-box"])
	assert.True(t, l.readiness()["big-box"])

	l.blank.Reset()
	assert.Equal(t, uuid, l.blank.UUID())
	assert.Empty(t, l.certificate(blank).DNSNames)
	assert.Equal(t, []string{"system-disk"}, l.ids(l.insecure(blank), "runtime", "SystemDisks.block"))
	assert.NotContains(t, l.members(cp1), "big-box")
	assert.Equal(t, map[string]bool{"big-box": false, "lab-cp-1": true, "lab-cp-2": true, "lab-worker-1": true}, l.readiness())
}

func TestAResetCanLeaveOtherLeftovers(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	require.NoError(t, l.cluster.Join(l.blank, talossim.ControlPlane, ""), "two of three keep quorum")
	l.cp2.ResetWith(talossim.ResetSpec{StayInEtcd: true, StayInDiscovery: true, DeleteKubernetesNode: true, WipeDisk: true})

	etcd, err := l.admin(cp1).EtcdMemberList(t.Context(), &machine.EtcdMemberListRequest{})
	require.NoError(t, err)
	assert.Contains(t, etcd.Messages[0].LegacyMembers, "lab-cp-2")
	assert.Contains(t, l.members(cp1), "lab-cp-2")
	assert.NotContains(t, l.readiness(), "lab-cp-2")
	assert.Empty(t, l.ids(l.insecure(cp2), "runtime", "SystemDisks.block"))
}

func TestSwappedNodesAnswerAtEachOthersAddress(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	require.NoError(t, l.Swap(l.worker, l.blank))
	assert.Equal(t, "lab-worker-1", l.certificate(blank).Subject.CommonName)
	assert.Equal(t, "maintenance-service.talos.dev", l.certificate(worker1).Subject.CommonName)
	assert.Equal(t, []string{blank}, l.members(cp1)["lab-worker-1"])
	assert.Equal(t, blank, l.cluster.Kubernetes().Nodes()[2].Addresses[0].String())
}

func TestTheKubeconfigOpensTheKubernetesAPI(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{VIP: vip})
	kubeconfig, err := l.admin(cp2).Kubeconfig(t.Context())
	require.NoError(t, err)
	cfg, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	require.NoError(t, err)
	assert.Equal(t, "https://"+vip+":6443", cfg.Host)

	get := func(cfg *rest.Config, host string) int {
		cfg.Dial, cfg.Proxy = l.Dial, http.ProxyURL(nil)
		web, err := rest.HTTPClientFor(cfg)
		require.NoError(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+host+":6443/api/v1/nodes", nil)
		require.NoError(t, err)
		reply, err := web.Do(request)
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())

		return reply.StatusCode
	}
	assert.Equal(t, http.StatusOK, get(cfg, vip))
	assert.Equal(t, http.StatusOK, get(cfg, cp2))
	assert.Equal(t, http.StatusUnauthorized, get(rest.AnonymousClientConfig(cfg), vip))
	assert.Equal(t, map[string]int{"GET /api/v1/nodes": 3}, l.KubernetesCalls())

	require.ErrorIs(t, errOf(l.Dial(t.Context(), "tcp", worker1+":6443")), syscall.ECONNREFUSED)
	l.cluster.SetKubernetesDown(true)
	require.ErrorIs(t, errOf(l.Dial(t.Context(), "tcp", vip+":6443")), syscall.ECONNREFUSED)
}

func TestATalosconfigHasAContextForEachCluster(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	edge := l.addCluster(talossim.ClusterSpec{Name: "edge", ControlPlanes: []talossim.NodeSpec{{Address: vacant, Port: 50001}}})
	raw, err := talossim.Talosconfig(l.cluster, edge)
	require.NoError(t, err)
	cfg, err := clientconfig.FromBytes(raw)
	require.NoError(t, err)

	assert.Equal(t, "lab", cfg.Context)
	assert.Equal(t, []string{cp1, cp2}, cfg.Contexts["lab"].Endpoints)
	require.Equal(t, []string{vacant + ":50001"}, cfg.Contexts["edge"].Endpoints)
	require.NoError(t, errOf(l.connect(vacant+":50001", client.WithConfigContext(cfg.Contexts["edge"])).Version(t.Context())))
	require.ErrorIs(t, errOf(l.Dial(t.Context(), "tcp", vacant+":50000")), syscall.ECONNREFUSED)
}

func TestABadSpecIsExplainedAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	for want, spec := range map[string]talossim.NodeSpec{
		"use an address in 127.0.0.0/8": {Address: "192.0.2.1"},
		"other than 127.0.0.1":          {Address: "127.0.0.1"},
		"already in use":                {Address: blank},
		"given twice":                   {Address: "127.5.0.1", ExtraAddresses: []string{"127.5.0.1"}},
		"from v1.7 to v1.14":            {Version: "v1.6.0"},
		"at least 4 GiB":                {Disks: []talossim.Disk{{Name: "sda", Size: 100}}},
	} {
		_, err := l.AddCluster(talossim.ClusterSpec{
			Name: "bad", VIP: vip, ControlPlanes: []talossim.NodeSpec{{Address: vacant}}, Workers: []talossim.NodeSpec{spec},
		})
		require.ErrorContains(t, err, want)
	}
	l.addNode(talossim.NodeSpec{Address: vacant, ExtraAddresses: []string{vip}})
}

func TestKubernetesFollowsChangesToANode(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{RegisterWithFQDN: true})
	l.cp2.SetReady(false)
	l.worker.SetHostname("store.site.example")
	l.worker.SetUUID(talossim.OnesUUID)
	require.NoError(t, l.worker.SetVersion("1.14.0"))

	assert.Equal(t, map[string]bool{"lab-cp-1": true, "lab-cp-2": false, "lab-worker-1": false, "store.site.example": true}, l.readiness())
	renamed := l.cluster.Kubernetes().Nodes()[3]
	assert.Equal(t, talossim.OnesUUID, renamed.UUID)
	assert.Equal(t, "v1.14.0", renamed.TalosVersion)
}

func TestOldVersionsHaveOnlyPartitionVolumes(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{TalosVersion: "v1.9.6"})
	assert.Equal(t, []string{"META", "STATE"}, l.ids(l.insecure(blank), "runtime", "VolumeStatuses.block"))
	assert.Equal(t, []string{"EPHEMERAL", "META", "STATE"}, l.ids(l.admin(cp1), "runtime", "VolumeStatuses.block"))

	require.NoError(t, l.cp1.SetVersion("v1.10.9"))
	assert.Contains(t, l.ids(l.admin(cp1), "runtime", "VolumeStatuses.block"), "/var/log")
}
