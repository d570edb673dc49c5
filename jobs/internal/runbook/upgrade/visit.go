package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

// visit is one look at a node, and the connection that showed it to be the planned host.
type visit struct {
	job    *kit.Job
	node   intent.Node
	client *talosops.Client
	boot   string
	system
	target target
}

// withNode waits until node answers, holds its image to the plan, and calls use until that waits for nothing.
func withNode(ctx context.Context, job *kit.Job, node intent.Node, use func(*visit) (waiting string, err error)) error {
	r, err := readRequest(job)
	if err != nil {
		return err
	}

	return job.Until(ctx, job.Timing.Reboot, func() (string, error) {
		client, _, err := job.Open(ctx, node)
		if err != nil {
			return patience(node, err)
		}
		defer client.Close()

		v := &visit{job: job, node: node, client: client}
		if v.boot, err = client.BootID(ctx); err != nil {
			return patience(node, err)
		}

		if v.system, err = readSystem(ctx, job, client); err != nil {
			return patience(node, err)
		}

		if v.target, err = r.targetFor(node, v.system); err != nil {
			return "", kit.Void("%s: %s", node.Label(), err)
		}

		if !slices.Contains(job.Plan.Images, intent.Image{Machine: node.Machine, Image: v.target.image}) {
			return "", kit.Void("the image for %s is now %s", node.Label(), v.target.image)
		}

		if err := versions.CheckTalosStep(v.version, v.target.version); err != nil {
			return "", kit.Void("%s: %s", node.Label(), err)
		}

		return use(v)
	})
}

// patience turns a failure to read node into something to wait for, unless waiting cannot help.
func patience(node intent.Node, err error) (waiting string, _ error) {
	if errors.Is(err, kit.ErrWrongHost) || talosx.FailureOf(err) == talosx.Denied {
		return "", err
	}

	return fmt.Sprintf("%s cannot be read: %s", node.Label(), err), nil
}

func (v *visit) arrived() bool { return v.lacks(v.target) == "" }

// lackOf says how node differs from its image, or is empty if it runs that.
func lackOf(ctx context.Context, job *kit.Job, node intent.Node) (lack string, err error) {
	err = withNode(ctx, job, node, func(v *visit) (string, error) {
		lack = v.lacks(v.target)

		return "", nil
	})

	return lack, err
}
