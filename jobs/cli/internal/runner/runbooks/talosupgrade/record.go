package talosupgrade

import (
	"context"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

func recordStep(node intent.Node) intent.Step {
	return steps.NewStep(actionRecordImage, node, "Set machine.install.image on %s", node.Label())
}

// recordImage brings the installer in the node's config up to date, which neither upgrade API does.
func recordImage(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
	sent := false

	return withNode(ctx, exec, node, func(n *nodeState) (string, error) {
		unseen := node.Label() + " does not show the new config yet"

		switch {
		case n.configs.Trial:
			// A write would make the trial config permanent.
			return node.Label() + " is trying out a config, which has yet to be kept or reverted", nil
		case n.configured == n.target.image, !n.recordsInstaller():
			return "", nil
		case sent:
			return unseen, nil
		case !n.runsTarget():
			return "", steps.PlanOutdated("%s %s", node.Label(), n.differenceFrom(n.target))
		}

		config, err := machineconfig.SetInstallImage(steps.NextConfig(n.configs), n.target.image)
		if err != nil {
			return "", err
		}

		// Any other mode would discard what is staged, or put it into effect.
		mode := talosops.NoReboot
		if n.configs.Staged != nil {
			mode = talosops.Staged
		}

		if err := exec.SetNote(ctx, "image:"+node.Machine, n.target.image); err != nil {
			return "", err
		}

		if err := n.client.Apply(ctx, config, mode); err != nil && !talosops.OutcomeUnknown(err) {
			return "", fmt.Errorf("%s is upgraded, but its config still names the old installer: %w", node.Label(), err)
		}

		sent = true

		return unseen, nil
	})
}
