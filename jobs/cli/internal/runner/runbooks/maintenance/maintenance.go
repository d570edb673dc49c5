// Package maintenance holds the runbooks that keep a cluster in repair: reboots,
// rollbacks, uncordoning, etcd snapshots, the after-node hook and a fresh talosconfig.
package maintenance

import (
	"context"
	"errors"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
)

// paramsAndSurvey decodes the intent's params and surveys the cluster.
func paramsAndSurvey(ctx context.Context, exec *steps.Execution, params any) (*steps.Survey, error) {
	if err := exec.Params(params); err != nil {
		return nil, err
	}

	return exec.Survey(ctx)
}

// targets are the intent's machine, or else all members in the order of a rollout.
func targets(exec *steps.Execution, survey *steps.Survey, plan *intent.Plan) ([]intent.Node, error) {
	if exec.Intent.Machine == "" {
		return survey.RolloutOrder(survey.AllNodes(plan)), nil
	}

	switch member := survey.Of(exec.Intent.Machine); {
	case member == nil:
		return nil, errors.New("the machine does not answer as a member of the cluster")
	case member.Node == nil:
		return nil, fmt.Errorf("%s does not answer, so only its console or its power switch can help: %s", member.Label(), member.Silence)
	default:
		return []intent.Node{member.PlanNode()}, nil
	}
}

// describe names the one node, or counts several.
func describe(exec *steps.Execution, nodes []intent.Node) string {
	if len(nodes) == 1 {
		return nodes[0].Label()
	}

	return fmt.Sprintf("%d nodes of %s, one at a time", len(nodes), exec.Cluster.Name)
}

// planRestarts plans one step for each target, with the gates and drains around it.
func planRestarts(ctx context.Context, exec *steps.Execution, survey *steps.Survey, plan *intent.Plan, params intent.Rollout, step func(intent.Node) intent.Step) error {
	nodes, err := targets(exec, survey, plan)
	if err != nil {
		return err
	}

	plan.Nodes = nodes
	steps.RefuseOldTalos(plan, nodes...)

	if member := survey.Of(exec.Intent.Machine); member != nil && member.Kubernetes != nil && member.Kubernetes.Cordoned {
		plan.WarnAs(intent.Cordoned, "%s is cordoned already, and stays so. An uncordon intent lifts that.", member.Label())
	}

	for _, node := range nodes {
		if survey.Of(node.Machine).HasStagedConfig() {
			steps.WarnOfStaged(plan, node)
		}
	}

	return exec.PlanRollout(ctx, survey, plan, steps.Rollout{
		Rollout: params, Nodes: nodes, Steps: func(node intent.Node) []intent.Step { return []intent.Step{step(node)} },
	})
}
