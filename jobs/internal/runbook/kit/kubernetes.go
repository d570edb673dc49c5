package kit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/kubex"
	"talos-manager/kubex/kubeops"
	"talos-manager/talosx"
)

// cleanupTimeout bounds the lifting of a cordon after a step has failed.
const cleanupTimeout = time.Minute

// Kubernetes connects to the cluster's API with a credential that is fetched
// through Talos and lives as long as the client. The caller closes it.
func (j *Job) Kubernetes(ctx context.Context) (*kubeops.Client, error) {
	if j.Credential == nil {
		return nil, errNoCredential
	}

	var credential *kubex.Credential

	err := clustersync.WithEndpoint(ctx, j.Options, j.Credential, j.endpoints(), func(client *talosx.Client, _ *talosx.Node) error {
		kubeconfig, err := client.Kubeconfig(ctx)
		if err != nil {
			return err
		}
		defer clear(kubeconfig)

		credential, err = kubex.ParseCredential(kubeconfig)

		return err
	})
	if err != nil {
		return nil, fmt.Errorf("fetch the Kubernetes credential: %w", err)
	}

	var failure error

	for _, server := range j.kubernetesServers(credential) {
		client, err := kubeops.Connect(kubex.Options{Dial: j.Options.Dial, Timeout: j.Options.CallTimeout}, credential, server)
		if err == nil {
			if _, err = client.Reader().Version(ctx); err == nil {
				return client, nil
			}

			client.Close()
		}

		if failure == nil {
			failure = err
		}
	}

	return nil, fmt.Errorf("the Kubernetes API does not answer: %w", failure)
}

func (j *Job) kubernetesServers(credential *kubex.Credential) []string {
	servers := []string{cmp.Or(j.Cluster.KubernetesEndpoint, credential.Server)}

	for _, machine := range j.Machines {
		if address := j.addressOf(machine.ID, machine.Address); machine.Role == collections.ControlPlane && address.IsValid() {
			servers = append(servers, "https://"+net.JoinHostPort(address.String(), "6443"))
		}
	}

	return servers
}

// WithKubernetes calls use with a client. It waits for the API, which goes away for a moment when a control plane does.
func (j *Job) WithKubernetes(ctx context.Context, use func(*kubeops.Client) error) error {
	var client *kubeops.Client

	err := j.Until(ctx, j.Timing.Gate, func() (waiting string, err error) {
		if client, err = j.Kubernetes(ctx); err != nil {
			return err.Error(), nil
		}

		return "", nil
	})
	if err != nil {
		if client != nil {
			client.Close()
		}

		return err
	}
	defer client.Close()

	return use(client)
}

// ForecastDrains warns of each budget and pod that would hold up the draining
// of the nodes. These are no blockers, since pods move before their node's turn.
func (j *Job) ForecastDrains(ctx context.Context, plan *intent.Plan, nodes ...intent.Node) error {
	client, err := j.Kubernetes(ctx)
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
			plan.Warn("Draining %s would be blocked: %s", node.Label(), blocker)
		}
	}

	return nil
}

// ErrDrain means that a node's pods could not all be evicted.
var ErrDrain = errors.New("the drain did not finish")

// Drain cordons and drains node. If that fails it lifts this intent's cordon,
// and nobody else's, and returns an ErrDrain.
func (j *Job) Drain(ctx context.Context, node intent.Node, evictBarePods bool) error {
	return j.WithKubernetes(ctx, func(client *kubeops.Client) error {
		if err := j.Remember(ctx, "cordon:"+node.Machine, node.KubernetesName); err != nil {
			return err
		}

		if err := client.Cordon(ctx, node.KubernetesName, j.Intent.ID); err != nil {
			return fmt.Errorf("cordon %s: %w", node.Label(), err)
		}

		err := client.Drain(ctx, node.KubernetesName, kubeops.DrainOptions{
			Timeout: j.Timing.Drain, EvictBarePods: evictBarePods, Progress: func(message string) { j.Say(ctx, "%s", message) },
		})
		if err == nil || ctx.Err() != nil {
			// A runner that is stopping leaves the cordon to the one that continues.
			return cmp.Or(context.Cause(ctx), err)
		}

		cleanup, cancel := context.WithTimeout(ctx, cleanupTimeout)
		defer cancel()

		if liftErr := client.Uncordon(cleanup, node.KubernetesName, j.Intent.ID); liftErr != nil {
			return fmt.Errorf("%w on %s, which is still cordoned: %w; lifting the cordon: %w", ErrDrain, node.Label(), err, liftErr)
		}

		return fmt.Errorf("%w on %s, and any cordon of this intent's is lifted: %w", ErrDrain, node.Label(), err)
	})
}

// Uncordon lifts this intent's cordon of node, and nobody else's.
func (j *Job) Uncordon(ctx context.Context, node intent.Node) error {
	return j.WithKubernetes(ctx, func(client *kubeops.Client) error {
		if err := j.Remember(ctx, "cordon:"+node.Machine, ""); err != nil {
			return err
		}

		return client.Uncordon(ctx, node.KubernetesName, j.Intent.ID)
	})
}
