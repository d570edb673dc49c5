package client

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	// DefaultRetry outlasts the two minutes for which the run of a killed command blocks its network or cluster.
	DefaultRetry = 3 * time.Minute

	// These are averages: each pause is between half and one and a half times as long.
	firstPause   = 200 * time.Millisecond
	longestPause = 10 * time.Second
)

// noAnswerError means that a request got no complete answer.
type noAnswerError struct{ error }

func (e noAnswerError) Unwrap() error { return e.error }

func hasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*Error](err)

	return ok && slices.Contains(statuses, refusal.Status)
}

// isTemporary reports whether the same request may succeed later.
func isTemporary(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status >= http.StatusInternalServerError ||
			hasStatus(err, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests)
	}

	_, unanswered := errors.AsType[noAnswerError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)

	return unanswered && !untrusted
}

// Retry says how long to keep trying a server that is unreachable or busy.
type Retry struct {
	// For counts from the first failure. Zero means a single attempt.
	For time.Duration
	// Notify, if set, is called with each failure that will be retried.
	Notify func(err error, pause time.Duration)
}

// Do calls try, with growing pauses, until it succeeds, fails permanently or the time is up.
func (r Retry) Do(ctx context.Context, try func() error) error {
	// The pauses are partly random, so that the sites do not all return at once. The deadline is kept here:
	// the library's would count a slow first attempt, and give up before the time is used.
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstPause), backoff.WithMaxInterval(longestPause), backoff.WithMultiplier(2), backoff.WithMaxElapsedTime(0),
	)

	err := try()
	for deadline := time.Now().Add(r.For); isTemporary(err) && ctx.Err() == nil; err = try() {
		pause := min(pauses.NextBackOff(), time.Until(deadline))
		if pause <= 0 {
			break
		}

		if r.Notify != nil {
			r.Notify(err, pause)
		}

		if !Sleep(ctx, pause) {
			return ctx.Err()
		}
	}

	return err
}

// Sleep waits, and returns false if ctx ends first.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
