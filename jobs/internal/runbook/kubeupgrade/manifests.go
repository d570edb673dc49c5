package kubeupgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/kubex/kubeops"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

const systemNamespace = "kube-system"

func manifestNames(manifests []talosops.Manifest) string {
	var names []string
	for _, manifest := range manifests {
		names = append(names, manifest.Name)
	}

	return strings.Join(names, ", ")
}

func objectsOf(manifests []talosops.Manifest) []map[string]any {
	var objects []map[string]any
	for _, manifest := range manifests {
		objects = append(objects, manifest.Objects...)
	}

	return objects
}

// applyManifests is all that updates kube-proxy, CoreDNS and Flannel. Applying twice changes nothing twice.
func applyManifests(ctx context.Context, job *kit.Job, step intent.Step, _ intent.Node) error {
	if err := checkRelease(job, step.Args[argVersion]); err != nil {
		return err
	}

	manifests, err := plannedManifests(ctx, job, step)
	if err != nil {
		return err
	}

	return job.WithKubernetes(ctx, func(api *kubeops.Client) error {
		if err := job.Remember(ctx, actionManifests, step.Args[argVersion]); err != nil {
			return err
		}

		changed, err := api.Apply(ctx, objectsOf(manifests))

		summary := "No object was changed"
		if len(changed) > 0 {
			summary = "Changed " + strings.Join(changed, ", ")
		}

		if err == nil {
			err = awaitProxy(ctx, job, api, proxyIn(manifests).image())
		}

		if err != nil {
			return fmt.Errorf("%w. %s", err, summary)
		}

		job.Say(ctx, "%s", summary)

		return nil
	})
}

// plannedManifests reads them from the control plane whose manifests the plan listed.
func plannedManifests(ctx context.Context, job *kit.Job, step intent.Step) ([]talosops.Manifest, error) {
	i := slices.IndexFunc(job.Plan.Nodes, func(node intent.Node) bool { return node.Machine == step.Args[argSource] })
	if i < 0 || !job.MayTouch(job.Plan.Nodes[i]) {
		return nil, kit.Void("the manifests are to come from a machine that this intent does not cover")
	}

	client, _, err := job.Open(ctx, job.Plan.Nodes[i])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", job.Plan.Nodes[i].Label(), err)
	}
	defer client.Close()

	// The manifests hold secrets of the config, which an error must not show.
	if _, err := readConfigs(ctx, job, client); err != nil {
		return nil, err
	}

	manifests, err := client.Manifests(ctx)
	if names := manifestNames(manifests); err == nil && names != step.Args[argManifests] {
		return nil, kit.Void("the bootstrap manifests are now [%s]", names)
	}

	return manifests, err
}

// awaitProxy waits until every node runs image as its kube-proxy. Without an image, Talos does not manage that.
func awaitProxy(ctx context.Context, job *kit.Job, api *kubeops.Client, image string) error {
	if image == "" {
		return nil
	}

	return job.Until(ctx, job.Timing.Reboot, func() (string, error) {
		switch proxy, err := readProxy(ctx, api); {
		case err != nil:
			return err.Error(), nil
		case proxy.image() != image:
			return "the DaemonSet kube-proxy does not name " + image, nil
		default:
			return proxy.rollout(), nil
		}
	})
}

// proxySet is kube-proxy's DaemonSet, or nil if there is none.
type proxySet map[string]any

func proxyIn(manifests []talosops.Manifest) proxySet { return findProxy(objectsOf(manifests)) }

func readProxy(ctx context.Context, api *kubeops.Client) (proxySet, error) {
	sets, err := api.List(ctx, kubeops.Resource{APIVersion: "apps/v1", Resource: "daemonsets", Namespace: systemNamespace})

	return findProxy(sets), err
}

func findProxy(objects []map[string]any) proxySet {
	for _, content := range objects {
		object := unstructured.Unstructured{Object: content}
		if object.GetKind() == "DaemonSet" && object.GetNamespace() == systemNamespace && object.GetName() == string(machineconfig.Proxy) {
			return content
		}
	}

	return nil
}

func (p proxySet) image() string {
	containers, _, _ := unstructured.NestedSlice(p, "spec", "template", "spec", "containers")
	for _, item := range containers {
		if container, _ := item.(map[string]any); container["name"] == string(machineconfig.Proxy) {
			image, _ := container["image"].(string)

			return image
		}
	}

	return ""
}

// rollout says what is left of it, or nothing.
func (p proxySet) rollout() string {
	count := func(path ...string) int64 {
		n, _, _ := unstructured.NestedInt64(p, path...)

		return n
	}

	wanted, updated, available := count("status", "desiredNumberScheduled"), count("status", "updatedNumberScheduled"), count("status", "numberAvailable")

	switch {
	case count("status", "observedGeneration") < count("metadata", "generation"):
		return "the rollout of kube-proxy has not begun"
	case updated < wanted || available < wanted:
		return fmt.Sprintf("of %d pods of kube-proxy, %d are up to date and %d available", wanted, updated, available)
	default:
		return ""
	}
}
