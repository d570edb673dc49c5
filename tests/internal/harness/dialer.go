package harness

import (
	"context"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"talos-manager/talosx"
)

// Dialer is the server's network: it records every dial that passed the guard, and lets a
// test fail or delay connections.
type Dialer struct {
	next talosx.DialFunc
	open atomic.Int64

	mu        sync.Mutex
	dialled   []string
	receivers []string // real listeners that the test started
	intercept func(ctx context.Context, address string) error
}

// Take returns the host:port of every dial since the last call, in order.
func (d *Dialer) Take() []string {
	d.mu.Lock()
	defer d.mu.Unlock()

	dialled := d.dialled
	d.dialled = nil

	return dialled
}

// Intercept calls a function before each dial, from many goroutines; its error fails that dial.
// Nil removes it.
func (d *Dialer) Intercept(intercept func(ctx context.Context, address string) error) {
	d.mu.Lock()
	defer d.mu.Unlock()

	d.intercept = intercept
}

// Fail makes the dials of the given host:port addresses, or of all, fail as the system would
// with that error number. It replaces any interception.
func (d *Dialer) Fail(errno syscall.Errno, addresses ...string) {
	d.Intercept(func(_ context.Context, address string) error {
		if len(addresses) > 0 && !slices.Contains(addresses, address) {
			return nil
		}

		return DialError(errno)
	})
}

// DialError is the error of a dial that the system failed with that number.
func DialError(errno syscall.Errno) error {
	return &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", errno)}
}

// Hold makes the dials of the given host:port addresses, or of all, wait for release. It
// replaces any interception; reached reports whether one has come. Use it with NoTimeouts.
func (d *Dialer) Hold(addresses ...string) (reached func() bool, release func()) {
	var arrived atomic.Bool
	released := make(chan struct{})
	d.Intercept(func(ctx context.Context, address string) error {
		if len(addresses) > 0 && !slices.Contains(addresses, address) {
			return nil
		}
		arrived.Store(true)
		select {
		case <-released:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})

	return arrived.Load, sync.OnceFunc(func() { close(released) })
}

func (d *Dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	d.mu.Lock()
	d.dialled = append(d.dialled, address)
	intercept, isReceiver := d.intercept, slices.Contains(d.receivers, address)
	d.mu.Unlock()

	if intercept != nil {
		if err := intercept(ctx, address); err != nil {
			return nil, err
		}
	}

	next := d.next
	if isReceiver {
		next = new(net.Dialer).DialContext
	}
	conn, err := next(ctx, network, address)
	if err != nil {
		return nil, err
	}
	d.open.Add(1)

	return &countedConn{Conn: conn, closed: sync.OnceFunc(func() { d.open.Add(-1) })}, nil
}

// Idle reports whether the server has closed every connection that it opened.
func (d *Dialer) Idle() bool { return d.open.Load() == 0 }

type countedConn struct {
	net.Conn
	closed func()
}

func (c *countedConn) Close() error {
	defer c.closed()

	return c.Conn.Close()
}
