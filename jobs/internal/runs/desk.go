package runs

import (
	"context"
	"errors"
	"time"
)

// maxWait keeps a scanner that never ends from holding its target for ever.
const maxWait = 2 * time.Hour

// Causes that concern remote runs.
var (
	ErrBusy        = errors.New("another run is under way")
	ErrExpired     = errors.New("the remote command stopped reporting before this run finished")
	ErrInterrupted = errors.New("the remote command was interrupted")
)

// Desk is where a remote run waits for what a command saw.
type Desk struct {
	claim    string
	patience time.Duration

	asked   chan struct{} // closed once request and read are set
	request any
	read    reader

	alive  chan struct{}
	posted chan post
	closed chan struct{}
}

// reader checks a posted observation. It may be called for several posts at
// once; keep is called only for the one that the run takes.
type reader func(observation []byte) (keep func(), err error)

// NewDesk returns a desk that gives up after patience without a sign of life.
// A claim that is not empty lets its holder open the same run again.
func NewDesk(claim string, patience time.Duration) *Desk {
	return &Desk{
		claim: claim, patience: patience,
		asked: make(chan struct{}), alive: make(chan struct{}, 1), posted: make(chan post), closed: make(chan struct{}),
	}
}

// Await is called once, by the run's work. It offers request to the command and returns what that posts.
func Await[T any](ctx context.Context, d *Desk, request any, decode func([]byte) (T, error)) (T, error) {
	var observation, none T

	d.request = request
	d.read = func(raw []byte) (func(), error) {
		decoded, err := decode(raw)

		return func() { observation = decoded }, err
	}
	close(d.asked)

	if err := d.wait(ctx); err != nil {
		return none, err
	}

	return observation, nil
}

func (d *Desk) wait(ctx context.Context) error {
	defer close(d.closed)

	for limit := time.After(maxWait); ; {
		select {
		case p := <-d.posted:
			p.keep()

			return p.failure
		case <-d.alive:
		case <-time.After(d.patience):
			return ErrExpired
		case <-limit:
			return errors.New("the remote command took more than two hours")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// post is an observation that has passed its checks, or why there is none.
type post struct {
	keep    func()
	failure error
}

// Request returns what a remote run wants looked at, or nil if it ended before it could say.
func (r *Run) Request() any {
	select {
	case <-r.desk.asked:
		return r.desk.request
	case <-r.finished:
		return nil
	}
}

// KeepAlive notes a remote run's progress, and reports whether it still waits.
func (r *Run) KeepAlive(done, total int) bool {
	if !r.Waiting() {
		return false
	}

	r.Progress(done, total)

	select {
	case r.desk.alive <- struct{}{}:
	default:
	}

	return true
}

// Waiting reports whether a remote run would still take a post.
func (r *Run) Waiting() bool {
	if r.Request() == nil {
		return false
	}

	select {
	case <-r.desk.closed:
		return false
	default:
		return true
	}
}

// Post hands a remote run its observation, unless that fails its checks. A run
// takes one post, and ignores the rest.
func (r *Run) Post(observation []byte) error {
	if !r.Waiting() {
		return nil
	}

	keep, err := r.desk.read(observation)
	if err == nil {
		r.hand(post{keep: keep})
	}

	return err
}

// Fail ends a remote run that still waits, because its command could not look.
func (r *Run) Fail(cause error) { r.hand(post{keep: func() {}, failure: cause}) }

func (r *Run) hand(p post) {
	select {
	case r.desk.posted <- p:
	case <-r.desk.closed:
	case <-r.finished:
	}
}
