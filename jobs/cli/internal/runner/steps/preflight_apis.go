package steps

import (
	"context"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
	"talos-manager/kubex/kubeops"
)

// askForRemovedAPIs returns those of the APIs that the change removes which still have objects.
func (e *Execution) askForRemovedAPIs(ctx context.Context, plan *intent.Plan, nodes []*preflight.Node) []preflight.API {
	removed := preflight.RemovedAPIs(nodes)
	if len(removed) == 0 {
		return nil
	}

	unchecked := func(err error) {
		plan.WarnAs(intent.NotChecked, "Whether the APIs that the new Kubernetes removes still have objects was not checked: %s", e.Mask(err.Error()))
	}

	client, err := e.Kubernetes(ctx)
	if err != nil {
		unchecked(err)

		return nil
	}
	defer client.Close()

	var inUse []preflight.API

	for _, api := range removed {
		if used, err := client.HasObjects(ctx, kubeops.Resource{APIVersion: api.Version, Resource: api.Resource}); err != nil {
			unchecked(err)
		} else if used {
			inUse = append(inUse, api)
		}
	}

	return inUse
}
