package runs

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// maxWait keeps a command that never finishes from blocking its network or cluster for ever.
const maxWait = 2 * time.Hour

// Errors of remote runs. ErrExpired's text is stored and compared, so it must not change.
var (
	ErrBusy        = errors.New("another run is under way")
	ErrExpired     = errors.New("the remote command stopped reporting before this run finished")
	ErrInterrupted = errors.New("the remote command was interrupted")

	errTooLong = errors.New("the remote command took more than two hours")
)

// PendingPost is the observation that a remote run waits for a command to post.
type PendingPost struct {
	key     string
	timeout time.Duration

	ready   chan struct{} // closed once Await has set the next three fields
	request any
	decode  func([]byte) (any, error)
	expiry  *time.Timer

	ended  atomic.Bool
	result chan postResult
}

type postResult struct {
	observation any
	err         error
}

// NewPendingPost returns a post that expires after timeout without a keep-alive.
// A command that opens the run again with the same key, if not empty, gets the same run.
func NewPendingPost(key string, timeout time.Duration) *PendingPost {
	return &PendingPost{key: key, timeout: timeout, ready: make(chan struct{}), result: make(chan postResult, 1)}
}

// Await publishes request for the command, and returns the first post that decodes. The run's work calls it once.
func Await[T any](ctx context.Context, p *PendingPost, request any, decode func([]byte) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, errTooLong)
	defer cancel()

	context.AfterFunc(ctx, func() { p.end(nil, context.Cause(ctx)) })

	p.request = request
	p.decode = func(raw []byte) (any, error) { return decode(raw) }
	p.expiry = time.AfterFunc(p.timeout, func() { p.end(nil, ErrExpired) })

	defer p.expiry.Stop()

	close(p.ready)

	result := <-p.result
	observation, _ := result.observation.(T)

	return observation, result.err
}

// end makes Await return. Only the first call counts.
func (p *PendingPost) end(observation any, err error) {
	if p.ended.CompareAndSwap(false, true) {
		p.result <- postResult{observation, err}
	}
}

// Request returns what a remote run's command is to observe, or nil if the run failed before it knew.
func (r *Run) Request() any {
	select {
	case <-r.post.ready:
		return r.post.request
	case <-r.finished:
		return nil
	}
}

// Waiting reports whether a remote run would still accept a post.
func (r *Run) Waiting() bool { return r.Request() != nil && !r.post.ended.Load() }

// KeepAlive records a remote run's progress and restarts its timeout. It reports whether the run is still waiting.
func (r *Run) KeepAlive(done, total int) bool {
	if !r.Waiting() {
		return false
	}

	r.Progress(done, total)
	r.post.expiry.Reset(r.post.timeout)

	return true
}

// Post gives a remote run its observation, unless that is invalid. A run accepts one post and ignores the rest.
func (r *Run) Post(raw []byte) error {
	if !r.Waiting() {
		return nil
	}

	observation, err := r.post.decode(raw)
	if err == nil {
		r.post.end(observation, nil)
	}

	return err
}

// Fail ends a waiting remote run with the error that its command reported.
func (r *Run) Fail(cause error) { r.post.end(nil, cause) }
