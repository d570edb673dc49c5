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

// Waiting for a connection costs only a socket, but talking to a node costs CPU time and dozens
// of goroutines. Hundreds of conversations at once would slow each other into timeouts.
const (
	maxConversations = 48
	// maxSlotTime is when a slow or hung host gives up its slot; its probe goes on.
	// Any shorter, and a busy server would start on hosts faster than it finishes them.
	maxSlotTime = 2 * time.Second
)

// synResent is when the kernel repeats an unanswered SYN.
const synResent = time.Second

// startConversation waits until the scan may talk to another host.
func startConversation(ctx context.Context, slots *semaphore.Weighted) (end func(), err error) {
	if err := slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}

	release := sync.OnceFunc(func() { slots.Release(1) })
	overrun := time.AfterFunc(maxSlotTime, release)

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
