package kit

import (
	"context"
	"maps"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talosops"
)

// Actions that runbooks which restart nodes have in common.
const (
	ActionGate     = "gate"
	ActionDrain    = "drain"
	ActionReboot   = "reboot"
	ActionUncordon = "uncordon"
)

// WithRollingActions adds the common actions to a runbook's own.
func WithRollingActions(own map[string]Action) map[string]Action {
	actions := map[string]Action{ActionGate: gate, ActionDrain: drain, ActionReboot: reboot, ActionUncordon: uncordon}
	maps.Copy(actions, own)

	return actions
}

// GateStep waits for a healthy cluster before node is touched, or with a zero node, at the end.
func GateStep(node intent.Node) intent.Step {
	if node.Machine == "" {
		return AtBoundary(NewStep(ActionGate, node, "Wait until the cluster is healthy"))
	}

	return AtBoundary(NewStep(ActionGate, node, "Check the cluster's health before %s", node.Label()))
}

// PlanDowntime blocks a plan that would cost etcd its quorum by restarting one
// of the nodes, and warns where the cluster or its API will be down. It reports
// whether there is anywhere to drain to.
func PlanDowntime(survey *Survey, plan *intent.Plan, nodes ...intent.Node) (drain bool) {
	if len(survey.Answering("")) == 1 && len(survey.Kubernetes.Items) <= 1 {
		plan.Warn("The cluster has one node, so it will be down while that restarts. It is not drained.")

		return false
	}

	for _, node := range nodes {
		if err := survey.CheckQuorumWithout(node.Machine); err != nil {
			plan.Block("%s cannot restart: %s.", node.Label(), err)
		} else if all, _ := survey.Voters(""); all == 1 && node.Role == collections.ControlPlane {
			plan.Warn("%s is the only control plane, so the Kubernetes API will be down while it restarts.", node.Label())
		}
	}

	return true
}

func gate(ctx context.Context, job *Job, _ intent.Step, node intent.Node) error {
	survey, err := job.Gate(ctx, "")
	if err != nil || node.Machine == "" {
		return err
	}

	return survey.CheckQuorumWithout(node.Machine)
}

// CheckHost makes sure that the planned host answers at its address.
func (j *Job) CheckHost(ctx context.Context, node intent.Node) error {
	client, _, err := j.Open(ctx, node)
	if err != nil {
		return err
	}

	return client.Close()
}

func drain(ctx context.Context, job *Job, _ intent.Step, node intent.Node) error {
	if err := job.CheckHost(ctx, node); err != nil {
		return err
	}

	return job.Drain(ctx, node, false)
}

// CheckQuorumWithout looks anew, since a drain or a pause may have taken long.
func (j *Job) CheckQuorumWithout(ctx context.Context, node intent.Node) error {
	if node.Role != collections.ControlPlane {
		return nil
	}

	survey, err := j.Survey(ctx)
	if err != nil {
		return err
	}

	return survey.CheckQuorumWithout(node.Machine)
}

func reboot(ctx context.Context, job *Job, step intent.Step, node intent.Node) error {
	err := job.Restart(ctx, node, step.Action, func(client *talosops.Client) error {
		if err := job.CheckQuorumWithout(ctx, node); err != nil {
			return Pause("Not restarted: " + err.Error())
		}

		return client.Reboot(ctx, false)
	})
	if err != nil {
		return err
	}

	return job.AwaitReady(ctx, node)
}

func uncordon(ctx context.Context, job *Job, _ intent.Step, node intent.Node) error {
	return job.Uncordon(ctx, node)
}
