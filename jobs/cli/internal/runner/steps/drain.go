package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/kubex/kubeops"
)

// cleanupTimeout bounds the lifting of a cordon after a step has failed.
const cleanupTimeout = time.Minute

// ErrDrain means that a node's pods could not all be evicted.
var ErrDrain = errors.New("the drain did not finish")

// cordonKey names the note that is set from a node's drain until it is uncordoned.
func cordonKey(node intent.Node) string { return "cordon:" + node.Machine }

// ForecastDrains warns of each disruption budget and pod that would block draining the nodes. These are only warnings,
// since pods may move before the drain.
func (e *Execution) ForecastDrains(ctx context.Context, plan *intent.Plan, nodes ...intent.Node) error {
	return e.forecastDrains(ctx, plan, false, nodes)
}

func (e *Execution) forecastDrains(ctx context.Context, plan *intent.Plan, evictBarePods bool, nodes []intent.Node) error {
	client, err := e.Kubernetes(ctx)
	if err != nil {
		return err
	}
	defer client.Close()

	for _, node := range nodes {
		blockers, err := client.Forecast(ctx, node.KubernetesName)
		if err != nil {
			return fmt.Errorf("forecast the drain of %s: %w", node.Label(), err)
		}

		for _, blocker := range blockers {
			if evictBarePods && blocker.Budget == "" {
				plan.WarnAs(intent.PodDeleted, "Draining %s permanently deletes a pod: %s", node.Label(), blocker)
			} else {
				plan.WarnAs(intent.DrainBlocked, "Draining %s would be blocked: %s", node.Label(), blocker)
			}
		}
	}

	return nil
}

// Drain cordons and drains node. If that fails it lifts this intent's cordon,
// and nobody else's, and returns an ErrDrain.
func (e *Execution) Drain(ctx context.Context, node intent.Node, evictBarePods bool) error {
	return e.WithKubernetes(ctx, func(client *kubeops.Client) error {
		if err := e.SetNote(ctx, cordonKey(node), node.KubernetesName); err != nil {
			return err
		}

		if err := client.Cordon(ctx, node.KubernetesName, e.Intent.ID); err != nil {
			return fmt.Errorf("cordon %s: %w", node.Label(), err)
		}

		err := client.Drain(ctx, node.KubernetesName, kubeops.DrainOptions{
			Timeout: e.Timing.Drain, EvictBarePods: evictBarePods, Progress: func(message string) { e.Say(ctx, "%s", message) },
		})
		if err == nil {
			return nil
		}

		return e.undoCordon(ctx, node, fmt.Errorf("%w on %s: %w", ErrDrain, node.Label(), err))
	})
}

func (e *Execution) drainWithParams(ctx context.Context, node intent.Node) error {
	params, err := e.rolloutParams()
	if err != nil {
		return err
	}

	return e.Drain(ctx, node, params.EvictBarePods)
}

// uncordonOnFailure undoes this intent's cordon of a node whose step has failed, even if another runner set it.
func (e *Execution) uncordonOnFailure(ctx context.Context, node intent.Node, failure error) error {
	if failure == nil || errors.Is(failure, ErrDrain) || e.Note(cordonKey(node)) == "" {
		return failure
	}

	return e.undoCordon(ctx, node, failure)
}

// undoCordon undoes this intent's cordon of node, and adds the outcome to failure.
func (e *Execution) undoCordon(ctx context.Context, node intent.Node, failure error) error {
	if ctx.Err() != nil {
		// A runner that is stopping leaves the cordon to the one that continues.
		return context.Cause(ctx)
	}

	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()

	client, err := e.kubernetesToCleanUp(ctx)
	if err == nil {
		defer client.Close()

		err = client.Uncordon(ctx, node.KubernetesName, e.Intent.ID)
	}

	if err != nil {
		return fmt.Errorf("%w; %s may still be cordoned, since lifting the cordon failed: %w", failure, node.Label(), err)
	}

	return fmt.Errorf("%w; any cordon that this intent set has been lifted", failure)
}

// Uncordon lifts this intent's cordon of node, and nobody else's.
func (e *Execution) Uncordon(ctx context.Context, node intent.Node) error {
	return e.WithKubernetes(ctx, func(client *kubeops.Client) error {
		if err := e.SetNote(ctx, cordonKey(node), ""); err != nil {
			return err
		}

		return client.Uncordon(ctx, node.KubernetesName, e.Intent.ID)
	})
}
