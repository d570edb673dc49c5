package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/siderolabs/talos/pkg/machinery/constants"

	"talos-manager/collections"
	"talos-manager/collections/intent"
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

	request := clustersync.Request{Options: e.Options, Credential: e.Credential, Endpoints: e.endpoints()}

	err := request.WithEndpoint(ctx, func(client *talosx.Client, _ *talosx.Node) (err error) {
		credential, err = kubernetesCredential(ctx, client)

		return err
	})
	if err != nil {
		return nil, fmt.Errorf("fetch the Kubernetes credential: %w", err)
	}

	var (
		failure error
		// unready is an API server that answers but is starting or lacks etcd. It is the fallback.
		unready *kubeops.Client
	)

	for _, server := range e.kubernetesServers(credential) {
		client, err := e.connectKubernetes(credential, server)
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

// KubernetesOn connects to one control plane's own API server, whereas the cluster's endpoint may lead to any. The caller closes it.
func (e *Execution) KubernetesOn(ctx context.Context, node intent.Node) (*kubeops.Client, error) {
	client, _, err := e.Open(ctx, node)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	credential, err := kubernetesCredential(ctx, client.Reader())
	if err != nil {
		return nil, err
	}

	return e.connectKubernetes(credential, APIServerURL(e.Address(node).Addr()))
}

// APIServerURL returns the URL of the Kubernetes API on the control plane at address.
func APIServerURL(address netip.Addr) string {
	return "https://" + netip.AddrPortFrom(address, constants.DefaultControlPlanePort).String()
}

func kubernetesCredential(ctx context.Context, client *talosx.Client) (*kubex.Credential, error) {
	kubeconfig, err := client.Kubeconfig(ctx)
	if err != nil {
		return nil, err
	}
	defer clear(kubeconfig)

	return kubex.ParseCredential(kubeconfig)
}

func (e *Execution) connectKubernetes(credential *kubex.Credential, server string) (*kubeops.Client, error) {
	return kubeops.Connect(kubex.Options{Dial: e.Options.Dial, Timeout: e.Options.CallTimeout}, credential, server)
}

func (e *Execution) kubernetesServers(credential *kubex.Credential) []string {
	servers := []string{cmp.Or(e.Cluster.KubernetesEndpoint, credential.Server)}

	for _, machine := range e.Machines {
		if address := e.addressOf(machine.ID, machine.Address); machine.Role == collections.ControlPlane && address.IsValid() {
			servers = append(servers, APIServerURL(address))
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
