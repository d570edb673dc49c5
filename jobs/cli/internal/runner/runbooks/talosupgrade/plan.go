package talosupgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
)

// planner gathers what each node needs.
type planner struct {
	*request
	exec *steps.Execution
	plan *intent.Plan

	// restarting are the nodes that do not run their image. stale ones do, but their config names another.
	restarting, stale []intent.Node
	// steps holds, by machine, what is done to a node while it is drained.
	steps    map[string][]intent.Step
	outcomes []steps.Outcome
	// shortLogs names the restarting nodes whose logs do not reach back to their boot.
	shortLogs []string
}

func planUpgrade(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	r, err := readRequest(exec)
	if err != nil {
		return err
	}

	plan.Summary = fmt.Sprintf("Upgrade %s to Talos %s", exec.Cluster.Name, r.Version)

	survey, err := exec.Survey(ctx)
	if err != nil {
		return err
	}

	p := &planner{request: r, exec: exec, plan: plan, steps: map[string][]intent.Step{}}
	nodes := survey.RolloutOrder(survey.AllNodes(plan))

	if len(nodes) == 0 {
		return errors.New("no member of the cluster answers")
	}

	if steps.RefuseOldTalos(plan, nodes...); slices.ContainsFunc(plan.Blockers, func(b intent.Blocker) bool { return b.Code == intent.TalosTooOld }) {
		return nil
	}

	if p.checkMembers(nodes); len(plan.Blockers) > 0 {
		return nil
	}

	for _, node := range nodes {
		p.planNode(ctx, node)
	}

	if len(p.restarting) > 0 {
		p.checkKubernetes(survey)
	}

	if len(plan.Blockers) > 0 {
		return nil
	}

	if len(plan.Nodes) == 0 {
		plan.Summary = "Nothing to change: every node runs Talos " + r.Version

		return nil
	}

	plan.Summary += fmt.Sprintf(", restarting %d of %d nodes", len(p.restarting), len(nodes))
	p.warnOfPatches()

	if len(p.shortLogs) > 0 {
		plan.WarnAs(intent.NotChecked, "The logs of %s do not reach back to the boot. If an image was installed there since, "+
			"and not booted, this upgrade overwrites the Talos that runs: reboot such a node first.", listed(p.shortLogs))
	}

	if len(p.outcomes) > 0 {
		if err := exec.Preflight(ctx, survey, plan, p.outcomes...); err != nil {
			return err
		}
	}

	return p.addSteps(ctx, survey)
}

// checkMembers blocks a version that is not one step from every node's, and a schematic for a machine that is not a member.
func (p *planner) checkMembers(nodes []intent.Node) {
	var running []string

	hosts := map[string][]string{}

	for _, node := range nodes {
		if hosts[node.TalosVersion] == nil {
			running = append(running, node.TalosVersion)
		}

		hosts[node.TalosVersion] = append(hosts[node.TalosVersion], node.Label())
	}

	for _, version := range running {
		if err := versions.CheckTalosStep(version, p.Version); err != nil {
			p.plan.BlockAs(intent.UnsupportedVersion, "%s: %s.", listed(hosts[version]), err)
		}
	}

	for _, machine := range p.exec.Machines {
		if node := steps.RecordedNode(machine); p.schematics[machine.ID] != "" && !steps.Includes(nodes, node) {
			p.plan.BlockAs(intent.NodeSilent, "schematics names %s, which does not answer as a member.", node.Label())
		}
	}
}

// checkKubernetes requires that the new Talos supports the API server and every kubelet.
func (p *planner) checkKubernetes(survey *steps.Survey) {
	running := []string{versions.Normal(survey.KubernetesVersion)}
	for _, node := range survey.Kubernetes.Items {
		running = append(running, versions.Normal(node.KubeletVersion))
	}

	slices.Sort(running)
	running = slices.Compact(running)

	switch {
	case !survey.Kubernetes.Read || slices.Contains(running, ""):
		p.plan.Block("The running Kubernetes version cannot be read, so it is unknown whether Talos %s supports it: %s",
			p.Version, cmp.Or(survey.Kubernetes.Error, "the API server or a kubelet reports none"))
	case versions.KnowsTalos(p.Version):
		for _, version := range running {
			if versions.KubernetesOn(p.Version, version) != versions.Supported {
				p.plan.BlockAs(intent.UnsupportedVersion, "Talos %s does not support the running Kubernetes %s. Upgrade Kubernetes first.", p.Version, version)
			}
		}
	case p.AcknowledgeUnknown:
		p.plan.WarnAs(intent.NotChecked, "It was not checked that Talos %s, which is newer than this runner, supports Kubernetes %s.", p.Version, listed(running))
	default:
		p.plan.Raise(intent.Blocker{
			Code: intent.NeedsParam,
			Message: fmt.Sprintf("Talos %s is newer than this runner, which cannot tell whether it supports Kubernetes %s. "+
				"Check its support matrix, and then set acknowledge_unknown.", p.Version, listed(running)),
			Param: "acknowledge_unknown",
		})
	}
}

func (p *planner) warnOfPatches() {
	for _, patch := range p.exec.Patches {
		if facts, err := machineconfig.Read([]byte(patch.Body)); err == nil && facts.InstallImage != "" {
			p.plan.WarnAs(intent.PatchSetsImage, "The patch %q sets machine.install.image. Change it too, or applying it puts that image back.", patch.Name)
		}
	}
}

func (p *planner) addSteps(ctx context.Context, survey *steps.Survey) error {
	if len(p.restarting) > 0 {
		p.exec.PlanSnapshot(p.plan)
	}

	for _, node := range p.restarting {
		p.plan.Steps = append(p.plan.Steps, steps.AtBoundary(steps.NewStep(actionPull, node, "Pull the installer on %s", node.Label())))
	}

	err := p.exec.PlanRollout(ctx, survey, p.plan, steps.Rollout{
		Rollout: p.Rollout, Nodes: p.restarting, TalosVersion: p.Version, PauseAfterFirstWorker: p.PauseAfterFirstWorker,
		Steps: func(node intent.Node) []intent.Step { return p.steps[node.Machine] },
	})

	for _, node := range p.stale {
		p.plan.Steps = append(p.plan.Steps, steps.AtBoundary(recordStep(node)))
	}

	p.plan.Steps = append(p.plan.Steps, steps.AtBoundary(steps.NewStep(intent.ActionVerify, intent.Node{}, "Check that every node runs its image")))
	steps.WarnOfOtherTools(p.plan, "Talos", p.Version)

	return err
}
