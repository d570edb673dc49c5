package client

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

const (
	// DefaultRetry outlasts the two minutes for which the run of a killed command blocks its network or cluster.
	DefaultRetry = 3 * time.Minute

	firstRetry   = 250 * time.Millisecond
	slowestRetry = 15 * time.Second
)

// outage is a request that got no whole answer.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

func hasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*Error](err)

	return ok && slices.Contains(statuses, refusal.Status)
}

// mayPass reports whether the same request may succeed later.
func mayPass(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status >= http.StatusInternalServerError ||
			hasStatus(err, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests)
	}

	_, unanswered := errors.AsType[outage](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)

	return unanswered && !untrusted
}

// Retry says how long to bear with a server that is away or busy.
type Retry struct {
	For time.Duration
	// Notify, if set, hears of each failure that will be retried.
	Notify func(err error, pause time.Duration)
}

// Do calls try, with growing pauses, until it succeeds, fails for good or the time is up.
func (r Retry) Do(ctx context.Context, try func() error) error {
	var deadline time.Time

	for limit := firstRetry; ; limit = min(2*limit, slowestRetry) {
		err := try()
		if err == nil || ctx.Err() != nil || !mayPass(err) {
			return err
		}

		if deadline.IsZero() {
			deadline = time.Now().Add(r.For)
		}

		// At random, so that the sites do not all return at once.
		pause := min(limit/2+rand.N(limit/2), time.Until(deadline)) //nolint:gosec // no secret
		if pause <= 0 {
			return err
		}

		if r.Notify != nil {
			r.Notify(err, pause)
		}

		if !Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}
