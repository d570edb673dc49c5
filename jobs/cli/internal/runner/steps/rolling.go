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
	ActionGate     = "gate"
	ActionDrain    = "drain"
	ActionReboot   = "reboot"
	ActionUncordon = "uncordon"
	ActionHook     = "hook"
	ActionPause    = "pause"
)

// ContinuedAt is the note in which the runner keeps the step at which a person last had a halted intent go on.
const ContinuedAt = "continued_at"

// WithRollingActions adds the common actions to a runbook's own. Each then waits as
// long as the intent's params say, and if it fails, lifts this intent's cordon of its node.
func WithRollingActions(own map[string]Action) map[string]Action {
	actions := map[string]Action{
		ActionSnapshot: snapshot, ActionGate: awaitGate, ActionDrain: drain, ActionReboot: reboot,
		ActionUncordon: uncordon, ActionHook: hook, ActionPause: pause,
	}
	maps.Copy(actions, own)

	for name, action := range actions {
		actions[name] = guarded(action)
	}

	return actions
}

func guarded(action Action) Action {
	return func(ctx context.Context, job *Execution, step intent.Step, node intent.Node) error {
		params, err := job.rolloutParams()
		if err == nil {
			err = job.UseTimeouts(params.Timeouts)
		}

		defer job.reserveKubernetes(ctx, step, node)()

		if err == nil {
			err = job.NoteStart(ctx)
		}

		if err == nil {
			err = job.gateAgain(ctx, step)
		}

		if err == nil {
			err = action(ctx, job, step, node)
		}

		// The next step could neither begin nor lift the cordon.
		if err == nil && job.Note(cordonKey(node)) != "" {
			err = job.checkExpiry()
		}

		return job.liftAfter(ctx, node, err)
	}
}

// rolloutParams reads the params that all rollouts share, and leaves the rest to the runbook.
func (j *Execution) rolloutParams() (params intent.Rollout, err error) {
	if len(j.Intent.Params) > 0 {
		err = json.Unmarshal(j.Intent.Params, &params)
	}

	return params, err
}

// gateAgain repeats the gate where an intent is continued, or taken over, at a step that may still take
// its node down. That node's gate may be days old by then, or never have been passed.
func (j *Execution) gateAgain(ctx context.Context, step intent.Step) error {
	gated := slices.IndexFunc(j.Plan.Steps, func(other intent.Step) bool {
		return other.Action == ActionGate && other.Machine == step.Machine && j.Intent.IsDone(other.ID)
	})
	if gated < 0 || step.Machine == "" || slices.Contains([]string{ActionGate, ActionUncordon, ActionHook, ActionPause}, step.Action) {
		return nil
	}

	if continued := j.Note(ContinuedAt) == step.ID && !j.hasRestarted(step.Machine); !continued && !j.Doubts(ctx, step.Machine) {
		return nil
	}

	spec := j.specOf(j.Plan.Steps[gated])
	spec.exempt = step.Machine
	_, err := j.gate(ctx, spec)

	return err
}

// hasRestarted reports whether a step that restarted the machine is done.
func (j *Execution) hasRestarted(machineID string) bool {
	return slices.ContainsFunc(j.Plan.Steps, func(step intent.Step) bool {
		return step.Machine == machineID && j.Intent.IsDone(step.ID) && j.Note(BootNote(step.Action, machineID)) != ""
	})
}

// PauseStep stops the intent after node until someone continues it.
func PauseStep(node intent.Node) intent.Step {
	return AtBoundary(NewStep(ActionPause, node, "Pause after %s until someone continues", node.Label()))
}

func pause(_ context.Context, job *Execution, step intent.Step, node intent.Node) error {
	if job.Note(ContinuedAt) == step.ID {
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
func (j *Execution) CheckHost(ctx context.Context, node intent.Node) error {
	client, _, err := j.Open(ctx, node)
	if err != nil {
		return err
	}

	return client.Close()
}

func drain(ctx context.Context, job *Execution, _ intent.Step, node intent.Node) error {
	if err := job.CheckHost(ctx, node); err != nil {
		return err
	}

	return job.drainAsAsked(ctx, node)
}

// CheckQuorumWithout looks anew, since a drain or a pause may have taken long. It spares the last API server too.
func (j *Execution) CheckQuorumWithout(ctx context.Context, node intent.Node) error {
	if node.Role != collections.ControlPlane {
		return nil
	}

	survey, err := j.Survey(ctx)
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

func reboot(ctx context.Context, job *Execution, _ intent.Step, node intent.Node) error {
	return job.Reboot(ctx, node, false)
}

func uncordon(ctx context.Context, job *Execution, _ intent.Step, node intent.Node) error {
	return job.Uncordon(ctx, node)
}
