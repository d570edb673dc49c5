// Package sockets limits how many connections scans and syncs have open at once, so that they
// cannot use up the process's file descriptors. The server has one Limiter, and a command makes its own.
package sockets

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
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
	// wholeQuota is large enough that dividing it loses nothing to rounding.
	wholeQuota = 1 << 40
)

// Limiter bounds the sockets of several scans and syncs together.
type Limiter struct {
	all        *semaphore.Weighted
	shared     *semaphore.Weighted // the part of all that a Share may use beyond its own sockets
	sharedSize int64
	busyShares atomic.Int64 // those that hold or wait for a socket
}

// NewLimiter returns a limiter of size sockets. An eighth or more is kept for the shares' own sockets.
func NewLimiter(size int) *Limiter {
	shared := int64(min(maxShared, size*7/8))

	return &Limiter{all: semaphore.NewWeighted(int64(size)), shared: semaphore.NewWeighted(shared), sharedSize: shared}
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

// Share is one scan's or sync's access to a Limiter: its own sockets, and an equal part of the shared ones.
// A silent address holds a socket for seconds, so a slow network would otherwise soon hold them all.
type Share struct {
	limiter *Limiter
	most    int64
	own     *semaphore.Weighted
	quota   *semaphore.Weighted // a socket weighs 1/n of it while the share may have n
	users   atomic.Int64
}

// Share returns a new share, which has no more than most sockets open at once and needs no closing.
// On a nil Limiter it makes one of the default size, for this share alone.
func (l *Limiter) Share(most int) *Share {
	if l == nil {
		l = NewLimiter(DefaultSize())
	}

	return &Share{limiter: l, most: int64(most), own: semaphore.NewWeighted(ownSockets), quota: semaphore.NewWeighted(wholeQuota)}
}

// Acquire waits until a socket may be opened. It fails only if ctx ends first, and release may be called even then.
func (s *Share) Acquire(ctx context.Context) (release func(), err error) {
	if s.users.Add(1) == 1 {
		s.limiter.busyShares.Add(1)
	}

	weight := wholeQuota / min(s.most, ownSockets+s.limiter.sharedSize/max(1, s.limiter.busyShares.Load()))

	releaseQuota, quotaErr := acquireAny(ctx, weight, s.quota)
	releaseSocket, socketErr := acquireAny(ctx, 1, s.own, s.limiter.shared)
	releaseTotal, totalErr := acquireAny(ctx, 1, s.limiter.all)

	release = sync.OnceFunc(func() {
		releaseTotal()
		releaseSocket()
		releaseQuota()

		if s.users.Add(-1) == 0 {
			s.limiter.busyShares.Add(-1)
		}
	})

	if err = cmp.Or(quotaErr, socketErr, totalErr); err != nil {
		release()
	}

	return release, err
}

// acquireAny acquires the first of the semaphores to have room. release does nothing after an error.
func acquireAny(ctx context.Context, weight int64, semaphores ...*semaphore.Weighted) (release func(), err error) {
	for _, s := range semaphores {
		if s.TryAcquire(weight) {
			return func() { s.Release(weight) }, nil
		}
	}

	var waiters sync.WaitGroup
	defer waiters.Wait()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	acquired := make(chan *semaphore.Weighted)

	for _, s := range semaphores {
		waiters.Go(func() {
			if s.Acquire(ctx, weight) != nil {
				return
			}

			select {
			case acquired <- s:
			case <-ctx.Done():
				s.Release(weight)
			}
		})
	}

	select {
	case s := <-acquired:
		return func() { s.Release(weight) }, nil
	case <-ctx.Done():
		return func() {}, ctx.Err()
	}
}
