package talossim

import (
	"net"
	"slices"
	"sync"
	"time"
)

// maxInFlight is how many writes can be on their way before the next one waits.
const maxInFlight = 4096

// distantConn delivers each write after a delay. Writes overlap on their way, as packets do, so the
// delay adds to every round trip, those of TLS and flow control too, and takes no bandwidth.
type distantConn struct {
	net.Conn
	delay    time.Duration
	inFlight chan packet
	closed   chan struct{}
	close    func()
}

type packet struct {
	data []byte
	due  time.Time
}

// distance puts the fleet's latency on a new connection.
func (f *Fleet) distance(raw net.Conn) net.Conn {
	if f.latency <= 0 {
		return raw
	}
	// The kernel has answered TCP's handshake at once, so that round trip is made up here.
	time.Sleep(f.latency)

	c := &distantConn{Conn: raw, delay: f.latency, inFlight: make(chan packet, maxInFlight), closed: make(chan struct{})}
	c.close = sync.OnceFunc(func() {
		close(c.closed)
		_ = raw.SetReadDeadline(time.Now())
		_ = raw.SetWriteDeadline(time.Now().Add(2 * c.delay))
	})
	f.workers.Go(c.deliver)

	return c
}

func (c *distantConn) Write(data []byte) (int, error) {
	select {
	case c.inFlight <- packet{data: slices.Clone(data), due: time.Now().Add(c.delay)}:
		return len(data), nil
	case <-c.closed:
		return 0, net.ErrClosed
	}
}

// Close lets what is on its way arrive first.
func (c *distantConn) Close() error {
	c.close()

	return nil
}

func (c *distantConn) deliver() {
	defer c.Conn.Close()
	defer c.close()

	for {
		var next packet
		select {
		case next = <-c.inFlight:
		case <-c.closed:
			if len(c.inFlight) == 0 {
				return
			}
			next = <-c.inFlight
		}
		time.Sleep(time.Until(next.due))
		if _, err := c.Conn.Write(next.data); err != nil {
			return
		}
	}
}
