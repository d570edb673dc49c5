package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

const (
	// chosenNote holds the only machine that may ever be bootstrapped, and bootstrapNote how far that got.
	chosenNote    = "bootstrap_machine"
	bootstrapNote = "bootstrap"

	// The states of the etcd service once there is a cluster, and while it waits for one.
	etcdRunning   = "Running"
	etcdPreparing = "Preparing"
	// etcdTimedOut is our name for a service that has failed after waiting half an hour for a cluster to join.
	etcdTimedOut = "timed out"

	// joinFailure appears in the last event of such a service, and never if etcd has data. Talos has no code for it.
	joinFailure = "failed to build initial etcd cluster"
)

// controlPlanesOf lists the approved plan's control planes. It is empty while planning.
func controlPlanesOf(exec *steps.Execution) []intent.Node {
	if exec.Plan == nil {
		return nil
	}

	return steps.ControlPlanes(exec.Plan.Nodes)
}

// bootstrap starts etcd on one control plane, unless any has it. Talos would
// let a second one be bootstrapped too, and that forks the cluster.
func bootstrap(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
	if cmp.Or(exec.Note(chosenNote), node.Machine) != node.Machine {
		return steps.PlanOutdated("another control plane than %s was chosen for the bootstrap", node.Label())
	}

	if err := exec.SetNote(ctx, chosenNote, node.Machine); err != nil {
		return err
	}

	lastSent := time.Now()

	err := exec.WaitUntil(ctx, exec.Timing.Reboot, func() (string, error) {
		running, waiting, err := lookForEtcd(ctx, exec)

		switch sent := exec.Note(bootstrapNote); {
		case running, err != nil:
			return "", err
		case waiting != "":
			return waiting, nil
		case sent == accepted, sent == sending && time.Since(lastSent) < confirmTime(exec):
			return "etcd has not started on " + node.Label(), nil
		}

		defer func() { lastSent = time.Now() }()

		return sendBootstrap(ctx, exec, node)
	})
	if err != nil {
		return err
	}

	return restartTimedOutControlPlanes(ctx, exec)
}

// restartTimedOutControlPlanes reboots control planes whose etcd has timed out, and would retry only at the next boot.
// They hold no data yet.
func restartTimedOutControlPlanes(ctx context.Context, exec *steps.Execution) error {
	for _, node := range controlPlanesOf(exec) {
		// A node that does not answer is left to the health gate.
		if state, _ := etcdState(ctx, exec, node); state != etcdTimedOut {
			continue
		}

		exec.Say(ctx, "%s has stopped waiting for etcd, and is restarted to join it.", node.Label())

		if err := exec.Restart(ctx, node, actionBootstrap, func(client *talosops.Client) error { return client.Reboot(ctx, false) }); err != nil {
			return err
		}
	}

	return nil
}

// lookForEtcd reports whether any control plane runs etcd. If none does, waiting is empty only when all say that they have none.
func lookForEtcd(ctx context.Context, exec *steps.Execution) (running bool, waiting string, err error) {
	for _, node := range controlPlanesOf(exec) {
		switch state, err := etcdState(ctx, exec, node); {
		case errors.Is(err, steps.ErrWrongHost):
			return false, "", err
		case err != nil:
			waiting = fmt.Sprintf("%s does not report whether it has etcd: %v", node.Label(), err)
		case state == etcdRunning:
			exec.Say(ctx, "etcd runs on %s.", node.Label())

			return true, "", nil
		case state != etcdPreparing && state != etcdTimedOut:
			waiting = fmt.Sprintf("etcd on %s is %s", node.Label(), state)
		}
	}

	return false, waiting, nil
}

// etcdState asks the service, since calls to an etcd that has no cluster hang.
func etcdState(ctx context.Context, exec *steps.Execution, node intent.Node) (string, error) {
	client, _, err := exec.Open(ctx, node)
	if err != nil {
		return "", err
	}
	defer client.Close()

	_, snapshot, err := client.Reader().Inspect(ctx)
	if err != nil {
		return "", err
	} else if snapshot.Services.Data == nil {
		return "", errors.New(snapshot.Services.Error)
	}

	return etcdStateAmong(snapshot.Services.Data.Services), nil
}

func etcdStateAmong(services []talosx.Service) string {
	switch i := slices.IndexFunc(services, func(service talosx.Service) bool { return service.ID == "etcd" }); {
	case i < 0:
		return "not set up yet"
	case services[i].State == "Failed" && strings.Contains(services[i].Message, joinFailure):
		return etcdTimedOut
	default:
		return services[i].State
	}
}

// sendBootstrap returns what there is to wait for next.
func sendBootstrap(ctx context.Context, exec *steps.Execution, node intent.Node) (string, error) {
	client, _, err := exec.Open(ctx, node)
	if err != nil {
		return "", err
	}
	defer client.Close()

	if err := exec.SetNote(ctx, bootstrapNote, sending); err != nil {
		return "", err
	}

	starting := "etcd has not started on " + node.Label()

	switch err := client.Bootstrap(ctx); {
	case err == nil, errors.Is(err, talosops.ErrAlreadyBootstrapped):
		return starting, exec.SetNote(ctx, bootstrapNote, accepted)
	case errors.Is(err, talosops.ErrNotYet):
		return err.Error(), exec.SetNote(ctx, bootstrapNote, "")
	case talosops.OutcomeUnknown(err):
		return starting, nil
	default:
		return "", fmt.Errorf("bootstrap %s: %w", node.Label(), err)
	}
}

// awaitHealth is the health gate. Without a CNI no node gets Ready, so then they need only register.
func awaitHealth(ctx context.Context, exec *steps.Execution, step intent.Step, _ intent.Node) error {
	if step.Args[argCNI] == noCNI {
		return exec.GateWithoutCNI(ctx)
	}

	_, err := exec.Gate(ctx, "")

	return err
}
