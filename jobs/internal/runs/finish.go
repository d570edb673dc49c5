package runs

import (
	"context"
	"fmt"
	"time"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

const saveRetry = time.Second

// Unsaved returns the disk error that kept a finished run's end from being saved, or nil.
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

// retryFinish keeps trying to save the run's end while the disk is full.
func (r *Run) retryFinish(ctx context.Context, results []collections.Result, failure error) {
	for err := r.unsaved; collections.IsDiskFailure(err); err = r.saveOutcome(results, failure) {
		if !sleep(ctx, saveRetry) {
			return
		}
	}
}
