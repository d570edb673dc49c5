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

// installerStartTimeout is how long an install that was asked for may take to start its installer. One that cannot logs no result.
const installerStartTimeout = time.Minute

// pull proves that the node can get its image and has room for it, before any node is drained.
func pull(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
	return withNode(ctx, exec, node, func(n *nodeState) (string, error) {
		if n.runsTarget() {
			return "", nil
		}

		pinned, err := n.client.PullInstaller(ctx, n.target.image)
		if err == nil {
			installs, unread := n.client.Installs(ctx)
			if unread != nil {
				return waitOrFail(node, unread)
			}

			_, err = n.isInstalled(installs, pinned)
		}

		if err != nil {
			return "", fmt.Errorf("%s: %w. No node has been drained or upgraded", node.Label(), err)
		}

		exec.Say(ctx, "%s has %s.", node.Label(), n.target.image)

		return "", nil
	})
}

// isInstalled reports whether the node will boot the image pinned next. It fails if another image has been installed since
// the last boot, since a second install would overwrite the running Talos.
func (n *nodeState) isInstalled(installs talosops.Installs, pinned string) (bool, error) {
	if len(installs.Written) == 0 {
		return false, nil
	}

	last := installs.Written[len(installs.Written)-1]

	// Only the legacy Upgrade API passes on the kernel arguments, and it always installs.
	if last.Is(pinned) && !n.exec.HasStep(actionUpgrade, n.node) {
		return true, nil
	}

	return false, fmt.Errorf("since it booted, %s was installed for its next boot, and another install would overwrite the Talos that it runs. "+
		"Request a rollback of the node to discard that, or a reboot to boot it, and then retry", last)
}

// installerBusy says what to wait for while an install, whoever began it, has no result.
func (n *nodeState) installerBusy(installs talosops.Installs) (waiting string) {
	if installs.Running || !installs.Unfinished || n.wait.idleSince.IsZero() {
		n.wait.idleSince = time.Now()
	}

	if installs.Running || installs.Unfinished && time.Since(n.wait.idleSince) < min(installerStartTimeout, n.exec.Timing.Reboot/4) {
		return "an install on " + n.node.Label() + " has no result yet"
	}

	return ""
}

// install writes the image to the other boot entry of a node that runs Talos 1.13 or later, once for each boot.
func install(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
	return withNode(ctx, exec, node, func(n *nodeState) (string, error) { return n.install(ctx) })
}

func (n *nodeState) install(ctx context.Context) (waiting string, err error) {
	if n.runsTarget() {
		return "", nil
	}

	key, begun, done := "install:"+n.node.Machine, "begun in "+n.boot, "done in "+n.boot

	installs, err := n.client.Installs(ctx)
	if err != nil {
		return waitOrFail(n.node, err)
	}

	if waiting := n.installerBusy(installs); waiting != "" || n.exec.Note(key) == done && len(installs.Written) <= 1 {
		return waiting, nil
	}

	// Pull again: Talos discards an unused image after a while, and only a pull returns the digest to install.
	pinned, err := n.client.PullInstaller(ctx, n.target.image)
	if err != nil {
		return "", fmt.Errorf("%s: %w", n.node.Label(), err)
	}

	// A pull may take longer than somebody's install.
	if installs, err = n.client.Installs(ctx); err != nil {
		return waitOrFail(n.node, err)
	} else if waiting := n.installerBusy(installs); waiting != "" {
		return waiting, nil
	}

	switch installed, err := n.isInstalled(installs, pinned); {
	case err != nil:
		return "", fmt.Errorf("%s: %w", n.node.Label(), err)
	case installed && len(installs.Written) > 1:
		n.exec.Say(ctx, "%s is installed already, but was not the first in this boot, so %s has no way back.", pinned, n.node.Label())
	case installed:
		n.exec.Say(ctx, "%s is installed already.", pinned)
	case n.exec.Note(key) == begun && !installs.Complete:
		n.exec.Say(ctx, "The log of %s no longer shows how the install ended. Its restart will tell.", n.node.Label())
	default:
		if err := n.exec.SetNote(ctx, key, begun); err != nil {
			return "", err
		}

		if waiting, err := n.runInstaller(ctx, key, pinned); waiting != "" || err != nil {
			return waiting, err
		}
	}

	return "", n.exec.SetNote(ctx, key, done)
}

// runInstaller removes the note under key once it is certain that nothing was installed.
func (n *nodeState) runInstaller(ctx context.Context, key, pinned string) (waiting string, err error) {
	n.exec.Say(ctx, "Installing %s.", pinned)
	n.wait.idleSince = time.Time{}

	switch err := n.client.Install(ctx, pinned, func(line string) { n.exec.Say(ctx, "%s", line) }); {
	case errors.Is(err, talosops.ErrInstalling):
		return n.node.Label() + " is busy with another installation", n.exec.SetNote(ctx, key, "")
	case talosops.OutcomeUnknown(err):
		return "the installer's result on " + n.node.Label() + " was lost", nil
	case err != nil:
		return "", errors.Join(
			fmt.Errorf("%s was not restarted, and still runs Talos %s: %w", n.node.Label(), n.version, err), n.exec.SetNote(ctx, key, ""))
	}

	n.exec.Say(ctx, "Installed %s for the next boot.", pinned)

	return "", nil
}

// checkNothingInstalled makes the same check before the legacy Upgrade API, which would also overwrite the running entry.
func (n *nodeState) checkNothingInstalled(ctx context.Context) (waiting string, err error) {
	installs, err := n.client.Installs(ctx)
	if err != nil {
		return waitOrFail(n.node, err)
	}

	_, err = n.isInstalled(installs, n.target.image)

	return n.installerBusy(installs), err
}
