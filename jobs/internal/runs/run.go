package runs

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"
	"github.com/sourcegraph/conc/panics"

	"talos-manager/collections"
)

const (
	progressInterval = 250 * time.Millisecond
	// scheduledProgressInterval is longer, since every save is checked for every browser.
	scheduledProgressInterval = 2 * time.Second
	maxErrorRunes             = 2000
)

// Run is a scan or sync that has started.
type Run struct {
	app      core.App
	id       string
	sequence int64
	interval time.Duration // between saves of its progress
	finished chan struct{}
	post     *PendingPost // nil unless the run is remote
	unsaved  error        // set before finished is closed

	mu       sync.Mutex
	progress progress
}

type progress struct{ done, total int }

// ID is the id of the run's record.
func (r *Run) ID() string { return r.id }

// Sequence orders runs by their start, whatever the clock does.
func (r *Run) Sequence() int64 { return r.sequence }

// Finished is closed once the record holds the run's end.
func (r *Run) Finished() <-chan struct{} { return r.finished }

// Progress notes how far the run is. It is saved at intervals.
func (r *Run) Progress(done, total int) {
	r.mu.Lock()
	defer r.mu.Unlock()

	r.progress = progress{done: done, total: total}
}

func (r *Run) current() progress {
	r.mu.Lock()
	defer r.mu.Unlock()

	return r.progress
}

func createRun(app core.App, target Target, userID string, post *PendingPost) (*Run, error) {
	run := &Run{app: app, interval: progressInterval, finished: make(chan struct{}), post: post}
	if userID == "" && post == nil {
		run.interval = scheduledProgressInterval
	}

	err := app.RunInTransaction(func(tx core.App) error {
		record, err := collections.NewRun(tx)
		if err != nil {
			return err
		}

		if run.sequence, err = nextSequence(tx); err != nil {
			return err
		}

		record.Set(collections.FieldKind, string(target.Kind))
		record.Set(target.Kind.TargetField(), target.ID)
		record.Set(collections.FieldState, string(collections.RunRunning))
		record.Set(collections.FieldSequence, run.sequence)
		record.Set(collections.FieldStartedBy, userID)
		record.Set(collections.FieldRemote, post != nil)
		record.SetResults(nil)

		err = tx.Save(record)
		run.id = record.Id

		return err
	})

	return run, err
}

// nextSequence counts in a table of its own, since the newest runs may have
// been deleted with their network while machines still carry their numbers.
func nextSequence(tx core.App) (int64, error) {
	var sequence int64

	err := tx.DB().NewQuery("UPDATE {{" + collections.RunSequence + "}} SET value = value + 1 RETURNING value").Row(&sequence)

	return sequence, err
}

func (r *Run) perform(ctx context.Context, work Work) (results []collections.Result, err error) {
	stop := make(chan struct{})

	var reporter sync.WaitGroup

	reporter.Go(func() { r.saveProgress(stop) })

	// What a node sends must not be able to take the server down.
	if recovered := panics.Try(func() { results, err = work(ctx, r) }); recovered != nil {
		r.app.Logger().Error("A run panicked", "run", r.id, "panic", recovered.String())

		err = errors.New("the run hit an internal error; the server's log has the details")
	}

	close(stop)
	reporter.Wait()

	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}

	return results, err
}

func (r *Run) saveProgress(stop <-chan struct{}) {
	ticker := time.NewTicker(r.interval)
	defer ticker.Stop()

	var saved progress

	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}

		if now := r.current(); now != saved {
			saved = now

			_ = r.update(func(tx core.App, record *collections.Run) error { return tx.Save(record) })
		}
	}
}

// update reloads the record, sets its progress and calls save. It logs any error.
func (r *Run) update(save func(tx core.App, record *collections.Run) error) error {
	err := r.app.RunInTransaction(func(tx core.App) error {
		record, err := collections.FindRun(tx, r.id)
		if err != nil {
			return err
		}

		now := r.current()
		record.Set(collections.FieldDone, now.done)
		record.Set(collections.FieldTotal, now.total)

		return save(tx, record)
	})

	// The record goes when its network or cluster is deleted.
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		r.app.Logger().Error("Could not save a run", "run", r.id, "error", err)
	}

	return err
}

func saveEnd(app core.App, record *collections.Run, results []collections.Result, failure error) error {
	record.Set(collections.FieldState, string(collections.RunDone))
	record.Set(collections.FieldFinished, types.NowDateTime())
	record.SetResults(results)

	if failure != nil {
		record.Set(collections.FieldState, string(collections.RunFailed))
		record.Set(collections.FieldError, ErrorText(failure))
	}

	return app.Save(record)
}

// ErrorText is err's message, short enough for a text field.
func ErrorText(err error) string { return fmt.Sprintf("%.*s", maxErrorRunes, err.Error()) }
