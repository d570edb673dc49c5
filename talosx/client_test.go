package talosx_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
	"talos-manager/talosx/talossim"
)

func TestReaderSeesEveryVersionsNodesThroughOneConnection(t *testing.T) {
	t.Parallel()
	for _, version := range everyMinor {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			var connections tally
			l.opts = connections.watch(l.opts)
			cluster := l.cluster(talossim.ClusterSpec{
				Name: "lab", TalosVersion: version, Workers: []talossim.NodeSpec{{Hostname: "w1.lab.example"}},
			})
			client := l.client(cluster.ControlPlanes()[0], "os:reader")
			assert.Zero(t, connections.dialled.Load())

			var want []talosx.Member
			for _, node := range cluster.Nodes() {
				got, err := client.Via(node.Address()).Node(t.Context())
				require.NoError(t, err)
				assert.Equal(t, &talosx.Node{
					Hostname: node.Hostname(), KubernetesName: node.KubernetesName(), UUID: node.UUID(), Serial: node.Serial(),
					Manufacturer: got.Manufacturer, Product: got.Product, Version: version, Role: talosx.Role(node.Role()),
					Stage: "running", Ready: true, MACs: node.MACs(), Addresses: addrs(node.Address()),
				}, got)
				want = append(want, talosx.Member{
					Name: got.KubernetesName, Hostname: got.Hostname, Role: got.Role, Version: version, Addresses: got.Addresses,
				})
			}
			members, err := client.Members(t.Context())
			require.NoError(t, err)
			assert.ElementsMatch(t, want, members)

			endpoint, err := client.KubernetesEndpoint(t.Context())
			require.NoError(t, err)
			assert.Equal(t, cluster.KubernetesEndpoint(), endpoint)
			assert.EqualValues(t, 1, connections.dialled.Load())
		})
	}
}

func TestReaderTellsAVIPAndOverlaysFromTheNodesOwnAddresses(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	cluster := l.cluster(talossim.ClusterSpec{Name: "lab", VIP: "127.1.0.8", ControlPlanes: []talossim.NodeSpec{
		{Address: "127.1.0.11", Overlays: map[talossim.OverlayKind]string{talossim.Tailscale: "127.64.0.1", talossim.KubeSpan: "127.64.0.2"}},
		{Address: "127.1.0.12"},
	}})
	first, second := cluster.ControlPlanes()[0], cluster.ControlPlanes()[1]
	client := l.client(first, "os:reader")

	node, err := client.Node(t.Context())
	require.NoError(t, err)
	assert.Equal(t, addrs("127.1.0.8"), node.VIPs)
	assert.Equal(t, addrs("127.1.0.11", "127.64.0.1", "127.64.0.2"), node.Addresses)
	assert.Equal(t, addrs("127.64.0.1", "127.64.0.2"), node.Overlay)

	require.NoError(t, cluster.MoveVIP(second))
	moved, err := client.Node(t.Context())
	require.NoError(t, err)
	assert.Empty(t, moved.VIPs)
	assert.Equal(t, node.Addresses, moved.Addresses)
}

func TestControlPlaneGivesEtcdMembersAndAKubeconfig(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	cluster := l.cluster(talossim.ClusterSpec{Name: "lab", ControlPlanes: make([]talossim.NodeSpec, 3)})
	planes := cluster.ControlPlanes()
	planes[2].SetFault(talossim.Fault{EtcdLearner: true})
	client := l.client(planes[0])

	members, err := client.EtcdMembers(t.Context())
	require.NoError(t, err)
	var want []talosx.EtcdMember
	for i, plane := range planes {
		want = append(want, talosx.EtcdMember{Hostname: plane.Hostname(), Learner: i == 2, Addresses: addrs(plane.Address())})
	}
	for i := range members {
		assert.Regexp(t, "^[0-9a-f]{1,16}$", members[i].ID)
		members[i].ID = ""
	}
	assert.ElementsMatch(t, want, members)

	kubeconfig, err := client.Kubeconfig(t.Context())
	require.NoError(t, err)
	assert.Contains(t, string(kubeconfig), "server: "+cluster.KubernetesEndpoint())
}

func TestCallsBeyondARoleOrANodeAreDeniedOrUnsupported(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	cluster := l.cluster(talossim.ClusterSpec{Name: "lab"})
	plane, worker := cluster.ControlPlanes()[0], cluster.Workers()[0]

	_, err := l.client(plane, "os:reader").Kubeconfig(t.Context())
	requireFailure(t, talosx.Denied, err)
	_, err = l.client(plane, "os:etcd:backup").Node(t.Context())
	requireFailure(t, talosx.Denied, err)
	_, err = l.client(worker).Via(plane.Address()).Node(t.Context())
	requireFailure(t, talosx.Denied, err)
	require.ErrorContains(t, err, "is a worker")

	_, err = l.client(worker).EtcdMembers(t.Context())
	requireFailure(t, talosx.Unsupported, err)
	_, err = l.client(worker).Kubeconfig(t.Context())
	requireFailure(t, talosx.Unsupported, err)
}

func TestEtcdBeforeBootstrapIsHung(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.opts.CallTimeout = shortly
	cluster := l.cluster(talossim.ClusterSpec{Name: "lab", NotBootstrapped: true})
	_, err := l.client(cluster.ControlPlanes()[0]).EtcdMembers(t.Context())
	requireFailure(t, talosx.Hung, err)
}

func TestRejectedCredentialsAreToldApart(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	cluster, other := l.cluster(talossim.ClusterSpec{Name: "lab"}), l.cluster(talossim.ClusterSpec{Name: "other"})
	plane := cluster.ControlPlanes()[0].Address()
	require.NoError(t, l.SetName("alias.example", plane))

	for want, tc := range map[talosx.Failure]struct {
		spec     talossim.TalosconfigSpec
		endpoint string
	}{
		talosx.Expired:       {talossim.TalosconfigSpec{NotAfter: time.Now().Add(-time.Hour)}, plane},
		talosx.NotYetValid:   {talossim.TalosconfigSpec{NotBefore: time.Now().Add(2 * time.Minute)}, plane},
		talosx.WrongCA:       {endpoint: other.ControlPlanes()[0].Address()},
		talosx.InMaintenance: {endpoint: l.blank(talossim.NodeSpec{}).Address()},
		talosx.WrongAddress:  {endpoint: "alias.example"},
	} {
		client := connect(t, l.opts, l.credential(cluster, tc.spec), tc.endpoint)
		for range 2 { // the second call fails on the remembered error
			_, err := client.Node(t.Context())
			requireFailure(t, want, err)
		}
	}
}

func TestFailureBehindTheEndpointIsNamedAndSparesOtherNodes(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	cluster, other := l.cluster(talossim.ClusterSpec{Name: "lab"}), l.cluster(talossim.ClusterSpec{Name: "other"})
	cluster.Workers()[0].SetFault(talossim.Fault{Down: true})
	client := l.client(cluster.ControlPlanes()[0])

	for node, want := range map[string]talosx.Failure{
		cluster.Workers()[0].Address():         talosx.Refused,
		"127.99.0.1":                           talosx.Silent,
		other.Workers()[0].Address():           talosx.WrongCA,
		l.blank(talossim.NodeSpec{}).Address(): talosx.InMaintenance,
	} {
		_, err := client.Via(node).Node(t.Context())
		requireFailure(t, want, err)
		require.ErrorContains(t, err, node)
	}
	_, err := client.Node(t.Context())
	require.NoError(t, err)
}

func TestClientRecoversWhenItsEndpointReturns(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	plane := l.cluster(talossim.ClusterSpec{Name: "lab"}).ControlPlanes()[0]
	plane.SetFault(talossim.Fault{Down: true})
	client := l.client(plane)
	_, err := client.Members(t.Context())
	requireFailure(t, talosx.Refused, err)

	plane.SetFault(talossim.Fault{})
	assert.Eventually(t, func() bool {
		_, err := client.Members(t.Context())
		return err == nil
	}, 30*time.Second, 50*time.Millisecond)
}

func TestNamesReachTheDialFunctionUnresolvedAndUnproxied(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	l := newLab(t)
	cluster := l.cluster(talossim.ClusterSpec{Name: "lab", CertSANs: []string{"talos.example"}})
	require.NoError(t, l.SetName("talos.example", cluster.ControlPlanes()[0].Address()))
	opts := talosx.Options{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		assert.Equal(t, "talos.example:50000", address)
		return l.Dial(ctx, network, address)
	}}
	_, err := connect(t, opts, l.credential(cluster, talossim.TalosconfigSpec{}), "talos.example").Node(t.Context())
	require.NoError(t, err)
}

func TestNothingIsDialledWithoutADialFunctionOrKeys(t *testing.T) {
	t.Parallel()
	_, err := talosx.Probe(t.Context(), talosx.Options{}, someHost)
	require.ErrorContains(t, err, "Dial is required")
	_, err = talosx.Connect(newLab(t).opts, &talosx.Credential{}, someHost.String())
	require.ErrorContains(t, err, "Credential")
}
