package upgrade

import (
	"context"
	"errors"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/talosx/talosops"
)

// pull proves that the node can get its image, before any node is drained.
func pull(ctx context.Context, job *kit.Job, _ intent.Step, node intent.Node) error {
	return withNode(ctx, job, node, func(v *visit) (string, error) {
		if v.arrived() {
			return "", nil
		}

		if _, err := v.client.PullInstaller(ctx, v.target.image); err != nil {
			return "", fmt.Errorf("%s: %w. No node has been drained or upgraded", node.Label(), err)
		}

		job.Say(ctx, "%s has %s.", node.Label(), v.target.image)

		return "", nil
	})
}

// install writes the image to the other boot entry of a node that runs Talos 1.13 or later, once for each boot.
func install(ctx context.Context, job *kit.Job, _ intent.Step, node intent.Node) error {
	return withNode(ctx, job, node, func(v *visit) (string, error) { return v.install(ctx) })
}

func (v *visit) install(ctx context.Context) (waiting string, err error) {
	key, begun, done := "install:"+v.node.Machine, "begun in "+v.boot, "done in "+v.boot
	if v.arrived() || v.job.Note(key) == done {
		return "", nil
	}

	// Talos discards an unused image after a while, and only a pull tells the name to install it by.
	pinned, err := v.client.PullInstaller(ctx, v.target.image)
	if err != nil {
		return "", fmt.Errorf("%s: %w", v.node.Label(), err)
	}

	if v.job.Note(key) == begun {
		if installed, err := v.client.Installed(ctx, pinned); err != nil {
			return patience(v.node, err)
		} else if installed {
			return "", v.job.Remember(ctx, key, done)
		}
	}

	if err := v.job.Remember(ctx, key, begun); err != nil {
		return "", err
	}

	v.job.Say(ctx, "Installing %s.", pinned)

	switch err := v.client.Install(ctx, pinned, func(line string) { v.job.Say(ctx, "%s", line) }); {
	case errors.Is(err, talosops.ErrInstalling):
		return v.node.Label() + " is busy with another installation", nil
	case talosops.OutcomeUnknown(err):
		return "the installer's result on " + v.node.Label() + " was lost", nil
	case err != nil:
		return "", fmt.Errorf("%s was not restarted, and still runs Talos %s: %w", v.node.Label(), v.version, err)
	}

	v.job.Say(ctx, "Installed %s for the next boot.", pinned)

	return "", v.job.Remember(ctx, key, done)
}
