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
	// neighbourPatience is over twice the 50 seconds for which an answer can pin an entry.
	neighbourPatience = 2 * time.Minute
)

// The kernel has one table for each address family, whoever scans.
var (
	neighbours4 = newNeighbours(func() (int, int) { return readNeighbours(false) })
	neighbours6 = newNeighbours(func() (int, int) { return readNeighbours(true) })
)

// neighbours paces the probes of local subnets. Each takes an entry of the
// kernel's neighbour table, and once that is full the kernel drops packets
// without a word: live nodes would look silent, and other programs suffer too.
type neighbours struct {
	read func() (pinned, capacity int)

	lock    *semaphore.Weighted // a mutex whose waiters can give up
	room    int
	expires time.Time // of room
}

func newNeighbours(read func() (pinned, capacity int)) *neighbours {
	return &neighbours{read: read, lock: semaphore.NewWeighted(1)}
}

// awaitNeighbourRoom returns at once for an address that is reached through a router.
func awaitNeighbourRoom(ctx context.Context, local []netip.Prefix, address netip.Addr) error {
	switch {
	case !slices.ContainsFunc(local, func(subnet netip.Prefix) bool { return subnet.Contains(address) }):
		return nil
	case address.Is4():
		return neighbours4.admit(ctx)
	default:
		return neighbours6.admit(ctx)
	}
}

// admit waits until one more entry leaves a quarter of the table to others.
func (n *neighbours) admit(ctx context.Context) error {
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

		if n.room <= 0 && time.Since(start) > neighbourPatience {
			return fmt.Errorf("the kernel's neighbour table stays nearly full, with %d of %d entries in use: raise its gc_thresh3", pinned, capacity)
		}
	}

	n.room--

	return nil
}
