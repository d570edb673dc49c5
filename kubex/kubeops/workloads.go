package kubeops

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Workload is a Deployment, DaemonSet or StatefulSet as the cluster has it.
type Workload struct {
	// Name is like "Deployment kube-system/coredns".
	Name string
	// Generation changes with the workload's spec.
	Generation int64
	// Pending says what is left of its rollout, and is empty once that is done.
	Pending string
}

// Workloads reads those of objects that are workloads and exist.
func (c *Client) Workloads(ctx context.Context, objects []map[string]any) ([]Workload, error) {
	var workloads []Workload
	for _, content := range objects {
		kind := (&unstructured.Unstructured{Object: content}).GroupVersionKind()
		if kind.Group != "apps" || !slices.Contains([]string{"Deployment", "DaemonSet", "StatefulSet"}, kind.Kind) {
			continue
		}
		live, err := c.liveOf(ctx, content)
		if err != nil {
			return nil, err
		}
		if object := (&unstructured.Unstructured{Object: live}); live != nil {
			workloads = append(workloads, Workload{Name: labelOf(object), Generation: object.GetGeneration(), Pending: pendingOf(object)})
		}
	}

	return workloads, nil
}

func pendingOf(workload *unstructured.Unstructured) string {
	status := func(field string) int64 {
		n, _, _ := unstructured.NestedInt64(workload.Object, "status", field)

		return n
	}
	wanted, given, _ := unstructured.NestedInt64(workload.Object, "spec", "replicas")
	if !given {
		wanted = 1
	}
	updated, available, existing := status("updatedReplicas"), status("availableReplicas"), status("replicas")
	if workload.GetKind() == "DaemonSet" {
		wanted, updated, available = status("desiredNumberScheduled"), status("updatedNumberScheduled"), status("numberAvailable")
	}

	switch kept := keptBack(workload.Object, wanted); {
	case status("observedGeneration") < workload.GetGeneration():
		return fmt.Sprintf("the rollout of %s has not begun", workload.GetName())
	case updated < wanted-kept || available < wanted:
		return fmt.Sprintf("of %d pods of %s, %d are up to date and %d available", wanted, workload.GetName(), updated, available)
	case kept == 0 && existing > updated:
		// The old pods may be all that is available.
		return fmt.Sprintf("%s still has %d old pods", workload.GetName(), existing-updated)
	default:
		return ""
	}
}

// keptBack counts the pods that the workload's controller is told to leave as they are.
func keptBack(workload map[string]any, wanted int64) int64 {
	strategy, _, _ := unstructured.NestedString(workload, "spec", "updateStrategy", "type")
	if paused, _, _ := unstructured.NestedBool(workload, "spec", "paused"); paused || strategy == "OnDelete" {
		return wanted
	}
	partition, _, _ := unstructured.NestedInt64(workload, "spec", "updateStrategy", "rollingUpdate", "partition")

	return partition
}
