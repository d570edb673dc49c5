package configure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// trialPolls is for how long a node must go on answering: it changes its links and rules only after its reply.
const trialPolls = 10

// trial has a node run its new network in try mode, from which it goes back by itself if it is cut off.
type trial struct {
	*configWrite
	timeout time.Duration

	sentAt, answersSince time.Time
}

// trialKey notes the digest of the config that is tried.
func (w *configWrite) trialKey() string  { return "trial:" + w.node.Machine }
func (w *configWrite) passedKey() string { return "trial_passed:" + w.node.Machine }

// directKey notes that the node answered at its own address before.
func (w *configWrite) directKey() string { return "trial_direct:" + w.node.Machine }

func (w *configWrite) isTrying(configs talosops.Configs) bool {
	return hasDigest(configs.Running, w.exec.Note(w.trialKey()))
}

// tryNetwork returns once the node has been seen to answer with its new network.
func (w *configWrite) tryNetwork(ctx context.Context) error {
	if w.exec.Note(w.passedKey()) != "" {
		return nil
	}

	var params intent.ApplyConfigParams

	t := &trial{configWrite: w, timeout: defaultTryTimeout}
	if err := errors.Join(w.exec.Params(&params), steps.SetTimeout(&t.timeout, "try_timeout", params.TryTimeout)); err != nil {
		return err
	}

	if err := w.exec.WaitUntil(ctx, t.timeout+w.exec.Timing.Reboot, func() (string, error) { return t.poll(ctx) }); err != nil {
		return err
	}

	return w.exec.SetNote(ctx, w.passedKey(), "yes")
}

func (t *trial) poll(ctx context.Context) (waiting string, err error) {
	client, configs, err := t.reconnect(ctx)
	if err != nil {
		t.answersSince = time.Time{}

		return t.relocate(ctx, err)
	}
	defer client.Close()

	switch {
	case t.isTrying(configs):
		if t.answersSince.IsZero() {
			t.answersSince = time.Now()
		}

		if time.Since(t.answersSince) < min(trialPolls*t.exec.Timing.Poll, t.timeout/4) {
			return t.node.Label() + " is trying its new network, and must go on answering", nil
		}

		return "", nil
	case t.sentAt.IsZero():
		return t.node.Label() + " is trying its new network", t.send(ctx, client, configs)
	case time.Since(t.sentAt) < t.timeout:
		return t.node.Label() + " does not show the trial config yet", nil
	default:
		return "", fmt.Errorf("%s did not answer with its new network, so after %s it went back to its config, and answers again. "+
			"Nothing was kept, and no further node gets the change", t.node.Label(), t.timeout)
	}
}

// reconnect opens a new connection, since new firewall rules do not affect open ones. For the same reason, a node that
// answered directly before must do so again, not only through a control plane, unless the request accepts no_address.
func (t *trial) reconnect(ctx context.Context) (*talosops.Client, talosops.Configs, error) {
	if t.hasBegun() {
		// A full timeout at the old address would use up the trial.
		var cancel context.CancelFunc

		ctx, cancel = context.WithTimeout(ctx, t.timeout/4)
		defer cancel()
	}

	if t.exec.Note(t.directKey()) != "" {
		if err := t.probe(ctx); err != nil {
			return nil, talosops.Configs{}, err
		}
	}

	client, _, err := t.exec.Open(ctx, t.node)
	if err != nil {
		return nil, talosops.Configs{}, err
	}

	configs, err := client.Config(ctx)
	if err != nil {
		_ = client.Close()

		return nil, talosops.Configs{}, err
	}

	return client, configs, nil
}

func (t *trial) probe(ctx context.Context) error {
	_, err := talosx.Probe(ctx, t.exec.Options, t.exec.Address(t.node))

	return err
}

func (t *trial) send(ctx context.Context, client *talosops.Client, configs talosops.Configs) error {
	config, err := t.wanted(configs)
	if err == nil && t.staged {
		// Talos tries nothing that needs a reboot.
		config, err = machineconfig.WithNetworkOf(configs.Running, config)
	}

	if err != nil {
		return err
	}

	direct := !slices.Contains(t.exec.Accepted(), intent.NoAddress) && t.probe(ctx) == nil

	if err := t.exec.SetNote(ctx, t.trialKey(), machineconfig.Digest(config)); err != nil {
		return err
	}

	if direct {
		if err := t.exec.SetNote(ctx, t.directKey(), "yes"); err != nil {
			return err
		}
	}

	t.sentAt = time.Now()

	// The network change may cut off the reply.
	ctx, cancel := context.WithTimeout(ctx, t.timeout/4)
	defer cancel()

	if err := client.Try(ctx, config, t.timeout); err != nil && !talosops.OutcomeUnknown(err) {
		return fmt.Errorf("%s: %w", t.node.Label(), err)
	}

	return nil
}
