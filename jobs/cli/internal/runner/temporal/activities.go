package temporal

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner"
)

const (
	heartbeatInterval = heartbeatTimeout / 5
	// slowestBusyPoll is the longest pause, in polls, between tries while the cluster is busy.
	slowestBusyPoll = 8
)

var errGone = errors.New("the server has no such intent in this task queue's cluster")

// positionOf names the move that the runner will make next.
func positionOf(record intent.Record) position {
	at := position{Intent: record.ID, State: record.State}

	switch step := runner.NextStep(record); {
	case !record.State.Open():
	case record.State == intent.Pending:
		at.Move = movePlan
	case !runner.Runnable(record):
		at.Move = moveAwait
	case record.State == intent.Approved:
		at.Move = moveStart
	case step == nil || runner.StopsBefore(record, *step):
		at.Move = moveFinish
	default:
		at.Move, at.Step = string(record.Kind)+"."+step.Action, step.ID
	}

	return at
}

// activity handles every activity. It is registered dynamically, since the names come from plans.
func (s *service) activity(ctx context.Context, args converter.EncodedValues) (position, error) {
	var at position
	if err := args.Get(&at); err != nil {
		return at, err
	}

	var heartbeats sync.WaitGroup
	defer heartbeats.Wait()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	heartbeats.Go(func() {
		defer cancel()

		sendHeartbeats(ctx)
	})

	next, err := s.move(ctx, at)

	// Temporal keeps an error's text, so only the worker's log gets the cause.
	switch {
	case err == nil:
		return next, nil
	case ctx.Err() != nil:
		return at, temporal.NewApplicationError("the worker was interrupted", failureStopped)
	case errors.Is(err, errGone):
		return at, temporal.NewNonRetryableApplicationError(errGone.Error(), failureGone, nil)
	default:
		s.runner.Warn(fmt.Errorf("intent %s: %s: %w", at.Intent, at.Move, err))

		return at, temporal.NewApplicationError("see the worker's log", failureOther)
	}
}

// sendHeartbeats tells Temporal that the activity is alive, until it ends or the worker stops.
func sendHeartbeats(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-activity.GetWorkerStopChannel(ctx):
			return
		case <-time.After(heartbeatInterval):
			activity.RecordHeartbeat(ctx)
		}
	}
}

func (s *service) move(ctx context.Context, at position) (next position, err error) {
	defer func() {
		// The SDK would put the panic's value into the history.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()

	// An earlier attempt, or another runner, may have made the move already.
	if next, err = s.readPosition(ctx, at.Intent); err != nil || next != at {
		return next, err
	}

	switch at.Move {
	case movePlan:
		return s.plan(ctx, at.Intent)
	case moveAwait:
		return s.await(ctx, at)
	default:
		return s.advance(ctx, at)
	}
}

func (s *service) readPosition(ctx context.Context, intentID string) (position, error) {
	briefing, err := s.runner.Briefing(ctx, intentID)
	if errors.Is(err, client.ErrNotFound) || err == nil && taskQueue(briefing.Cluster.ID) != activity.GetInfo(ctx).TaskQueue {
		return position{}, errGone
	}

	return positionOf(briefing.Intent), err
}

func (s *service) plan(ctx context.Context, intentID string) (position, error) {
	record, err := s.runner.Plan(ctx, intentID)

	return positionOf(record), err
}

// await waits for an approval, a retry or a cancellation, and keeps an unapproved
// plan fresh. It waits inside the activity, where that adds nothing to the history.
func (s *service) await(ctx context.Context, at position) (position, error) {
	began := time.Now()

	for planned := began; time.Since(began) < waitLimit; {
		if !client.Sleep(ctx, s.runner.Timing.Poll) {
			return at, ctx.Err()
		}

		next, err := at, error(nil)

		if s.lastState(at.Intent) != at.State {
			next, err = s.readPosition(ctx, at.Intent)
		} else if at.State == intent.Planned && time.Since(planned) > runner.ReplanInterval {
			next, err = s.plan(ctx, at.Intent)
			planned = time.Now()
		}

		if err != nil || next != at {
			return next, err
		}
	}

	return at, nil
}

// advance makes the move as soon as the cluster is free, unless another runner makes it first.
func (s *service) advance(ctx context.Context, at position) (position, error) {
	poll := s.runner.Timing.Poll
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(poll), backoff.WithMaxInterval(slowestBusyPoll*poll), backoff.WithMaxElapsedTime(waitLimit))

	for pause := pauses.NextBackOff(); pause != backoff.Stop; pause = pauses.NextBackOff() {
		record, err := s.runner.Advance(ctx, at.Intent)
		if !errors.Is(err, runner.ErrBusy) {
			return positionOf(record), err
		}

		if !client.Sleep(ctx, pause) {
			return at, ctx.Err()
		}

		if next, err := s.readPosition(ctx, at.Intent); err != nil || next != at {
			return next, err
		}
	}

	return at, nil
}
