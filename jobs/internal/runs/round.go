package runs

import (
	"context"
	"errors"
	"runtime"
	"runtime/metrics"
	"time"

	"talos-manager/collections"
)

// Slow is how long a run may take and still count as working rather than waiting for the network.
const Slow = time.Second

const (
	// busyPatience keeps a round moving on a server that something else keeps busy.
	busyPatience = 5 * time.Second
	// startGap leaves the cores to people's requests for most of a round. It
	// shrinks if the gaps would add up to more than maxSpread.
	startGap  = 150 * time.Millisecond
	maxSpread = 90 * time.Second
)

// Round starts a run for each id in order, in the background, and replaces the
// kind's last round if that has not started all of its own.
//
// Only a few runs work at a time: more would finish no sooner, fill the memory,
// and time out waiting for a core. A slow one goes on but makes way for the next.
func (m *Manager) Round(kind collections.RunKind, ids []string, start func(id string) (*Run, error)) {
	m.mu.Lock()
	defer m.mu.Unlock()

	if m.ctx.Err() != nil {
		return
	}

	if cancel := m.rounds[kind]; cancel != nil {
		cancel()
	}

	ctx, cancel := context.WithCancel(m.ctx)
	m.rounds[kind] = cancel

	m.wg.Go(func() { m.pace(ctx, kind, ids, start) })
}

func (m *Manager) pace(ctx context.Context, kind collections.RunKind, ids []string, start func(id string) (*Run, error)) {
	working := make(seats, min(16, max(4, runtime.GOMAXPROCS(0))))
	// The rest of the limit is for people, and for the quick runs of the next round.
	open := make(seats, max(1, cap(m.turns[kind])*3/4))

	gap := min(startGap, maxSpread/time.Duration(max(1, len(ids))))

	var next time.Time

	for _, id := range ids {
		if m.isActive(Target{Kind: kind, ID: id}) {
			continue
		}

		time.Sleep(time.Until(next))

		if !open.take(ctx) || !working.take(ctx) {
			return
		}

		next = time.Now().Add(gap)

		run, err := start(id)
		if err != nil {
			if !errors.Is(err, ErrStopped) {
				m.app.Logger().Error("Could not start a scheduled run", "kind", kind, "id", id, "error", err)
			}

			working.leave()
			open.leave()

			continue
		}

		m.wg.Go(func() {
			run.awaitEndOfWork()
			working.leave()
			<-run.finished
			open.leave()
		})
	}
}

// awaitEndOfWork returns once a run has ended or waits for the network. While
// goroutines queue for a core, it may be slow for that reason alone.
func (r *Run) awaitEndOfWork() {
	for range busyPatience / Slow {
		select {
		case <-r.finished:
			return
		case <-time.After(Slow):
		}

		runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
		if metrics.Read(runnable); runnable[0].Value.Uint64() < uint64(runtime.GOMAXPROCS(0)) {
			return
		}
	}
}

func (m *Manager) isActive(target Target) bool {
	m.mu.Lock()
	defer m.mu.Unlock()

	return m.active[target] != nil
}

// seats admit as many holders as their capacity, in the order of arrival.
type seats chan struct{}

// take reports false if ctx ends first.
func (s seats) take(ctx context.Context) bool {
	if ctx.Err() != nil {
		return false
	}

	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s seats) leave() { <-s }

// around makes work wait for a seat.
func (s seats) around(work Work) Work {
	return func(ctx context.Context, run *Run) ([]collections.Result, error) {
		if !s.take(ctx) {
			return nil, ctx.Err()
		}
		defer s.leave()

		return work(ctx, run)
	}
}
