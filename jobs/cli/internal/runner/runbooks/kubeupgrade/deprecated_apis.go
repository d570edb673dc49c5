package kubeupgrade

import (
	"context"
	"fmt"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/kubex/kubeops"
)

// warnOfDeprecatedAPIs asks every API server, since each knows only the requests that it has served since it started.
func warnOfDeprecatedAPIs(ctx context.Context, exec *steps.Execution, plan *intent.Plan, target string) {
	var (
		inUse  []kubeops.DeprecatedAPI
		missed bool
	)

	for _, node := range steps.ControlPlanes(plan.Nodes) {
		apis, err := deprecatedAPIsOf(ctx, exec, node)
		if err != nil {
			missed = true

			plan.WarnAs(intent.NotChecked, "The API server of %s cannot be asked which deprecated APIs are in use: %s", node.Label(), exec.Mask(err.Error()))
		}

		inUse = append(inUse, apis...)
	}

	// A runner may reach the cluster's endpoint and no control plane's own port.
	if missed {
		if api, err := exec.Kubernetes(ctx); err == nil {
			apis, _ := api.DeprecatedAPIs(ctx) // the plan already says that the list may be short
			inUse = append(inUse, apis...)

			api.Close()
		}
	}

	var warnings []string
	for _, api := range inUse {
		warnings = append(warnings, describeDeprecated(api, target))
	}

	slices.Sort(warnings)

	for _, warning := range slices.Compact(warnings) {
		plan.WarnAs(intent.DeprecatedAPI, "%s", warning)
	}
}

func deprecatedAPIsOf(ctx context.Context, exec *steps.Execution, node intent.Node) ([]kubeops.DeprecatedAPI, error) {
	api, err := exec.KubernetesOn(ctx, node)
	if err != nil {
		return nil, err
	}
	defer api.Close()

	return api.DeprecatedAPIs(ctx)
}

func describeDeprecated(api kubeops.DeprecatedAPI, target string) string {
	if api.RemovedRelease != "" && versions.MinorsApart(api.RemovedRelease, target) >= 0 {
		return fmt.Sprintf("A deprecated API is still in use, and this upgrade will break its clients: %s.", api)
	}

	return fmt.Sprintf("A deprecated API is still in use, though %s keeps it: %s.", target, api)
}
