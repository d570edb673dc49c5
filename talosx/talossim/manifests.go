package talossim

import (
	"slices"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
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
	return manifest{"11-core-dns", "Deployment", "deployments", "coredns", image}
}

func (m manifest) object() map[string]any {
	labels := map[string]any{"k8s-app": m.name}

	return map[string]any{
		"apiVersion": "apps/v1", "kind": m.kind, "metadata": map[string]any{"namespace": "kube-system", "name": m.name},
		"spec": map[string]any{
			"selector": map[string]any{"matchLabels": labels},
			"template": map[string]any{
				"metadata": map[string]any{"labels": labels},
				"spec":     map[string]any{"containers": []any{map[string]any{"name": m.name, "image": m.image}}},
			},
		},
	}
}

func bootstrapManifests(n *Node) (items []resource.Resource) {
	for _, m := range n.manifests() {
		items = append(items, with(k8s.NewManifest(k8s.ControlPlaneNamespaceName, m.id), k8s.ManifestSpec{Items: []k8s.SingleManifest{{Object: m.object()}}}))
	}

	return items
}

// createManifests makes the objects that are missing. Like Talos, it never updates one.
func (n *Node) createManifests() {
	for _, m := range n.manifests() {
		exists := slices.ContainsFunc(n.kubernetes().Objects("apps/v1", m.resource), func(object map[string]any) bool {
			metadata, _ := object["metadata"].(map[string]any)

			return metadata["namespace"] == "kube-system" && metadata["name"] == m.name
		})
		if !exists {
			n.kubernetes().PutObject(m.resource, m.object())
		}
	}
}
