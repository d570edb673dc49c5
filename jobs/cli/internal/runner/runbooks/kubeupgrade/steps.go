package kubeupgrade

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

func planSteps(ctx context.Context, exec *steps.Execution, plan *intent.Plan, hosts []*host, path []string) error {
	var (
		changes []intent.Step
		wanted  = map[string][]byte{}
	)

	for _, h := range hosts {
		wanted[h.Machine] = h.Running
	}

	// Control planes come first, but in an order that follows etcd's leader.
	source := slices.MinFunc(hosts[:len(steps.ControlPlanes(plan.Nodes))], func(a, b *host) int { return strings.Compare(a.Machine, b.Machine) })
	names := manifestNames(source.manifests)
	plan.WarnAs(intent.ManifestsReset, "Each object of these bootstrap manifests is set to what Talos has for it, which undoes changes made by hand or by Helm: %s.", names)

	if err := checkOwners(ctx, exec, plan, source.manifests); err != nil {
		plan.Block("The bootstrap manifests cannot be applied: %s", exec.Mask(err.Error()))
	}

	for _, release := range path {
		for _, stage := range stages {
			for _, h := range hosts {
				p := h.components[stage.component]
				if p == nil || !p.isBehind(release) {
					continue
				}

				config, image, err := machineconfig.SetComponentVersion(wanted[h.Machine], stage.component, release)
				if err != nil {
					return fmt.Errorf("%s: %w", h.Label(), err)
				}

				wanted[h.Machine] = config
				changes = append(changes, stage.steps(h.Node, release, image, p.Disabled)...)
			}
		}

		apply := steps.AtBoundary(steps.NewStep(actionManifests, intent.Node{}, "Apply the bootstrap manifests of %s", release))
		apply.ID += ":" + release
		apply.Args = map[string]string{argVersion: release, argManifests: names, argSource: source.Machine}
		changes = append(changes, apply)
	}

	for _, h := range hosts {
		if err := planDiff(ctx, exec, plan, h, wanted[h.Machine]); err != nil {
			plan.BlockAs(intent.InvalidConfig, "%s: %s", h.Label(), exec.Mask(err.Error()))
		}
	}

	planPulls(plan, changes)
	exec.PlanSnapshot(plan)
	plan.Steps = append(plan.Steps, changes...)
	plan.Steps = append(plan.Steps, steps.LiveGateStep(intent.Node{}),
		steps.AtBoundary(steps.NewStep(actionVerify, intent.Node{}, "Check that every component runs %s", path[len(path)-1])))

	return nil
}

// steps puts a gate before a change that restarts something.
func (s stage) steps(node intent.Node, release, image string, disabled bool) []intent.Step {
	step := steps.AtBoundary(steps.NewStep(s.action, node, "Upgrade %s on %s to %s", s.component, node.Label(), release))
	step.ID += ":" + release
	step.Args = map[string]string{argVersion: release, argImage: image}

	switch {
	case disabled:
		step.Title = fmt.Sprintf("Set the version of the disabled %s to %s in the config of %s", s.component, release, node.Label())
		step.Args[argDisabled] = "true"
	case s.component == machineconfig.Proxy:
		step.Title = fmt.Sprintf("Set the version of %s to %s in the config of %s", s.component, release, node.Label())
	default:
		gate := steps.LiveGateStep(node)
		gate.ID = gateID(step)

		return []intent.Step{gate, step}
	}

	return []intent.Step{step}
}

// planDiff adds the diff to a node's final config to the plan, and has the node validate that config.
func planDiff(ctx context.Context, exec *steps.Execution, plan *intent.Plan, h *host, wanted []byte) error {
	if bytes.Equal(h.Running, wanted) {
		return nil
	}

	switch {
	case h.Trial:
		steps.BlockTrial(plan, h.Node)

		return nil
	case h.Staged != nil:
		plan.BlockAs(intent.StagedConfig, "%s: %s", h.Label(), errStaged)

		return nil
	}

	client, _, err := exec.Open(ctx, h.Node)
	if err != nil {
		return err
	}
	defer client.Close()

	if _, err := client.DryRun(ctx, wanted); err != nil {
		return err
	}

	text, err := exec.Diff(h.Node, h.Running, wanted)
	plan.Diffs = append(plan.Diffs, intent.Diff{
		Machine: h.Machine, Against: "its running config", Text: text, Digest: machineconfig.Digest(wanted), Reboot: string(talosops.RebootNo),
	})

	return err
}
