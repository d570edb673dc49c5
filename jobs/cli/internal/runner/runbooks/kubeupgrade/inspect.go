package kubeupgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// host is a node with its Kubernetes components.
type host struct {
	intent.Node
	talosops.Configs
	components map[machineconfig.Component]*componentState
	manifests  []talosops.Manifest
}

// componentState is one component on one node.
type componentState struct {
	machineconfig.ComponentSetting
	// version is the one that runs. It is empty only if the component is disabled.
	version string
	// problem says why a static pod is not ready.
	problem string
}

// inspect reads each node's components. It fails unless it can tell the version of every one that should run.
func inspect(ctx context.Context, exec *steps.Execution, survey *steps.Survey, nodes []intent.Node) ([]*host, error) {
	if !survey.Kubernetes.Read {
		return nil, fmt.Errorf("the running Kubernetes version cannot be read: %s", survey.Kubernetes.Error)
	}

	api, err := exec.Kubernetes(ctx)
	if err != nil {
		return nil, err
	}
	defer api.Close()

	proxy, err := readProxy(ctx, api)
	if err != nil {
		return nil, err
	}

	var (
		hosts    []*host
		failures []error
	)

	for _, node := range nodes {
		h, err := inspectNode(ctx, exec, survey.Of(node.Machine), node, proxy.image())
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", node.Label(), err))
		}

		hosts = append(hosts, h)
	}

	return hosts, errors.Join(failures...)
}

func inspectNode(ctx context.Context, exec *steps.Execution, member *steps.Member, node intent.Node, proxyImage string) (*host, error) {
	if member == nil || member.Kubernetes == nil {
		return nil, errors.New("the running version of its kubelet cannot be read: Kubernetes has no Node for it")
	}

	client, _, err := exec.Open(ctx, node)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	h := &host{Node: node, components: map[machineconfig.Component]*componentState{}}
	if h.Configs, err = readConfigs(ctx, exec, client); err != nil {
		return nil, err
	}

	var pods map[string]talosops.StaticPod

	if node.Role == collections.ControlPlane {
		if pods, err = client.StaticPods(ctx); err != nil {
			return nil, err
		}

		if h.manifests, err = client.Manifests(ctx); err != nil {
			return nil, err
		}
	}

	for _, stage := range stages {
		if stage.component != machineconfig.Kubelet && node.Role != collections.ControlPlane {
			continue
		}

		p := &componentState{}
		if p.ComponentSetting, err = machineconfig.ReadComponent(h.Running, stage.component); err != nil {
			return nil, err
		}

		switch stage.component {
		case machineconfig.Kubelet:
			p.version = member.Kubernetes.KubeletVersion
		case machineconfig.Proxy:
			rendered := proxyIn(h.manifests).image()
			p.Disabled, p.version = p.Disabled || rendered == "", machineconfig.ImageVersion(cmp.Or(proxyImage, rendered))
		default:
			p.version, p.problem = describePod(pods, stage.component, p.Image)
		}

		if err := p.normalizeVersion(); err != nil {
			return nil, fmt.Errorf("the running version of %s cannot be read: %w", stage.component, err)
		}

		h.components[stage.component] = p
	}

	return h, nil
}

func (p *componentState) normalizeVersion() error {
	switch {
	case p.Disabled:
		p.version, p.problem = "", ""
	case p.version == "":
		return errors.New(cmp.Or(p.problem, "its image has no tag"))
	case !versions.IsKubernetes(p.version):
		return fmt.Errorf("%q is not a version such as v1.35.2", p.version)
	default:
		p.version = versions.Normal(p.version)
	}

	return nil
}

// describePod returns a static pod's version, and why it is not ready. If the runtime reports only a digest, and the
// configured image is pinned to one, the version is that image's.
func describePod(pods map[string]talosops.StaticPod, component machineconfig.Component, configured string) (version, problem string) {
	pod, found := pods[string(component)]
	if !found {
		return "", "it does not run"
	}

	if !pod.Ready {
		problem = "it is not ready: " + cmp.Or(pod.Reason, "its checks fail")
	}

	if version = machineconfig.ImageVersion(pod.Image); version == "" && strings.Contains(configured, "@") {
		version = machineconfig.ImageVersion(configured)
	}

	return version, problem
}

func readConfigs(ctx context.Context, exec *steps.Execution, client *talosops.Client) (talosops.Configs, error) {
	configs, err := client.Config(ctx)
	exec.AddSecrets(machineconfig.Secrets(configs.Running)...)

	return configs, err
}

// isBehind reports whether the component must be changed, or waited for, to reach release. None is ever downgraded.
func (p *componentState) isBehind(release string) bool {
	configured := machineconfig.ImageVersion(p.Image)
	if p.Disabled {
		// Talos requires a supported version even in the image of a disabled component.
		return p.Image != "" && versions.Compare(configured, release) < 0
	}

	order := versions.Compare(p.version, release)

	return order < 0 || order == 0 && configured != release
}

// verify looks at every component once more, since one may have been put back while the others were upgraded.
func verify(ctx context.Context, exec *steps.Execution, _ intent.Step, _ intent.Node) error {
	params, err := useParams(exec)
	if err != nil {
		return err
	}

	target := versions.Normal(params.Version)

	return exec.AwaitSurvey(ctx, exec.Timing.Gate, func(survey *steps.Survey) (string, error) {
		if err := survey.CheckNoNewMember(exec.Plan); err != nil {
			return "", err
		}

		hosts, err := inspect(ctx, exec, survey, exec.Plan.Nodes)
		if err != nil {
			return err.Error(), nil
		}

		var problems []string

		for h, component := range eachComponent(hosts) {
			if p := h.components[component]; p.problem != "" {
				problems = append(problems, fmt.Sprintf("%s on %s: %s", component, h.Label(), p.problem))
			} else if !p.Disabled && (p.version != target || p.isBehind(target)) {
				problems = append(problems, fmt.Sprintf("%s on %s runs %s, and its config names %q", component, h.Label(), p.version, p.Image))
			}
		}

		return strings.Join(problems, "; "), nil
	})
}

// eachComponent yields the components in the order of their upgrade, each with every node that has it.
func eachComponent(hosts []*host) iter.Seq2[*host, machineconfig.Component] {
	return func(yield func(*host, machineconfig.Component) bool) {
		for _, stage := range stages {
			for _, h := range hosts {
				if h.components[stage.component] != nil && !yield(h, stage.component) {
					return
				}
			}
		}
	}
}
