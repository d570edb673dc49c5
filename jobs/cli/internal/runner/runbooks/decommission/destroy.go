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
		actionReset: ifDestroyAllowed(reset),
		actionFind:  ifDestroyAllowed(find()),
	}}
}

func checkDestroyAllowed(exec *steps.Execution) error {
	var params intent.DestroyClusterParams

	switch err := exec.Params(&params); {
	case err != nil:
		return err
	case exec.Cluster.Protected:
		return errors.New("the cluster is protected")
	case exec.Cluster.Status != string(collections.ClusterDeleting):
		return errors.New("the cluster is not marked as deleting")
	case params.Confirm != exec.Cluster.Name:
		return fmt.Errorf("the typed name %q is not the cluster's, %q", params.Confirm, exec.Cluster.Name)
	default:
		return nil
	}
}

// ifDestroyAllowed lets the owner stop a destruction by protecting the cluster again.
func ifDestroyAllowed(action steps.Action) steps.Action {
	return func(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
		if err := checkDestroyAllowed(exec); err != nil {
			return err
		}

		return action(ctx, exec, step, node)
	}
}

func planDestruction(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	plan.Summary = fmt.Sprintf("Destroy %s, with all its workloads and etcd's data", exec.Cluster.Name)

	if err := checkDestroyAllowed(exec); err != nil {
		return err
	}

	survey, err := exec.Survey(ctx)
	if err != nil {
		return err
	}

	for _, machine := range exec.Machines {
		if member := survey.Of(machine.ID); (member == nil || member.Node == nil) && machine.Lifecycle != string(collections.Maintenance) {
			plan.WarnAs(intent.SecretsRemain, "%s does not answer, so it is released without a reset. Its disk still holds the cluster's secrets.", steps.RecordedNode(machine).Label())
		}
	}

	survey.Members = survey.Answering("")
	plan.Nodes = survey.AllNodes(plan)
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
