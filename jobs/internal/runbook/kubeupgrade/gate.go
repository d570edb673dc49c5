package kubeupgrade

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/talosx/machineconfig"
)

// gateLifetime is how long a gate that was passed speaks for the cluster.
const gateLifetime = time.Minute

// awaitHealth is the usual gate less its check of quorum, since etcd runs on throughout.
func awaitHealth(ctx context.Context, job *kit.Job, _ intent.Step, _ intent.Node) error {
	survey, err := job.Gate(ctx, "")
	if err != nil {
		return err
	}

	return survey.CheckNoNewcomer(job.Plan)
}

func gateID(change intent.Step) string { return kit.ActionGate + ":" + change.ID }

// gate repeats the step's own gate if a pause or a crash has made that old.
func (c change) gate(ctx context.Context, step intent.Step) error {
	if c.disabled || c.component == machineconfig.Proxy {
		return nil
	}

	if !justPassed(c.job.Intent, gateID(step)) {
		if err := awaitHealth(ctx, c.job, step, c.node); err != nil {
			return err
		}
	}

	if !c.restartsPod() {
		return nil
	}

	err := c.job.Until(ctx, c.job.Timing.Gate, func() (string, error) { return c.lookAtPeers(ctx) })
	if errors.Is(err, kit.ErrTimeout) {
		return kit.Pause("The health gate " + err.Error())
	}

	return err
}

// justPassed goes by the server's clock and the runner's. If those differ, the gate is only repeated.
func justPassed(record intent.Record, gate string) bool {
	return slices.ContainsFunc(record.Steps, func(step intent.Progress) bool {
		if step.ID != gate {
			return false
		}

		finished, err := time.Parse(time.RFC3339, strings.Replace(step.Finished, " ", "T", 1))

		return err == nil && time.Since(finished).Abs() < gateLifetime
	})
}

// lookAtPeers says which other control plane could not stand in for this one's pod.
func (c change) lookAtPeers(ctx context.Context) (waiting string, err error) {
	for _, node := range controlPlanes(c.job.Plan.Nodes) {
		if node.Machine == c.node.Machine {
			continue
		}

		peer := change{job: c.job, node: node, component: c.component}
		if waiting, err := peer.look(ctx, peer.lookAtReadiness); waiting != "" || err != nil {
			return waiting, err
		}
	}

	return "", nil
}
