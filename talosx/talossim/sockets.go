package talossim

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"
)

// A connection to the gateway starts with the IPv4 address and the port that it is meant for.
const (
	preambleSize    = 6
	preambleTimeout = 10 * time.Second
)

// conn is the server's end of a connection.
type conn struct {
	net.Conn
	destination
	fleet *Fleet
	to    netip.AddrPort
}

func (c *conn) Close() error {
	c.fleet.mu.Lock()
	defer c.fleet.mu.Unlock()

	return c.drop()
}

func (c *conn) drop() error {
	open := c.fleet.conns[c.to.Addr()]
	delete(open, c)
	if len(open) == 0 {
		delete(c.fleet.conns, c.to.Addr())
	}

	return c.Conn.Close()
}

// linger lets the client read the alert that ended a handshake. Closing with its first request
// unread would reset the connection, which a real node was not seen to do but a network may.
func (c *conn) linger() {
	tcp, ok := c.Conn.(*net.TCPConn)
	if !ok {
		return
	}
	if read(c.fleet, func() bool { return c.node.fault.ResetAfterAlert }) {
		_ = tcp.SetLinger(0)

		return
	}
	_ = tcp.CloseWrite()
	_ = tcp.SetReadDeadline(time.Now().Add(preambleTimeout))
	_, _ = io.Copy(io.Discard, tcp)
}

// mappedConn is the client's end of a connection to the gateway. It names the simulated peer.
type mappedConn struct {
	net.Conn
	to netip.AddrPort
}

func (c mappedConn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.to) }

func (f *Fleet) dialGateway(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	gateway := read(f, func() net.Listener { return f.gateway })
	if gateway == nil {
		return nil, errors.New("the simulated fleet could not open its port on 127.0.0.1")
	}
	c, err := new(net.Dialer).DialContext(ctx, "tcp", gateway.Addr().String())
	if err != nil {
		return nil, err
	}
	if _, err := c.Write(binary.BigEndian.AppendUint16(to.Addr().AsSlice(), to.Port())); err != nil {
		return nil, errors.Join(err, c.Close())
	}

	return mappedConn{Conn: c, to: to}, nil
}

func (f *Fleet) admitFromGateway(raw net.Conn) {
	var preamble [preambleSize]byte
	_ = raw.SetReadDeadline(time.Now().Add(preambleTimeout))
	if _, err := io.ReadFull(raw, preamble[:]); err != nil {
		_ = raw.Close()

		return
	}
	_ = raw.SetReadDeadline(time.Time{})
	f.admit(raw, netip.AddrPortFrom(netip.AddrFrom4([4]byte(preamble[:4])), binary.BigEndian.Uint16(preamble[4:])))
}

// admit hands a new connection to whatever answers at to.
func (f *Fleet) admit(raw net.Conn, to netip.AddrPort) {
	raw = f.distance(raw)

	f.mu.Lock()
	found, errno := f.route(to)
	c := &conn{Conn: raw, destination: found, fleet: f, to: to}
	if f.conns[to.Addr()] == nil {
		f.conns[to.Addr()] = map[*conn]struct{}{}
	}
	f.conns[to.Addr()][c] = struct{}{}
	mute := found.node != nil && found.node.fault.HangHandshake
	f.mu.Unlock()

	switch {
	case errno != 0:
		_ = c.Close()
	case mute:
		serveMute(c)
	case found.node == nil:
		serveForeign(c)
	case found.kubernetes:
		f.toKube.give(secureKubernetes(c))
	default:
		f.toTalos.give(c)
	}
}

func (f *Fleet) touch(addrs ...netip.Addr) {
	for _, addr := range addrs {
		f.touched[addr] = struct{}{}
	}
}

// syncSockets cuts the connections whose peer is gone and opens or closes listeners.
func (f *Fleet) syncSockets() error {
	defer clear(f.touched)

	var errs []error
	for addr := range f.touched {
		for c := range f.conns[addr] {
			if now, _ := f.route(c.to); now != c.destination {
				_ = c.drop()
			}
		}
		if f.listen {
			errs = append(errs, f.syncListeners(addr))
		}
	}
	if !f.listen && !f.closed && f.gateway == nil {
		var err error
		f.gateway, err = f.bind(netip.AddrPortFrom(loopback4, 0), f.admitFromGateway)
		errs = append(errs, err)
	}

	return errors.Join(errs...)
}

func (f *Fleet) syncListeners(addr netip.Addr) error {
	open := f.listeners[addr]
	if open == nil {
		open = map[uint16]net.Listener{}
		f.listeners[addr] = open
	}
	for port, listener := range open {
		if _, errno := f.route(netip.AddrPortFrom(addr, port)); errno != 0 {
			_ = listener.Close()
			delete(open, port)
		}
	}

	ports := []uint16{apiPort}
	if n := f.holder(addr); n != nil {
		ports = []uint16{n.port, kubernetesPort}
	}
	for _, port := range ports {
		to := netip.AddrPortFrom(addr, port)
		if _, errno := f.route(to); errno != 0 || open[port] != nil {
			continue
		}
		listener, err := f.bind(to, func(raw net.Conn) { f.admit(raw, to) })
		if err != nil {
			return err
		}
		open[port] = listener
	}

	return nil
}

func (f *Fleet) bind(at netip.AddrPort, admit func(net.Conn)) (net.Listener, error) {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(at))
	if err != nil {
		return nil, err
	}
	f.workers.Go(func() {
		for {
			raw, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil: // out of descriptors, for now
				time.Sleep(10 * time.Millisecond)
			default:
				f.workers.Go(func() { admit(raw) })
			}
		}
	})

	return listener, nil
}

// handoff is a listener that is fed by hand, so that one server can serve every machine.
type handoff struct {
	conns chan net.Conn
	done  chan struct{}
	once  sync.Once
}

func newHandoff() *handoff {
	return &handoff{conns: make(chan net.Conn), done: make(chan struct{})}
}

func (h *handoff) give(c net.Conn) {
	select {
	case h.conns <- c:
	case <-h.done:
		_ = c.Close()
	}
}

func (h *handoff) Accept() (net.Conn, error) {
	select {
	case c := <-h.conns:
		return c, nil
	case <-h.done:
		return nil, net.ErrClosed
	}
}

func (h *handoff) Close() error {
	h.once.Do(func() { close(h.done) })

	return nil
}

func (*handoff) Addr() net.Addr { return &net.TCPAddr{IP: loopback4.AsSlice()} }
