package talosupgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
)

// argExtensions lists, with spaces between, the extensions that a node had when the plan was made.
const argExtensions = "extensions"

// verify fails unless the node runs its image and has kept its extensions and kernel arguments.
// With no node it checks them all, since one may have been rolled back while the rollout stood still.
func verify(ctx context.Context, job *steps.Execution, step intent.Step, node intent.Node) error {
	if node.Machine == "" {
		return verifyAll(ctx, job)
	}

	return withNode(ctx, job, node, func(v *visit) (string, error) {
		if lack := v.lacks(v.target); lack != "" {
			return "", fmt.Errorf("%s %s. Cancel this intent, and request the upgrade again", node.Label(), lack)
		}

		before := strings.Fields(step.Args[argExtensions])

		if lost := lostExtensions(before, v.extensions); len(lost) > 0 && !v.target.named && !slices.Contains(job.Accepted(), intent.ExtensionsLost) {
			return "", v.lossError("extensions", lost, intent.ExtensionsLost)
		}

		lostArgs, err := v.lostKernelArgs(ctx, strings.Fields(step.Args[argKernelArgs]))
		if err != nil {
			return patience(node, err)
		}

		if len(lostArgs) > 0 && !slices.Contains(job.Accepted(), intent.KernelArgsLost) {
			return "", v.lossError("kernel arguments", lostArgs, intent.KernelArgsLost)
		}

		report := fmt.Sprintf("Its extensions are as before: %s.", listed(v.extensions))
		if removed, added := without(before, v.extensions), without(v.extensions, before); len(removed)+len(added) > 0 {
			report = fmt.Sprintf("Extensions removed: %s. Added: %s.", listed(removed), listed(added))
		}

		if len(lostArgs) > 0 {
			report += fmt.Sprintf(" Kernel arguments lost: %s.", listed(lostArgs))
		}

		job.Say(ctx, "%s runs Talos %s. %s", node.Label(), v.version, report)

		return "", nil
	})
}

func (v *visit) lossError(what string, lost []string, code intent.Code) error {
	wayBack := "A rollback intent brings them back"
	if v.node.Role == collections.ControlPlane {
		wayBack = "Do not roll it back by hand, since an older etcd may not start: a rollback intent checks that"
	}

	return fmt.Errorf("%s runs Talos %s, but has lost the %s %s. %s. To go on, cancel this intent and request one "+
		"that gives the nodes a schematic which has them, or that accepts %s", v.node.Label(), v.version, what, listed(lost), wayBack, code)
}

func verifyAll(ctx context.Context, job *steps.Execution) error {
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

func listed(names []string) string {
	if len(names) == 0 {
		return "none"
	}

	return strings.Join(names, ", ")
}
