package runs

import (
	"context"
	"fmt"
	"time"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

const saveRetry = time.Second

// Unsaved is why a finished run's record still says that it runs, or nil.
func (r *Run) Unsaved() error { return r.unsaved }

func (r *Run) finish(results []collections.Result, failure error) {
	defer close(r.finished)

	if err := r.saveOutcome(results, failure); collections.IsDiskFailure(err) {
		r.unsaved = fmt.Errorf("record the end of the run: %w", err)
	}
}

func (r *Run) saveOutcome(results []collections.Result, failure error) error {
	if collections.IsDiskFailure(failure) {
		failure = fmt.Errorf("the server's disk is full or failing: %w", failure)
	}

	return r.update(func(tx core.App, record *collections.Run) error { return saveEnd(tx, record, results, failure) })
}

// finishLate saves an end that the disk refused, once it has room.
func (r *Run) finishLate(ctx context.Context, results []collections.Result, failure error) {
	for err := r.unsaved; collections.IsDiskFailure(err); err = r.saveOutcome(results, failure) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(saveRetry):
		}
	}
}
