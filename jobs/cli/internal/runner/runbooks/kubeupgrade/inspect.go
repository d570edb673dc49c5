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

// host is what a node has of Kubernetes.
type host struct {
	intent.Node
	talosops.Configs
	parts     map[machineconfig.Component]*part
	manifests []talosops.Manifest
}

// part is one component on one node.
type part struct {
	machineconfig.ComponentSetting
	// version is the one that runs. It is empty only if the component is disabled.
	version string
	// trouble says why a static pod is not ready.
	trouble string
}

// inspect reads each node's components. It fails unless it can tell the version of every one that should run.
func inspect(ctx context.Context, job *steps.Execution, survey *steps.Survey, nodes []intent.Node) ([]*host, error) {
	if !survey.Kubernetes.Read {
		return nil, fmt.Errorf("the running Kubernetes version cannot be read: %s", survey.Kubernetes.Error)
	}

	api, err := job.Kubernetes(ctx)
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
		h, err := inspectNode(ctx, job, survey.Of(node.Machine), node, proxy.image())
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", node.Label(), err))
		}

		hosts = append(hosts, h)
	}

	return hosts, errors.Join(failures...)
}

func inspectNode(ctx context.Context, job *steps.Execution, member *steps.Member, node intent.Node, proxyImage string) (*host, error) {
	if member == nil || member.Kubernetes == nil {
		return nil, errors.New("the running version of its kubelet cannot be read: Kubernetes has no Node for it")
	}

	client, _, err := job.Open(ctx, node)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	h := &host{Node: node, parts: map[machineconfig.Component]*part{}}
	if h.Configs, err = readConfigs(ctx, job, client); err != nil {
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

		p := &part{}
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
			p.version, p.trouble = describePod(pods, stage.component, p.Image)
		}

		if err := p.settleVersion(); err != nil {
			return nil, fmt.Errorf("the running version of %s cannot be read: %w", stage.component, err)
		}

		h.parts[stage.component] = p
	}

	return h, nil
}

func (p *part) settleVersion() error {
	switch {
	case p.Disabled:
		p.version, p.trouble = "", ""
	case p.version == "":
		return errors.New(cmp.Or(p.trouble, "its image has no tag"))
	case !versions.IsKubernetes(p.version):
		return fmt.Errorf("%q is not a version such as v1.35.2", p.version)
	default:
		p.version = versions.Normal(p.version)
	}

	return nil
}

// describePod goes by the configured image where the runtime tells only a digest, and that image is pinned to it.
func describePod(pods map[string]talosops.StaticPod, component machineconfig.Component, configured string) (version, trouble string) {
	pod, found := pods[string(component)]
	if !found {
		return "", "it does not run"
	}

	if !pod.Ready {
		trouble = "it is not ready: " + cmp.Or(pod.Reason, "its checks fail")
	}

	if version = machineconfig.ImageVersion(pod.Image); version == "" && strings.Contains(configured, "@") {
		version = machineconfig.ImageVersion(configured)
	}

	return version, trouble
}

func readConfigs(ctx context.Context, job *steps.Execution, client *talosops.Client) (talosops.Configs, error) {
	configs, err := client.Config(ctx)
	job.Conceal(machineconfig.Secrets(configs.Running)...)

	return configs, err
}

// isBehind reports whether the part's config must change, or be waited for, to reach release. None is ever taken down.
func (p *part) isBehind(release string) bool {
	configured := machineconfig.ImageVersion(p.Image)
	if p.Disabled {
		// Talos holds even an unused image to the versions that it supports.
		return p.Image != "" && versions.Compare(configured, release) < 0
	}

	order := versions.Compare(p.version, release)

	return order < 0 || order == 0 && configured != release
}

// verify looks at every component once more, since one may have been put back while the others were upgraded.
func verify(ctx context.Context, job *steps.Execution, _ intent.Step, _ intent.Node) error {
	params, err := useParams(job)
	if err != nil {
		return err
	}

	target := versions.Normal(params.Version)

	return job.Until(ctx, job.Timing.Gate, func() (string, error) {
		survey, err := job.Survey(ctx)
		if err != nil {
			return err.Error(), nil
		}

		if err := survey.CheckNoNewcomer(job.Plan); err != nil {
			return "", err
		}

		hosts, err := inspect(ctx, job, survey, job.Plan.Nodes)
		if err != nil {
			return err.Error(), nil
		}

		var problems []string

		for h, component := range eachPart(hosts) {
			if p := h.parts[component]; p.trouble != "" {
				problems = append(problems, fmt.Sprintf("%s on %s: %s", component, h.Label(), p.trouble))
			} else if !p.Disabled && (p.version != target || p.isBehind(target)) {
				problems = append(problems, fmt.Sprintf("%s on %s runs %s, and its config names %q", component, h.Label(), p.version, p.Image))
			}
		}

		return strings.Join(problems, "; "), nil
	})
}

// eachPart yields the components in the order of their upgrade, each with every node that has it.
func eachPart(hosts []*host) iter.Seq2[*host, machineconfig.Component] {
	return func(yield func(*host, machineconfig.Component) bool) {
		for _, stage := range stages {
			for _, h := range hosts {
				if h.parts[stage.component] != nil && !yield(h, stage.component) {
					return
				}
			}
		}
	}
}
