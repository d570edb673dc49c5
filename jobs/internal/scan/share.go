package scan

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// shareRecheck is how soon a scan notices that others have freed slots.
const shareRecheck = 100 * time.Millisecond

// sharing counts the scans under way, which divide the process's descriptors between them.
var sharing atomic.Int64

// share is one scan's part of the slots that all scans have together. A silent
// address keeps its slot for seconds, so without shares a slow network would
// soon hold them all.
type share struct {
	slots *semaphore.Weighted
	size  int64 // of slots
	held  atomic.Int64
	freed chan struct{}
}

// openShare joins the scans under way. Without slots, the scan has its own.
func openShare(slots *semaphore.Weighted, size int) *share {
	if slots == nil {
		slots = semaphore.NewWeighted(int64(size))
	}

	sharing.Add(1)

	return &share{slots: slots, size: int64(size), freed: make(chan struct{}, 1)}
}

func (*share) close() { sharing.Add(-1) }

// take waits for a slot. Only one goroutine may call it.
func (s *share) take(ctx context.Context) error {
	for !s.tryAnother() {
		if s.held.Load() == 0 {
			if err := s.slots.Acquire(ctx, 1); err != nil {
				return err
			}

			break
		}

		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.freed:
		case <-time.After(shareRecheck):
		}
	}

	s.held.Add(1)

	return nil
}

// tryAnother leaves a few slots free, with which new scans can start at once.
func (s *share) tryAnother() bool {
	spare := max(4, s.size/128)
	if s.held.Load() >= s.size/sharing.Load() || !s.slots.TryAcquire(1+spare) {
		return false
	}

	s.slots.Release(spare)

	return true
}

func (s *share) release() {
	s.slots.Release(1)
	s.held.Add(-1)

	select {
	case s.freed <- struct{}{}:
	default:
	}
}
