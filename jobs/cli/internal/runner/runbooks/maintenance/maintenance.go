// Package maintenance holds the runner's runbooks for routine work and repairs: reboot, rollback, uncordon, etcd_snapshot,
// run_hook and renew_talosconfig.
package maintenance

import (
	"context"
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

// describe names the one node, or counts several.
func describe(exec *steps.Execution, nodes []intent.Node) string {
	if len(nodes) == 1 {
		return nodes[0].Label()
	}

	return fmt.Sprintf("%d nodes of %s, one at a time", len(nodes), exec.Cluster.Name)
}

// planRestarts plans one step for each target, with the gates and drains around it.
func planRestarts(ctx context.Context, exec *steps.Execution, survey *steps.Survey, plan *intent.Plan, params intent.Rollout, step func(intent.Node) intent.Step) error {
	nodes, err := exec.Targets(survey, plan)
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
