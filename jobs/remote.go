package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/jobs/internal/observation"
	"talos-manager/jobs/internal/runs"
	"talos-manager/jobs/internal/scan"
)

// MaxPostSize bounds the body that ends a remote run, in bytes.
const MaxPostSize = observation.MaxBody

const defaultRemoteTimeout = 2 * time.Minute

// Errors of remote runs that callers tell apart with errors.Is.
var (
	// ErrBusy means that the network or cluster has another run under way.
	ErrBusy = runs.ErrBusy
	// ErrStopped means that the server is shutting down.
	ErrStopped = runs.ErrStopped
	// ErrRunOver means that the run no longer waits for its command.
	ErrRunOver = errors.New("the run has ended")
)

var errSilent = errors.New("no address answered, not even with a refusal, so the scanner may be cut off and nothing was changed; " +
	"if the network really is silent, scan with --allow-silent")

// OpenScan starts a scan that waits for a command to post what it saw. The body
// is that of the route. It does not check access.
func (s *Service) OpenScan(networkID string, user *core.Record, body []byte) (*Run, error) {
	opening, pending, err := s.readOpening(user, body)
	if err != nil {
		return nil, err
	}

	observe := func(ctx context.Context, request scan.Request) (scan.Observation, error) {
		seen, err := runs.Await(ctx, pending, request, request.Decode)
		if err != nil {
			return seen, err
		}

		if seen.Responses == 0 && !opening.AllowSilent {
			return seen, errSilent
		}

		request.Progress(scan.Size(request.Prefix), scan.Size(request.Prefix))

		return seen, nil
	}

	return s.open(runs.Target{Kind: collections.KindScan, ID: networkID}, user, pending, s.scanner.Work(networkID, observe, nil))
}

func (s *Service) readOpening(user *core.Record, body []byte) (opening observation.Opening, pending *runs.PendingPost, err error) {
	if len(body) > 0 {
		if err := json.Unmarshal(body, &opening); err != nil {
			return opening, nil, Refusal("The body cannot be read: " + observation.Line(err.Error()))
		}
	}

	key := ""
	if opening.Key != "" {
		key = user.Id + " " + opening.Key
	}

	return opening, runs.NewPendingPost(key, s.remoteTimeout), nil
}

func (s *Service) open(target runs.Target, user *core.Record, pending *runs.PendingPost, work runs.Work) (*Run, error) {
	userID := user.Id
	if user.IsSuperuser() {
		userID = ""
	}

	run, err := s.runs.Open(target, userID, pending, func(ctx context.Context, run *runs.Run) ([]collections.Result, error) {
		return work(inventory.WithPoster(ctx, user), run)
	})
	if err != nil {
		return nil, err
	}

	return &Run{run: run}, nil
}

// Request says what the command of a run from OpenScan or OpenSync is to observe, for
// encoding as JSON. It is nil if the run failed before that was known.
func (r *Run) Request() any { return r.run.Request() }

// KeepAlive notes a remote run's progress, so that it goes on waiting. It does not check access.
func (s *Service) KeepAlive(runID string, done, total int) error {
	if done < 0 || done > total || total > observation.MaxList {
		return Refusal(fmt.Sprintf("Progress needs 0 ≤ done ≤ total ≤ %d.", observation.MaxList))
	}

	if run := s.runs.Remote(runID); run == nil || !run.KeepAlive(done, total) {
		return ErrRunOver
	}

	return nil
}

// Post ends a remote run with the route's body, and returns once the record says
// how. Only the first valid post counts; a repeated one succeeds and does
// nothing. It does not check access.
func (s *Service) Post(ctx context.Context, runID string, body []byte) error {
	if run := s.runs.Remote(runID); run != nil {
		if err := deliver(run, body); err != nil {
			return Refusal("The observation was refused: " + observation.Line(err.Error()))
		}

		if err := (&Run{run: run}).Wait(ctx); err != nil {
			return err
		}
	}

	record, err := collections.FindRun(s.app, runID)
	if err != nil {
		return err
	}

	// A run that expired or was stopped has not used the post. The command should open a new one and observe again.
	if failure := record.GetString(collections.FieldError); record.State() == collections.RunRunning ||
		failure == runs.ErrExpired.Error() || failure == runs.ErrStopped.Error() {
		return ErrRunOver
	}

	return nil
}

func deliver(run *runs.Run, body []byte) error {
	if !run.Waiting() {
		return nil
	}

	var post observation.Post[json.RawMessage]
	if err := json.Unmarshal(body, &post); err != nil {
		return fmt.Errorf("it cannot be read: %w", err)
	}

	if err := observation.CheckText(post.Error); err != nil {
		return fmt.Errorf("error: %w", err)
	}

	switch {
	case (post.Observation != nil) == (post.Error != "" || post.Interrupted):
		return errors.New("send either an observation or an error")
	case post.Interrupted:
		run.Fail(runs.ErrInterrupted)
	case post.Error != "":
		run.Fail(errors.New(post.Error))
	default:
		return run.Post(*post.Observation)
	}

	return nil
}
