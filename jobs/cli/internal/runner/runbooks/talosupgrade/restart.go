package talosupgrade

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/talosops"
)

// restart takes node into its new image by whichever API it has, and waits until it is Ready.
func restart(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	bootNote := steps.BootNote(step.Action, node.Machine)

	if exec.Note(bootNote) == "" {
		// Someone may have restarted or upgraded it meanwhile.
		if difference, err := differenceOf(ctx, exec, node); err != nil {
			return err
		} else if difference == "" {
			return exec.AwaitReady(ctx, node)
		}
	}

	err := exec.Restart(ctx, node, step.Action, func(*talosops.Client) error {
		return withNode(ctx, exec, node, func(n *nodeState) (string, error) { return n.sendRestart(ctx) })
	})
	if _, paused := errors.AsType[steps.Pause](err); step.Action == steps.ActionReboot && (paused || errors.Is(err, steps.ErrDrain)) {
		return fmt.Errorf("%w. The new image is installed, and any restart of %s boots it", err, node.Label())
	} else if err != nil {
		return err
	}

	difference, err := differenceOf(ctx, exec, node)
	if err != nil {
		return err
	}

	if difference == "" {
		return exec.AwaitReady(ctx, node)
	}

	if err := exec.SetNote(ctx, bootNote, ""); err != nil {
		return err
	}

	return fmt.Errorf("%s restarted, but %s: the new image failed to install or to boot. A retry installs it again", node.Label(), difference)
}

// sendRestart has the node go down, and come back on its image.
func (n *nodeState) sendRestart(ctx context.Context) (waiting string, err error) {
	separateInstall, prepare := n.exec.HasStep(actionInstall, n.node), n.checkNothingInstalled
	if separateInstall {
		// The step before has done this, unless the node has since booted its old image again.
		prepare = n.install
	}

	if waiting, err := prepare(ctx); waiting != "" || err != nil {
		return waiting, err
	}

	if err := n.awaitSafeToRestart(ctx); err != nil {
		return "", err
	}

	switch {
	case separateInstall:
		return "", n.client.Reboot(ctx, false)
	case n.exec.HasStep(steps.ActionDrain, n.node):
		return "", n.client.Upgrade(ctx, n.target.image)
	default:
		return "", n.client.UpgradeUndrained(ctx, n.target.image)
	}
}

// awaitSafeToRestart checks health and quorum again, since a drain and an install take long and the install API checks
// neither. It skips the owner's gates, which may fail because of the drain.
func (n *nodeState) awaitSafeToRestart(ctx context.Context) error {
	var survey *steps.Survey

	err := n.exec.AwaitSurvey(ctx, n.exec.Timing.Gate, func(latest *steps.Survey) (string, error) {
		survey = latest

		problems := survey.Problems(n.node.Machine)
		if err := survey.CheckQuorumWithout(n.node.Machine); err != nil {
			problems = append(problems, err.Error())
		}

		return strings.Join(problems, "; "), nil
	})
	if errors.Is(err, steps.ErrTimeout) {
		return steps.Pause("not restarted, since the health gate " + err.Error())
	} else if err != nil {
		return err
	}

	// The plan put the leader last, but etcd may have elected another since.
	member := survey.Of(n.node.Machine)
	if voters, _ := survey.Voters(""); voters == 1 || member == nil || !member.LeadsEtcd() {
		return nil
	}

	if err := n.client.ForfeitLeadership(ctx); err != nil {
		n.exec.Say(ctx, "%s did not hand over etcd's leadership, so its restart causes an election: %s", n.node.Label(), err)
	}

	return nil
}
