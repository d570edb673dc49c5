package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"talos-manager/collections/intent"
)

// ErrTimeout means that a wait ran out.
var ErrTimeout = errors.New("gave up")

// WaitUntil calls check until it returns an error, or nothing to wait for. Meanwhile it shows a shortened form of what
// check waits for. The timeout error has the full text.
func (e *Execution) WaitUntil(ctx context.Context, timeout time.Duration, check func() (waiting string, err error)) error {
	deadline := time.Now().Add(timeout)

	for {
		waiting, err := check()

		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil, waiting == "":
			return err
		case e.checkExpiry() != nil:
			return e.checkExpiry()
		case time.Now().After(deadline):
			return fmt.Errorf("%w after %s: %s", ErrTimeout, timeout, waiting)
		}

		if e.Journal != nil {
			e.Journal.SayWaiting(ctx, "Waiting: "+shorten(e.Mask(waiting))) // masked first, since shortening could cut a secret in two
		}

		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(e.Timing.Poll):
		}
	}
}

// shorten keeps the first reasons of a list. A real cluster that is starting has dozens, which change at every check.
func shorten(waiting string) string {
	const separator, shown = "; ", 3

	reasons := strings.Split(waiting, separator)
	if len(reasons) <= shown+1 {
		return waiting
	}

	return fmt.Sprintf("%s%sand %d more", strings.Join(reasons[:shown], separator), separator, len(reasons)-shown)
}

// SetTimeout overrides a timeout with a parameter such as "10m", if that is given.
func SetTimeout(timeout *time.Duration, name, text string) error {
	if text == "" {
		return nil
	}

	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%s is %q, but must be a duration such as 10m", name, text)
	}

	*timeout = parsed

	return nil
}

// UseTimeouts lets an intent's params replace the runner's timings.
func (e *Execution) UseTimeouts(timeouts intent.Timeouts) error {
	return errors.Join(
		SetTimeout(&e.Timing.Gate, "gate_timeout", timeouts.Gate),
		SetTimeout(&e.Timing.Drain, "drain_timeout", timeouts.Drain),
		SetTimeout(&e.Timing.Reboot, "reboot_timeout", timeouts.Reboot),
	)
}
