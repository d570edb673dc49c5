package scan

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// neighbourBatch is how many probes may start on one reading of the table.
	neighbourBatch = 64
	// neighbourPause lets the probes of one batch show in the table before the next reading.
	neighbourPause = 25 * time.Millisecond
	// neighbourTimeout is over twice the 50 seconds for which an answer can pin an entry.
	neighbourTimeout = 2 * time.Minute
)

// NeighbourGuard slows the probes of local subnets. Each takes an entry of the kernel's
// neighbour table, and once that is full the kernel silently drops packets: live nodes would
// look unreachable, and other programs would suffer too. Scans that run together share a guard.
type NeighbourGuard struct{ ipv4, ipv6 *neighbourTable }

// NewNeighbourGuard returns a guard that reads the kernel's tables.
func NewNeighbourGuard() *NeighbourGuard {
	return &NeighbourGuard{
		ipv4: newNeighbourTable(func() (int, int) { return readNeighbours(false) }),
		ipv6: newNeighbourTable(func() (int, int) { return readNeighbours(true) }),
	}
}

// awaitRoom returns at once for an address that is reached through a router.
func (g *NeighbourGuard) awaitRoom(ctx context.Context, local []netip.Prefix, address netip.Addr) error {
	switch {
	case !slices.ContainsFunc(local, func(subnet netip.Prefix) bool { return subnet.Contains(address) }):
		return nil
	case address.Is4():
		return g.ipv4.admit(ctx)
	default:
		return g.ipv6.admit(ctx)
	}
}

// neighbourTable is the kernel's table for one address family.
type neighbourTable struct {
	read func() (pinned, capacity int)

	lock    *semaphore.Weighted // a mutex whose waiters can give up
	room    int                 // probes that may start before the next reading
	expires time.Time           // when room is out of date
}

func newNeighbourTable(read func() (pinned, capacity int)) *neighbourTable {
	return &neighbourTable{read: read, lock: semaphore.NewWeighted(1)}
}

// admit waits until one more entry leaves a quarter of the table to others.
func (n *neighbourTable) admit(ctx context.Context) error {
	start := time.Now()

	if err := n.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer n.lock.Release(1)

	for n.room <= 0 || time.Now().After(n.expires) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(neighbourPause):
		}

		pinned, capacity := n.read()
		n.room, n.expires = min(neighbourBatch, capacity*3/4-pinned), time.Now().Add(time.Second)

		if n.room <= 0 && time.Since(start) > neighbourTimeout {
			return fmt.Errorf("the kernel's neighbour table stays nearly full, with %d of %d entries in use: raise its gc_thresh3", pinned, capacity)
		}
	}

	n.room--

	return nil
}
