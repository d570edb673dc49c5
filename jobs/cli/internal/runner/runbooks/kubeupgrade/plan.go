package kubeupgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
)

func planUpgrade(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	params, err := useParams(exec)
	if err != nil {
		return err
	}

	plan.Summary = fmt.Sprintf("Upgrade Kubernetes on %s to %s", exec.Cluster.Name, params.Version)

	survey, err := exec.Survey(ctx)
	if err != nil {
		return err
	}

	plan.Nodes = survey.RolloutOrder(survey.AllNodes(plan))
	if steps.RefuseOldTalos(plan, plan.Nodes...); len(plan.Blockers) > 0 {
		return nil
	}

	if len(steps.ControlPlanes(plan.Nodes)) == 0 {
		return errors.New("the running Kubernetes version cannot be read: no control plane answers")
	}

	hosts, err := inspect(ctx, exec, survey, plan.Nodes)
	if err != nil {
		return err
	}

	running := runningVersions(hosts)

	path, err := choosePath(exec, params, running, plan)
	if err != nil {
		return err
	}

	target := path[len(path)-1]

	plan.Summary = fmt.Sprintf("Upgrade Kubernetes on %s from %s to %s", exec.Cluster.Name, running[0], strings.Join(path, ", then to "))
	if running[0] == target {
		plan.Summary = fmt.Sprintf("%s runs Kubernetes %s already: bring its configs and bootstrap manifests up to date", exec.Cluster.Name, target)
	}

	exec.PlanLiveGates(ctx, survey, plan)
	warnOfRisks(exec, plan)
	warnOfDeprecatedAPIs(ctx, exec, plan, target)
	steps.WarnOfOtherTools(plan, "Kubernetes", target)

	outcomes := make([]steps.Outcome, len(plan.Nodes))
	for i, node := range plan.Nodes {
		outcomes[i] = steps.Outcome{Node: node, KubernetesVersion: target}
	}

	if err := exec.Preflight(ctx, survey, plan, outcomes...); err != nil {
		return err
	}

	return planSteps(ctx, exec, plan, hosts, path)
}

// runningVersions lists, oldest first, the versions of all components. There are several after an upgrade that was given up.
func runningVersions(hosts []*host) []string {
	var running []string

	for h, component := range eachComponent(hosts) {
		if p := h.components[component]; !p.Disabled {
			running = append(running, p.version)
		}
	}

	slices.SortFunc(running, versions.Compare)

	return slices.Compact(running)
}

// choosePath returns one release for each minor version from the oldest that runs to the target.
func choosePath(exec *steps.Execution, params intent.UpgradeKubernetesParams, running []string, plan *intent.Plan) ([]string, error) {
	var talos []string
	for _, node := range plan.Nodes {
		talos = append(talos, node.TalosVersion)
	}

	for _, from := range []string{running[len(running)-1], running[0]} {
		if err := versions.CheckKubernetesTarget(from, params.Version, exec.Cluster.MaxKubernetesVersion, talos...); err != nil {
			return nil, err
		}
	}

	path, err := versions.KubernetesPath(running[0], params.Version, params.Via)
	if err != nil {
		return nil, err
	}

	for i, release := range path {
		for _, version := range running {
			if versions.MinorsApart(version, release) == 0 && versions.Compare(version, path[i]) > 0 {
				path[i] = version
			}
		}
	}

	slices.Sort(talos)

	for _, version := range slices.Compact(talos) {
		if versions.KubernetesOn(version, params.Version) != versions.Unknown {
			continue
		}

		message := fmt.Sprintf("This program does not know which versions of Kubernetes Talos %s supports.", version)
		if params.AcknowledgeUnknown {
			plan.WarnAs(intent.NotChecked, "%s", message)
		} else {
			plan.Raise(intent.Blocker{
				Code:    intent.NeedsParam,
				Message: message + " Check its support matrix, then set acknowledge_unknown.", Param: "acknowledge_unknown",
				Choices: []intent.Choice{{Value: "true", Label: "Upgrade anyway"}},
			})
		}
	}

	return path, nil
}

func warnOfRisks(exec *steps.Execution, plan *intent.Plan) {
	if planes := steps.ControlPlanes(plan.Nodes); len(planes) == 1 {
		plan.WarnAs(intent.Downtime, "%s is the only control plane, so the Kubernetes API will be down while its API server restarts.", planes[0].Label())
	}

	for _, patch := range exec.Patches {
		if machineconfig.SetsComponentImage(patch.Body) {
			plan.WarnAs(intent.PatchSetsImage, "The patch %q names a Kubernetes image. Raise its version too, or the next apply_config will put the old one back.", patch.Name)
		}
	}
}
