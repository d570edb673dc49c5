package scan

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"talos-manager/talosx"
)

// Waiting for a connection costs a descriptor, but talking to a node costs dozens of
// goroutines and CPU time. Hundreds at once would only starve each other into timeouts.
const (
	turnsInAll   = 64
	turnsPerScan = 48
	// turnLength is when a turn passes on from a host that is slow or hangs. Its probe goes on.
	// Any shorter, and a busy machine would start on hosts faster than it finishes them.
	turnLength = 2 * time.Second
)

// synResent is when the kernel repeats an unanswered SYN.
const synResent = time.Second

var allTurns = semaphore.NewWeighted(turnsInAll)

// takeTurn waits until a host may be talked to.
func takeTurn(ctx context.Context, scanTurns *semaphore.Weighted) (end func(), err error) {
	if err := scanTurns.Acquire(ctx, 1); err != nil {
		return nil, err
	}

	if err := allTurns.Acquire(ctx, 1); err != nil {
		scanTurns.Release(1)

		return nil, err
	}

	release := sync.OnceFunc(func() {
		allTurns.Release(1)
		scanTurns.Release(1)
	})
	overrun := time.AfterFunc(turnLength, release)

	return func() {
		overrun.Stop()
		release()
	}, nil
}

// dialTwice starts afresh halfway through the time allowed. The kernel's own
// pauses double, so three seconds hold four SYNs this way and two otherwise,
// which on a lossy network would miss a node in many a scan.
func dialTwice(ctx context.Context, dial talosx.DialFunc, network, address string) (net.Conn, error) {
	deadline, _ := ctx.Deadline()

	half := time.Until(deadline) / 2
	if half <= synResent {
		return dial(ctx, network, address)
	}

	firstHalf, cancel := context.WithTimeout(ctx, half)
	defer cancel()

	conn, err := dial(firstHalf, network, address)
	if ctx.Err() == nil && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)) {
		return dial(ctx, network, address)
	}

	return conn, err
}
