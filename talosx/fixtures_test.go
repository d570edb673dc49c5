package talosx_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"talos-manager/talosx"
)

// someHost is where tests say a hand-made server is. Their dial functions ignore it.
var someHost = netip.MustParseAddrPort("127.9.9.9:50000")

// issue signs template with issuer, or with its own key if issuer is nil. It is valid for a day unless it has dates.
func issue(t testing.TB, template x509.Certificate, issuer *tls.Certificate) tls.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	if template.NotAfter.IsZero() {
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(23*time.Hour)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: &template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, issuer.Leaf, public, issuer.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

func newCA(t testing.TB, organization ...string) *tls.Certificate {
	t.Helper()
	return new(issue(t, x509.Certificate{
		Subject: pkix.Name{Organization: organization}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil))
}

// keys are the three secret fields of a context, as talosctl writes them.
type keys struct{ ca, crt, key string }

func newKeys(t testing.TB, ca *tls.Certificate) keys {
	t.Helper()
	client := issue(t, x509.Certificate{
		Subject: pkix.Name{Organization: []string{"os:admin"}}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, ca)
	key, err := x509.MarshalPKCS8PrivateKey(client.PrivateKey)
	require.NoError(t, err)
	return keys{encodePEM("CERTIFICATE", ca.Leaf.Raw), encodePEM("CERTIFICATE", client.Leaf.Raw), encodePEM("ED25519 PRIVATE KEY", key)}
}

func encodePEM(kind string, blocks ...[]byte) string {
	var encoded []byte
	for _, der := range blocks {
		encoded = append(encoded, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
	}
	return toBase64(string(encoded))
}

func toBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func (k keys) context(name string) string {
	return fmt.Sprintf("    %s:\n        endpoints:\n            - 192.0.2.10\n        ca: %s\n        crt: %s\n        key: %s\n", name, k.ca, k.crt, k.key)
}

func (k keys) file() string { return "context: lab\ncontexts:\n" + k.context("lab") }

func readCredential(file string) (*talosx.Credential, error) {
	config, err := talosx.ParseTalosconfig([]byte(file))
	if err != nil {
		return nil, err
	}
	return config.Credential("")
}

func mustCredential[T string | []byte](t testing.TB, file T) *talosx.Credential {
	t.Helper()
	credential, err := readCredential(string(file))
	require.NoError(t, err)
	return credential
}

func serverTLS(t testing.TB, name string, ca *tls.Certificate, auth tls.ClientAuthType) *tls.Config {
	t.Helper()
	leaf := issue(t, x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), someHost.Addr().AsSlice(), net.IPv6loopback},
	}, ca)
	return &tls.Config{Certificates: []tls.Certificate{leaf}, ClientAuth: auth, NextProtos: []string{"h2"}, MinVersion: tls.VersionTLS12}
}

func maintenanceTLS(t testing.TB) *tls.Config {
	t.Helper()
	return serverTLS(t, "maintenance-service.talos.dev", newCA(t), tls.NoClientCert)
}

// listen returns a loopback listener, and options that reach it whatever the address.
func listen(t testing.TB) (net.Listener, talosx.Options) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, talosx.Options{Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
	}}
}

func serveGRPC(t testing.TB, config *tls.Config, register func(*grpc.Server)) talosx.Options {
	t.Helper()
	listener, opts := listen(t)
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(config)))
	register(server)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return opts
}

// serveMember serves as a provisioned node, and returns a client for it.
func serveMember(t testing.TB, register func(*grpc.Server)) *talosx.Client {
	t.Helper()
	ca := newCA(t, "talos")
	opts := serveGRPC(t, serverTLS(t, "member", ca, tls.RequireAnyClientCert), register)
	opts.CallTimeout = time.Minute // thousands of resources are slow under the race detector
	return connect(t, opts, mustCredential(t, newKeys(t, ca).file()), someHost.String())
}

func connect(t testing.TB, opts talosx.Options, credential *talosx.Credential, endpoint string) *talosx.Client {
	t.Helper()
	client, err := talosx.Connect(opts, credential, endpoint)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client
}

// tally counts the connections made through a dial function.
type tally struct{ dialled, open atomic.Int32 }

func (c *tally) watch(opts talosx.Options) talosx.Options {
	dial := opts.Dial
	opts.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		c.dialled.Add(1)
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c.open.Add(1)
		return talliedConn{conn, sync.OnceFunc(func() { c.open.Add(-1) })}, nil
	}
	return opts
}

type talliedConn struct {
	net.Conn
	closed func()
}

func (c talliedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func addrs(texts ...string) []netip.Addr {
	var addresses []netip.Addr
	for _, text := range texts {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	return addresses
}

func requireFailure(t testing.TB, want talosx.Failure, err error) {
	t.Helper()
	require.Equal(t, want, talosx.FailureOf(err), "%v", err)
	require.NotContains(t, err.Error(), "rpc error", "errors are for operators")
}
