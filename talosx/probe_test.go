package talosx_test

import (
	"context"
	"crypto/tls"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
	"talos-manager/talosx/talossim"
)

var everyMinor = []string{"v1.8.4", "v1.9.6", "v1.10.9", "v1.11.6", "v1.12.11", "v1.13.9", "v1.14.0"}

// lab is a simulated fleet, and the options that reach it.
type lab struct {
	*talossim.Fleet
	t    testing.TB
	opts talosx.Options
}

func newLab(t testing.TB) *lab {
	t.Helper()
	fleet := talossim.New(talossim.Config{})
	t.Cleanup(fleet.Close)
	return &lab{Fleet: fleet, t: t, opts: talosx.Options{Dial: fleet.Dial}}
}

func (l *lab) blank(spec talossim.NodeSpec) *talossim.Node {
	l.t.Helper()
	node, err := l.AddNode(spec)
	require.NoError(l.t, err)
	return node
}

// cluster adds a cluster with, unless spec says otherwise, one control plane and one worker.
func (l *lab) cluster(spec talossim.ClusterSpec) *talossim.Cluster {
	l.t.Helper()
	if spec.Workers == nil {
		spec.Workers = []talossim.NodeSpec{{}}
	}
	cluster, err := l.AddCluster(spec)
	require.NoError(l.t, err)
	return cluster
}

func (l *lab) credential(cluster *talossim.Cluster, spec talossim.TalosconfigSpec) *talosx.Credential {
	l.t.Helper()
	file, err := cluster.Talosconfig(spec)
	require.NoError(l.t, err)
	return mustCredential(l.t, file)
}

// client connects to a member, as an administrator unless roles are given.
func (l *lab) client(node *talossim.Node, roles ...string) *talosx.Client {
	l.t.Helper()
	return connect(l.t, l.opts, l.credential(node.Cluster(), talossim.TalosconfigSpec{Roles: roles}), node.Address())
}

func TestBlankNodeOfEveryVersionIsReadOverOneConnection(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	for i, version := range everyMinor {
		node := l.blank(talossim.NodeSpec{Version: version})
		var connections tally
		host, err := talosx.Probe(t.Context(), connections.watch(l.opts), node.AddrPort())
		require.NoError(t, err, version)

		if i < 2 {
			version = "" // nothing tells it in maintenance mode before 1.10
		}
		assert.Equal(t, talosx.Maintenance, host.Mode)
		assert.Equal(t, &talosx.Node{
			UUID: node.UUID(), Serial: node.Serial(), Manufacturer: host.Node.Manufacturer, Product: host.Node.Product,
			Version: version, Stage: "maintenance", Ready: true, MACs: node.MACs(), Addresses: addrs(node.Address()),
		}, host.Node)
		assert.EqualValues(t, 1, connections.dialled.Load())
		assert.Zero(t, connections.open.Load())
	}
}

func TestBoardWithoutSMBIOSIsKnownByItsMACs(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	node := l.blank(talossim.NodeSpec{NoSMBIOS: true, Hostname: "pi.lab.example"})
	host, err := talosx.Probe(t.Context(), l.opts, node.AddrPort())
	require.NoError(t, err)
	assert.Empty(t, host.Node.UUID)
	assert.Equal(t, node.MACs(), host.Node.MACs)
	assert.Equal(t, "pi.lab.example", host.Node.Hostname)
}

func TestProvisionedNodeIsKnownByItsCertificateAlone(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	for _, version := range everyMinor {
		cluster := l.cluster(talossim.ClusterSpec{Name: strings.ReplaceAll(version, ".", "-"), TalosVersion: version})
		for _, node := range cluster.Nodes() {
			host, err := talosx.Probe(t.Context(), l.opts, node.AddrPort())
			require.NoError(t, err, version)
			assert.Len(t, host.Certificate.Fingerprint, 64)
			assert.Equal(t, &talosx.Host{Mode: talosx.Provisioned, Certificate: talosx.Certificate{
				CommonName:  node.Hostname(),
				IssuerKeyID: l.credential(cluster, talossim.TalosconfigSpec{}).CAKeyID(),
				Fingerprint: host.Certificate.Fingerprint,
				Addresses:   addrs(node.Address()),
			}}, host)
		}
	}
	assert.Empty(t, l.Calls())
}

func TestProbeOfAFaultyNodeFailsRatherThanReportHalfOfIt(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	for _, tc := range []struct {
		fault talossim.Fault
		opts  talosx.Options
		want  talosx.Failure
	}{
		{talossim.Fault{Down: true}, talosx.Options{}, talosx.Refused},
		{talossim.Fault{Silent: true}, talosx.Options{ConnectTimeout: shortly}, talosx.Silent},
		{talossim.Fault{HangHandshake: true}, talosx.Options{CallTimeout: shortly}, talosx.Hung},
		{talossim.Fault{HangMethods: []string{"List"}}, talosx.Options{CallTimeout: shortly}, talosx.Hung},
	} {
		node := l.blank(talossim.NodeSpec{})
		node.SetFault(tc.fault)
		tc.opts.Dial = l.Dial
		host, err := talosx.Probe(t.Context(), tc.opts, node.AddrPort())
		requireFailure(t, tc.want, err)
		assert.Nil(t, host)
	}
}

func TestOnlyAHolderOfTheCAsCertificateIsVerified(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	ours, theirs := l.cluster(talossim.ClusterSpec{Name: "ours"}), l.cluster(talossim.ClusterSpec{Name: "theirs"})
	credential := l.credential(ours, talossim.TalosconfigSpec{})
	verify := func(node *talossim.Node) error {
		return talosx.VerifyHost(t.Context(), l.opts, credential, node.AddrPort())
	}

	require.NoError(t, verify(ours.Workers()[0]))
	requireFailure(t, talosx.WrongCA, verify(theirs.Workers()[0]))
	requireFailure(t, talosx.InMaintenance, verify(l.blank(talossim.NodeSpec{})))
}

func TestBorrowedCertificatesVerifyNothing(t *testing.T) {
	t.Parallel()
	ours, theirs := newCA(t, "talos"), newCA(t, "talos")
	k := newKeys(t, ours)
	k.ca = encodePEM("CERTIFICATE", theirs.Leaf.Raw, ours.Leaf.Raw)
	credential := mustCredential(t, k.file())

	theirNode := serverTLS(t, "theirs", theirs, tls.RequireAnyClientCert)
	requireFailure(t, talosx.WrongCA, talosx.VerifyHost(t.Context(), serveRaw(t, shakeHands(theirNode)), credential, someHost))

	withoutKey := serverTLS(t, "ours", ours, tls.RequireAnyClientCert)
	withoutKey.Certificates[0].PrivateKey = theirs.PrivateKey
	requireFailure(t, talosx.NotTalos, talosx.VerifyHost(t.Context(), serveRaw(t, shakeHands(withoutKey)), credential, someHost))
}

func TestNoGoroutineOrConnectionOutlivesItsUse(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	cluster := l.cluster(talossim.ClusterSpec{Name: "lab"})
	credential := l.credential(cluster, talossim.TalosconfigSpec{})
	nodes := append(cluster.Nodes(), l.blank(talossim.NodeSpec{}))
	var connections tally
	opts := connections.watch(talosx.Options{Dial: l.Dial, ConnectTimeout: shortly / 6, CallTimeout: shortly / 6})

	// Goroutines inherit the label, which tells ours from those of other tests.
	labelled := func() bool {
		var profile strings.Builder
		return pprof.Lookup("goroutine").WriteTo(&profile, 1) != nil || strings.Contains(profile.String(), t.Name()+`":"`)
	}
	pprof.Do(t.Context(), pprof.Labels(t.Name(), "ours"), func(ctx context.Context) {
		require.True(t, labelled())
		for _, fault := range []talossim.Fault{{}, {Down: true}, {Silent: true}, {HangHandshake: true}, {Hang: true}} {
			for _, node := range nodes {
				node.SetFault(fault)
				_, _ = talosx.Probe(ctx, opts, node.AddrPort())
				client, err := talosx.Connect(opts, credential, node.Address())
				require.NoError(t, err)
				_, _ = client.Node(ctx)
				require.NoError(t, client.Close())
			}
		}
	})
	assert.Positive(t, connections.dialled.Load())
	assert.Eventually(t, func() bool { return connections.open.Load() == 0 && !labelled() }, 10*time.Second, 50*time.Millisecond)
}

func BenchmarkProbe(b *testing.B) {
	l := newLab(b)
	address := l.blank(talossim.NodeSpec{}).AddrPort()
	b.ReportAllocs()
	for b.Loop() {
		_, err := talosx.Probe(b.Context(), l.opts, address)
		require.NoError(b, err)
	}
}
