package client

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"talos-manager/collections"
	"talos-manager/jobs/internal/observation"
)

const (
	// Progress is sent this often while it changes, and otherwise only to keep the run alive.
	progressInterval = 2 * time.Second
	aliveInterval    = 15 * time.Second
	// maxLooks bounds how often a target is looked at anew because the server lost its run.
	maxLooks     = 3
	farewellTime = 3 * time.Second
)

// job is one remote run to be made.
type job[Request, Observation any] struct {
	client     *Client
	retry      Retry
	collection string
	id         string
	opening    observation.Opening
	observe    func(ctx context.Context, request Request, progress func(done, total int)) (Observation, error)
}

// perform returns the run once it is done or has failed. If the server has lost
// the run it looks again, since what it saw is older than a new run's number.
func (j job[Request, Observation]) perform(ctx context.Context) (run Run, err error) {
	for range maxLooks {
		if run, err = j.look(ctx); !hasStatus(err, http.StatusGone) {
			break
		}
	}

	return run, err
}

func (j job[Request, Observation]) look(ctx context.Context) (Run, error) {
	var opened struct {
		Run     Run      `json:"run"`
		Request *Request `json:"request"`
	}

	j.opening.Key = rand.Text()
	if err := j.post(ctx, "/"+j.collection+"/"+url.PathEscape(j.id)+"/runs", j.opening, &opened); err != nil || opened.Request == nil {
		return opened.Run, err
	}

	run, path := opened.Run, "/"+collections.Runs+"/"+url.PathEscape(opened.Run.ID)

	// The run is kept alive during the upload too, but then only the post's reply counts.
	looking, stopLooking := context.WithCancelCause(ctx)
	defer stopLooking(nil)

	progress, stop := j.client.keepAlive(ctx, path, stopLooking)
	defer stop()

	observed, err := j.observe(looking, *opened.Request, progress)
	if looking.Err() != nil {
		err = context.Cause(looking)
	} else {
		err = j.deliver(ctx, path, &observed, err, &run)
	}

	if ctx.Err() != nil {
		// Without this the target would stay taken until the run expires.
		farewell, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTime)
		defer cancel()

		_ = j.client.send(farewell, http.MethodPost, routes+path+"/observations", observation.Post[Observation]{Interrupted: true}, nil)
	}

	return run, err
}

// deliver posts the observation, or else why there is none that the server takes.
func (j job[Request, Observation]) deliver(ctx context.Context, path string, observed *Observation, failure error, run *Run) error {
	if failure == nil {
		observation.Tidy(observed)

		failure = j.post(ctx, path+"/observations", observation.Post[Observation]{Observation: observed}, run)
		if !hasStatus(failure, http.StatusBadRequest, http.StatusRequestEntityTooLarge) {
			return failure
		}
	}

	return j.post(ctx, path+"/observations", observation.Post[Observation]{Error: observation.Line(failure.Error())}, run)
}

func (j job[Request, Observation]) post(ctx context.Context, path string, body, reply any) error {
	return j.retry.Do(ctx, func() error { return j.client.send(ctx, http.MethodPost, routes+path, body, reply) })
}

// keepAlive reports a run's progress until stop is called. It calls lost if the server will not have the run any more.
func (c *Client) keepAlive(ctx context.Context, path string, lost func(error)) (note func(done, total int), stop func()) {
	type progress struct {
		Done  int `json:"done"`
		Total int `json:"total"`
	}

	var (
		latest   atomic.Value
		reporter sync.WaitGroup
	)

	latest.Store(progress{})

	ctx, cancel := context.WithCancel(ctx)

	reporter.Go(func() {
		sent, sentAt := latest.Load(), time.Now()

		for Sleep(ctx, progressInterval) {
			now := latest.Load()
			if now == sent && time.Since(sentAt) < aliveInterval {
				continue
			}

			attempt, cancel := context.WithTimeout(ctx, aliveInterval)
			err := c.send(attempt, http.MethodPost, routes+path+"/progress", now, nil)

			cancel()

			if err == nil {
				sent, sentAt = now, time.Now()
			} else if errors.Is(err, ErrBadToken) || hasStatus(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone) {
				lost(err)

				return
			}
		}
	})

	return func(done, total int) { latest.Store(progress{Done: done, Total: total}) }, func() { cancel(); reporter.Wait() }
}

// Sleep waits, and reports whether ctx outlasted the pause.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
