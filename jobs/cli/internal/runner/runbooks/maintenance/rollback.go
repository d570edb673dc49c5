package maintenance

import (
	"context"
	"errors"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/talosops"
)

const (
	actionRollback = "rollback"
	// argFrom is the version and schematic that the node runs beforehand. It distinguishes a rollback from a plain reboot.
	argFrom = "from"
	// argDiscards is the image that was installed and never booted. The rollback then leads back to what the node runs.
	argDiscards = "discards"

	// The values of the note about a rollback request. Without a note, none was sent.
	sentUnconfirmed = "perhaps"
	sentConfirmed   = "yes"

	maxRounds = 5
)

// Rollback boots a node's other boot entry, which holds what it ran before its last upgrade.
func Rollback() steps.Runbook {
	return steps.Runbook{Plan: planRollback, Actions: steps.WithRollingActions(map[string]steps.Action{actionRollback: rollback})}
}

func planRollback(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	var params intent.Rollout

	survey, err := paramsAndSurvey(ctx, exec, &params)
	if err != nil {
		return err
	}

	if exec.Intent.Machine == "" {
		return errors.New("a rollback needs a machine, and the intent names none")
	}

	if _, err := exec.Targets(survey, plan); err != nil {
		return err
	}

	member := survey.Of(exec.Intent.Machine)

	from, err := systemOf(member)
	if err != nil {
		return err
	}

	node, args := member.PlanNode(), map[string]string{argFrom: from}
	title := "Boot %s from its other entry and wait until it is Ready"

	// A broken node is what a rollback is for, so one whose log cannot be read is not refused.
	installs, err := installsOn(ctx, exec, node)
	if err != nil {
		plan.WarnAs(intent.NotChecked, "It is unknown whether %s has had an install since it booted: %s", node.Label(), exec.Mask(err.Error()))
	}

	if installs.Running {
		plan.Block("An installer is at work on %s. Wait until it has ended.", node.Label())
	}

	if discarded := discardedBy(installs); discarded != "" {
		plan.Summary = fmt.Sprintf("Discard %s, which %s has not booted yet, and restart it on %s", discarded, node.Label(), from)
		args[argDiscards], title = discarded, "Boot %s from its running entry again and wait until it is Ready"
	} else {
		plan.Summary = fmt.Sprintf("Roll %s back from %s", node.Label(), from)
		warnOfOtherEntry(plan, installs)
	}

	if err := exec.Preflight(ctx, survey, plan, steps.Outcome{Node: node, RollsBack: args[argDiscards] == ""}); err != nil {
		return err
	}

	return planRestarts(ctx, exec, survey, plan, params, func(node intent.Node) intent.Step {
		step := steps.NewStep(actionRollback, node, title, node.Label())
		step.Args = args

		return step
	})
}

func warnOfOtherEntry(plan *intent.Plan, installs talosops.Installs) {
	if count := len(installs.Written); count > 1 {
		plan.WarnAs(intent.OtherBootEntry, "The node has had %d installs since it booted, so neither entry holds what it runs. It will boot %s.",
			count, installs.Written[count-2])
	} else {
		plan.WarnAs(intent.OtherBootEntry, "Talos does not report what its other boot entry holds. After an earlier rollback, that is the newer version.")
	}

	plan.WarnAs(intent.OtherBootEntry, "The config stays as it is, machine.install.image and the Kubernetes version too: the earlier Talos must support them.")
}

func installsOn(ctx context.Context, exec *steps.Execution, node intent.Node) (talosops.Installs, error) {
	client, _, err := exec.Open(ctx, node)
	if err != nil {
		return talosops.Installs{}, err
	}
	defer client.Close()

	return client.Installs(ctx)
}

// discardedBy names the install that a rollback would only undo, or is empty.
func discardedBy(installs talosops.Installs) string {
	if len(installs.Written) != 1 {
		return ""
	}

	return installs.Written[0].String()
}

// systemOf names what a member runs. An upgrade may have changed only the schematic.
func systemOf(member *steps.Member) (string, error) {
	if member == nil || member.Node == nil {
		return "", errors.New("the machine does not answer as a member of the cluster")
	}

	image := steps.BootedImageOf(member.Snapshot)
	if !image.ExtensionsRead {
		return "", fmt.Errorf("%s does not report its schematic", member.Label())
	}

	if image.Schematic != "" {
		return fmt.Sprintf("Talos %s with the schematic %.12s", member.Node.Version, image.Schematic), nil
	}

	return "Talos " + member.Node.Version, nil
}

func awaitSystem(ctx context.Context, exec *steps.Execution, node intent.Node) (system string, err error) {
	err = exec.AwaitSurvey(ctx, exec.Timing.Reboot, func(survey *steps.Survey) (_ string, err error) {
		if system, err = systemOf(survey.Of(node.Machine)); err != nil {
			return err.Error(), nil
		}

		return "", nil
	})

	return system, err
}

// rollback sends a second request only after a boot has shown that the first never arrived, since two would switch back.
// Each round is one boot. A retry skips the rounds that are complete.
func rollback(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	from, discards := step.Args[argFrom], step.Args[argDiscards] != ""

	for round := range maxRounds {
		key := fmt.Sprintf("%s-%d", actionRollback, round+1)

		err := exec.Restart(ctx, node, key, func(client *talosops.Client) error { return switchOnce(ctx, exec, client, node, key, step) })
		if err != nil {
			return err
		}

		now, err := awaitSystem(ctx, exec, node)
		if err != nil {
			return err
		}

		if discards && now != from {
			return fmt.Errorf("%s has booted %s, which was to be discarded. Cancel this intent, and request another rollback", node.Label(), now)
		}

		if discards || now != from {
			if err := exec.AwaitReady(ctx, node); err != nil {
				return fmt.Errorf("%s has rolled back to %s, but %w", node.Label(), now, err)
			}

			exec.Say(ctx, "%s runs %s", node.Label(), now)

			return nil
		}

		if exec.Note(key) == sentConfirmed {
			break
		}
	}

	return fmt.Errorf("%s restarted, and still runs %s: its other entry holds the same or does not boot, or the rollback only undid "+
		"an installation that had not been booted. A retry sends nothing more, so cancel this intent", node.Label(), from)
}

// switchOnce asks for the rollback, or for a plain reboot if an earlier try may have switched the entry.
func switchOnce(ctx context.Context, exec *steps.Execution, client *talosops.Client, node intent.Node, key string, step intent.Step) error {
	from := step.Args[argFrom]

	if now, err := awaitSystem(ctx, exec, node); err != nil {
		return err
	} else if now != from {
		return steps.PlanOutdated("it runs %s by now, and not %s", now, from)
	}

	if err := exec.CheckQuorumWithout(ctx, node); err != nil {
		return steps.Pause("Not rolled back: " + err.Error())
	}

	if exec.Note(key) != "" {
		return client.Reboot(ctx, false)
	}

	// If the node has installed or booted since the plan was made, the rollback would lead somewhere else.
	if installs, err := client.Installs(ctx); err == nil && (installs.Running || discardedBy(installs) != step.Args[argDiscards]) {
		return steps.PlanOutdated("what it has installed for its next boot has changed")
	}

	if err := exec.SetNote(ctx, key, sentUnconfirmed); err != nil {
		return err
	}

	switch err := client.Rollback(ctx); {
	case err == nil:
		return exec.SetNote(ctx, key, sentConfirmed)
	case talosops.OutcomeUnknown(err):
		return err
	default:
		return errors.Join(fmt.Errorf("it did not roll back, as happens if it has never been upgraded: %w", err), exec.SetNote(ctx, key, ""))
	}
}
