package talosops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"

	"talos-manager/talosx/internal/apid"
)

// PullKubelet has the node fetch a kubelet's image, which Talos keeps apart from those of pods.
func (c *Client) PullKubelet(ctx context.Context, image string) error {
	_, err := c.pull(ctx, image, systemImages())
	return err
}

// StaticPod is what a control plane's kubelet says of one of its static pods.
type StaticPod struct {
	// Image is what the container runs. The runtime may give a bare digest for an image that was pinned to one.
	Image string
	Ready bool
	// Reason is why the container does not run, such as "CrashLoopBackOff", or empty.
	Reason string
}

// StaticPods returns the static pods in kube-system by the name of their container, such as "kube-apiserver".
// It needs no API server. Talos refreshes them every few seconds, and lists none while the kubelet restarts.
func (c *Client) StaticPods(ctx context.Context) (map[string]StaticPod, error) {
	statuses, err := apid.List[*k8s.StaticPodStatus](ctx, c.conn, k8s.NamespaceName, k8s.StaticPodStatusType)
	if err != nil {
		return nil, fmt.Errorf("read the static pods: %w", err)
	}

	pods := map[string]StaticPod{}
	for _, status := range statuses {
		containers, err := apid.Containers(c.conn, status)
		if err != nil {
			return nil, err
		}
		for _, container := range containers {
			if strings.HasPrefix(status.Metadata().ID(), "kube-system/"+container.Name+"-") {
				pods[container.Name] = StaticPod{Image: apid.Clean(container.Image), Ready: container.Ready, Reason: apid.Clean(container.Reason())}
			}
		}
	}
	return pods, nil
}

// Manifest is a group of Kubernetes objects that Talos derives from a control plane's config. It may hold Secrets.
type Manifest struct {
	Name    string
	Objects []map[string]any
}

// Manifests returns a control plane's bootstrap manifests, by name. Talos creates
// their objects where they are missing, and never updates one.
func (c *Client) Manifests(ctx context.Context) ([]Manifest, error) {
	resources, err := apid.List[*k8s.Manifest](ctx, c.conn, k8s.ControlPlaneNamespaceName, k8s.ManifestType)
	if err != nil {
		return nil, fmt.Errorf("read the bootstrap manifests: %w", err)
	}

	manifests := make([]Manifest, len(resources))
	for i, resource := range resources {
		manifests[i].Name = apid.Clean(resource.Metadata().ID())
		for _, item := range resource.TypedSpec().Items {
			manifests[i].Objects = append(manifests[i].Objects, item.Object)
		}
	}
	slices.SortFunc(manifests, func(a, b Manifest) int { return strings.Compare(a.Name, b.Name) })
	return manifests, nil
}
