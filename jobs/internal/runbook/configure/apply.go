package configure

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// apply sends the config unless the node has it, and waits until the node shows it.
// It never lets the node restart by itself.
func apply(ctx context.Context, job *kit.Job, _ intent.Step, node intent.Node) error {
	i := slices.IndexFunc(job.Plan.Diffs, func(diff intent.Diff) bool { return diff.Machine == node.Machine })
	if i < 0 {
		return kit.Void("it has no diff for %s", node.Label())
	}

	w := &write{job: job, node: node, planned: job.Plan.Diffs[i], mode: talosops.NoReboot}
	if w.planned.Reboot == string(talosops.RebootYes) {
		w.mode = talosops.Staged
	}

	return job.Until(ctx, job.Timing.Reboot, func() (string, error) { return w.look(ctx) })
}

type write struct {
	job     *kit.Job
	node    intent.Node
	planned intent.Diff
	mode    talosops.Mode

	sent bool
	// static are the addresses to which the new config may move the node.
	static []netip.Addr
}

func (w *write) key() string { return "config:" + w.node.Machine }

func (w *write) look(ctx context.Context) (waiting string, err error) {
	client, _, err := w.job.Open(ctx, w.node)
	if err != nil {
		return w.search(ctx, err)
	}
	defer client.Close()

	c, err := readChange(ctx, w.job, client, w.node)

	switch digest := w.planned.Digest; {
	case c.Running != nil && (c.isRunning(digest) || w.mode == talosops.Staged && c.isStaged(digest)):
		return "", nil
	case w.sent:
		return w.node.Label() + " does not show the new config yet", nil
	case err != nil:
		return "", err
	case machineconfig.Digest(c.wanted) != digest:
		return "", kit.Void("the patches, their secrets or the config of %s have changed", w.node.Label())
	}

	if facts, err := machineconfig.Read(c.wanted); err == nil {
		w.static = facts.Addresses
	}

	if err := w.job.Remember(ctx, w.key(), w.planned.Digest); err != nil {
		return "", err
	}

	if err := client.Apply(ctx, c.wanted, w.mode); err != nil && !talosops.OutcomeUnknown(err) {
		return "", fmt.Errorf("%s: %w", w.node.Label(), err)
	}

	w.sent = true

	return w.look(ctx)
}

// search follows a node whose new config may have changed its address.
func (w *write) search(ctx context.Context, cause error) (waiting string, err error) {
	if w.job.Note(w.key()) == "" {
		if errors.Is(cause, kit.ErrWrongHost) {
			return "", cause
		}

		return "", fmt.Errorf("%s does not answer: %w", w.node.Label(), cause)
	}

	_, err = w.job.Locate(ctx, w.node, w.static...)

	return w.node.Label() + " does not answer since its config changed", err
}
