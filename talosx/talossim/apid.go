package talossim

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"path"
	"slices"
	"time"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/state/protobuf/server"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/api/storage"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

func (f *Fleet) newTalosServer() *grpc.Server {
	s := grpc.NewServer(
		grpc.Creds(nodeCredentials{credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS13})}),
		grpc.UnaryInterceptor(f.serveUnary),
		grpc.StreamInterceptor(f.serveStream),
		// With a handler of our own, calls to any other service are counted and authorized too.
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
			method, _ := grpc.MethodFromServerStream(stream)

			return status.Errorf(codes.Unimplemented, "method %s not implemented", path.Base(method))
		}),
	)
	machine.RegisterMachineServiceServer(s, machineService{})
	machine.RegisterImageServiceServer(s, imageService{})
	machine.RegisterLifecycleServiceServer(s, lifecycleService{})
	storage.RegisterStorageServiceServer(s, storageService{})
	cosi.RegisterStateServer(s, server.NewState(nodeState{}))

	return s
}

// nodeCredentials shakes hands as whichever node a connection is for.
type nodeCredentials struct {
	credentials.TransportCredentials
}

// session is what a handshake established.
type session struct {
	credentials.CommonAuthInfo
	endpoint *Node
	conn     *conn
	cluster  *Cluster // nil in maintenance
	roles    role.Set
}

func (session) AuthType() string { return "tls" }

func (nodeCredentials) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	c, ok := raw.(*conn)
	if !ok {
		return nil, nil, errors.New("the connection is for no simulated node")
	}
	cfg := &tls.Config{MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"}, SessionTicketsDisabled: true}
	var ca *authority
	if c.cluster != nil {
		ca = c.cluster.pki.talos
		cfg.ClientAuth, cfg.ClientCAs = tls.RequireAndVerifyClientCert, ca.pool
	}
	cfg.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		s := read(c.fleet, c.node.subject)
		if s.boot != c.boot {
			return nil, errors.New("the node has rebooted")
		}

		return c.node.certs.get(s, ca)
	}

	secured := tls.Server(c, cfg)
	if err := secured.HandshakeContext(context.Background()); err != nil {
		c.linger()

		return nil, nil, err
	}
	s := session{endpoint: c.node, conn: c, cluster: c.cluster, roles: role.MakeSet(role.Reader)}
	if c.cluster != nil {
		s.roles, _ = role.Parse(secured.ConnectionState().PeerCertificates[0].Subject.Organization)
	}

	return secured, s, nil
}

// call is one request, as the node that answers it sees it.
type call struct {
	node  *Node
	roles role.Set
	boot  int   // of the node, when the request reached it
	conn  *conn // the client's, to the endpoint
}

type callKey struct{}

// callOf is for handlers, which the interceptors only run with a call in the context.
func callOf(ctx context.Context) call {
	c, _ := ctx.Value(callKey{}).(call)

	return c
}

// receive counts a request and finds out whom it is for.
func (f *Fleet) receive(ctx context.Context, method string) (session, routing, error) {
	f.count(f.calls, method)
	p, ok := peer.FromContext(ctx)
	if !ok {
		return session{}, routing{}, status.Error(codes.Internal, "the call has no peer")
	}
	s, ok := p.AuthInfo.(session)
	if !ok {
		return session{}, routing{}, status.Error(codes.Internal, "the call has no session")
	}
	if err := s.endpoint.stall(ctx, apiPort); err != nil {
		return session{}, routing{}, err
	}
	r, err := s.route(ctx, method)

	return s, r, err
}

// enter takes a request to target, or with "" to the endpoint itself, and authorizes it there.
func (s session) enter(ctx context.Context, target, method string) (context.Context, error) {
	n, err := s.forward(ctx, target)
	if err != nil {
		return nil, err
	}
	boot := read(n.fleet, func() int { return n.boots })
	if n != s.endpoint {
		if err := n.stall(ctx, proxiedPort); err != nil {
			return nil, err
		}
	}
	if err := n.waitFor(ctx, func() bool { return !slices.Contains(n.fault.HangMethods, path.Base(method)) }); err != nil {
		return nil, err
	}

	n.fleet.mu.RLock()
	defer n.fleet.mu.RUnlock()

	c := call{node: n, roles: s.roles, conn: s.conn, boot: boot}
	if n.cluster != nil && !n.enforcesRoles() {
		c.roles = role.All
	}

	return context.WithValue(ctx, callKey{}, c), n.authorize(method, c.roles)
}

// proxiedPort stands for the port of a request that came through another node.
const proxiedPort = 0

// stall holds a request on an open connection up, as the node's fault and its network demand.
func (n *Node) stall(ctx context.Context, port uint16) error {
	var delay time.Duration
	if err := n.waitFor(ctx, func() bool {
		delay = n.fault.Delay
		stuck := n.fault.Hang || n.fault.HangHandshake || n.fault.Silent || n.addressless ||
			(port != proxiedPort && (n.fault.Firewalled || n.drops(loopback4, port, true)))

		return !stuck
	}); err != nil || delay <= 0 {
		return err
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}

// waitFor is Fleet.await with gRPC errors.
func (n *Node) waitFor(ctx context.Context, ready func() bool) error {
	err := n.fleet.await(ctx, ready)
	if errors.Is(err, errClosed) {
		return status.Error(codes.Unavailable, err.Error())
	}

	return status.FromContextError(err).Err()
}
