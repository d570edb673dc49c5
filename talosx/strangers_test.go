package talosx_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/api/common"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"talos-manager/talosx"
)

// shortly is the timeout of tests that wait for one to run out.
const shortly = 600 * time.Millisecond

// serveRaw hands each connection to speak, then holds it open until the client leaves.
func serveRaw(t *testing.T, speak func(net.Conn)) talosx.Options {
	t.Helper()
	listener, opts := listen(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				speak(conn)
				_, _ = io.Copy(io.Discard, conn)
				_ = conn.Close()
			}()
		}
	}()
	return opts
}

func shakeHands(config *tls.Config) func(net.Conn) {
	return func(conn net.Conn) { _ = tls.Server(conn, config).HandshakeContext(context.Background()) }
}

func drip(conn net.Conn) {
	_, err := conn.Write([]byte{22, 3, 3, 16, 0}) // the header of a 4 KiB handshake record
	for ; err == nil; _, err = conn.Write([]byte{0}) {
		time.Sleep(20 * time.Millisecond)
	}
}

func TestOpenPortThatIsNotTalosIsNoHost(t *testing.T) {
	t.Parallel()
	old := maintenanceTLS(t)
	old.MaxVersion = tls.VersionTLS12
	noHTTP2 := maintenanceTLS(t)
	noHTTP2.NextProtos = nil
	credential := mustCredential(t, newKeys(t, newCA(t, "talos")).file())

	for name, tc := range map[string]struct {
		speak func(net.Conn)
		want  talosx.Failure
	}{
		"SSH":                    {func(c net.Conn) { _, _ = io.WriteString(c, "SSH-2.0-OpenSSH\r\n") }, talosx.NotTalos},
		"hangs up":               {func(c net.Conn) { _ = c.Close() }, talosx.NotTalos},
		"HTTPS":                  {shakeHands(serverTLS(t, "web", newCA(t, "example"), tls.NoClientCert)), talosx.NotTalos},
		"asks for a certificate": {shakeHands(serverTLS(t, "db", newCA(t, "example"), tls.RequireAnyClientCert)), talosx.NotTalos},
		"TLS 1.2":                {shakeHands(old), talosx.NotTalos},
		"says nothing":           {func(net.Conn) {}, talosx.Hung},
		"drips bytes":            {drip, talosx.Hung},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var connections tally
			opts := connections.watch(serveRaw(t, tc.speak))
			if tc.want == talosx.Hung {
				opts.CallTimeout = shortly
			}
			_, err := talosx.Probe(t.Context(), opts, someHost)
			requireFailure(t, tc.want, err)
			assert.Zero(t, connections.open.Load())

			_, err = connect(t, opts, credential, someHost.String()).Node(t.Context())
			requireFailure(t, tc.want, err)
		})
	}

	_, err := talosx.Probe(t.Context(), serveRaw(t, shakeHands(noHTTP2)), someHost)
	requireFailure(t, talosx.NotTalos, err)
}

func TestHostThatStallsAfterTheHandshakeIsHung(t *testing.T) {
	t.Parallel()
	opts := serveRaw(t, shakeHands(maintenanceTLS(t)))
	opts.CallTimeout = shortly
	_, err := talosx.Probe(t.Context(), opts, someHost)
	requireFailure(t, talosx.Hung, err)
}

func TestDialErrorsAreClassifiedAndKept(t *testing.T) {
	t.Parallel()
	credential := mustCredential(t, newKeys(t, newCA(t, "talos")).file())
	for cause, want := range map[error]talosx.Failure{
		syscall.ECONNREFUSED:               talosx.Refused,
		syscall.EHOSTUNREACH:               talosx.Silent,
		syscall.ETIMEDOUT:                  talosx.Silent,
		os.ErrDeadlineExceeded:             talosx.Silent,
		syscall.ENETUNREACH:                talosx.CannotLook,
		syscall.EMFILE:                     talosx.CannotLook,
		syscall.ENOBUFS:                    talosx.CannotLook,
		syscall.EADDRNOTAVAIL:              talosx.CannotLook,
		syscall.EPERM:                      talosx.CannotLook,
		&net.DNSError{IsTimeout: true}:     talosx.Other,
		errors.New("forbidden by a guard"): talosx.Other,
	} {
		opts := talosx.Options{Dial: func(context.Context, string, string) (net.Conn, error) {
			return nil, &net.OpError{Op: "dial", Net: "tcp", Err: cause}
		}}
		_, probed := talosx.Probe(t.Context(), opts, someHost)
		_, called := connect(t, opts, credential, someHost.String()).Members(t.Context())
		for _, err := range []error{probed, called, talosx.VerifyHost(t.Context(), opts, credential, someHost)} {
			requireFailure(t, want, err)
			require.ErrorIs(t, err, cause)
			require.ErrorContains(t, err, someHost.String())
		}
	}
}

func TestDialThatNeverEndsIsSilentWhicheverTimeoutIsShorter(t *testing.T) {
	t.Parallel()
	credential := mustCredential(t, newKeys(t, newCA(t, "talos")).file())
	for _, opts := range []talosx.Options{{ConnectTimeout: shortly}, {CallTimeout: shortly}} {
		opts.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		_, err := connect(t, opts, credential, someHost.String()).Node(t.Context())
		requireFailure(t, talosx.Silent, err)
	}
}

func TestCancelledProbeSaysNothingOfTheHost(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := talosx.Probe(ctx, serveRaw(t, func(net.Conn) { cancel() }), someHost)
	requireFailure(t, talosx.Other, err)
	require.ErrorIs(t, err, context.Canceled)
}

func TestClaimsAreCleanedAndBounded(t *testing.T) {
	t.Parallel()
	system := hardware.NewSystemInformation(hardware.SystemInformationID)
	*system.TypedSpec() = hardware.SystemInformationSpec{
		UUID: "ABC", SerialNumber: " SN\x1b[2J\u202e\x00\n1 ", ProductName: strings.Repeat("é", 5000),
	}
	resources := []resource.Resource{system}
	for i := range byte(200) {
		address := netip.PrefixFrom(netip.AddrFrom4([4]byte{192, 0, 2, i}), 24)
		held := network.NewAddressStatus(network.NamespaceName, address.String())
		held.TypedSpec().Address = address
		resources = append(resources, held)
	}

	host, err := talosx.Probe(t.Context(), serveGRPC(t, maintenanceTLS(t), holding(t, resources...)), someHost)
	require.NoError(t, err)
	assert.Equal(t, "abc", host.Node.UUID)
	assert.Equal(t, "SN[2J 1", host.Node.Serial)
	assert.Equal(t, strings.Repeat("é", 126), host.Node.Product)
	assert.Len(t, host.Node.Addresses, 64)
}

// repeater denies every Get, and answers every List with one item for ever.
type repeater struct {
	cosi.UnimplementedStateServer
	item func(kind string) *cosi.Resource
}

func (r repeater) register(s *grpc.Server) { cosi.RegisterStateServer(s, r) }

func (repeater) Get(context.Context, *cosi.GetRequest) (*cosi.GetResponse, error) {
	return nil, status.Error(codes.PermissionDenied, "not authorized")
}

func (r repeater) List(request *cosi.ListRequest, stream grpc.ServerStreamingServer[cosi.ListResponse]) error {
	for r.item != nil {
		if err := stream.Send(&cosi.ListResponse{Resource: r.item(request.GetType())}); err != nil {
			return err
		}
	}
	return nil
}

func padded(size int, spec ...byte) func(string) *cosi.Resource {
	return func(kind string) *cosi.Resource {
		return &cosi.Resource{
			Metadata: &cosi.Metadata{Type: kind, Version: "1", Phase: "running"},
			Spec:     &cosi.Spec{ProtoSpec: spec, YamlSpec: strings.Repeat("#", size)},
		}
	}
}

func TestDeniedResourcesLeaveAProbeEmptyHanded(t *testing.T) {
	t.Parallel()
	host, err := talosx.Probe(t.Context(), serveGRPC(t, maintenanceTLS(t), repeater{}.register), someHost)
	require.NoError(t, err)
	assert.Equal(t, &talosx.Node{}, host.Node)
}

func TestHugeEndlessAndMalformedRepliesFailBeforeTheTimeout(t *testing.T) {
	t.Parallel()
	for says, item := range map[string]func(string) *cosi.Resource{
		"too large":            padded(1 << 20),
		"more data than":       padded(100 << 10),
		"malformed":            padded(0, 0xff, 0xff),
		"something other than": func(string) *cosi.Resource { return padded(0)("Surprise") },
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			opts := serveGRPC(t, maintenanceTLS(t), repeater{item: item}.register)
			opts.CallTimeout = time.Minute
			_, err := talosx.Probe(t.Context(), opts, someHost)
			requireFailure(t, talosx.Other, err)
			require.ErrorContains(t, err, says)
		})
	}

	_, err := serveMember(t, repeater{item: padded(1 << 20)}.register).Members(t.Context())
	require.ErrorContains(t, err, "more data than")
}

type kubeconfigServer struct {
	machineapi.UnimplementedMachineServiceServer
	archive []byte
}

func (k kubeconfigServer) Kubeconfig(_ *emptypb.Empty, stream grpc.ServerStreamingServer[common.Data]) error {
	return stream.Send(&common.Data{Bytes: k.archive})
}

func TestKubeconfigThatUnpacksHugeIsRefused(t *testing.T) {
	t.Parallel()
	const size = 2 << 20
	var archive bytes.Buffer
	packed := gzip.NewWriter(&archive)
	files := tar.NewWriter(packed)
	require.NoError(t, files.WriteHeader(&tar.Header{Name: "kubeconfig", Size: size}))
	_, err := files.Write(make([]byte, size))
	require.NoError(t, errors.Join(err, files.Close(), packed.Close()))

	client := serveMember(t, func(s *grpc.Server) {
		machineapi.RegisterMachineServiceServer(s, kubeconfigServer{archive: archive.Bytes()})
	})
	_, err = client.Kubeconfig(t.Context())
	require.ErrorContains(t, err, "over 1 MiB")
}
