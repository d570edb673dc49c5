package temporal

import (
	"context"
	"crypto/tls"
	stdx509 "crypto/x509"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/siderolabs/crypto/x509"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
)

const frontendName = "temporal.test"

// caller is what a frontend learns of a client.
type caller struct{ authorization, certificate string }

// frontend speaks TLS as frontendName, and remembers its last caller.
type frontend struct {
	workflowservice.UnimplementedWorkflowServiceServer
	last atomic.Value
}

func (f *frontend) GetSystemInfo(ctx context.Context, _ *workflowservice.GetSystemInfoRequest) (*workflowservice.GetSystemInfoResponse, error) {
	seen := caller{authorization: strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")}

	from, _ := peer.FromContext(ctx)
	if chain := from.AuthInfo.(credentials.TLSInfo).State.PeerCertificates; len(chain) > 0 {
		seen.certificate = chain[0].Subject.CommonName
	}

	f.last.Store(seen)

	return &workflowservice.GetSystemInfoResponse{}, nil
}

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))

	return path
}

// startFrontend returns one, and a connection to it with a client certificate.
func startFrontend(t *testing.T) (*frontend, Connection) {
	ca, err := x509.NewSelfSignedCertificateAuthority(x509.Organization("test"))
	require.NoError(t, err)
	server, err := x509.NewKeyPair(ca, x509.DNSNames([]string{frontendName}))
	require.NoError(t, err)
	worker, err := x509.NewKeyPair(ca, x509.CommonName("worker"))
	require.NoError(t, err)

	roots := stdx509.NewCertPool()
	roots.AddCert(ca.Crt)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)

	f, service := &frontend{}, grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{*server.Certificate}, ClientCAs: roots, ClientAuth: tls.VerifyClientCertIfGiven,
	})))
	workflowservice.RegisterWorkflowServiceServer(service, f)

	go func() { _ = service.Serve(listener) }()

	t.Cleanup(service.Stop)

	return f, Connection{
		Address: listener.Addr().String(), ServerName: frontendName,
		CAFile: writeFile(t, ca.CrtPEM), CertFile: writeFile(t, worker.CrtPEM), KeyFile: writeFile(t, worker.KeyPEM),
	}
}

func TestConnectionShowsItsCredentialsOnlyToATrustedServer(t *testing.T) {
	t.Parallel()

	keyFile := writeFile(t, []byte("from-file\n"))

	for name, tc := range map[string]struct {
		change  func(*Connection)
		want    caller
		refusal string
	}{
		"a client certificate": {change: func(*Connection) {}, want: caller{certificate: "worker"}},
		"an API key": {
			change: func(c *Connection) { c.CertFile, c.KeyFile, c.APIKey = "", "", "plain" },
			want:   caller{authorization: "Bearer plain"},
		},
		"the key's file wins": {
			change: func(c *Connection) { c.APIKey, c.APIKeyFile = "plain", keyFile },
			want:   caller{authorization: "Bearer from-file", certificate: "worker"},
		},
		"another CA":        {change: func(c *Connection) { c.CAFile = "" }, refusal: "unknown authority"},
		"another name":      {change: func(c *Connection) { c.ServerName = "other.test" }, refusal: "not other.test"},
		"a key implies TLS": {change: func(c *Connection) { *c = Connection{Address: c.Address, APIKey: "plain"} }, refusal: "x509"},
		"TLS alone":         {change: func(c *Connection) { *c = Connection{Address: c.Address, TLS: true} }, refusal: "x509"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			f, connection := startFrontend(t)
			tc.change(&connection)

			connected, err := connection.dial(t.Context(), "test", func(error) {})
			if tc.refusal != "" {
				require.ErrorContains(t, err, tc.refusal)
				assert.ErrorContains(t, err, connection.Address)
				assert.Nil(t, f.last.Load())

				return
			}

			require.NoError(t, err)
			connected.Close()
			assert.Equal(t, tc.want, f.last.Load())
		})
	}
}

func TestAPIKeyIsRenewedInPlace(t *testing.T) {
	t.Parallel()

	f, connection := startFrontend(t)
	connection.APIKeyFile = writeFile(t, []byte("old"))
	connected, err := connection.dial(t.Context(), "test", func(error) {})
	require.NoError(t, err)
	t.Cleanup(connected.Close)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	require.NoError(t, os.WriteFile(connection.APIKeyFile, []byte("new"), 0o600))
	_, err = connected.WorkflowService().GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
	require.NoError(t, err)
	assert.Equal(t, caller{authorization: "Bearer new", certificate: "worker"}, f.last.Load())
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	t.Parallel()

	const address = "127.0.0.1:7233"

	junk, missing := writeFile(t, []byte("two words")), filepath.Join(t.TempDir(), "missing")

	for want, connection := range map[string]Connection{
		`"127.0.0.1" is not HOST:PORT`:     {Address: "127.0.0.1"},
		`7233" is not HOST:PORT`:           {Address: "https://" + address},
		"holds no PEM certificate":         {Address: address, CAFile: junk},
		"CA: open " + missing:              {Address: address, CAFile: missing},
		"both the certificate and its key": {Address: address, CertFile: junk},
		"failed to find any PEM data":      {Address: address, CertFile: junk, KeyFile: junk},
		"API key: open " + missing:         {Address: address, APIKeyFile: missing},
		"more than one word":               {Address: address, APIKeyFile: junk},
	} {
		assert.ErrorContains(t, connection.Check(), want)
	}

	assert.NoError(t, Connection{Address: address}.Check())
}
