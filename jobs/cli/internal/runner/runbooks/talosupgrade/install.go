package talosupgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/talosops"
)

// startAllowance is how long an install that was asked for may take to start its installer. One that cannot logs no result.
const startAllowance = time.Minute

// pull proves that the node can get its image and has room for it, before any node is drained.
func pull(ctx context.Context, job *steps.Execution, _ intent.Step, node intent.Node) error {
	return withNode(ctx, job, node, func(v *visit) (string, error) {
		if v.arrived() {
			return "", nil
		}

		pinned, err := v.client.PullInstaller(ctx, v.target.image)
		if err == nil {
			installs, unread := v.client.Installs(ctx)
			if unread != nil {
				return patience(node, unread)
			}

			_, err = v.holds(installs, pinned)
		}

		if err != nil {
			return "", fmt.Errorf("%s: %w. No node has been drained or upgraded", node.Label(), err)
		}

		job.Say(ctx, "%s has %s.", node.Label(), v.target.image)

		return "", nil
	})
}

// holds reports whether the node boots pinned next. It fails if the one entry that an install may take is used up otherwise.
func (v *visit) holds(installs talosops.Installs, pinned string) (bool, error) {
	if len(installs.Written) == 0 {
		return false, nil
	}

	last := installs.Written[len(installs.Written)-1]

	// Only the older call hands over the kernel arguments, and it always installs.
	if last.Is(pinned) && !v.isPlanned(actionUpgrade) {
		return true, nil
	}

	return false, fmt.Errorf("since it booted, %s was installed for its next boot, and another install would overwrite the Talos that it runs. "+
		"Request a rollback of the node to discard that, or a reboot to boot it, and then retry", last)
}

// installerBusy says what to wait for while an install, whoever began it, has no result.
func (v *visit) installerBusy(installs talosops.Installs) (waiting string) {
	if installs.Running || !installs.Unfinished || v.wait.idleSince.IsZero() {
		v.wait.idleSince = time.Now()
	}

	if installs.Running || installs.Unfinished && time.Since(v.wait.idleSince) < min(startAllowance, v.job.Timing.Reboot/4) {
		return "an install on " + v.node.Label() + " has no result yet"
	}

	return ""
}

// install writes the image to the other boot entry of a node that runs Talos 1.13 or later, once for each boot.
func install(ctx context.Context, job *steps.Execution, _ intent.Step, node intent.Node) error {
	return withNode(ctx, job, node, func(v *visit) (string, error) { return v.install(ctx) })
}

func (v *visit) install(ctx context.Context) (waiting string, err error) {
	if v.arrived() {
		return "", nil
	}

	key, begun, done := "install:"+v.node.Machine, "begun in "+v.boot, "done in "+v.boot

	installs, err := v.client.Installs(ctx)
	if err != nil {
		return patience(v.node, err)
	}

	if waiting := v.installerBusy(installs); waiting != "" || v.job.Note(key) == done && len(installs.Written) <= 1 {
		return waiting, nil
	}

	// Talos discards an unused image after a while, and only a pull tells the name to install it by.
	pinned, err := v.client.PullInstaller(ctx, v.target.image)
	if err != nil {
		return "", fmt.Errorf("%s: %w", v.node.Label(), err)
	}

	// A pull may take longer than somebody's install.
	if installs, err = v.client.Installs(ctx); err != nil {
		return patience(v.node, err)
	} else if waiting := v.installerBusy(installs); waiting != "" {
		return waiting, nil
	}

	switch held, err := v.holds(installs, pinned); {
	case err != nil:
		return "", fmt.Errorf("%s: %w", v.node.Label(), err)
	case held && len(installs.Written) > 1:
		v.job.Say(ctx, "%s is installed already, but was not the first in this boot, so %s has no way back.", pinned, v.node.Label())
	case held:
		v.job.Say(ctx, "%s is installed already.", pinned)
	case v.job.Note(key) == begun && !installs.Complete:
		v.job.Say(ctx, "The log of %s no longer shows how the install ended. Its restart will tell.", v.node.Label())
	default:
		if err := v.job.Remember(ctx, key, begun); err != nil {
			return "", err
		}

		if waiting, err := v.runInstaller(ctx, key, pinned); waiting != "" || err != nil {
			return waiting, err
		}
	}

	return "", v.job.Remember(ctx, key, done)
}

// runInstaller removes the note under key once it is certain that nothing was installed.
func (v *visit) runInstaller(ctx context.Context, key, pinned string) (waiting string, err error) {
	v.job.Say(ctx, "Installing %s.", pinned)
	v.wait.idleSince = time.Time{}

	switch err := v.client.Install(ctx, pinned, func(line string) { v.job.Say(ctx, "%s", line) }); {
	case errors.Is(err, talosops.ErrInstalling):
		return v.node.Label() + " is busy with another installation", v.job.Remember(ctx, key, "")
	case talosops.OutcomeUnknown(err):
		return "the installer's result on " + v.node.Label() + " was lost", nil
	case err != nil:
		return "", errors.Join(
			fmt.Errorf("%s was not restarted, and still runs Talos %s: %w", v.node.Label(), v.version, err), v.job.Remember(ctx, key, ""))
	}

	v.job.Say(ctx, "Installed %s for the next boot.", pinned)

	return "", nil
}

// checkNothingInstalled is the look before the older call, which would overwrite the running entry just as well.
func (v *visit) checkNothingInstalled(ctx context.Context) (waiting string, err error) {
	installs, err := v.client.Installs(ctx)
	if err != nil {
		return patience(v.node, err)
	}

	_, err = v.holds(installs, v.target.image)

	return v.installerBusy(installs), err
}
