// Package runbooks maps each kind of intent to its runbook, which plans it and carries it out in the runner. The runbooks
// are in the packages below this one, and what they share is in package steps.
package runbooks

import (
	"context"
	"fmt"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/runbooks/configure"
	"talos-manager/jobs/cli/internal/runner/runbooks/decommission"
	"talos-manager/jobs/cli/internal/runner/runbooks/kubeupgrade"
	"talos-manager/jobs/cli/internal/runner/runbooks/maintenance"
	"talos-manager/jobs/cli/internal/runner/runbooks/provision"
	"talos-manager/jobs/cli/internal/runner/runbooks/talosupgrade"
	"talos-manager/jobs/cli/internal/runner/steps"
)

func of(kind intent.Kind) (steps.Runbook, error) {
	runbook, known := map[intent.Kind]steps.Runbook{
		intent.AddNode:        provision.AddNode(),
		intent.CreateCluster:  provision.CreateCluster(),
		intent.RemoveNode:     decommission.RemoveNode(),
		intent.DestroyCluster: decommission.DestroyCluster(),
		intent.ApplyConfig:    configure.ApplyConfig(),

		intent.Rollback:          maintenance.Rollback(),
		intent.Reboot:            maintenance.Reboot(),
		intent.Uncordon:          maintenance.Uncordon(),
		intent.EtcdSnapshot:      maintenance.EtcdSnapshot(),
		intent.RenewTalosconfig:  maintenance.RenewTalosconfig(),
		intent.RunHook:           maintenance.RunHook(),
		intent.UpgradeTalos:      talosupgrade.Talos(),
		intent.UpgradeKubernetes: kubeupgrade.Kubernetes(),
	}[kind]
	if !known {
		return runbook, fmt.Errorf("this runner does not know intents of the kind %q: use one as new as the server", kind)
	}

	return runbook, nil
}

// Plan works out an intent's plan with reads only. An error from the runbook becomes a blocker, so that whoever waits for
// the plan sees it.
func Plan(ctx context.Context, exec *steps.Execution) (*intent.Plan, error) {
	runbook, err := of(exec.Intent.Kind)
	if err != nil {
		return nil, err
	}

	plan := &intent.Plan{Accept: exec.Accepted()}
	if err := runbook.Plan(ctx, exec, plan); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		plan.Block("%s", exec.Mask(err.Error()))
	}

	if len(plan.Steps) > 0 {
		exec.WarnOfExpiry(plan)
	}

	plan.Hash = plan.Sum()

	return plan, nil
}

// Perform carries out one step of the approved plan.
func Perform(ctx context.Context, exec *steps.Execution, step intent.Step) error {
	runbook, err := of(exec.Intent.Kind)
	if err != nil {
		return err
	}

	action := runbook.Actions[step.Action]
	if action == nil {
		return fmt.Errorf("%s has no step %q", exec.Intent.Kind, step.Action)
	}

	if step.Machine == "" {
		return exec.ExplainExpiry(action(ctx, exec, step, intent.Node{}))
	}

	// The plan comes from the server, so check that it names only machines that the intent covers.
	i := slices.IndexFunc(exec.Plan.Nodes, func(node intent.Node) bool { return node.Machine == step.Machine })
	if i < 0 || !exec.MayTouch(exec.Plan.Nodes[i]) {
		return steps.PlanOutdated("the step %q is for a machine that this intent does not cover", step.Title)
	}

	return exec.ExplainExpiry(action(ctx, exec, step, exec.Plan.Nodes[i]))
}
