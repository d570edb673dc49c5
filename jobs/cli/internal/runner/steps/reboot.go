package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

// Restart has node restart once, however often the step is tried, and waits
// until it runs again with a new boot id. trigger sends whatever restarts it.
// key tells one restart of a node from another within the intent.
func (e *Execution) Restart(ctx context.Context, node intent.Node, key string, trigger func(*talosops.Client) error) error {
	key = BootNote(key, node.Machine)

	restarted, err := e.awaitBoot(ctx, node, key, func(stage string) bool {
		// Restart a node that is stuck booting too, and in a repair, one that is stuck shutting down.
		return stage == "running" || stage == "booting" || stage == "rebooting" && e.RepairTarget() != "" && e.Note(key) == ""
	})
	if err != nil || restarted {
		return err
	}

	// Drain again: an earlier try may have undone the cordon, or the drain may have been falsely reported as done.
	if e.HasStep(ActionDrain, node) {
		if err := e.drainWithParams(ctx, node); err != nil {
			return err
		}
	}

	if err := e.triggerRestart(ctx, node, key, trigger); err != nil {
		return err
	}

	_, err = e.awaitBoot(ctx, node, key, func(string) bool { return false })

	return err
}

// awaitBoot waits until node runs with another boot id than the one noted under key. If it has not restarted, the wait
// also ends once suffices returns true for its stage.
func (e *Execution) awaitBoot(ctx context.Context, node intent.Node, key string, suffices func(stage string) bool) (restarted bool, err error) {
	err = e.WaitUntil(ctx, e.Timing.Reboot, func() (string, error) {
		client, host, err := e.Open(ctx, node)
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
			return node.Label() + " does not report its boot id", nil
		}

		restarted = e.Note(key) != "" && e.Note(key) != boot

		switch {
		case !restarted && suffices(host.Stage):
			return "", nil
		case restarted && host.Stage == "booting" && e.baseline().has(node.Machine, clustersync.Stage, host.Stage):
			return "", nil
		case host.Stage != "running":
			return node.Label() + " is " + host.Stage, nil
		case restarted:
			return "", nil
		default:
			return node.Label() + " has not restarted yet", nil
		}
	})

	return restarted, err
}

func (e *Execution) triggerRestart(ctx context.Context, node intent.Node, key string, trigger func(*talosops.Client) error) error {
	client, _, err := e.Open(ctx, node)
	if err != nil {
		return fmt.Errorf("%s: %w", node.Label(), err)
	}
	defer client.Close()

	boot, err := client.BootID(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", node.Label(), err)
	}

	if before := e.Note(key); before != "" && before != boot {
		return nil // an earlier try's request took effect meanwhile
	}

	if err := e.SetNote(ctx, key, boot); err != nil {
		return err
	}

	// If the reply is lost, the boot id will show whether the node restarted.
	if err := trigger(client); err != nil && !talosops.OutcomeUnknown(err) {
		return fmt.Errorf("%s: %w", node.Label(), err)
	}

	return nil
}

// Reboot restarts node unless etcd needs it, and waits until it is ready.
func (e *Execution) Reboot(ctx context.Context, node intent.Node, powercycle bool) error {
	err := e.Restart(ctx, node, ActionReboot, func(client *talosops.Client) error {
		if err := e.CheckQuorumWithout(ctx, node); err != nil {
			return Pause("Not restarted: " + err.Error())
		}

		return client.Reboot(ctx, powercycle)
	})
	if err != nil {
		return err
	}

	return e.AwaitReady(ctx, node)
}

// AwaitReady waits until Kubernetes and Talos report node as ready, and a control plane runs its static pods and serves
// the API. Problems in the baseline are ignored.
func (e *Execution) AwaitReady(ctx context.Context, node intent.Node) error {
	if err := e.RecordBaseline(ctx); err != nil {
		return err
	}

	return e.AwaitSurvey(ctx, e.Timing.Reboot, func(survey *Survey) (string, error) {
		if problems := survey.nodeProblems(node, clustersync.Problem.Unready); len(problems) > 0 {
			return strings.Join(problems, "; "), nil
		}

		member := survey.Of(node.Machine)
		if e.Intent.Kind.Traits().AddsMachines && member.Role == collections.ControlPlane && member.Kubernetes != nil && !member.Kubernetes.ControlPlane {
			return "Talos has yet to label the Node of " + node.Label() + " as a control plane", nil
		}

		return "", nil
	})
}

// BootNote names the note in which Restart keeps the id of the boot that is to end.
func BootNote(key, machineID string) string { return "boot:" + key + ":" + machineID }
