package apid

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	maxReply          = 8 << 20
	maxModestReply    = 2 << 20
	maxAnonymousReply = 256 << 10
	maxHeaders        = 64 << 10
	bufferSize        = 4 << 10 // TLS buffers too, and a scan holds hundreds of connections
)

// trunkOptions are for a connection that carries a whole cluster's replies. Left alone, gRPC's
// windows start at 64 KiB and take a round trip each time they double.
var trunkOptions = []grpc.DialOption{
	grpc.WithStaticConnWindowSize(16 << 20),
	grpc.WithStaticStreamWindowSize(1 << 20),
	grpc.WithWriteBufferSize(16 << 10),
}

// Conn is a gRPC connection to one endpoint. It is safe for concurrent use.
type Conn struct {
	channel *grpc.ClientConn
	link    *link
	timeout time.Duration
	address string
	node    string
	peer    *Peer // nil with mutual TLS
}

// Handle is what a talosx.Client is made of. Packages that may import this one convert between the two,
// and so share a connection that the public API does not expose.
type Handle struct{ conn *Conn }

// NewHandle wraps a connection.
func NewHandle(conn *Conn) *Handle { return &Handle{conn: conn} }

// Conn returns the connection.
func (h *Handle) Conn() *Conn { return h.conn }

// link remembers how the latest attempt to connect went, because gRPC keeps only its text.
type link struct {
	mu      sync.Mutex
	err     error
	dialing bool
}

func (l *link) set(dialing bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dialing, l.err = dialing, err
}

func (l *link) get() (dialing bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dialing, l.err
}

// Connect returns a connection to address that uses mutual TLS. The first call dials.
func (d Dialer) Connect(address string, keys *Keys) (*Conn, error) {
	state := &link{}
	return d.newConn(address, state, maxReply, func(ctx context.Context, _ string) (net.Conn, error) {
		// Calls fail at once with the last attempt's error until a new attempt succeeds.
		_, previous := state.get()
		state.set(true, previous)
		conn, err := d.dialTCP(ctx, address)
		if err == nil {
			state.set(false, previous)
			conn, err = d.secure(ctx, conn, address, keys)
		}
		state.set(false, err)
		return conn, err
	}, trunkOptions...)
}

// Conn speaks gRPC over the peer's one connection, and never dials another. Closing it closes the peer.
func (p *Peer) Conn() (*Conn, error) {
	var used atomic.Bool
	conn, err := p.dialer.newConn(p.address, &link{}, maxAnonymousReply, func(context.Context, string) (net.Conn, error) {
		if used.Swap(true) {
			return nil, net.ErrClosed
		}
		return p.conn, nil
	})
	if err != nil {
		return nil, err
	}
	conn.peer = p
	return conn, nil
}

func (d Dialer) newConn(address string, state *link, replyLimit int, dial func(context.Context, string) (net.Conn, error),
	more ...grpc.DialOption,
) (*Conn, error) {
	channel, err := grpc.NewClient("passthrough:///"+address, append([]grpc.DialOption{
		grpc.WithContextDialer(dial),
		grpc.WithTransportCredentials(alreadySecure{insecure.NewCredentials()}),
		grpc.WithNoProxy(),
		grpc.WithDisableServiceConfig(),
		grpc.WithMaxHeaderListSize(maxHeaders),
		grpc.WithReadBufferSize(bufferSize),
		grpc.WithWriteBufferSize(bufferSize),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(replyLimit)),
	}, more...)...)
	if err != nil {
		return nil, Errorf(Other, err, "cannot connect to %s: %v", address, err)
	}
	return &Conn{channel: channel, link: state, timeout: d.CallTimeout, address: address}, nil
}

// alreadySecure tells gRPC that the dial function has set up TLS.
type alreadySecure struct {
	credentials.TransportCredentials
}

func (alreadySecure) Info() credentials.ProtocolInfo {
	return credentials.ProtocolInfo{SecurityProtocol: "tls"}
}

func (s alreadySecure) Clone() credentials.TransportCredentials { return s }

// Via returns the same connection with its calls forwarded to node, or to the endpoint itself if node is "".
func (c *Conn) Via(node string) *Conn {
	via := *c
	via.node = node
	return &via
}

// Close ends the connection, for every Via of it too. Closing again does nothing.
func (c *Conn) Close() error {
	if c.peer != nil {
		c.peer.Close() // first, so that gRPC has no goodbye to wait on
	}
	if err := c.channel.Close(); status.Code(err) != codes.Canceled {
		return err
	}
	return nil
}

// String names the node that answers the calls.
func (c *Conn) String() string {
	if c.node == "" {
		return c.address
	}
	return c.node + " (through " + c.address + ")"
}

// Anonymous reports whether the connection was made without credentials.
func (c *Conn) Anonymous() bool { return c.peer != nil }

// ModestReply lowers the limit for a reply that holds no config. A reading awaits two dozen of them at once.
func (c *Conn) ModestReply() grpc.CallOption {
	if c.Anonymous() {
		return grpc.EmptyCallOption{}
	}
	return grpc.MaxCallRecvMsgSize(maxModestReply)
}

// Patient returns the same connection with its call timeout multiplied.
func (c *Conn) Patient(times int) *Conn {
	patient := *c
	patient.timeout *= time.Duration(times)
	return &patient
}

// Timeout is the call timeout.
func (c *Conn) Timeout() time.Duration { return c.timeout }

// WithTimeout gives several calls one call timeout between them.
func (c *Conn) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.timeout)
}

// Call runs one request, or one stream to its end, on the node within the call timeout, and explains its error.
func Call[T any](ctx context.Context, c *Conn, call func(context.Context, grpc.ClientConnInterface) (T, error)) (T, error) {
	ctx, cancel := c.WithTimeout(ctx)
	defer cancel()
	if c.node != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "node", c.node)
	}

	result, err := call(ctx, c.channel)
	if err != nil {
		var none T
		return none, c.explain(ctx, err)
	}
	return result, nil
}

func (c *Conn) explain(ctx context.Context, err error) error {
	dialing, linkErr := c.link.get()
	code := status.Code(err)
	// A node may end the call a moment before our own timer fires.
	deadline, _ := ctx.Deadline()
	timedOut := code == codes.DeadlineExceeded || !time.Now().Before(deadline)

	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return cancelledError(c.String())
	case linkErr != nil && (timedOut || code == codes.Unavailable):
		return linkErr
	case timedOut && dialing:
		return dialError(c.address, context.DeadlineExceeded)
	case timedOut:
		return hungError(c.String(), context.DeadlineExceeded)
	default:
		return statusError(c.String(), err)
	}
}
