// Package sockets limits how many connections scans and syncs have open at once, so that they
// cannot use up the process's file descriptors. The server has one Limiter, and a command makes its own.
package sockets

import (
	"context"
	"sync"
	"syscall"

	"golang.org/x/sync/semaphore"
)

const (
	// maxSockets leaves room for maxShared and for the own sockets of every run that the server allows at once.
	maxSockets = 4096
	// maxShared sets a scan's speed where unused addresses stay silent, as each holds a socket until it times out.
	maxShared = 2048
	// ownSockets are for one scan or sync alone, so that it makes progress while others hang.
	ownSockets = 4
)

// Limiter bounds the sockets of several scans and syncs together.
type Limiter struct {
	all    *semaphore.Weighted
	shared *semaphore.Weighted // the part of all that a Share may use beyond its own sockets
}

// NewLimiter returns a limiter of size sockets. An eighth or more is kept for each Share's own sockets.
func NewLimiter(size int) *Limiter {
	return &Limiter{all: semaphore.NewWeighted(int64(size)), shared: semaphore.NewWeighted(int64(min(maxShared, size*7/8)))}
}

// DefaultSize is half of the file descriptors. The rest is for the connections that syncs keep open, browsers and the database.
func DefaultSize() int { return min(maxSockets, max(1, Descriptors()/2)) }

// Descriptors returns how many files the process may have open.
func Descriptors() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 256 // the lowest common default
	}

	return int(min(limit.Cur, 1<<20))
}

// Share is one scan's or sync's access to a Limiter. It needs no closing.
type Share struct {
	limiter *Limiter
	open    *semaphore.Weighted // all that it has open
	own     *semaphore.Weighted
}

// Share returns a new share, which has no more than most sockets open at once.
// On a nil Limiter it makes one of the default size, for this share alone.
func (l *Limiter) Share(most int) *Share {
	if l == nil {
		l = NewLimiter(DefaultSize())
	}

	return &Share{limiter: l, open: semaphore.NewWeighted(int64(most)), own: semaphore.NewWeighted(ownSockets)}
}

// Acquire waits until a socket may be opened. Waiters are served in order. It fails only
// if ctx ends first, and release may be called even then.
func (s *Share) Acquire(ctx context.Context) (release func(), err error) {
	var held []*semaphore.Weighted

	release = func() {
		for _, limit := range held {
			limit.Release(1)
		}
	}

	// A socket counts against the share, against its own or the shared sockets, and against the whole.
	for _, choices := range [][]*semaphore.Weighted{{s.open}, {s.own, s.limiter.shared}, {s.limiter.all}} {
		limit, err := acquireAny(ctx, choices)
		if err != nil {
			release()

			return func() {}, err
		}

		held = append(held, limit)
	}

	return release, nil
}

// acquireAny acquires the first of the semaphores to have room, and returns it.
func acquireAny(ctx context.Context, semaphores []*semaphore.Weighted) (*semaphore.Weighted, error) {
	for _, s := range semaphores {
		if s.TryAcquire(1) {
			return s, nil
		}
	}

	var waiters sync.WaitGroup
	defer waiters.Wait()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	acquired := make(chan *semaphore.Weighted)

	for _, s := range semaphores {
		waiters.Go(func() {
			if s.Acquire(ctx, 1) != nil {
				return
			}

			select {
			case acquired <- s:
			case <-ctx.Done():
				s.Release(1)
			}
		})
	}

	select {
	case s := <-acquired:
		return s, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
