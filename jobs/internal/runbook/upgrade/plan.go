package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
)

// planner gathers what each node needs.
type planner struct {
	*request
	job  *kit.Job
	plan *intent.Plan

	// restarting are the nodes that do not run their image. stale ones do, but their config names another.
	restarting, stale []intent.Node
	// steps holds, by machine, what is done to a node while it is drained.
	steps map[string][]intent.Step
}

func planUpgrade(ctx context.Context, job *kit.Job, plan *intent.Plan) error {
	r, err := readRequest(job)
	if err != nil {
		return err
	}

	plan.Summary = fmt.Sprintf("Upgrade %s to Talos %s", job.Cluster.Name, r.Version)

	survey, err := job.Survey(ctx)
	if err != nil {
		return err
	}

	p := &planner{request: r, job: job, plan: plan, steps: map[string][]intent.Step{}}
	nodes := survey.RolloutOrder(survey.Everyone(plan))

	if len(nodes) == 0 {
		return errors.New("no member of the cluster answers")
	}

	if p.checkMembers(nodes); len(plan.Blockers) > 0 {
		return nil
	}

	for _, node := range nodes {
		if err := p.addNode(ctx, node); errors.Is(err, errUnknownSchematic) {
			plan.Blockers = append(plan.Blockers, intent.Blocker{
				Message: fmt.Sprintf("%s: %s. Name the schematic that it is to have.", node.Label(), job.Mask(err.Error())),
				Param:   "schematics", Machine: node.Machine,
			})
		} else if err != nil {
			plan.Block("%s: %s", node.Label(), job.Mask(err.Error()))
		}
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

	return p.addSteps(ctx, survey)
}

// checkMembers blocks a version that is not one step from every node's, and a schematic for a machine that is no member.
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

	for _, machine := range p.job.Machines {
		if node := kit.RecordedNode(machine); p.schematics[machine.ID] != "" && !kit.Includes(nodes, node) {
			p.plan.BlockAs(intent.NodeSilent, "schematics names %s, which does not answer as a member.", node.Label())
		}
	}
}

// checkKubernetes requires that the new Talos supports the API server and every kubelet.
func (p *planner) checkKubernetes(survey *kit.Survey) {
	running := []string{versions.Normal(survey.KubernetesVersion)}
	for _, node := range survey.Kubernetes.Items {
		running = append(running, versions.Normal(node.KubeletVersion))
	}

	slices.Sort(running)
	running = slices.Compact(running)

	switch {
	case !survey.Kubernetes.Read || slices.Contains(running, ""):
		p.plan.Block("The running Kubernetes version cannot be read, so it is unknown whether Talos %s supports it: %s",
			p.Version, cmp.Or(survey.Kubernetes.Error, "the API server or a kubelet tells none"))
	case versions.KnowsTalos(p.Version):
		for _, version := range running {
			if versions.KubernetesOn(p.Version, version) != versions.Supported {
				p.plan.BlockAs(intent.UnsupportedVersion, "Talos %s does not support the running Kubernetes %s. Upgrade Kubernetes first.", p.Version, version)
			}
		}
	case p.AcknowledgeUnknown:
		p.plan.WarnAs(intent.NotChecked, "It was not checked that Talos %s, which is newer than this runner, supports Kubernetes %s.", p.Version, listed(running))
	default:
		p.plan.Blockers = append(p.plan.Blockers, intent.Blocker{
			Message: fmt.Sprintf("Talos %s is newer than this runner, which cannot tell whether it supports Kubernetes %s. "+
				"Check its support matrix, and then set acknowledge_unknown.", p.Version, listed(running)),
			Param: "acknowledge_unknown",
		})
	}
}

func (p *planner) addNode(ctx context.Context, node intent.Node) error {
	client, _, err := p.job.Open(ctx, node)
	if err != nil {
		return err
	}
	defer client.Close()

	s, err := readSystem(ctx, p.job, client)
	if err != nil {
		return err
	}

	t, err := p.targetFor(node, s)
	if errors.Is(err, errUnknownSchematic) && versions.Compare(s.version, p.Version) == 0 {
		return nil // it needs no image
	} else if err != nil {
		return err
	}

	switch {
	case s.lacks(t) != "":
		separately, err := client.InstallsSeparately(ctx)
		if err != nil {
			return err
		}

		p.restarting, p.steps[node.Machine] = append(p.restarting, node), nodeSteps(node, s, t, separately)
		p.warnOfNode(node, s, t)
	case s.isStale(t):
		p.stale = append(p.stale, node)
	default:
		return nil
	}

	p.plan.Nodes = append(p.plan.Nodes, node)
	p.plan.Images = append(p.plan.Images, intent.Image{Machine: node.Machine, Image: t.image})

	return nil
}

func nodeSteps(node intent.Node, s system, t target, separately bool) []intent.Step {
	steps := []intent.Step{kit.NewStep(actionUpgrade, node, "Upgrade %s to Talos %s and wait until it is Ready", node.Label(), t.version)}
	if separately {
		steps = []intent.Step{
			kit.NewStep(actionInstall, node, "Install Talos %s on %s", t.version, node.Label()),
			kit.NewStep(kit.ActionReboot, node, "Restart %s and wait until it is Ready", node.Label()),
		}
	}

	check := kit.NewStep(actionVerify, node, "Check the version, schematic and extensions of %s", node.Label())
	check.Args = map[string]string{argExtensions: strings.Join(s.extensions, " ")}

	return append(steps, check, recordStep(node))
}

func recordStep(node intent.Node) intent.Step {
	return kit.NewStep(actionRecordImage, node, "Set machine.install.image on %s", node.Label())
}

func (p *planner) warnOfNode(node intent.Node, s system, t target) {
	own, _ := s.ownSchematic()

	if _, configured := machineconfig.FactoryOf(s.configured); t.named {
		p.plan.WarnAs(intent.SchematicChanges, "%s is given the schematic %s, and has %s now. The extensions at stake, which it loses unless that holds them: %s.",
			node.Label(), t.schematic, cmp.Or(own, "an unknown one"), listed(s.extensions))
	} else if configured != "" && configured != own {
		p.plan.WarnAs(intent.ConfigWarning, "The config of %s names the schematic %s, but it runs %s and keeps that. To change it, name the node in schematics.",
			node.Label(), configured, own)
	}

	if s.configs.Staged != nil {
		p.plan.WarnAs(intent.StagedConfig, "%s has a staged config, which its restart puts into effect.", node.Label())
	}
}

func (p *planner) warnOfPatches() {
	for _, patch := range p.job.Patches {
		if facts, err := machineconfig.Read([]byte(patch.Body)); err == nil && facts.InstallImage != "" {
			p.plan.WarnAs(intent.PatchSetsImage, "The patch %q sets machine.install.image. Change it too, or applying it puts that image back.", patch.Name)
		}
	}
}

func (p *planner) addSteps(ctx context.Context, survey *kit.Survey) error {
	if len(p.restarting) > 0 {
		p.job.PlanSnapshot(p.plan)
	}

	for _, node := range p.restarting {
		p.plan.Steps = append(p.plan.Steps, kit.AtBoundary(kit.NewStep(actionPull, node, "Pull the installer on %s", node.Label())))
	}

	err := p.job.PlanRollout(ctx, survey, p.plan, kit.Rollout{
		Rollout: p.Rollout, Nodes: p.restarting, TalosVersion: p.Version, PauseAfterFirstWorker: p.PauseAfterFirstWorker,
		Steps: func(node intent.Node) []intent.Step { return p.steps[node.Machine] },
	})

	for _, node := range p.stale {
		p.plan.Steps = append(p.plan.Steps, kit.AtBoundary(recordStep(node)))
	}

	p.plan.Steps = append(p.plan.Steps, kit.AtBoundary(kit.NewStep(actionVerify, intent.Node{}, "Check that every node runs its image")))
	kit.NoteReminder(p.plan, "Talos", p.Version)

	return err
}
