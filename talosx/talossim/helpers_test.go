package talossim_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/talos/pkg/machinery/client"
	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"talos-manager/talosx/talossim"
)

const (
	vip     = "127.1.0.8"
	cp1     = "127.1.0.11"
	cp2     = "127.1.0.12"
	worker1 = "127.1.0.21"
	blank   = "127.1.0.31"
	vacant  = "127.1.0.200"
)

// lab is a fleet with a cluster of two control planes and a worker, and one blank machine.
type lab struct {
	*talossim.Fleet
	t                       testing.TB
	cluster                 *talossim.Cluster
	cp1, cp2, worker, blank *talossim.Node
}

func newLab(t *testing.T, spec talossim.ClusterSpec) *lab {
	t.Helper()
	l := emptyLab(t, talossim.Config{})
	spec.Name = "lab"
	spec.ControlPlanes = []talossim.NodeSpec{{Address: cp1}, {Address: cp2}}
	spec.Workers = []talossim.NodeSpec{{Address: worker1}}
	l.cluster = l.addCluster(spec)
	nodes := l.cluster.Nodes()
	l.cp1, l.cp2, l.worker = nodes[0], nodes[1], nodes[2]
	l.blank = l.addNode(talossim.NodeSpec{Address: blank, Version: spec.TalosVersion})

	return l
}

func emptyLab(t testing.TB, cfg talossim.Config) *lab {
	t.Helper()
	l := &lab{Fleet: talossim.New(cfg), t: t}
	t.Cleanup(l.Close)

	return l
}

func (l *lab) addNode(spec talossim.NodeSpec) *talossim.Node {
	n, err := l.AddNode(spec)
	require.NoError(l.t, err)

	return n
}

func (l *lab) addCluster(spec talossim.ClusterSpec) *talossim.Cluster {
	c, err := l.AddCluster(spec)
	require.NoError(l.t, err)

	return c
}

func (l *lab) connect(endpoint string, opts ...client.OptionFunc) *client.Client {
	dial := grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return l.Dial(ctx, "tcp", address) })
	c, err := client.New(l.t.Context(), append(opts, client.WithEndpoints(endpoint), client.WithGRPCDialOptions(dial, grpc.WithNoProxy()))...)
	require.NoError(l.t, err)
	l.t.Cleanup(func() { _ = c.Close() })

	return c
}

func unverified() *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}} //nolint:gosec // as a scan connects
}

func (l *lab) insecure(endpoint string) *client.Client {
	return l.connect(endpoint, client.WithTLSConfig(unverified()))
}

func (l *lab) using(c *talossim.Cluster, spec talossim.TalosconfigSpec, endpoint string) *client.Client {
	raw, err := c.Talosconfig(spec)
	require.NoError(l.t, err)
	cfg, err := clientconfig.FromBytes(raw)
	require.NoError(l.t, err)

	return l.connect(endpoint, client.WithConfig(cfg))
}

func (l *lab) as(role, endpoint string) *client.Client {
	return l.using(l.cluster, talossim.TalosconfigSpec{Roles: []string{role}}, endpoint)
}

func (l *lab) admin(endpoint string) *client.Client { return l.as("os:admin", endpoint) }

func (l *lab) handshake(address string, cfg *tls.Config) (*tls.Conn, error) {
	raw, err := l.Dial(l.t.Context(), "tcp", address)
	require.NoError(l.t, err)
	l.t.Cleanup(func() { _ = raw.Close() })
	secured := tls.Client(raw, cfg)

	return secured, secured.HandshakeContext(l.t.Context())
}

func (l *lab) certificate(host string) *x509.Certificate {
	secured, err := l.handshake(host+":50000", unverified())
	require.NoError(l.t, err)
	chain := secured.ConnectionState().PeerCertificates
	require.Len(l.t, chain, 1, "only the leaf is sent")

	return chain[0]
}

func (l *lab) ipSANs(host string) (sans []string) {
	for _, ip := range l.certificate(host).IPAddresses {
		sans = append(sans, ip.String())
	}

	return sans
}

func (l *lab) members(endpoint string) map[string][]string {
	list, err := safe.StateListAll[*cluster.Member](l.t.Context(), l.admin(endpoint).COSI)
	require.NoError(l.t, err)
	members := map[string][]string{}
	for m := range list.All() {
		for _, addr := range m.TypedSpec().Addresses {
			members[m.Metadata().ID()] = append(members[m.Metadata().ID()], addr.String())
		}
	}

	return members
}

// ids lists a type, given without ".talos.dev".
func ids(ctx context.Context, c *client.Client, namespace, kind string) ([]string, error) {
	list, err := c.COSI.List(ctx, resource.NewMetadata(namespace, kind+".talos.dev", "", resource.VersionUndefined))
	var found []string
	for _, r := range list.Items {
		found = append(found, r.Metadata().ID())
	}

	return found, err
}

func (l *lab) ids(c *client.Client, namespace, kind string) []string {
	found, err := ids(l.t.Context(), c, namespace, kind)
	require.NoError(l.t, err)

	return found
}

// briefly is for calls that are expected never to return.
func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 150*time.Millisecond)
	t.Cleanup(cancel)

	return ctx
}

func assertStatus(t *testing.T, err error, code codes.Code, message string) {
	t.Helper()
	assert.Equal(t, code, status.Code(err), "%v", err)
	assert.Equal(t, message, status.Convert(err).Message())
}

func errOf[T any](_ T, err error) error { return err }
