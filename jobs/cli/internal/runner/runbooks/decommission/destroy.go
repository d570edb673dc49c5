package decommission

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
)

// DestroyCluster returns every machine of a cluster to maintenance mode.
func DestroyCluster() steps.Runbook {
	return steps.Runbook{Plan: planDestruction, Actions: map[string]steps.Action{
		actionReset: ifStillWanted(reset),
		actionFind:  ifStillWanted(find()),
	}}
}

func checkWanted(job *steps.Execution) error {
	var params intent.DestroyClusterParams

	switch err := job.Params(&params); {
	case err != nil:
		return err
	case job.Cluster.Protected:
		return errors.New("the cluster is protected")
	case job.Cluster.Status != string(collections.ClusterDeleting):
		return errors.New("the cluster is not marked as deleting")
	case params.Confirm != job.Cluster.Name:
		return fmt.Errorf("the typed name %q is not the cluster's, %q", params.Confirm, job.Cluster.Name)
	default:
		return nil
	}
}

// ifStillWanted lets the owner stop a destruction by protecting the cluster again.
func ifStillWanted(action steps.Action) steps.Action {
	return func(ctx context.Context, job *steps.Execution, step intent.Step, node intent.Node) error {
		if err := checkWanted(job); err != nil {
			return err
		}

		return action(ctx, job, step, node)
	}
}

func planDestruction(ctx context.Context, job *steps.Execution, plan *intent.Plan) error {
	plan.Summary = fmt.Sprintf("Destroy %s, with all its workloads and etcd's data", job.Cluster.Name)

	if err := checkWanted(job); err != nil {
		return err
	}

	survey, err := job.Survey(ctx)
	if err != nil {
		return err
	}

	for _, machine := range job.Machines {
		if member := survey.Of(machine.ID); (member == nil || member.Node == nil) && machine.Lifecycle != string(collections.Maintenance) {
			plan.WarnAs(intent.SecretsRemain, "%s does not answer, so it is released without a reset. Its disk still holds the cluster's secrets.", steps.RecordedNode(machine).Label())
		}
	}

	survey.Members = survey.Answering("")
	plan.Nodes = survey.Everyone(plan)
	steps.RefuseOldTalos(plan, plan.Nodes...)

	// Workers first: some can be reached only through a control plane.
	slices.Reverse(plan.Nodes)

	for _, node := range plan.Nodes {
		plan.Steps = append(plan.Steps, steps.AtBoundary(resetStep(node)))
	}

	for _, node := range plan.Nodes {
		plan.Steps = append(plan.Steps, findStep(node))
	}

	return nil
}
