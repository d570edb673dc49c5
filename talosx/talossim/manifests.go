package talossim

import (
	"maps"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"talos-manager/kubex/kubesim"
)

const (
	inventoryAnnotation = "config.k8s.io/owning-inventory"
	deployment          = "Deployment"
	dnsReplicas         = 2
)

// manifest is one of the bootstrap manifests, cut down to the workload in it.
type manifest struct{ id, kind, resource, name, image string }

func (n *Node) manifests() []manifest {
	if n.role != ControlPlane {
		return nil
	}
	var all []manifest
	if image := n.wantedImage(kubeProxy); image != "" {
		all = append(all, manifest{"10-kube-proxy", "DaemonSet", "daemonsets", kubeProxy, image})
	}
	if n.config == nil {
		all = append(all, coreDNS(constants.CoreDNSImage+":"+constants.DefaultCoreDNSVersion))
	} else if dns := n.config.Cluster().CoreDNS(); dns.Enabled() {
		all = append(all, coreDNS(dns.Image()))
	}

	return all
}

func coreDNS(image string) manifest {
	return manifest{"11-core-dns", deployment, "deployments", "coredns", image}
}

func (m manifest) object() map[string]any {
	labels := map[string]any{"k8s-app": m.name}
	spec := map[string]any{
		"selector": map[string]any{"matchLabels": labels},
		"template": map[string]any{
			"metadata": map[string]any{"labels": labels},
			"spec":     map[string]any{"containers": []any{map[string]any{"name": m.name, "image": m.image}}},
		},
	}
	if m.kind == deployment {
		spec["replicas"] = dnsReplicas
	}

	return map[string]any{"apiVersion": "apps/v1", "kind": m.kind, "metadata": map[string]any{"namespace": "kube-system", "name": m.name}, "spec": spec}
}

func bootstrapManifests(n *Node) (items []resource.Resource) {
	for _, m := range n.manifests() {
		items = append(items, with(k8s.NewManifest(k8s.ControlPlaneNamespaceName, m.id), k8s.ManifestSpec{Items: []k8s.SingleManifest{{Object: m.object()}}}))
	}

	return items
}

// createManifests makes the objects that are missing. Like Talos, it never updates one. From 1.13 on it marks them as
// its inventory's, which the Manifests resources do not say.
func (n *Node) createManifests() {
	if n.role != ControlPlane {
		return
	}
	api, keepsInventory := n.kubernetes(), n.release.minor >= minorInventory
	inventory := findObject(api, "v1", "configmaps", constants.KubernetesBootstrapManifestsInventoryName)
	listed, _ := inventory["data"].(map[string]any)
	entries := map[string]any{}
	maps.Copy(entries, listed)

	for _, m := range n.manifests() {
		entries["kube-system_"+m.name+"_apps_"+m.kind] = ""
		if findObject(api, "apps/v1", m.resource, m.name) != nil {
			continue
		}
		object := unstructured.Unstructured{Object: m.object()}
		if keepsInventory {
			object.SetAnnotations(map[string]string{inventoryAnnotation: constants.KubernetesBootstrapManifestsInventoryName})
		}
		if m.kind == deployment {
			object.SetGeneration(1)
			object.Object["status"] = map[string]any{
				"observedGeneration": 1, "replicas": dnsReplicas, "updatedReplicas": dnsReplicas, "readyReplicas": dnsReplicas, "availableReplicas": dnsReplicas,
			}
		}
		api.PutObject(m.resource, object.Object)
	}
	if keepsInventory && len(entries) > len(listed) {
		api.PutObject("configmaps", map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "data": entries,
			"metadata": map[string]any{"namespace": "kube-system", "name": constants.KubernetesBootstrapManifestsInventoryName},
		})
	}
}

// findObject looks in kube-system.
func findObject(api *kubesim.API, apiVersion, resource, name string) map[string]any {
	for _, object := range api.Objects(apiVersion, resource) {
		if metadata, _ := object["metadata"].(map[string]any); metadata["namespace"] == "kube-system" && metadata["name"] == name {
			return object
		}
	}

	return nil
}
