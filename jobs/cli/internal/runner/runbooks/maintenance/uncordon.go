package maintenance

import (
	"context"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/kubex/kubeops"
)

const argCordonedBy = "cordoned_by"

// Uncordon lifts the cordon of one node, or of all, whoever set it.
func Uncordon() steps.Runbook {
	return steps.Runbook{Plan: planUncordon, Actions: map[string]steps.Action{steps.ActionUncordon: uncordon}}
}

func planUncordon(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	survey, err := paramsAndSurvey(ctx, exec, &intent.UncordonParams{})
	if err != nil {
		return err
	}

	if !survey.Kubernetes.Read {
		return fmt.Errorf("the Kubernetes API cannot be read: %s", survey.Kubernetes.Error)
	}

	client, err := exec.Kubernetes(ctx)
	if err != nil {
		return err
	}
	defer client.Close()

	for _, member := range survey.Members {
		node := member.PlanNode()

		switch {
		case member.Kubernetes == nil || !member.Kubernetes.Cordoned:
		case exec.Intent.Machine != "" && exec.Intent.Machine != node.Machine:
		case member.Machine == nil:
			plan.WarnAs(intent.Cordoned, "%s stays cordoned, since the server does not have it in this cluster.", member.Label())
		default:
			if err := planUncordonNode(ctx, client, plan, node); err != nil {
				return err
			}
		}
	}

	if plan.Summary = "Uncordon " + describe(exec, plan.Nodes); len(plan.Nodes) == 0 {
		plan.Summary = "Nothing to change: there is no cordon to lift"
	}

	return nil
}

func planUncordonNode(ctx context.Context, client *kubeops.Client, plan *intent.Plan, node intent.Node) error {
	owner, _, err := client.CordonOwner(ctx, node.KubernetesName)
	if err != nil {
		return err
	}

	if owner == "" {
		plan.WarnAs(intent.Cordoned, "No intent cordoned %s. Whoever did may still need the cordon.", node.Label())
	} else {
		plan.WarnAs(intent.Cordoned, "The intent %s cordoned %s.", owner, node.Label())
	}

	step := steps.AtBoundary(steps.NewStep(steps.ActionUncordon, node, "Uncordon %s", node.Label()))
	step.Args = map[string]string{argCordonedBy: owner}
	plan.Nodes, plan.Steps = append(plan.Nodes, node), append(plan.Steps, step)

	return nil
}

func uncordon(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	return exec.WithKubernetes(ctx, func(client *kubeops.Client) error {
		owner, cordoned, err := client.CordonOwner(ctx, node.KubernetesName)
		if err != nil || !cordoned {
			return err
		}

		if owner != step.Args[argCordonedBy] {
			return steps.PlanOutdated("someone else has cordoned %s since", node.Label())
		}

		if err := exec.SetNote(ctx, step.ID, node.KubernetesName); err != nil {
			return err
		}

		return client.LiftCordon(ctx, node.KubernetesName)
	})
}
