package kubeupgrade

import (
	"context"
	"fmt"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
)

// download is an image that a node needs.
type download struct {
	component machineconfig.Component
	image     string
}

// downloadsOf lists the images that steps will have node run. Only control planes name kube-proxy's, but all run it.
func downloadsOf(node intent.Node, steps []intent.Step) []download {
	var downloads []download

	for _, stage := range stages {
		for _, step := range steps {
			needed := download{stage.component, step.Args[argImage]}
			runsHere := step.Machine == node.Machine || stage.component == machineconfig.Proxy

			if step.Action == stage.action && runsHere && step.Args[argDisabled] == "" && !slices.Contains(downloads, needed) {
				downloads = append(downloads, needed)
			}
		}
	}

	return downloads
}

// planPulls fetches the images of every minor version before the first change, so that a missing one leaves nothing half done.
func planPulls(plan *intent.Plan, changes []intent.Step) {
	for _, node := range plan.Nodes {
		downloads := downloadsOf(node, changes)
		for _, d := range downloads {
			plan.Images = append(plan.Images, intent.Image{Machine: node.Machine, Image: d.image})
		}

		if len(downloads) > 0 {
			plan.Steps = append(plan.Steps, steps.AtBoundary(steps.NewStep(actionPull, node, "Pull the images on %s", node.Label())))
		}
	}
}

func pull(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
	client, _, err := exec.Open(ctx, node)
	if err != nil {
		return fmt.Errorf("%s: %w", node.Label(), err)
	}
	defer client.Close()

	for _, d := range downloadsOf(node, exec.Plan.Steps) {
		fetch := client.PullImage
		if d.component == machineconfig.Kubelet {
			fetch = client.PullKubelet
		}

		exec.Say(ctx, "Pulling %s", d.image)

		if err := fetch(ctx, d.image); err != nil {
			return fmt.Errorf("%s: %w. Nothing has been changed", node.Label(), err)
		}
	}

	exec.Say(ctx, "Pulled every image")

	return nil
}
