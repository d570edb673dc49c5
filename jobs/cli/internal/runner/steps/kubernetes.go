package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"talos-manager/collections"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/kubex"
	"talos-manager/kubex/kubeops"
	"talos-manager/talosx"
)

// Kubernetes connects to the cluster's API with a credential that is fetched
// through Talos and lives as long as the client. The caller closes it.
func (e *Execution) Kubernetes(ctx context.Context) (*kubeops.Client, error) {
	if e.Credential == nil {
		return nil, errNoCredential
	}

	var credential *kubex.Credential

	err := clustersync.WithEndpoint(ctx, e.Options, e.Credential, e.endpoints(), func(client *talosx.Client, _ *talosx.Node) error {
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

	var (
		failure error
		// unready answers, though it is starting or lacks etcd. It is better than none.
		unready *kubeops.Client
	)

	for _, server := range e.kubernetesServers(credential) {
		client, err := kubeops.Connect(kubex.Options{Dial: e.Options.Dial, Timeout: e.Options.CallTimeout}, credential, server)
		if err == nil {
			if _, err = client.Reader().Version(ctx); err == nil && !errors.Is(client.Reader().Ready(ctx), kubex.ErrNotReady) {
				if unready != nil {
					unready.Close()
				}

				return client, nil
			}

			if err == nil && unready == nil {
				unready = client

				continue
			}

			client.Close()
		}

		if failure == nil {
			failure = err
		}
	}

	if unready != nil {
		return unready, nil
	}

	return nil, fmt.Errorf("the Kubernetes API does not answer: %w", failure)
}

func (e *Execution) kubernetesServers(credential *kubex.Credential) []string {
	servers := []string{cmp.Or(e.Cluster.KubernetesEndpoint, credential.Server)}

	for _, machine := range e.Machines {
		if address := e.addressOf(machine.ID, machine.Address); machine.Role == collections.ControlPlane && address.IsValid() {
			servers = append(servers, "https://"+net.JoinHostPort(address.String(), "6443"))
		}
	}

	return servers
}

// WithKubernetes calls use with a client. It waits for the API, which goes away for a moment when a control plane does.
func (e *Execution) WithKubernetes(ctx context.Context, use func(*kubeops.Client) error) error {
	var client *kubeops.Client

	err := e.WaitUntil(ctx, e.Timing.Gate, func() (waiting string, err error) {
		if client, err = e.Kubernetes(ctx); err != nil {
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
