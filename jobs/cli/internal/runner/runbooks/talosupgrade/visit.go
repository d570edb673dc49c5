package talosupgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

// visit is one look at a node, and the connection that showed it to be the planned host.
type visit struct {
	job    *steps.Execution
	node   intent.Node
	client *talosops.Client
	boot   string
	system
	target target
	wait   *wait
}

// wait is what the visits of one wait share.
type wait struct {
	// idleSince is from when the node has had an install with neither an installer nor a result.
	idleSince time.Time
}

// withNode waits until node answers, holds its image to the plan, and calls use until that waits for nothing.
func withNode(ctx context.Context, job *steps.Execution, node intent.Node, use func(*visit) (waiting string, err error)) error {
	r, err := readRequest(job)
	if err != nil {
		return err
	}

	var shared wait

	return job.Until(ctx, job.Timing.Reboot, func() (string, error) {
		client, _, err := job.Open(ctx, node)
		if err != nil {
			return patience(node, err)
		}
		defer client.Close()

		v := &visit{job: job, node: node, client: client, wait: &shared}
		if v.boot, err = client.BootID(ctx); err != nil {
			return patience(node, err)
		}

		if v.system, err = readSystem(ctx, job, client); err != nil {
			return patience(node, err)
		}

		if v.target, err = r.plannedTarget(job.Plan, node, v.system); err != nil {
			return "", err
		}

		if err := versions.CheckTalosStep(v.version, v.target.version); err != nil {
			return "", steps.Void("%s: %s", node.Label(), err)
		}

		return use(v)
	})
}

// patience turns a failure to read node into something to wait for, unless waiting cannot help.
func patience(node intent.Node, err error) (waiting string, _ error) {
	if errors.Is(err, steps.ErrWrongHost) || talosx.FailureOf(err) == talosx.Denied {
		return "", err
	}

	return fmt.Sprintf("%s cannot be read: %s", node.Label(), err), nil
}

func (v *visit) arrived() bool { return v.lacks(v.target) == "" }

// isPlanned reports whether the plan has a step with this action for the node.
func (v *visit) isPlanned(action string) bool {
	return slices.ContainsFunc(v.job.Plan.Steps, func(step intent.Step) bool { return step.Action == action && step.Machine == v.node.Machine })
}

// lackOf says how node differs from its image, or is empty if it runs that.
func lackOf(ctx context.Context, job *steps.Execution, node intent.Node) (lack string, err error) {
	err = withNode(ctx, job, node, func(v *visit) (string, error) {
		lack = v.lacks(v.target)

		return "", nil
	})

	return lack, err
}
