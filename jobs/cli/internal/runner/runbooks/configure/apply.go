package configure

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// apply gives node its config, and sees that it works. It never lets the node restart by itself.
func apply(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	i := slices.IndexFunc(exec.Plan.Diffs, func(diff intent.Diff) bool { return diff.Machine == node.Machine })
	if i < 0 {
		return steps.PlanOutdated("it has no diff for %s", node.Label())
	}

	w := &configWrite{exec: exec, node: node, digest: exec.Plan.Diffs[i].Digest, staged: isStaged(exec.Plan.Diffs[i])}
	if !w.staged {
		if err := exec.BeforeChange(ctx, node, actionApply); err != nil {
			return err
		}
	}

	if step.Args[argMode] == modeTry {
		if err := w.tryNetwork(ctx); err != nil {
			return err
		}
	}

	err := exec.WaitUntil(ctx, exec.Timing.Reboot, func() (string, error) { return w.poll(ctx) })
	if err != nil || w.staged {
		return err
	}

	var changed []machineconfig.Component
	for name := range strings.FieldsSeq(step.Args[argComponents]) {
		changed = append(changed, machineconfig.Component(name))
	}

	if err := exec.AfterChange(ctx, node, actionApply, changed...); err != nil {
		return fmt.Errorf("%w. %s keeps the new config, and no further node gets it. To take it back, cancel this intent, "+
			"correct the patch, and request apply_config with %q in accept", err, node.Label(), intent.ClusterUnwell)
	}

	return nil
}

// configWrite tracks the writing of the planned config to one node.
type configWrite struct {
	exec   *steps.Execution
	node   intent.Node
	digest string
	staged bool

	// accepted means that the node has acknowledged the config.
	accepted bool
	// static are the addresses to which the new config may move the node.
	static []netip.Addr
}

func (w *configWrite) key() string { return "config:" + w.node.Machine }

// poll sends the config unless the node has saved it.
func (w *configWrite) poll(ctx context.Context) (waiting string, err error) {
	client, _, err := w.exec.Open(ctx, w.node)
	if err != nil {
		return w.relocate(ctx, err)
	}
	defer client.Close()

	configs, err := client.Config(ctx)

	switch {
	case err != nil && w.hasBegun():
		return w.node.Label() + " does not report its config", nil
	case err != nil:
		return "", err
	case w.isApplied(configs):
		return "", nil
	case w.accepted:
		return w.node.Label() + " does not show the new config yet", nil
	case w.staged && w.isTrying(configs):
		return w.node.Label() + " has passed its trial, and must revert before the config is staged", nil
	}

	wanted, err := w.wanted(configs)
	if err != nil {
		return "", err
	}

	if err := w.exec.SetNote(ctx, w.key(), w.digest); err != nil {
		return "", err
	}

	mode := talosops.NoReboot
	if w.staged {
		mode = talosops.Staged
	}

	switch err := client.Apply(ctx, wanted, mode); {
	case talosops.OutcomeUnknown(err):
		return "the reply of " + w.node.Label() + " was lost", nil
	case err != nil:
		return "", fmt.Errorf("%s: %w", w.node.Label(), err)
	}

	w.accepted = true

	return w.poll(ctx)
}

// isApplied reports whether the node has saved the planned config.
func (w *configWrite) isApplied(configs talosops.Configs) bool {
	running := hasDigest(configs.Running, w.digest)
	if configs.Saved != nil {
		return hasDigest(configs.Saved, w.digest) && (running || w.staged)
	}

	// Talos 1.8 and 1.9 do not expose the saved config, so their acknowledgement has to suffice.
	return w.accepted || running && w.exec.Note(w.trialKey()) == ""
}

// wanted computes the patched config again, and checks that it is the approved one.
func (w *configWrite) wanted(configs talosops.Configs) ([]byte, error) {
	base := steps.NextConfig(configs)

	if configs.Trial {
		if w.exec.Note(w.trialKey()) == "" {
			return nil, steps.PlanOutdated("%s is trying another config", w.node.Label())
		}

		// The trial is this step's own, and hides a config that was staged before it.
		if configs.Saved != nil {
			base = configs.Saved
		}
	}

	wanted, err := w.exec.Patched(w.node, base)
	if err != nil {
		return nil, err
	}

	if !hasDigest(wanted, w.digest) {
		return nil, steps.PlanOutdated("the patches, their secrets or the config of %s have changed", w.node.Label())
	}

	if facts, err := machineconfig.Read(wanted); err == nil {
		w.static = facts.Addresses
	}

	return wanted, nil
}

func (w *configWrite) hasBegun() bool {
	return w.exec.Note(w.key()) != "" || w.exec.Note(w.trialKey()) != ""
}

// relocate follows a node whose new config, or the end of its trial, may have changed its address.
func (w *configWrite) relocate(ctx context.Context, cause error) (waiting string, err error) {
	if !w.hasBegun() {
		if errors.Is(cause, steps.ErrWrongHost) {
			return "", cause
		}

		return "", fmt.Errorf("%s does not answer: %w", w.node.Label(), cause)
	}

	_, err = w.exec.Locate(ctx, w.node, append(slices.Clone(w.static), w.node.Address)...)

	return w.node.Label() + " does not answer since its config changed", err
}
