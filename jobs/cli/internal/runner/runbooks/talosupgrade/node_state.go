package talosupgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

// nodeState is one reading of a node, with the connection that confirmed its identity.
type nodeState struct {
	exec   *steps.Execution
	node   intent.Node
	client *talosops.Client
	boot   string
	system
	target target
	wait   *wait
}

// wait is the state that lasts across the readings of one withNode call.
type wait struct {
	// idleSince is since when the node has had an unfinished install and no running installer.
	idleSince time.Time
}

// withNode waits until node answers, checks its image against the plan, and calls use until that has nothing to wait for.
func withNode(ctx context.Context, exec *steps.Execution, node intent.Node, use func(*nodeState) (waiting string, err error)) error {
	r, err := readRequest(exec)
	if err != nil {
		return err
	}

	var shared wait

	return exec.WaitUntil(ctx, exec.Timing.Reboot, func() (string, error) {
		client, _, err := exec.Open(ctx, node)
		if err != nil {
			return waitOrFail(node, err)
		}
		defer client.Close()

		n := &nodeState{exec: exec, node: node, client: client, wait: &shared}
		if n.boot, err = client.BootID(ctx); err != nil {
			return waitOrFail(node, err)
		}

		if n.system, err = readSystem(ctx, exec, client); err != nil {
			return waitOrFail(node, err)
		}

		if n.target, err = r.plannedTarget(exec.Plan, node, n.system); err != nil {
			return "", err
		}

		if err := versions.CheckTalosStep(n.version, n.target.version); err != nil {
			return "", steps.PlanOutdated("%s: %s", node.Label(), err)
		}

		return use(n)
	})
}

// waitOrFail turns a failure to read node into something to wait for, unless waiting cannot help.
func waitOrFail(node intent.Node, err error) (waiting string, _ error) {
	if errors.Is(err, steps.ErrWrongHost) || talosx.FailureOf(err) == talosx.Denied {
		return "", err
	}

	return fmt.Sprintf("%s cannot be read: %s", node.Label(), err), nil
}

func (n *nodeState) runsTarget() bool { return n.differenceFrom(n.target) == "" }

// differenceOf says how node differs from its image, or is empty if it runs that.
func differenceOf(ctx context.Context, exec *steps.Execution, node intent.Node) (difference string, err error) {
	err = withNode(ctx, exec, node, func(n *nodeState) (string, error) {
		difference = n.differenceFrom(n.target)

		return "", nil
	})

	return difference, err
}
