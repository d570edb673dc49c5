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
	// complaint is the last failure of a call that it has warned of.
	complaint atomic.Value
}

// complain warns at once of a call that will be repeated, and once only while the cause stays the same.
func (s *session) complain(ctx context.Context, err error) {
	if ctx.Err() == nil && s.complaint.Swap(err.Error()) != err.Error() {
		s.warn(fmt.Errorf("intent %s waits for the server: %w", s.intentID, err))
	}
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

	// Unreleased, it runs out by itself.
	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()

	_ = r.Server.Do(releasing, http.MethodPost, callPath(intentID, "release"), intent.Call{Lease: lease.ID}, nil)

	return err
}

// renew renews the lease. Its time is counted from before each request, so this
// runner stops before the server could give the cluster to another.
func (s *session) renew(ctx context.Context, asked time.Time, length time.Duration) {
	interval := max(length/renewalsPerLease, time.Millisecond)

	expiry := time.AfterFunc(length-interval-time.Since(asked), func() { s.lose(ErrLeaseLost) })
	defer expiry.Stop()

	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}

		asked = time.Now()

		err := s.Server.Do(ctx, http.MethodPost, callPath(s.intentID, "lease"), intent.Call{Runner: s.Name, Lease: s.lease}, nil)

		switch {
		case err == nil || s.finishing.Load() && isRefusal(err):
			expiry.Reset(length - interval - time.Since(asked))
		case isRefusal(err):
			s.lose(fmt.Errorf("%w: %w", ErrLeaseLost, err))
		default:
			s.complain(ctx, err)
		}
	}
}

// isRefusal tells the server's refusal from an outage.
func isRefusal(err error) bool {
	status := statusOf(err)

	return errors.Is(err, client.ErrBadToken) || status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
}

// callWithLease makes a call under the lease, and repeats it through an outage for as long as the lease lasts.
func (s *session) callWithLease(ctx context.Context, name string, body intent.Call) (intent.Record, error) {
	body.Lease = s.lease

	for {
		record, err := s.call(ctx, s.intentID, name, body)
		if statusOf(err) == http.StatusConflict {
			s.lose(fmt.Errorf("%w: %w", ErrLeaseLost, err))
		}

		if err == nil || isRefusal(err) {
			s.complaint.Store("")

			return record, err
		}

		s.complain(ctx, err)

		select {
		case <-ctx.Done():
			return record, context.Cause(ctx)
		case <-time.After(s.Timing.Poll):
		}
	}
}
