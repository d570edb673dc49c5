package maintenance

import (
	"cmp"
	"context"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
)

// EtcdSnapshot saves a verified snapshot of etcd on the runner.
func EtcdSnapshot() steps.Runbook {
	return steps.Runbook{Plan: planSnapshot, Actions: map[string]steps.Action{steps.ActionSnapshot: snapshot}}
}

func planSnapshot(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	var params intent.EtcdSnapshotParams

	survey, err := paramsAndSurvey(ctx, exec, &params)
	if err != nil {
		return err
	}

	plan.Summary = "Take an etcd snapshot of " + exec.Cluster.Name
	exec.PlanSnapshot(plan)

	if params.Keep > 0 {
		plan.WarnAs(intent.SnapshotsPruned, "The runner then deletes all but the newest %d of the cluster's snapshots.", params.Keep)
	}

	client, _, err := exec.OpenControlPlane(ctx, survey, "")
	if err != nil {
		return err
	}

	return client.Close()
}

func snapshot(ctx context.Context, exec *steps.Execution, _ intent.Step, _ intent.Node) error {
	var params intent.EtcdSnapshotParams
	if err := exec.Params(&params); err != nil {
		return err
	}

	exec.KeepSnapshots = cmp.Or(max(params.Keep, 0), exec.KeepSnapshots)

	return exec.TakeSnapshot(ctx)
}
