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
	// maxAttempts is how often a target is observed if the server keeps losing the run.
	maxAttempts = 3
	// interruptTimeout is how long an interrupted command tries to tell the server.
	interruptTimeout = 3 * time.Second
)

// remoteRun is one scan or sync that is observed here and recorded by the server.
type remoteRun[Request, Observation any] struct {
	client     *Client
	retry      Retry
	collection string
	id         string
	opening    observation.Opening
	observe    func(ctx context.Context, request Request, progress func(done, total int)) (Observation, error)
}

// perform returns the run once it is done or has failed. If the server has lost
// the run, it observes again: an old observation must not be posted under a newer run.
func (r remoteRun[Request, Observation]) perform(ctx context.Context) (run Run, err error) {
	for range maxAttempts {
		if run, err = r.attempt(ctx); !hasStatus(err, http.StatusGone) {
			break
		}
	}

	return run, err
}

func (r remoteRun[Request, Observation]) attempt(ctx context.Context) (Run, error) {
	var opened struct {
		Run     Run      `json:"run"`
		Request *Request `json:"request"`
	}

	r.opening.Key = rand.Text()
	if err := r.post(ctx, "/"+r.collection+"/"+url.PathEscape(r.id)+"/runs", r.opening, &opened); err != nil || opened.Request == nil {
		return opened.Run, err
	}

	run, path := opened.Run, "/"+collections.Runs+"/"+url.PathEscape(opened.Run.ID)

	// Losing the run stops the observation. It does not stop the upload, whose own reply decides.
	observing, stopObserving := context.WithCancelCause(ctx)
	defer stopObserving(nil)

	progress, stop := r.client.keepAlive(ctx, path, stopObserving)
	defer stop()

	observed, err := r.observe(observing, *opened.Request, progress)
	if observing.Err() != nil {
		err = context.Cause(observing)
	} else {
		err = r.deliver(ctx, path, &observed, err, &run)
	}

	if ctx.Err() != nil {
		// Without this the target would stay locked until the run expires.
		notify, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptTimeout)
		defer cancel()

		_ = r.client.send(notify, http.MethodPost, routes+path+"/observations", observation.Post[Observation]{Interrupted: true}, nil)
	}

	return run, err
}

// deliver posts the observation. If observing failed or the server refuses the result, it posts that error instead.
func (r remoteRun[Request, Observation]) deliver(ctx context.Context, path string, observed *Observation, failure error, run *Run) error {
	if failure == nil {
		observation.Tidy(observed)

		failure = r.post(ctx, path+"/observations", observation.Post[Observation]{Observation: observed}, run)
		if !hasStatus(failure, http.StatusBadRequest, http.StatusRequestEntityTooLarge) {
			return failure
		}
	}

	return r.post(ctx, path+"/observations", observation.Post[Observation]{Error: observation.Line(failure.Error())}, run)
}

func (r remoteRun[Request, Observation]) post(ctx context.Context, path string, body, reply any) error {
	return r.retry.Do(ctx, func() error { return r.client.send(ctx, http.MethodPost, routes+path, body, reply) })
}

// keepAlive reports a run's progress until stop is called. It calls lost if the server no longer accepts the run.
func (c *Client) keepAlive(ctx context.Context, path string, lost func(error)) (report func(done, total int), stop func()) {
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

			call, cancel := context.WithTimeout(ctx, aliveInterval)
			err := c.send(call, http.MethodPost, routes+path+"/progress", now, nil)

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
