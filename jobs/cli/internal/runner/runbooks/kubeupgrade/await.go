package kubeupgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/kubex"
	"talos-manager/kubex/kubeops"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// A check returns what there is still to wait for on a node, or "".
type check func(context.Context, *talosops.Client) (waiting string, err error)

// await waits until the node runs the version that its config names, and all that the change restarts is back.
func (c change) await(ctx context.Context) error {
	checks := []check{c.checkConfig}

	if c.restartsPod() {
		checks = append(checks, c.checkPod)
	} else if c.component == machineconfig.Proxy && !c.disabled {
		checks = append(checks, c.checkManifest)
	}

	err := c.exec.WaitUntil(ctx, c.exec.Timing.Reboot, func() (string, error) { return c.runChecks(ctx, checks...) })
	if err == nil && c.component == machineconfig.Kubelet {
		err = c.exec.WithKubernetes(ctx, func(api *kubeops.Client) error {
			return c.exec.WaitUntil(ctx, c.exec.Timing.Reboot, func() (string, error) { return c.checkKubelet(ctx, api), nil })
		})
	}

	if err != nil {
		return err
	}

	if c.disabled || c.component == machineconfig.Proxy {
		return c.exec.AfterChange(ctx, c.node, c.key())
	}

	return c.exec.AfterChange(ctx, c.node, c.key(), c.component)
}

// runChecks runs checks on one connection. A failed read is something to wait for. Only a different host is an error.
func (c change) runChecks(ctx context.Context, checks ...check) (waiting string, err error) {
	client, _, err := c.exec.Open(ctx, c.node)
	if errors.Is(err, steps.ErrWrongHost) {
		return "", err
	} else if err != nil {
		return c.node.Label() + " does not answer", nil
	}
	defer client.Close()

	for _, check := range checks {
		if waiting, err = check(ctx, client); err != nil {
			waiting = err.Error()
		}

		if waiting != "" {
			return fmt.Sprintf("%s on %s: %s", c.component, c.node.Label(), waiting), nil
		}
	}

	return "", nil
}

func (c change) setting(ctx context.Context, client *talosops.Client) (machineconfig.ComponentSetting, error) {
	configs, err := client.Config(ctx)
	if err != nil {
		return machineconfig.ComponentSetting{}, err
	}

	return machineconfig.ReadComponent(configs.Running, c.component)
}

func (c change) checkConfig(ctx context.Context, client *talosops.Client) (string, error) {
	setting, err := c.setting(ctx, client)
	if setting.Image != c.image {
		return "the config does not name the new image", err
	}

	return "", err
}

func (c change) checkPod(ctx context.Context, client *talosops.Client) (string, error) {
	pods, err := client.StaticPods(ctx)

	version, problem := describePod(pods, c.component, c.image)
	if problem == "" && version != c.release {
		problem = "it still runs " + pods[string(c.component)].Image
	}

	return problem, err
}

func (c change) checkManifest(ctx context.Context, client *talosops.Client) (string, error) {
	manifests, err := client.Manifests(ctx)
	if proxyIn(manifests).image() != c.image {
		return "the manifest does not name the new image", err
	}

	return "", err
}

func (c change) checkKubelet(ctx context.Context, api *kubeops.Client) (waiting string) {
	switch node, err := c.kubernetesNode(ctx, api); {
	case err != nil:
		return err.Error()
	case versions.Compare(node.KubeletVersion, c.release) != 0:
		return fmt.Sprintf("the kubelet of %s still reports %s", c.node.Label(), node.KubeletVersion)
	case !node.Ready:
		return c.node.Label() + " is not Ready"
	default:
		return ""
	}
}

func (c change) kubernetesNode(ctx context.Context, api *kubeops.Client) (kubex.Node, error) {
	nodes, err := api.Reader().Nodes(ctx)
	if err != nil {
		return kubex.Node{}, err
	}

	i := slices.IndexFunc(nodes, func(node kubex.Node) bool { return node.Name == c.node.KubernetesName })
	if i < 0 {
		return kubex.Node{}, fmt.Errorf("Kubernetes has no Node for %s", c.node.Label())
	}

	return nodes[i], nil
}
