package kubeupgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/kubex/kubeops"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

const (
	systemNamespace = "kube-system"
	proxyName       = "DaemonSet " + systemNamespace + "/" + string(machineconfig.Proxy)
	// inventoryFrom is the first Talos that keeps an inventory of its manifests' objects.
	inventoryFrom = "v1.13.0-0"
)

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

// applyManifests applies the bootstrap manifests, which is the only way that kube-proxy, CoreDNS and Flannel are updated.
// It is idempotent.
func applyManifests(ctx context.Context, exec *steps.Execution, step intent.Step, _ intent.Node) error {
	if err := checkRelease(exec, step.Args[argVersion]); err != nil {
		return err
	}

	manifests, err := plannedManifests(ctx, exec, step)
	if err != nil {
		return err
	}

	return exec.WithKubernetes(ctx, func(api *kubeops.Client) error {
		objects, apply := objectsOf(manifests), api.Apply
		if keepsInventory(exec.Plan) {
			apply = api.ApplyBootstrap
		}

		stuck, err := noteStuck(ctx, exec, api, step, objects)
		if err != nil {
			return err
		}

		changed, err := apply(ctx, objects)

		summary := "No object was changed"
		if len(changed) > 0 {
			summary = "Changed " + strings.Join(changed, ", ")
		}

		if err == nil {
			err = awaitWorkloads(ctx, exec, api, objects, stuck)
		}

		if err != nil {
			return fmt.Errorf("%w. %s", err, summary)
		}

		exec.Say(ctx, "%s", summary)

		return nil
	})
}

func keepsInventory(plan *intent.Plan) bool {
	return slices.ContainsFunc(steps.ControlPlanes(plan.Nodes), func(node intent.Node) bool { return versions.Compare(node.TalosVersion, inventoryFrom) >= 0 })
}

// checkOwners detects at planning time the ownership conflicts that would make applyManifests fail.
func checkOwners(ctx context.Context, exec *steps.Execution, plan *intent.Plan, manifests []talosops.Manifest) error {
	if !keepsInventory(plan) {
		return nil
	}

	api, err := exec.Kubernetes(ctx)
	if err != nil {
		return err
	}
	defer api.Close()

	return api.CheckBootstrap(ctx, objectsOf(manifests))
}

// plannedManifests reads them from the control plane whose manifests the plan listed.
func plannedManifests(ctx context.Context, exec *steps.Execution, step intent.Step) ([]talosops.Manifest, error) {
	i := slices.IndexFunc(exec.Plan.Nodes, func(node intent.Node) bool { return node.Machine == step.Args[argSource] })
	if i < 0 || !exec.MayTouch(exec.Plan.Nodes[i]) {
		return nil, steps.PlanOutdated("the manifests are to come from a machine that this intent does not cover")
	}

	client, _, err := exec.Open(ctx, exec.Plan.Nodes[i])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", exec.Plan.Nodes[i].Label(), err)
	}
	defer client.Close()

	// The manifests hold secrets of the config, which an error must not show.
	if _, err := readConfigs(ctx, exec, client); err != nil {
		return nil, err
	}

	manifests, err := client.Manifests(ctx)
	if names := manifestNames(manifests); err == nil && names != step.Args[argManifests] {
		return nil, steps.PlanOutdated("the bootstrap manifests are now [%s]", names)
	}

	return manifests, err
}

func revisionOf(workload kubeops.Workload) string {
	return fmt.Sprintf("%s@%d", workload.Name, workload.Generation)
}

// noteStuck lists the revisions that had not rolled out before the step's first try. A retry's apply changes nothing, so
// only this note distinguishes what the step must wait for from what was already broken.
func noteStuck(ctx context.Context, exec *steps.Execution, api *kubeops.Client, step intent.Step, objects []map[string]any) ([]string, error) {
	note := exec.Note(step.ID)

	if note == "" {
		workloads, err := api.Workloads(ctx, objects)
		if err != nil {
			return nil, err
		}

		note = "stuck before:"

		for _, workload := range workloads {
			if workload.Pending != "" {
				note += "\n" + revisionOf(workload)
			}
		}
	}

	return strings.Split(note, "\n"), exec.SetNote(ctx, step.ID, note)
}

// awaitWorkloads waits until each workload has rolled out, except unchanged ones that were already stuck. It always waits
// for kube-proxy.
func awaitWorkloads(ctx context.Context, exec *steps.Execution, api *kubeops.Client, objects []map[string]any, stuck []string) error {
	return exec.WaitUntil(ctx, exec.Timing.Reboot, func() (string, error) {
		workloads, err := api.Workloads(ctx, objects)
		if err != nil {
			return err.Error(), nil
		}

		var pending []string

		for _, workload := range workloads {
			if workload.Pending != "" && (workload.Name == proxyName || !slices.Contains(stuck, revisionOf(workload))) {
				pending = append(pending, workload.Pending)
			}
		}

		return strings.Join(pending, "; "), nil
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
