package runs

import (
	"context"
	"errors"
	"time"

	"talos-manager/collections"
)

const (
	// startGap is the pause between a round's starts, which leaves CPU time for people's
	// requests. It shrinks if the pauses would add up to more than maxSpread.
	startGap  = 150 * time.Millisecond
	maxSpread = 90 * time.Second
)

// Round starts a run for each id that has none under way, in order and in the background.
// It cancels the kind's previous round, if that still has runs to start.
func (m *Manager) Round(kind collections.RunKind, ids []string, start func(id string) error) {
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

func (m *Manager) pace(ctx context.Context, kind collections.RunKind, ids []string, start func(id string) error) {
	gap := min(startGap, maxSpread/time.Duration(max(1, len(ids))))
	// The last quarter of the limit stays free for the runs that people request.
	most := max(1, m.limiters[kind].size*3/4)

	for _, id := range ids {
		for m.countActive(kind) >= most && ctx.Err() == nil {
			sleep(ctx, startGap)
		}

		if ctx.Err() != nil {
			return
		}

		if m.isActive(Target{Kind: kind, ID: id}) {
			continue
		}

		next := time.Now().Add(gap)

		if err := start(id); err != nil && !errors.Is(err, ErrStopped) {
			m.app.Logger().Error("Could not start a scheduled run", "kind", kind, "id", id, "error", err)
		}

		sleep(ctx, time.Until(next))
	}
}

func (m *Manager) isActive(target Target) bool {
	m.mu.Lock()
	defer m.mu.Unlock()

	return m.active[target] != nil
}

// countActive leaves out remote runs, which take no slot.
func (m *Manager) countActive(kind collections.RunKind) (count int) {
	m.mu.Lock()
	defer m.mu.Unlock()

	for target, run := range m.active {
		if target.Kind == kind && run.post == nil {
			count++
		}
	}

	return count
}

// sleep returns early, and false, if ctx ends.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
