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
func restart(ctx context.Context, job *steps.Execution, step intent.Step, node intent.Node) error {
	bootNote := steps.BootNote(step.Action, node.Machine)

	if job.Note(bootNote) == "" {
		// Someone may have restarted or upgraded it meanwhile.
		if lack, err := lackOf(ctx, job, node); err != nil {
			return err
		} else if lack == "" {
			return job.AwaitReady(ctx, node)
		}
	}

	err := job.Restart(ctx, node, step.Action, func(*talosops.Client) error {
		return withNode(ctx, job, node, func(v *visit) (string, error) { return v.sendRestart(ctx) })
	})
	if _, paused := errors.AsType[steps.Pause](err); step.Action == steps.ActionReboot && (paused || errors.Is(err, steps.ErrDrain)) {
		return fmt.Errorf("%w. The new image is installed, and any restart of %s boots it", err, node.Label())
	} else if err != nil {
		return err
	}

	lack, err := lackOf(ctx, job, node)
	if err != nil {
		return err
	}

	if lack == "" {
		return job.AwaitReady(ctx, node)
	}

	if err := job.Remember(ctx, bootNote, ""); err != nil {
		return err
	}

	return fmt.Errorf("%s restarted, but %s: the new image failed to install or to boot. A retry installs it again", node.Label(), lack)
}

// sendRestart has the node go down, and come back on its image.
func (v *visit) sendRestart(ctx context.Context) (waiting string, err error) {
	separately, prepare := v.isPlanned(actionInstall), v.checkNothingInstalled
	if separately {
		// The step before has done this, unless the node has since booted its old image again.
		prepare = v.install
	}

	if waiting, err := prepare(ctx); waiting != "" || err != nil {
		return waiting, err
	}

	if err := v.makeWay(ctx); err != nil {
		return "", err
	}

	switch {
	case separately:
		return "", v.client.Reboot(ctx, false)
	case v.isPlanned(steps.ActionDrain):
		return "", v.client.Upgrade(ctx, v.target.image)
	default:
		return "", v.client.UpgradeUndrained(ctx, v.target.image)
	}
}

// makeWay waits until the cluster can spare the node, since a drain and an install take long and the newer
// API checks nothing. The cluster's own gates are left out: the node's drain may be what fails them.
func (v *visit) makeWay(ctx context.Context) error {
	var survey *steps.Survey

	err := v.job.Until(ctx, v.job.Timing.Gate, func() (waiting string, err error) {
		if survey, err = v.job.Survey(ctx); err != nil {
			return err.Error(), nil
		}

		problems := survey.Problems(v.node.Machine)
		if err := survey.CheckQuorumWithout(v.node.Machine); err != nil {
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
	member := survey.Of(v.node.Machine)
	if voters, _ := survey.Voters(""); voters == 1 || member == nil || !member.LeadsEtcd() {
		return nil
	}

	if err := v.client.ForfeitLeadership(ctx); err != nil {
		v.job.Say(ctx, "%s did not hand over etcd's leadership, so its restart causes an election: %s", v.node.Label(), err)
	}

	return nil
}
