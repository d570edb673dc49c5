package talossim

import (
	"cmp"
	"strings"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"go.yaml.in/yaml/v4"

	"talos-manager/kubex/kubesim"
)

const (
	kubeProxy = "kube-proxy"
	kubelet   = "kubelet"
)

var staticPods = []string{k8s.APIServerID, k8s.ControllerManagerID, k8s.SchedulerID}

// components has each one's usual repository, and the kind of document that sets it up from Talos 1.14 on.
var components = map[string]struct{ repository, kind string }{
	k8s.APIServerID:         {constants.KubernetesAPIServerImage, "KubeAPIServerConfig"},
	k8s.ControllerManagerID: {constants.KubernetesControllerManagerImage, "KubeControllerManagerConfig"},
	k8s.SchedulerID:         {constants.KubernetesSchedulerImage, "KubeSchedulerConfig"},
	kubeProxy:               {constants.KubeProxyImage, "KubeProxyConfig"},
	kubelet:                 {constants.KubeletImage, "KubeletConfig"},
}

// workloads is how far a node's Kubernetes components have followed its configuration.
type workloads struct {
	replaced   map[string]replacement // by component
	crashingOn string
}

// replacement is a component's last change of image.
type replacement struct {
	oldImage string
	at       time.Time
}

// CrashOnImage makes the node's static pods and kubelet crash on any image whose name contains substring, as they
// do on a flag that a new version has removed. With "" they recover.
func (n *Node) CrashOnImage(substring string) {
	n.edit(func() {
		n.crashingOn = substring
		if n.cluster != nil && !n.replaced[kubelet].at.IsZero() {
			n.restartKubelet()
		}
	})
}

func (n *Node) crashes(image string) bool {
	return n.crashingOn != "" && strings.Contains(image, n.crashingOn)
}

// componentImage is what a configuration asks for, or "" if it disables the component.
func (cfg *machineConfig) componentImage(component string) string {
	for _, text := range cfg.unknown {
		var doc struct {
			Kind, Image string
			Enabled     *bool
		}
		if yaml.Unmarshal([]byte(text), &doc) != nil || doc.Kind != components[component].kind {
			continue
		}
		if doc.Enabled != nil && !*doc.Enabled {
			return ""
		}
		if doc.Image != "" {
			return doc.Image
		}
	}

	switch c, m := cfg.Cluster(), cfg.Machine(); {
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

// followImages replaces the components whose image differs from the configuration before.
func (n *Node) followImages(before *machineConfig) {
	for component := range components {
		old := before.componentImage(component)
		if old == n.wantedImage(component) {
			continue
		}
		if n.replaced == nil {
			n.replaced = map[string]replacement{}
		}
		n.replaced[component] = replacement{oldImage: old, at: time.Now()}
		if component == kubelet {
			time.AfterFunc(n.fleet.pace, func() { n.edit(n.restartKubelet) })
		}
	}
}

// restartKubelet has the Node report the new version. One that crashes reports nothing.
func (n *Node) restartKubelet() {
	if n.cluster == nil || n.crashes(n.wantedImage(kubelet)) {
		return
	}
	version := imageVersion(n.wantedImage(kubelet))
	n.kubernetes().UpdateNode(n.nodename(), func(node *kubesim.Node) { node.KubeletVersion = cmp.Or(version, node.KubeletVersion) })
}

// staticPod is the old one, still ready, for a pace after a change; then the new one takes another to start.
func (n *Node) staticPod(component string) (image, waiting string) {
	last := n.replaced[component]
	image = n.wantedImage(component)

	switch age := time.Since(last.at); {
	case age < n.fleet.pace:
		return last.oldImage, ""
	case age < 2*n.fleet.pace:
		return image, "ContainerCreating"
	case n.crashes(image):
		return image, "CrashLoopBackOff"
	default:
		return image, ""
	}
}

// apiServerVersion is that of the pod which runs now.
func (n *Node) apiServerVersion() string {
	image, waiting := n.staticPod(k8s.APIServerID)
	if waiting != "" {
		image = cmp.Or(n.replaced[k8s.APIServerID].oldImage, image)
	}

	return imageVersion(image)
}

func staticPodStatuses(n *Node) (items []resource.Resource) {
	if n.role != ControlPlane || !n.registered {
		return nil
	}
	for _, component := range staticPods {
		image, waiting := n.staticPod(component)
		if image == "" {
			continue
		}
		ready, state := "True", map[string]any{"running": map[string]any{}}
		if waiting != "" {
			ready, state = "False", map[string]any{"waiting": map[string]any{"reason": waiting}}
		}
		status := k8s.NewStaticPodStatus(k8s.NamespaceName, "kube-system/"+component+"-"+n.nodename())
		status.TypedSpec().PodStatus = map[string]any{
			"conditions":        []any{map[string]any{"type": "Ready", "status": ready}},
			"containerStatuses": []any{map[string]any{"name": component, "image": image, "ready": waiting == "", "state": state}},
		}
		items = append(items, status)
	}

	return items
}
