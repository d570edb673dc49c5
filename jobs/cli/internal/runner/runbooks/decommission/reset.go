package decommission

import (
	"context"
	"errors"
	"fmt"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

// searchTime is how long a reset machine is looked for. One that had a static address may never show.
const searchTime = 5 * time.Minute

func resetStep(node intent.Node) intent.Step {
	return steps.NewStep(actionReset, node, "Reset %s: wipe its config and data, and keep Talos on the disk", node.Label())
}

func findStep(node intent.Node) intent.Step {
	return steps.NewStep(actionFind, node, "Look for %s in maintenance mode", node.Label())
}

// resetKey names the note that holds the boot id at which the reset was sent.
func resetKey(node intent.Node) string { return "reset:" + node.Machine }

func wasReset(exec *steps.Execution, node intent.Node) bool { return exec.Note(resetKey(node)) != "" }

// reset sends the reset, and waits until the node no longer answers as a member.
func reset(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
	sent := false

	return exec.WaitUntil(ctx, exec.Timing.Reboot, func() (string, error) {
		client, host, err := exec.Open(ctx, node)
		if err != nil {
			return checkUnreachable(ctx, exec, node, err)
		}
		defer client.Close()

		if host.Stage == "resetting" {
			return node.Label() + " is resetting", nil
		}

		boot, err := client.BootID(ctx)
		if err != nil {
			return node.Label() + " does not report its boot id", nil
		}

		if sent && boot != exec.Note(resetKey(node)) {
			return "", resetFailed(ctx, exec, node)
		}

		if !sent {
			if err := exec.SetNote(ctx, resetKey(node), boot); err != nil {
				return "", err
			}

			if err := client.Reset(ctx); err != nil && !talosops.OutcomeUnknown(err) {
				return "", errors.Join(err, exec.SetNote(ctx, resetKey(node), ""))
			}

			sent = true
		}

		return node.Label() + " still answers as a member", nil
	})
}

// checkUnreachable decides whether a node that no longer answers as the planned member has been reset.
func checkUnreachable(ctx context.Context, exec *steps.Execution, node intent.Node, cause error) (waiting string, err error) {
	switch failure := talosx.FailureOf(cause); {
	case wasReset(exec, node):
		return "", nil
	case failure == talosx.InMaintenance:
		// Someone else may have reset it, or this may be another machine.
		client, _, err := exec.OpenBlank(ctx, node)
		if err != nil {
			return "", err
		}

		return "", errors.Join(client.Close(), exec.SetNote(ctx, resetKey(node), "by someone else"))
	case errors.Is(cause, steps.ErrWrongHost), failure == talosx.WrongCA:
		return "", cause
	default:
		return fmt.Sprintf("%s does not answer: %s", node.Label(), cause), nil
	}
}

// resetFailed reports a reset that Talos abandoned, and clears its note so that a retry sends another.
func resetFailed(ctx context.Context, exec *steps.Execution, node intent.Node) error {
	return errors.Join(
		fmt.Errorf("%s came back with its config, so the reset failed; read its machined log, and retry", node.Label()),
		exec.SetNote(ctx, resetKey(node), ""))
}

// find looks for the machine in maintenance mode. On a retry after the reset
// failed, it resets again and repeats the actions that followed.
func find(afterReset ...steps.Action) steps.Action {
	return func(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
		if !wasReset(exec, node) {
			for _, again := range append([]steps.Action{reset}, afterReset...) {
				if err := again(ctx, exec, step, node); err != nil {
					return err
				}
			}
		}

		var mode talosx.Mode

		err := exec.WaitUntil(ctx, min(exec.Timing.Reboot, searchTime), func() (waiting string, err error) {
			if mode, err = exec.Locate(ctx, node); err != nil || mode == talosx.Maintenance {
				return "", err
			}

			if mode == talosx.Provisioned && isRunning(ctx, exec, node) {
				return "", resetFailed(ctx, exec, node)
			}

			return node.Label() + " has not shown up in maintenance mode", nil
		})

		switch {
		case err == nil:
			exec.Say(ctx, "It is in maintenance mode at %s.", exec.Address(node).Addr())
		case errors.Is(err, steps.ErrTimeout) && mode == "":
			exec.Say(ctx, "It was not found again. If its address was static, it now has one from DHCP or none: scan for it.")

			return nil
		case errors.Is(err, steps.ErrTimeout):
			return resetFailed(ctx, exec, node)
		}

		return err
	}
}

func isRunning(ctx context.Context, exec *steps.Execution, node intent.Node) bool {
	client, host, err := exec.Open(ctx, node)
	if err != nil {
		return false
	}
	defer client.Close()

	return host.Stage == "running" || host.Stage == "booting"
}
