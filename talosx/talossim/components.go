package talossim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"go.yaml.in/yaml/v4"

	"talos-manager/kubex/kubesim"
)

const (
	kubeProxy = "kube-proxy"
	kubelet   = "kubelet"
	// kubernetesSecrets is an input of every static pod.
	kubernetesSecrets = "secrets"
	// unknownFlag starts the name of a flag that no component has. Others count as known unless they were removed.
	unknownFlag = "no-such-"
)

// components has each one's usual repository, and the kind of document that sets it up from Talos 1.14 on.
var components = map[string]struct{ repository, kind string }{
	k8s.APIServerID:         {constants.KubernetesAPIServerImage, "KubeAPIServerConfig"},
	k8s.ControllerManagerID: {constants.KubernetesControllerManagerImage, "KubeControllerManagerConfig"},
	k8s.SchedulerID:         {constants.KubernetesSchedulerImage, "KubeSchedulerConfig"},
	kubeProxy:               {constants.KubeProxyImage, "KubeProxyConfig"},
	kubelet:                 {constants.KubeletImage, "KubeletConfig"},
}

// removedFlags has, by component, the first minor version of Kubernetes that lacks a flag.
var removedFlags = map[string]map[string]uint64{
	k8s.APIServerID: {"service-account-api-audiences": 25, "master-service-namespace": 26, "cloud-config": 33},
	k8s.ControllerManagerID: {
		"enable-taint-manager": 27, "pod-eviction-timeout": 27, "volume-host-cidr-denylist": 31, "volume-host-allow-local-loopback": 31,
		"horizontal-pod-autoscaler-upscale-delay": 31, "horizontal-pod-autoscaler-downscale-delay": 31,
	},
	kubelet: {
		"container-runtime": 27, "keep-terminated-pod-volumes": 31, "iptables-masquerade-bit": 31, "iptables-drop-bit": 31,
		"cloud-config": 34, "pod-infra-container-image": 35,
	},
}

// workloads is how far a node's Kubernetes components have followed its configuration.
type workloads struct {
	pods         map[string]*staticPod // by component; nil until etcd is healthy
	inputChanges map[string]int        // since the pods were first made
	podStarts    map[string]int
	kubeletDown  bool
	crashingOn   string
}

// CrashOnImage makes the node's static pods and kubelet crash on any image whose name contains substring, as they
// do on a flag that a new version has removed. With "" they recover.
func (n *Node) CrashOnImage(substring string) {
	n.edit(func() {
		n.crashingOn = substring
		if n.cluster != nil && n.kubeletDown != n.kubeletCrashes() {
			n.restartKubelet()
		}
	})
}

func (n *Node) crashesOn(image string) bool {
	return n.crashingOn != "" && strings.Contains(image, n.crashingOn)
}

// componentDocument is a component's own document, which machinery does not know yet.
type componentDocument struct {
	Kind, Image string
	Enabled     *bool
	ExtraArgs   map[string]any `yaml:"extraArgs"`
	Rest        map[string]any `yaml:",inline"`
}

func (cfg *machineConfig) documentOf(component string) componentDocument {
	for _, text := range cfg.unknown {
		var doc componentDocument
		if yaml.Unmarshal([]byte(text), &doc) == nil && doc.Kind == components[component].kind {
			return doc
		}
	}

	return componentDocument{}
}

// componentImage is what a configuration asks for, or "" if it disables the component.
func (cfg *machineConfig) componentImage(component string) string {
	switch c, m, doc := cfg.Cluster(), cfg.Machine(), cfg.documentOf(component); {
	case doc.Enabled != nil && !*doc.Enabled:
		return ""
	case doc.Image != "":
		return doc.Image
	case component == kubelet:
		return m.Kubelet().Image()
	case component == k8s.APIServerID:
		return c.APIServer().Image()
	case component == k8s.ControllerManagerID && !m.Controlplane().ControllerManager().Disabled():
		return c.ControllerManager().Image()
	case component == k8s.SchedulerID && !m.Controlplane().Scheduler().Disabled():
		return c.Scheduler().Image()
	case component == kubeProxy && c.Proxy().Enabled():
		return c.Proxy().Image()
	default:
		return ""
	}
}

// wantedImage also serves a member whose configuration has not been made yet.
func (n *Node) wantedImage(component string) string {
	if n.config == nil {
		return components[component].repository + ":" + n.cluster.kubernetesVersion
	}

	return n.config.componentImage(component)
}

// hasBadFlag reports whether the component would exit at once on the running configuration.
func (n *Node) hasBadFlag(component string) bool {
	cfg := n.config
	if cfg == nil {
		return false
	}
	args := map[string]func() map[string][]string{
		kubelet: cfg.Machine().Kubelet().ExtraArgs, k8s.APIServerID: cfg.Cluster().APIServer().ExtraArgs,
		k8s.ControllerManagerID: cfg.Cluster().ControllerManager().ExtraArgs, k8s.SchedulerID: cfg.Cluster().Scheduler().ExtraArgs,
	}[component]()
	flags := slices.AppendSeq(slices.Collect(maps.Keys(args)), maps.Keys(cfg.documentOf(component).ExtraArgs))
	version, _ := semver.ParseTolerant(imageVersion(cfg.componentImage(component)))

	return slices.ContainsFunc(flags, func(flag string) bool {
		since, removed := removedFlags[component][flag]

		return strings.HasPrefix(flag, unknownFlag) || (removed && version.Minor >= since)
	})
}

// inputsOf is all that Talos makes a component, or Kubernetes's secrets, from.
func (cfg *machineConfig) inputsOf(part string) string {
	c := cmp.Or(cfg.RawV1Alpha1().ClusterConfig, &v1alpha1.ClusterConfig{})
	network, prism, cloud := cfg.Cluster().Network(), cfg.Machine().Features().KubePrism(), cfg.Cluster().ExternalCloudProvider().Enabled()
	inputs := map[string][]any{
		k8s.APIServerID:         {c.APIServerConfig, cloud, cfg.Machine().Kubelet().SkipNodeRegistration()},
		k8s.ControllerManagerID: {c.ControllerManagerConfig, cloud, network.PodCIDRs()},
		k8s.SchedulerID:         {c.SchedulerConfig},
		kubelet:                 {cfg.RawV1Alpha1().MachineConfig.MachineKubelet},
		kubernetesSecrets: {
			c.ClusterName, c.ControlPlane, c.ClusterCA, c.ClusterAcceptedCAs, c.ClusterAggregatorCA, c.ClusterServiceAccount, c.BootstrapToken,
			c.ClusterAESCBCEncryptionSecret, c.ClusterSecretboxEncryptionSecret, cfg.Cluster().CertSANs(), network.DNSDomain(), network.ServiceCIDRs(),
			prism.Enabled(), prism.Port(),
		},
	}[part]
	if part != kubernetesSecrets {
		inputs = append(inputs, cfg.componentImage(part), cfg.documentOf(part))
	}
	text, err := yaml.Marshal(inputs)

	return fmt.Sprint(string(text), err)
}

// podAnnotations change at once with the configuration, and any change replaces the pod. The API server's
// files are rendered together with the scheduler's, so it has the scheduler's version in it.
func (n *Node) podAnnotations(component string) map[string]any {
	version := func(part string) string { return strconv.Itoa(1 + n.inputChanges[part]) }
	annotations := map[string]any{
		constants.AnnotationStaticPodConfigVersion: version(component), constants.AnnotationStaticPodSecretsVersion: version(kubernetesSecrets),
	}
	if component == k8s.APIServerID {
		annotations[constants.AnnotationStaticPodConfigFileVersion] = "111" + version(k8s.SchedulerID)
	}

	return annotations
}

// followComponents restarts those that differ from the configuration before. Another kubelet replaces every static pod.
func (n *Node) followComponents(before *machineConfig) {
	if before.inputsOf(kubelet) != n.config.inputsOf(kubelet) {
		c := n.cluster
		n.meanwhile(func() bool { return n.cluster == c }, step{do: n.restartKubelet})
	}
	if n.pods == nil {
		return
	}
	for _, part := range append([]string{kubernetesSecrets}, staticPods...) {
		if before.inputsOf(part) != n.config.inputsOf(part) {
			n.inputChanges[part]++
		}
	}
	upgraded := before.componentImage(kubelet) != n.wantedImage(kubelet)
	for component, pod := range n.pods {
		if upgraded || !maps.Equal(pod.annotations, n.podAnnotations(component)) {
			n.replacePod(pod)
		}
	}
}

func (n *Node) kubeletCrashes() bool {
	return n.crashesOn(n.wantedImage(kubelet)) || n.hasBadFlag(kubelet)
}

// restartKubelet has the Node report the new version. One that crashes reports nothing.
func (n *Node) restartKubelet() {
	if n.kubeletDown = n.kubeletCrashes(); n.kubeletDown {
		return
	}
	version := imageVersion(n.wantedImage(kubelet))
	n.kubernetes().UpdateNode(n.nodename(), func(node *kubesim.Node) { node.KubeletVersion = cmp.Or(version, node.KubeletVersion) })
}
