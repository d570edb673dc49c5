package runner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
)

const (
	renewalsPerLease = 5
	releaseTimeout   = 5 * time.Second
)

// session is work on one intent under one lease.
type session struct {
	*Runner
	intentID string
	lease    string
	lose     context.CancelCauseFunc

	finishing atomic.Bool
}

// warnOfOutage warns once of a call that will be repeated. A nil err means that the outage is over.
func (s *session) warnOfOutage(ctx context.Context, err error) {
	s.WarnOnce(ctx, "intent "+s.intentID+" waits for the server", err)
}

// withLease calls work with a context that ends if the lease is lost.
func (r *Runner) withLease(ctx context.Context, intentID string, work func(context.Context, *session) error) error {
	var lease intent.Lease

	asked := time.Now()

	err := r.Server.Do(ctx, http.MethodPost, callPath(intentID, "lease"), intent.Call{Runner: r.Name}, &lease)
	if statusOf(err) == http.StatusConflict {
		return fmt.Errorf("%w: %w", ErrBusy, err)
	} else if err != nil {
		return err
	}

	leased, lose := context.WithCancelCause(ctx)
	s := &session{Runner: r, intentID: intentID, lease: lease.ID, lose: lose}

	var renewer sync.WaitGroup

	renewer.Go(func() { s.renew(leased, asked, time.Duration(lease.Seconds*float64(time.Second))) })

	if err = work(leased, s); err != nil && leased.Err() != nil {
		err = context.Cause(leased)
	}

	lose(nil)
	renewer.Wait()
	s.warnOfOutage(ctx, nil)

	// If the release fails, the lease expires by itself.
	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()

	_ = r.Server.Do(releasing, http.MethodPost, callPath(intentID, "release"), intent.Call{Lease: lease.ID}, nil)

	return err
}

// renew keeps the lease alive. It counts the lease's time from before each request, so that this runner stops before the
// server could give the cluster to another.
func (s *session) renew(ctx context.Context, asked time.Time, length time.Duration) {
	interval := max(length/renewalsPerLease, time.Millisecond)

	expiry := time.AfterFunc(length-interval-time.Since(asked), func() { s.lose(ErrLeaseLost) })
	defer expiry.Stop()

	for client.Sleep(ctx, interval) {
		asked = time.Now()

		err := s.Server.Do(ctx, http.MethodPost, callPath(s.intentID, "lease"), intent.Call{Runner: s.Name, Lease: s.lease}, nil)

		switch {
		case err == nil || s.finishing.Load() && isRefusal(err):
			expiry.Reset(length - interval - time.Since(asked))
		case isRefusal(err):
			s.lose(fmt.Errorf("%w: %w", ErrLeaseLost, err))
		default:
			s.warnOfOutage(ctx, err)
		}
	}
}

// isRefusal reports whether the server refused the call, so that repeating it cannot help.
func isRefusal(err error) bool {
	status := statusOf(err)

	return errors.Is(err, client.ErrBadToken) || status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
}

// callWithLease makes a call under the lease. During an outage it repeats the call for as long as the lease lasts.
func (s *session) callWithLease(ctx context.Context, name string, body intent.Call) (intent.Record, error) {
	body.Lease = s.lease

	for {
		record, err := s.call(ctx, s.intentID, name, body)
		if statusOf(err) == http.StatusConflict {
			s.lose(fmt.Errorf("%w: %w", ErrLeaseLost, err))
		}

		if err == nil || isRefusal(err) {
			s.warnOfOutage(ctx, nil)

			return record, err
		}

		s.warnOfOutage(ctx, err)

		if !client.Sleep(ctx, s.Timing.Poll) {
			return record, context.Cause(ctx)
		}
	}
}
