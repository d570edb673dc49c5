package preflight

import (
	"slices"
	"strings"

	"talos-manager/collections/intent"
)

// component is a program of Kubernetes that a config sets up.
type component struct {
	name string
	// section and kind are where it is set up: in the v1alpha1 document, or from Talos 1.14 on in its own.
	section, kind string
	disabledPath  string
}

var (
	kubelet           = component{"kubelet", "machine.kubelet", "KubeletConfig", ""}
	apiServer         = component{"kube-apiserver", "cluster.apiServer", "KubeAPIServerConfig", ""}
	controllerManager = component{
		"kube-controller-manager", "cluster.controllerManager", "KubeControllerManagerConfig", "machine.controlPlane.controllerManager.disabled",
	}
	scheduler = component{"kube-scheduler", "cluster.scheduler", "KubeSchedulerConfig", "machine.controlPlane.scheduler.disabled"}
	proxy     = component{"kube-proxy", "cluster.proxy", "KubeProxyConfig", "cluster.proxy.disabled"}

	components = []component{apiServer, controllerManager, scheduler, proxy, kubelet}
)

// reservedArgs are those that Talos sets itself. With one of them in extraArgs it does not render the component.
var reservedArgs = map[component][]string{
	kubelet: {"bootstrap-kubeconfig", "kubeconfig", "container-runtime", "container-runtime-endpoint", "config", "cert-dir"},
	apiServer: {
		"etcd-servers", "client-ca-file", "requestheader-client-ca-file", "proxy-client-cert-file", "proxy-client-key-file",
		"encryption-provider-config", "etcd-cafile", "etcd-certfile", "etcd-keyfile", "kubelet-client-certificate", "kubelet-client-key",
		"service-account-key-file", "service-account-signing-key-file", "tls-cert-file", "tls-private-key-file", "authorization-config",
	},
	controllerManager: {
		"cluster-signing-cert-file", "cluster-signing-key-file", "authentication-kubeconfig", "authorization-kubeconfig", "root-ca-file",
		"service-account-private-key-file",
	},
	scheduler: {"kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig", "config"},
	proxy:     {"kubeconfig"},
}

func (k component) paths(field string) []string {
	return []string{k.section + "." + field, k.kind + ":" + field}
}

func (k component) argPaths(names ...string) []string {
	var paths []string
	for _, name := range names {
		paths = append(paths, k.paths("extraArgs."+name)...)
	}

	return paths
}

func (k component) args(c config) []string { return first(c.all(k.paths("extraArgs")...)).names() }

// listArg splits the value of an argument such as feature-gates, and leaves out what follows "=" in each item.
func (k component) listArg(c config, name string) []string {
	var items []string

	for item := range strings.SplitSeq(strings.Join(c.texts(k.argPaths(name)...), ","), ",") {
		if item, _, _ = strings.Cut(strings.TrimSpace(item), "="); item != "" {
			items = append(items, item)
		}
	}

	return items
}

func (k component) runsWith(c config) bool {
	if k == kubelet {
		return c != nil
	}

	disabled := k.disabledPath != "" && c.isOn(k.disabledPath) || first(c.all(k.kind+":")).isOff("enabled")

	return c.isControlPlane() && !disabled
}

// checkComponents rejects settings that pass validation, and with which a component never starts.
func checkComponents(s *parsedNode, _ cluster) []issue {
	return s.introduced(func(c config) []issue {
		var issues []issue

		for _, k := range components {
			for _, name := range k.args(c) {
				switch {
				case !k.runsWith(c):
				case slices.Contains(reservedArgs[k], name):
					issues = append(issues, block(intent.FailsAtBoot, "the extraArgs of %s have %s, which Talos sets itself, so it would not start %[1]s.", k.name, name))
				case strings.HasPrefix(name, "-"):
					issues = append(issues, block(intent.FailsAtBoot, "the extraArgs of %s have %s. Talos adds the dashes itself, so %[1]s would refuse it.", k.name, name))
				}
			}
		}

		return slices.Concat(issues, s.checkKubeletSettings(c), checkKubeletLabels(c),
			s.checkSubnets(c, intent.FailsAtBoot, "the kubelet", "machine.kubelet.nodeIP.validSubnets", "KubeNodeConfig:nodeIP.validSubnets"))
	})
}
