package upgrade

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// argExtensions lists, with spaces between, the extensions that a node had when the plan was made.
const argExtensions = "extensions"

// verify fails unless the node runs its image and has kept its extensions. With no node it checks
// them all, since one may have been rolled back while the rollout stood still.
func verify(ctx context.Context, job *kit.Job, step intent.Step, node intent.Node) error {
	if node.Machine == "" {
		return verifyAll(ctx, job)
	}

	return withNode(ctx, job, node, func(v *visit) (string, error) {
		if lack := v.lacks(v.target); lack != "" {
			return "", fmt.Errorf("%s %s. Cancel this intent, and request the upgrade again", node.Label(), lack)
		}

		before := strings.Fields(step.Args[argExtensions])
		lost, gained := without(before, v.extensions), without(v.extensions, before)

		if len(lost) > 0 && !v.target.named {
			return "", fmt.Errorf("%s runs Talos %s, but has lost the extensions %s. Roll it back; or, to accept that, "+
				"cancel this intent and request one that names the nodes in schematics", node.Label(), v.version, listed(lost))
		}

		if len(lost)+len(gained) == 0 {
			job.Say(ctx, "%s runs Talos %s. Its extensions are as before: %s.", node.Label(), v.version, listed(v.extensions))
		} else {
			job.Say(ctx, "%s runs Talos %s. Extensions removed: %s. Added: %s.", node.Label(), v.version, listed(lost), listed(gained))
		}

		return "", nil
	})
}

func verifyAll(ctx context.Context, job *kit.Job) error {
	var faults []string

	for _, node := range job.Plan.Nodes {
		if lack, err := lackOf(ctx, job, node); err != nil {
			return err
		} else if lack != "" {
			faults = append(faults, node.Label()+" "+lack)
		}
	}

	if len(faults) > 0 {
		return errors.New(strings.Join(faults, "; ") + ". Cancel this intent, and request the upgrade again for what is left")
	}

	return nil
}

// recordImage brings the installer in the node's config up to date, which neither upgrade API does.
func recordImage(ctx context.Context, job *kit.Job, _ intent.Step, node intent.Node) error {
	sent := false

	return withNode(ctx, job, node, func(v *visit) (string, error) {
		unseen := node.Label() + " does not show the new config yet"

		switch {
		case v.configured == v.target.image:
			return "", nil
		case sent:
			return unseen, nil
		case !v.arrived():
			return "", kit.Void("%s %s", node.Label(), v.lacks(v.target))
		}

		config, err := machineconfig.SetInstallImage(v.nextConfig(), v.target.image)
		if err != nil {
			return "", err
		}

		// Any other mode would discard what is staged, or put it into effect.
		mode := talosops.NoReboot
		if v.configs.Staged != nil {
			mode = talosops.Staged
		}

		if err := job.Remember(ctx, "image:"+node.Machine, v.target.image); err != nil {
			return "", err
		}

		if err := v.client.Apply(ctx, config, mode); err != nil && !talosops.OutcomeUnknown(err) {
			return "", fmt.Errorf("%s is upgraded, but its config still names the old installer: %w", node.Label(), err)
		}

		sent = true

		return unseen, nil
	})
}

func listed(names []string) string {
	if len(names) == 0 {
		return "none"
	}

	return strings.Join(names, ", ")
}
