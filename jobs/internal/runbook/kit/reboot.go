package kit

import (
	"context"
	"errors"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

// Restart has node restart once, however often the step is tried, and waits
// until it runs again with a new boot id. trigger sends whatever restarts it.
// key tells one restart of a node from another within the intent.
func (j *Job) Restart(ctx context.Context, node intent.Node, key string, trigger func(*talosops.Client) error) error {
	key = "boot:" + key + ":" + node.Machine
	triggered := false

	return j.Until(ctx, j.Timing.Reboot, func() (string, error) {
		client, host, err := j.Open(ctx, node)
		if errors.Is(err, ErrWrongHost) {
			return "", err
		} else if err != nil {
			return node.Label() + " does not answer", nil
		}
		defer client.Close()

		boot, err := client.BootID(ctx)
		if talosx.FailureOf(err) == talosx.Denied {
			return "", err
		} else if err != nil {
			return node.Label() + " does not tell its boot id", nil
		}

		switch before := j.Note(key); {
		case host.Stage == "booting" && (before == "" || before == boot) && !triggered:
			// A node that is stuck booting is one to restart.
		case host.Stage != "running":
			return node.Label() + " is " + host.Stage, nil
		case before != "" && before != boot:
			return "", nil
		case triggered:
			return node.Label() + " has not restarted yet", nil
		}

		if err := j.Remember(ctx, key, boot); err != nil {
			return "", err
		}

		// A lost reply means unknown: the boot id will tell.
		if err := trigger(client); err != nil && !talosops.OutcomeUnknown(err) {
			return "", fmt.Errorf("%s: %w", node.Label(), err)
		}

		triggered = true

		return node.Label() + " is restarting", nil
	})
}

// AwaitReady waits until node answers and Kubernetes calls it Ready.
func (j *Job) AwaitReady(ctx context.Context, node intent.Node) error {
	return j.Until(ctx, j.Timing.Reboot, func() (string, error) {
		survey, err := j.Survey(ctx)
		if err != nil {
			return err.Error(), nil
		}

		switch member := survey.Of(node.Machine); {
		case member == nil || member.Node == nil:
			return node.Label() + " does not answer as a member", nil
		case member.Node.Stage != "running":
			return node.Label() + " is " + member.Node.Stage, nil
		case member.Kubernetes == nil || !member.Kubernetes.Ready:
			return node.Label() + " is not Ready", nil
		default:
			return "", nil
		}
	})
}
