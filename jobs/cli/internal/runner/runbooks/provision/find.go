package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
)

// failuresNote counts the waits for an install that have failed. Each has stopped the intent until someone retried.
const failuresNote = "install_failures"

// sentAfterNote holds that count as it was when the node's config was sent.
func sentAfterNote(node intent.Node) string { return "config_after:" + node.Machine }

var errStillBlank = errors.New("is back in maintenance mode, so its install failed: its console says why, and a retry sends the config again")

// find waits until the node runs from its disk as a member, wherever that is.
func (buildConfig configBuilder) find(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	for {
		// This sends nothing, unless someone retries after a failed install.
		if err := buildConfig.configure(ctx, exec, step, node); err != nil {
			return err
		}

		err := awaitInstall(ctx, exec, step, node)
		if !errors.Is(err, errStillBlank) && !errors.Is(err, steps.ErrTimeout) {
			return err
		}

		if errors.Is(err, errStillBlank) {
			if err := exec.SetNote(ctx, configNote(node), ""); err != nil {
				return err
			}

			// One retry covers all installs that began before it, not only the first that was seen to fail.
			if exec.Note(sentAfterNote(node)) != exec.Note(failuresNote) {
				continue
			}
		}

		failures, _ := strconv.Atoi(exec.Note(failuresNote)) // a missing note counts as zero

		return errors.Join(err, exec.SetNote(ctx, failuresNote, strconv.Itoa(failures+1)))
	}
}

func awaitInstall(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	var blankSince time.Time

	err := exec.WaitUntil(ctx, exec.Timing.Reboot, func() (string, error) {
		mode, err := locate(ctx, exec, step, node)
		if err != nil {
			return "", err
		}

		if mode == talosx.Maintenance {
			if blankSince = cmp.Or(blankSince, time.Now()); time.Since(blankSince) < confirmTime(exec) {
				return node.Label() + " is in maintenance mode", nil
			}

			return "", fmt.Errorf("%s %w", node.Label(), errStillBlank)
		}

		if blankSince = (time.Time{}); mode == talosx.Provisioned {
			return installProblem(ctx, exec, node), nil
		}

		return node.Label() + " answers neither at " + exec.Address(node).Addr().String() + " nor elsewhere in its network", nil
	})
	if address := exec.Address(node).Addr(); err == nil && address != node.Address {
		exec.Say(ctx, "%s has moved from %s to %s.", node.Label(), node.Address, address)
	}

	return err
}

// installProblem is empty once the node runs from its disk. One with a static hostname answers as a member while it still installs.
func installProblem(ctx context.Context, exec *steps.Execution, node intent.Node) string {
	client, _, err := exec.Open(ctx, node)
	if err != nil {
		return fmt.Sprintf("%s does not answer: %v", node.Label(), err)
	}
	defer client.Close()

	host, snapshot, err := client.Reader().Inspect(ctx)
	if err != nil {
		return fmt.Sprintf("%s does not answer: %v", node.Label(), err)
	}

	if host.Stage != "booting" && host.Stage != "running" {
		return node.Label() + " is " + cmp.Or(host.Stage, "at an unknown stage")
	}

	if _, installed := findDisk(disksOf(snapshot), isSystem); !installed {
		return node.Label() + " reports no system disk"
	}

	return ""
}

// locate tries the addresses in the node's config and its network, and then those that the cluster knows it by.
func locate(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) (talosx.Mode, error) {
	var static []netip.Addr

	for text := range strings.FieldsSeq(step.Args[argAddresses]) {
		if address, err := netip.ParseAddr(text); err == nil {
			static = append(static, address)
		}
	}

	if mode, err := exec.Locate(ctx, node, static...); mode != "" || err != nil {
		return mode, err
	}

	// A cluster that cannot be surveyed, as a new one at first, has nothing to add.
	if survey, err := exec.Survey(ctx); err == nil {
		if member := survey.Of(node.Machine); member != nil && member.Node != nil {
			_, err := exec.Locate(ctx, node, member.Node.Addresses...)

			return talosx.Provisioned, err
		}
	}

	return "", nil
}
