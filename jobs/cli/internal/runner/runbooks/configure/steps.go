package configure

import (
	"context"
	"fmt"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// planSteps takes first the nodes that stay up, and then those that restart, each behind the gate.
func planSteps(ctx context.Context, exec *steps.Execution, survey *steps.Survey, plan *intent.Plan, changes []change) error {
	var (
		restarting []intent.Node
		writes     = map[string]intent.Step{}
		gated      bool
	)

	for _, c := range changes {
		switch {
		case c.restartsNode:
			restarting, writes[c.node.Machine] = append(restarting, c.node), c.step()
		case isStaged(c.diff) && !c.effects.Network:
			plan.Steps = append(plan.Steps, steps.AtBoundary(c.step())) // nothing that runs is touched
		default:
			plan.Steps, gated = append(plan.Steps, steps.LiveGateStep(c.node), c.step()), true
		}
	}

	if gated && len(restarting) == 0 {
		exec.PlanLiveGates(ctx, survey, plan)
		plan.Steps = append(plan.Steps, steps.LiveGateStep(intent.Node{}))
	}

	return exec.PlanRollout(ctx, survey, plan, steps.Rollout{
		Nodes:       restarting,
		BeforeDrain: func(node intent.Node) []intent.Step { return []intent.Step{writes[node.Machine]} },
		Steps: func(node intent.Node) []intent.Step {
			return []intent.Step{steps.NewStep(steps.ActionReboot, node, "Restart %s and wait until it is Ready", node.Label())}
		},
	})
}

func (c change) step() intent.Step {
	title, args := "Apply the config to %s, and see that it works", map[string]string{}

	switch {
	case isStaged(c.diff) && c.effects.Network:
		title = "Try the new network on %s, and if it answers, stage the config for its next boot"
	case isStaged(c.diff):
		title = "Stage the config on %s for its next boot"
	case c.effects.Network:
		title = "Try the config on %s, keep it if the node answers, and see that it works"
	}

	if c.effects.Network {
		args[argMode] = modeTry
	}

	for _, component := range c.effects.Components {
		args[argComponents] = strings.TrimSpace(args[argComponents] + " " + string(component))
	}

	step := steps.NewStep(actionApply, c.node, title, c.node.Label())
	if len(args) > 0 {
		step.Args = args
	}

	return step
}

// warning is about one change. Nodes with the same warning are listed together.
type warning struct {
	code intent.Code
	text string
}

// warnOfEffects says what the changes restart, and what waits for later.
func warnOfEffects(survey *steps.Survey, plan *intent.Plan, changes []change) {
	var order []warning

	nodes := map[warning][]string{}

	for _, c := range changes {
		for _, r := range c.warnings(survey) {
			if nodes[r] == nil {
				order = append(order, r)
			}

			nodes[r] = append(nodes[r], c.node.Label())
		}
	}

	for _, r := range order {
		plan.WarnAs(r.code, "On %s, %s", strings.Join(nodes[r], ", "), r.text)
	}
}

func (c change) warnings(survey *steps.Survey) (warnings []warning) {
	add := func(code intent.Code, format, subject string) {
		if subject != "" {
			warnings = append(warnings, warning{code, fmt.Sprintf(format, subject)})
		}
	}

	switch {
	case c.restartsNode:
	case isStaged(c.diff):
		add(intent.AtNextBoot, "%s takes effect only at the next boot, so this intent cannot see that it works.", "the whole change")
	case c.diff.Reboot == string(talosops.RebootUnknown):
		add(intent.AtNextBoot, "Talos %s does not say whether a change needs a reboot. It is applied at once, and part of it may wait for one.",
			c.node.TalosVersion)

		fallthrough
	default:
		add(intent.AtNextBoot, "the change to %s takes effect only at the next boot. Request it with reboot, or reboot afterwards.",
			strings.Join(c.effects.AtBoot, " and "))
	}

	if !isStaged(c.diff) {
		restarts := steps.DescribeRestarts(c.node.Role, c.effects.Components...)
		add(intent.Restarts, "the change restarts %s.", restarts)
		add(intent.Restarts, "the change restarts the extension service %s.", strings.Join(c.effects.Services, " and "))

		if voters, _ := survey.Voters(""); voters == 1 && !c.restartsNode && strings.Contains(restarts, string(machineconfig.APIServer)) {
			add(intent.Downtime, "the only control plane, the Kubernetes API is down while %s restarts.", string(machineconfig.APIServer))
		}
	}

	add(intent.AtNextBoot, "the change to %s takes effect only when Talos is next installed or upgraded.", strings.Join(c.effects.AtInstall, " and "))
	add(intent.AtNextBoot, "the change to %s creates objects that are missing, but those that exist change only with the next upgrade_kubernetes.",
		strings.Join(c.effects.AtManifests, " and "))

	return warnings
}
