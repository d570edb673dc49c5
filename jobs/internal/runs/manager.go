// Package runs starts the server's scans and syncs, and records their progress and
// reports. A network or cluster has at most one run at a time.
package runs

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// ErrStopped is the error of a run that shutdown interrupts or prevents. Its text is stored and compared, so it must not change.
var ErrStopped = errors.New("the server stopped before this run finished")

// Target is the network or cluster of a run.
type Target struct {
	Kind collections.RunKind
	ID   string
}

// Work is the body of a run. It returns the report.
type Work func(ctx context.Context, run *Run) ([]collections.Result, error)

// Manager starts runs and ends them at shutdown.
type Manager struct {
	app      core.App
	ctx      context.Context
	cancel   context.CancelCauseFunc
	wg       sync.WaitGroup
	limiters map[collections.RunKind]limiter

	mu     sync.Mutex
	active map[Target]*Run
	rounds map[collections.RunKind]context.CancelFunc
}

// NewManager returns a manager that records runs in app.
func NewManager(app core.App) *Manager {
	ctx, cancel := context.WithCancelCause(context.Background())

	return &Manager{
		app: app, ctx: ctx, cancel: cancel, limiters: newLimiters(),
		active: map[Target]*Run{}, rounds: map[collections.RunKind]context.CancelFunc{},
	}
}

// Start begins work in the background, once the limit on its kind allows, or returns
// the run that is already under way for target. userID is empty for the schedule.
func (m *Manager) Start(target Target, userID string, work Work) (*Run, error) {
	return m.start(target, userID, nil, m.limiters[target.Kind].limit(work))
}

// Open begins a remote run, whose work waits for post. It joins only a run opened with the same
// key, because the command must observe after the run has got its sequence number.
func (m *Manager) Open(target Target, userID string, post *PendingPost, work Work) (*Run, error) {
	run, err := m.start(target, userID, post, work)
	if err == nil && run.post != post && (run.post == nil || post.key == "" || run.post.key != post.key) {
		return nil, ErrBusy
	}

	return run, err
}

// Remote returns the remote run of that id, or nil if it is not under way.
func (m *Manager) Remote(id string) *Run {
	m.mu.Lock()
	defer m.mu.Unlock()

	for _, run := range m.active {
		if run.id == id && run.post != nil {
			return run
		}
	}

	return nil
}

func (m *Manager) start(target Target, userID string, post *PendingPost, work Work) (*Run, error) {
	m.mu.Lock()
	defer m.mu.Unlock()

	if m.ctx.Err() != nil {
		return nil, ErrStopped
	}

	if run := m.active[target]; run != nil {
		return run, nil
	}

	run, err := createRun(m.app, target, userID, post)
	if err != nil {
		return nil, fmt.Errorf("record the start of a %s: %w", target.Kind, err)
	}

	m.active[target] = run

	m.wg.Go(func() {
		results, failure := run.perform(m.ctx, work)
		defer run.retryFinish(m.ctx, results, failure)

		// Finishing under the lock lets a caller that sees the end start the next run at once.
		m.mu.Lock()
		defer m.mu.Unlock()

		run.finish(results, failure)
		delete(m.active, target)
	})

	return run, nil
}

// Stop cancels all runs and waits until their records say so.
func (m *Manager) Stop() {
	m.mu.Lock()
	m.cancel(ErrStopped)
	m.mu.Unlock()

	m.wg.Wait()
}

// FailAbandoned ends the runs that are recorded as running though nothing runs
// them: those of a server that was killed, or whose end could not be saved.
func (m *Manager) FailAbandoned() error {
	m.mu.Lock()
	defer m.mu.Unlock()

	records, err := m.app.FindAllRecords(collections.Runs, dbx.HashExp{collections.FieldState: string(collections.RunRunning)})
	if err != nil {
		return fmt.Errorf("find abandoned runs: %w", err)
	}

	for _, record := range records {
		kind := collections.AsRun(record).Kind()
		if run := m.active[Target{Kind: kind, ID: record.GetString(kind.TargetField())}]; run != nil && run.ID() == record.Id {
			continue
		}

		if err := saveEnd(m.app, collections.AsRun(record), nil, ErrStopped); err != nil {
			return fmt.Errorf("end abandoned run %s: %w", record.Id, err)
		}
	}

	return nil
}
