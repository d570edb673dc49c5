package runs

import (
	"context"

	"golang.org/x/sync/semaphore"

	"talos-manager/collections"
	"talos-manager/jobs/internal/sockets"
)

const (
	maxScans = 256
	maxSyncs = 64
	// descriptorsPerSync keeps the connections that syncs hold open, about eight each, to a quarter of the file descriptors.
	descriptorsPerSync = 32
)

// limiter bounds the runs of one kind that work at once. The others wait, in order of arrival.
type limiter struct {
	size  int
	slots *semaphore.Weighted
}

// newLimiters keeps the kinds apart, so that hung syncs cannot hold up scans, or the reverse.
func newLimiters() map[collections.RunKind]limiter {
	of := func(size int) limiter { return limiter{size: size, slots: semaphore.NewWeighted(int64(size))} }

	return map[collections.RunKind]limiter{
		collections.KindScan: of(maxScans),
		collections.KindSync: of(min(maxSyncs, max(1, sockets.Descriptors()/descriptorsPerSync))),
	}
}

// limit makes work wait for a slot.
func (l limiter) limit(work Work) Work {
	return func(ctx context.Context, run *Run) ([]collections.Result, error) {
		if err := l.slots.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer l.slots.Release(1)

		return work(ctx, run)
	}
}
