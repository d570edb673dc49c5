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
func (compose composer) find(ctx context.Context, job *steps.Execution, step intent.Step, node intent.Node) error {
	for {
		// This sends nothing, unless someone retries after a failed install.
		if err := compose.configure(ctx, job, step, node); err != nil {
			return err
		}

		err := awaitInstall(ctx, job, step, node)
		if !errors.Is(err, errStillBlank) && !errors.Is(err, steps.ErrTimeout) {
			return err
		}

		if errors.Is(err, errStillBlank) {
			if err := job.Remember(ctx, configNote(node), ""); err != nil {
				return err
			}

			// One retry is for all the installs that began before it, and not only for the first that was seen to fail.
			if job.Note(sentAfterNote(node)) != job.Note(failuresNote) {
				continue
			}
		}

		failures, _ := strconv.Atoi(job.Note(failuresNote)) // no note is none

		return errors.Join(err, job.Remember(ctx, failuresNote, strconv.Itoa(failures+1)))
	}
}

func awaitInstall(ctx context.Context, job *steps.Execution, step intent.Step, node intent.Node) error {
	var blankSince time.Time

	err := job.Until(ctx, job.Timing.Reboot, func() (string, error) {
		mode, err := locate(ctx, job, step, node)
		if err != nil {
			return "", err
		}

		if mode == talosx.Maintenance {
			if blankSince = cmp.Or(blankSince, time.Now()); time.Since(blankSince) < settleTime(job) {
				return node.Label() + " is in maintenance mode", nil
			}

			return "", fmt.Errorf("%s %w", node.Label(), errStillBlank)
		}

		if blankSince = (time.Time{}); mode == talosx.Provisioned {
			return lacksInstall(ctx, job, node), nil
		}

		return node.Label() + " answers neither at " + job.Address(node).Addr().String() + " nor elsewhere in its network", nil
	})
	if address := job.Address(node).Addr(); err == nil && address != node.Address {
		job.Say(ctx, "%s has moved from %s to %s.", node.Label(), node.Address, address)
	}

	return err
}

// lacksInstall is empty once the node runs from its disk. One with a static hostname answers as a member while it still installs.
func lacksInstall(ctx context.Context, job *steps.Execution, node intent.Node) string {
	client, _, err := job.Open(ctx, node)
	if err != nil {
		return fmt.Sprintf("%s does not answer: %v", node.Label(), err)
	}
	defer client.Close()

	host, snapshot, err := client.Reader().Inspect(ctx)
	if err != nil {
		return fmt.Sprintf("%s does not answer: %v", node.Label(), err)
	}

	if host.Stage != "booting" && host.Stage != "running" {
		return node.Label() + " is " + cmp.Or(host.Stage, "at no stage yet")
	}

	if _, installed := findDisk(disksOf(snapshot), isSystem); !installed {
		return node.Label() + " reports no system disk"
	}

	return ""
}

// locate tries the addresses in the node's config and its network, and then those that the cluster knows it by.
func locate(ctx context.Context, job *steps.Execution, step intent.Step, node intent.Node) (talosx.Mode, error) {
	var static []netip.Addr

	for text := range strings.FieldsSeq(step.Args[argAddresses]) {
		if address, err := netip.ParseAddr(text); err == nil {
			static = append(static, address)
		}
	}

	if mode, err := job.Locate(ctx, node, static...); mode != "" || err != nil {
		return mode, err
	}

	// A cluster that cannot be surveyed, as a new one at first, has nothing to add.
	if survey, err := job.Survey(ctx); err == nil {
		if member := survey.Of(node.Machine); member != nil && member.Node != nil {
			_, err := job.Locate(ctx, node, member.Node.Addresses...)

			return talosx.Provisioned, err
		}
	}

	return "", nil
}
