// Package apid connects to the Talos API: TCP, TLS and gRPC, with bounds on time and size,
// and errors that say what went wrong. Code that reads nodes and code that changes them share it.
package apid

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"time"
)

// maxAnonymousBytes bounds all that an unverified host may send over one connection.
const maxAnonymousBytes = 4 << 20

// Dialer opens connections. All of its fields are required: see Complete.
type Dialer struct {
	Dial           func(ctx context.Context, network, address string) (net.Conn, error)
	ConnectTimeout time.Duration
	CallTimeout    time.Duration
}

// Complete fills in the default timeouts.
func (d Dialer) Complete() (Dialer, error) {
	if d.Dial == nil {
		return Dialer{}, errors.New("talosx: Options.Dial is required")
	}
	d.ConnectTimeout, d.CallTimeout = cmp.Or(d.ConnectTimeout, 3*time.Second), cmp.Or(d.CallTimeout, 10*time.Second)
	return d, nil
}

// Peer is a host that has completed a handshake without credentials, and so holds the key of Leaf.
type Peer struct {
	Leaf *x509.Certificate
	// WantsCertificate is whether it asked for a client certificate.
	WantsCertificate bool
	// Deadline is when the call timeout, which began with the handshake, runs out.
	Deadline time.Time

	dialer  Dialer
	address string
	conn    *tls.Conn
}

// Greet shakes hands with address, presenting nothing and trusting nothing. The caller closes the Peer.
func (d Dialer) Greet(ctx context.Context, address string) (*Peer, error) {
	raw, err := d.dialTCP(ctx, address)
	if err != nil {
		return nil, err
	}
	peer := &Peer{dialer: d, address: address, Deadline: time.Now().Add(d.CallTimeout)}
	peer.conn = tls.Client(readingFrom{raw, &cappedReader{raw, maxAnonymousBytes}}, &tls.Config{
		MinVersion:         tls.VersionTLS13,
		NextProtos:         []string{"h2"},
		InsecureSkipVerify: true, //nolint:gosec // The certificate is what we came to see, and no secret is sent.
		// With no secret to protect, a post-quantum key would only slow a scan down.
		CurvePreferences: []tls.CurveID{tls.X25519, tls.CurveP256},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			peer.WantsCertificate = true
			return &tls.Certificate{}, nil
		},
	})

	ctx, cancel := context.WithDeadline(ctx, peer.Deadline)
	defer cancel()
	if err := handshake(ctx, peer.conn); err != nil {
		_ = raw.Close()
		return nil, handshakeError(ctx, address, err)
	}
	peer.Leaf = peer.conn.ConnectionState().PeerCertificates[0]
	return peer, nil
}

// Close ends the connection without a goodbye, which a stalled host could hold up.
func (p *Peer) Close() { _ = p.conn.NetConn().Close() }

func (d Dialer) dialTCP(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.ConnectTimeout)
	defer cancel()

	conn, err := d.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, dialError(address, err)
	}
	return conn, nil
}

// secure runs mutual TLS over raw, and closes it on failure.
func (d Dialer) secure(ctx context.Context, raw net.Conn, address string, keys *Keys) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.CallTimeout)
	defer cancel()

	host, _, _ := net.SplitHostPort(address)
	conn := tls.Client(raw, keys.tlsConfig(host))
	accepted, err := awaitAcceptance(ctx, conn)
	if err != nil {
		_ = raw.Close()
		return nil, keys.explain(address, handshakeError(ctx, address, err))
	}
	return accepted, nil
}

func handshake(ctx context.Context, conn *tls.Conn) error {
	if err := conn.HandshakeContext(ctx); err != nil {
		return err
	}
	if conn.ConnectionState().NegotiatedProtocol != "h2" {
		return errors.New("it does not speak HTTP/2")
	}
	return nil
}

// awaitAcceptance shakes hands and waits for the node's first byte, which Talos sends unprompted.
// In TLS 1.3 a rejected client learns of it only then, and gRPC would reduce the reason to text or lose it.
func awaitAcceptance(ctx context.Context, conn *tls.Conn) (net.Conn, error) {
	if err := handshake(ctx, conn); err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.NetConn().Close() })
	defer stop()

	buffered := bufio.NewReader(conn)
	if _, err := buffered.Peek(1); err != nil {
		return nil, err
	}
	return readingFrom{conn, buffered}, nil
}

func handshakeError(ctx context.Context, address string, err error) error {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return cancelledError(address)
	case ctx.Err() != nil, isTimeout(err):
		return Errorf(Hung, context.DeadlineExceeded, "%s accepted the connection, then did not answer in time", address)
	default:
		return Errorf(NotTalos, err, "%s does not answer like a Talos API: %v", address, err)
	}
}

// readingFrom is a connection whose reads pass through a wrapper.
type readingFrom struct {
	net.Conn
	reader io.Reader
}

func (c readingFrom) Read(p []byte) (int, error) { return c.reader.Read(p) }

// cappedReader is io.LimitReader with an error that says why the data ended.
type cappedReader struct {
	reader io.Reader
	left   int
}

func (r *cappedReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, errTooMuch
	}
	n, err := r.reader.Read(p)
	r.left -= n
	return n, err
}
