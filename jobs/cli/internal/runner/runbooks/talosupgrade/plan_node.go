package talosupgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// reportsStagedFrom is the first release that shows a staged config.
const reportsStagedFrom = "v1.10.0-0"

// planNode adds what node needs, or what keeps it from being planned.
func (p *planner) planNode(ctx context.Context, node intent.Node) {
	err := p.addNode(ctx, node)
	if err == nil {
		return
	}

	blocker := intent.Blocker{Code: intent.CannotPlan, Machine: node.Machine, Message: fmt.Sprintf("%s: %s", node.Label(), p.exec.Mask(err.Error()))}

	switch {
	case errors.Is(err, errUnknownSchematic):
		blocker.Code, blocker.Param = intent.NeedsParam, "schematics"
		blocker.Message += ". Name the schematic that it is to have."
	case errors.Is(err, machineconfig.ErrRegistryUnknown):
		blocker.Code, blocker.Param = intent.NeedsParam, "registry"
		blocker.Message += ". Name that factory's registry: the firmware refuses an image that another has signed."
	}

	p.plan.Raise(blocker)
}

func (p *planner) addNode(ctx context.Context, node intent.Node) error {
	client, _, err := p.exec.Open(ctx, node)
	if err != nil {
		return err
	}
	defer client.Close()

	s, err := readSystem(ctx, p.exec, client)
	if err != nil {
		return err
	}

	t, err := p.targetFor(node, s)
	if err != nil && s.needsNoImage(t, err) {
		return nil
	} else if err != nil {
		return err
	}

	switch {
	case s.differenceFrom(t) != "":
		if err := p.addRestart(ctx, client, node, s, t); err != nil {
			return err
		}
	case !s.isStale(t):
		return nil
	case versions.Compare(s.version, reportsStagedFrom) < 0:
		p.plan.WarnAs(intent.StagedConfig, "The config of %s keeps its old machine.install.image: Talos %s does not report "+
			"whether it has a staged config, which a write would discard.", node.Label(), s.version)

		return nil
	default:
		p.stale = append(p.stale, node)
	}

	if s.configs.Trial {
		steps.BlockTrial(p.plan, node)
	}

	p.plan.Nodes = append(p.plan.Nodes, node)
	p.plan.Images = append(p.plan.Images, intent.Image{Machine: node.Machine, Image: t.image})

	return nil
}

func (p *planner) addRestart(ctx context.Context, client *talosops.Client, node intent.Node, s system, t target) error {
	separateInstall, err := client.InstallsSeparately(ctx)
	if err != nil {
		return err
	}

	args, err := readKernelArgs(ctx, client, s)
	if err != nil {
		return err
	}

	installs, err := client.Installs(ctx)
	if err != nil {
		return err
	}

	if separateInstall && args.needLegacyUpgrade {
		separateInstall = false

		p.plan.Warn("%s is upgraded through Talos's legacy Upgrade API, since the newer API would drop its machine.install.extraKernelArgs.", node.Label())
	}

	p.restarting, p.steps[node.Machine] = append(p.restarting, node), nodeSteps(node, s, t, args, separateInstall)
	p.outcomes = append(p.outcomes, steps.Outcome{
		Node: node, TalosVersion: t.version, Installer: t.image, KeepsKernelArgs: !separateInstall, RegistryNamed: p.Registry != "",
	})
	p.warnOfNode(node, s, t)
	p.warnOfInstalls(node, installs)

	return nil
}

func nodeSteps(node intent.Node, s system, t target, args kernelArgs, separateInstall bool) []intent.Step {
	planned := []intent.Step{steps.NewStep(actionUpgrade, node, "Upgrade %s to Talos %s and wait until it is Ready", node.Label(), t.version)}
	if separateInstall {
		planned = []intent.Step{
			steps.NewStep(actionInstall, node, "Install Talos %s on %s", t.version, node.Label()),
			steps.NewStep(steps.ActionReboot, node, "Restart %s and wait until it is Ready", node.Label()),
		}
	}

	check := steps.NewStep(intent.ActionVerify, node, "Check the version, schematic, extensions and kernel arguments of %s", node.Label())
	check.Args = map[string]string{argExtensions: strings.Join(s.Extensions, " ")}

	if prints := args.fingerprints(); prints != "" {
		check.Args[argKernelArgs] = prints
	}

	if planned = append(planned, check); s.recordsInstaller() {
		planned = append(planned, recordStep(node))
	}

	return planned
}

func (p *planner) warnOfNode(node intent.Node, s system, t target) {
	own, _ := s.ownSchematic()

	if _, configured := machineconfig.FactoryOf(s.configured); t.named {
		p.plan.WarnAs(intent.SchematicChanges, "%s is given the schematic %s, and has %s now. It loses any of these extensions that the new schematic lacks: %s.",
			node.Label(), t.schematic, cmp.Or(own, "an unknown one"), listed(s.Extensions))
	} else if configured != "" && configured != own {
		p.plan.WarnAs(intent.ConfigWarning, "The config of %s names the schematic %s, but it runs %s and keeps that. To change it, name the node in schematics.",
			node.Label(), configured, own)
	}

	if s.configs.Staged != nil {
		steps.WarnOfStaged(p.plan, node)
	}
}

// warnOfInstalls cannot block: only a pull tells the planned image's digest, and a plan pulls nothing.
func (p *planner) warnOfInstalls(node intent.Node, installs talosops.Installs) {
	if count := len(installs.Written); count > 0 {
		p.plan.WarnAs(intent.OtherBootEntry, "%s has %s installed for its next boot, and gets no second install. "+
			"Unless that is the planned image, the upgrade stops before any node is drained.", node.Label(), installs.Written[count-1])
	} else if !installs.Complete {
		p.shortLogs = append(p.shortLogs, node.Label())
	}
}
