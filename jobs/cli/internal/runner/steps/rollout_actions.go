package steps

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

// Actions that runbooks which restart nodes have in common.
const (
	ActionSnapshot = "snapshot"
	ActionDrain    = "drain"
	ActionReboot   = "reboot"
	ActionUncordon = "uncordon"
	ActionHook     = "hook"
	ActionPause    = "pause"
)

// ContinuedAt is the note that holds the step at which a person last continued a paused or failed intent.
const ContinuedAt = "continued_at"

// WithRollingActions adds the common actions to a runbook's own. It wraps each so that it uses the intent's timeouts,
// repeats the gate where needed, and undoes this intent's cordon of its node if it fails.
func WithRollingActions(own map[string]Action) map[string]Action {
	actions := map[string]Action{
		ActionSnapshot: snapshot, intent.ActionGate: awaitGate, ActionDrain: drain, ActionReboot: reboot,
		ActionUncordon: uncordon, ActionHook: hook, ActionPause: pause,
	}
	maps.Copy(actions, own)

	for name, action := range actions {
		actions[name] = withRolloutChecks(action)
	}

	return actions
}

func withRolloutChecks(action Action) Action {
	return func(ctx context.Context, exec *Execution, step intent.Step, node intent.Node) error {
		params, err := exec.rolloutParams()
		if err == nil {
			err = exec.UseTimeouts(params.Timeouts)
		}

		defer exec.connectSpareKubernetes(ctx, step, node)()

		if err == nil {
			err = exec.RecordBaseline(ctx)
		}

		if err == nil {
			err = exec.repeatGate(ctx, step)
		}

		if err == nil {
			err = action(ctx, exec, step, node)
		}

		// The next step could neither begin nor lift the cordon.
		if err == nil && exec.Note(cordonKey(node)) != "" {
			err = exec.checkExpiry()
		}

		return exec.uncordonOnFailure(ctx, node, err)
	}
}

// rolloutParams reads the params that all rollouts share, and leaves the rest to the runbook.
func (e *Execution) rolloutParams() (params intent.Rollout, err error) {
	if len(e.Intent.Params) > 0 {
		err = json.Unmarshal(e.Intent.Params, &params)
	}

	return params, err
}

// repeatGate runs the node's gate again if the intent is continued or taken over at a step that may still take the node
// down. By then the earlier gate may be days old, or may never have been passed.
func (e *Execution) repeatGate(ctx context.Context, step intent.Step) error {
	gated := slices.IndexFunc(e.Plan.Steps, func(other intent.Step) bool {
		return other.Action == intent.ActionGate && other.Machine == step.Machine && e.Intent.IsDone(other.ID)
	})
	if gated < 0 || step.Machine == "" || slices.Contains([]string{intent.ActionGate, ActionUncordon, ActionHook, ActionPause}, step.Action) {
		return nil
	}

	if continued := e.Note(ContinuedAt) == step.ID && !e.hasRestarted(step.Machine); !continued && !e.MustRecheck(ctx, step.Machine) {
		return nil
	}

	spec := e.specOf(e.Plan.Steps[gated])
	spec.exempt = step.Machine
	_, err := e.gate(ctx, spec)

	return err
}

// hasRestarted reports whether a step that restarted the machine is done.
func (e *Execution) hasRestarted(machineID string) bool {
	return slices.ContainsFunc(e.Plan.Steps, func(step intent.Step) bool {
		return step.Machine == machineID && e.Intent.IsDone(step.ID) && e.Note(BootNote(step.Action, machineID)) != ""
	})
}

// PauseStep stops the intent after node until someone continues it.
func PauseStep(node intent.Node) intent.Step {
	return AtBoundary(NewStep(ActionPause, node, "Pause after %s until someone continues", node.Label()))
}

func pause(_ context.Context, exec *Execution, step intent.Step, node intent.Node) error {
	if exec.Note(ContinuedAt) == step.ID {
		return nil
	}

	return Pause("Paused after " + node.Label() + ", as asked. Check it, and then continue.")
}

// PlanDowntime blocks a plan that would cost etcd its quorum by restarting one
// of the nodes, and warns where the cluster or its API will be down. It reports
// whether there is anywhere to drain to.
func PlanDowntime(survey *Survey, plan *intent.Plan, nodes ...intent.Node) (drain bool) {
	if len(survey.Answering("")) == 1 && len(survey.Kubernetes.Items) <= 1 && len(survey.recordedControlPlanes) <= 1 {
		plan.WarnAs(intent.Downtime, "The cluster has one node, so it will be down while that restarts. It is not drained.")

		return false
	}

	for _, node := range nodes {
		if err := survey.CheckQuorumWithout(node.Machine); err != nil {
			plan.BlockAs(intent.QuorumLost, "%s cannot restart: %s.", node.Label(), err)
		} else if all, _ := survey.Voters(""); all == 1 && node.Role == collections.ControlPlane {
			plan.WarnAs(intent.Downtime, "%s is the only control plane, so the Kubernetes API will be down while it restarts.", node.Label())
		}
	}

	return true
}

// CheckHost makes sure that the planned host answers at its address.
func (e *Execution) CheckHost(ctx context.Context, node intent.Node) error {
	client, _, err := e.Open(ctx, node)
	if err != nil {
		return err
	}

	return client.Close()
}

func drain(ctx context.Context, exec *Execution, _ intent.Step, node intent.Node) error {
	if err := exec.CheckHost(ctx, node); err != nil {
		return err
	}

	return exec.drainWithParams(ctx, node)
}

// CheckQuorumWithout checks with a fresh survey that node is needed neither for etcd's quorum nor as the last API server.
func (e *Execution) CheckQuorumWithout(ctx context.Context, node intent.Node) error {
	if node.Role != collections.ControlPlane {
		return nil
	}

	survey, err := e.Survey(ctx)
	if err != nil {
		return err
	}

	if err := survey.CheckQuorumWithout(node.Machine); err != nil {
		return err
	}

	if reasons := survey.lastAPIServer(node.Machine); len(reasons) > 0 {
		return errors.New(reasons[0])
	}

	return nil
}

func reboot(ctx context.Context, exec *Execution, _ intent.Step, node intent.Node) error {
	return exec.Reboot(ctx, node, false)
}

func uncordon(ctx context.Context, exec *Execution, _ intent.Step, node intent.Node) error {
	return exec.Uncordon(ctx, node)
}

// MustRecheck reports whether the checks before a step on a machine must be repeated. Anyone with a runner's token can
// report a step as done, so another runner's report is trusted only if the node is down, not Ready or cordoned.
func (e *Execution) MustRecheck(ctx context.Context, machineID string) bool {
	if !e.TakenOver {
		return false
	}

	survey, err := e.Survey(ctx)
	if err != nil {
		return false // as while a lone control plane restarts
	}

	member := survey.Of(machineID)

	return member != nil && member.Node != nil && member.Kubernetes != nil && member.Kubernetes.Ready && !member.Kubernetes.Cordoned
}
