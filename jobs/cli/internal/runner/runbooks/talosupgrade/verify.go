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
func verify(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	if node.Machine == "" {
		return verifyAll(ctx, exec)
	}

	return withNode(ctx, exec, node, func(n *nodeState) (string, error) {
		if difference := n.differenceFrom(n.target); difference != "" {
			return "", fmt.Errorf("%s %s. Cancel this intent, and request the upgrade again", node.Label(), difference)
		}

		before := strings.Fields(step.Args[argExtensions])

		if lost := lostExtensions(before, n.Extensions); len(lost) > 0 && !n.target.named && !slices.Contains(exec.Accepted(), intent.ExtensionsLost) {
			return "", n.lossError("extensions", lost, intent.ExtensionsLost)
		}

		lostArgs, err := n.lostKernelArgs(ctx, strings.Fields(step.Args[argKernelArgs]))
		if err != nil {
			return waitOrFail(node, err)
		}

		if len(lostArgs) > 0 && !slices.Contains(exec.Accepted(), intent.KernelArgsLost) {
			return "", n.lossError("kernel arguments", lostArgs, intent.KernelArgsLost)
		}

		report := fmt.Sprintf("Its extensions are as before: %s.", listed(n.Extensions))
		if removed, added := without(before, n.Extensions), without(n.Extensions, before); len(removed)+len(added) > 0 {
			report = fmt.Sprintf("Extensions removed: %s. Added: %s.", listed(removed), listed(added))
		}

		if len(lostArgs) > 0 {
			report += fmt.Sprintf(" Kernel arguments lost: %s.", listed(lostArgs))
		}

		exec.Say(ctx, "%s runs Talos %s. %s", node.Label(), n.version, report)

		return "", nil
	})
}

func (n *nodeState) lossError(what string, lost []string, code intent.Code) error {
	wayBack := "A rollback intent brings them back"
	if n.node.Role == collections.ControlPlane {
		wayBack = "Do not roll it back by hand, since an older etcd may not start: a rollback intent checks that"
	}

	return fmt.Errorf("%s runs Talos %s, but has lost the %s %s. %s. To go on, cancel this intent and request one "+
		"that gives the nodes a schematic which has them, or that accepts %s", n.node.Label(), n.version, what, listed(lost), wayBack, code)
}

func verifyAll(ctx context.Context, exec *steps.Execution) error {
	var faults []string

	for _, node := range exec.Plan.Nodes {
		if difference, err := differenceOf(ctx, exec, node); err != nil {
			return err
		} else if difference != "" {
			faults = append(faults, node.Label()+" "+difference)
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
