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
	*write
	timeout time.Duration

	sentAt, answersSince time.Time
}

// trialKey notes the digest of the config that is tried.
func (w *write) trialKey() string  { return "trial:" + w.node.Machine }
func (w *write) passedKey() string { return "trial_passed:" + w.node.Machine }

// directKey notes that the node answered at its own address before.
func (w *write) directKey() string { return "trial_direct:" + w.node.Machine }

func (w *write) isTrying(configs talosops.Configs) bool {
	return has(configs.Running, w.job.Note(w.trialKey()))
}

// tryNetwork returns once the node has been seen to answer with its new network.
func (w *write) tryNetwork(ctx context.Context) error {
	if w.job.Note(w.passedKey()) != "" {
		return nil
	}

	var params intent.ApplyConfigParams

	t := &trial{write: w, timeout: defaultTryTimeout}
	if err := errors.Join(w.job.Params(&params), steps.SetTimeout(&t.timeout, "try_timeout", params.TryTimeout)); err != nil {
		return err
	}

	if err := w.job.Until(ctx, t.timeout+w.job.Timing.Reboot, func() (string, error) { return t.look(ctx) }); err != nil {
		return err
	}

	return w.job.Remember(ctx, w.passedKey(), "yes")
}

func (t *trial) look(ctx context.Context) (waiting string, err error) {
	client, configs, err := t.reach(ctx)
	if err != nil {
		t.answersSince = time.Time{}

		return t.search(ctx, err)
	}
	defer client.Close()

	switch {
	case t.isTrying(configs):
		if t.answersSince.IsZero() {
			t.answersSince = time.Now()
		}

		if time.Since(t.answersSince) < min(trialPolls*t.job.Timing.Poll, t.timeout/4) {
			return t.node.Label() + " is trying its new network, and must go on answering", nil
		}

		return "", nil
	case t.sentAt.IsZero():
		return t.node.Label() + " is trying its new network", t.send(ctx, client, configs)
	case time.Since(t.sentAt) < t.timeout:
		return t.node.Label() + " does not show the config that it is to try", nil
	default:
		return "", fmt.Errorf("%s did not answer with its new network, so after %s it went back to its config, and answers again. "+
			"Nothing was kept, and no further node gets the change", t.node.Label(), t.timeout)
	}
}

// reach opens a new connection, since a firewall lets the old ones live. For the same reason an answer by way
// of a control plane does not count for a node that answered directly, unless the request accepts losing that.
func (t *trial) reach(ctx context.Context) (*talosops.Client, talosops.Configs, error) {
	if t.hasBegun() {
		// Waiting out silence at the old address would use up the trial.
		var cancel context.CancelFunc

		ctx, cancel = context.WithTimeout(ctx, t.timeout/4)
		defer cancel()
	}

	if t.job.Note(t.directKey()) != "" {
		if err := t.probe(ctx); err != nil {
			return nil, talosops.Configs{}, err
		}
	}

	client, _, err := t.job.Open(ctx, t.node)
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
	_, err := talosx.Probe(ctx, t.job.Options, t.job.Address(t.node))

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

	direct := !slices.Contains(t.job.Accepted(), intent.NoAddress) && t.probe(ctx) == nil

	if err := t.job.Remember(ctx, t.trialKey(), machineconfig.Digest(config)); err != nil {
		return err
	}

	if direct {
		if err := t.job.Remember(ctx, t.directKey(), "yes"); err != nil {
			return err
		}
	}

	t.sentAt = time.Now()

	// The change itself may take the reply with it.
	ctx, cancel := context.WithTimeout(ctx, t.timeout/4)
	defer cancel()

	if err := client.Try(ctx, config, t.timeout); err != nil && !talosops.OutcomeUnknown(err) {
		return fmt.Errorf("%s: %w", t.node.Label(), err)
	}

	return nil
}
