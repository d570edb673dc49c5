package kubeops

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/drain"
)

const podsPerPage = 500

// Blocker is a pod that would hold up a drain.
type Blocker struct {
	// Pod is "namespace/name".
	Pod string
	// Budget is the disruption budget as "namespace/name", several joined by ", ", or "" for a bare pod.
	Budget string
	// Reason continues a sentence that starts with the pod, and names any budget.
	Reason string
}

// String is like "pod shop/db-0 is under the disruption budget shop/db, which allows no disruption".
func (b Blocker) String() string { return "pod " + b.Pod + " " + b.Reason }

// Forecast lists what would block a drain of node now, by pod: budgets that allow no disruption,
// pods under several budgets, and bare pods. It changes nothing.
func (c *Client) Forecast(ctx context.Context, node string) ([]Blocker, error) {
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	pods, err := c.podsToEvict(ctx, node)
	if err != nil {
		return nil, err
	}
	held, err := c.heldByBudgets(ctx, pods)
	if err != nil {
		return nil, err
	}
	blockers := append(barePods(pods), held...)
	slices.SortStableFunc(blockers, func(a, b Blocker) int { return strings.Compare(a.Pod, b.Pod) })

	return blockers, nil
}

// podsToEvict are the node's pods less those of daemon sets and static ones, which stay.
func (c *Client) podsToEvict(ctx context.Context, node string) ([]corev1.Pod, error) {
	if _, err := c.api.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{}); err != nil {
		return nil, c.unlessGone("read the Node "+node, err)
	}
	list, errs := c.drainer(ctx).GetPodsForDeletion(node)
	if len(errs) > 0 {
		return nil, c.conn.Failed("list the pods of "+node, errors.Join(errs...))
	}

	return list.Pods(), nil
}

func (c *Client) drainer(ctx context.Context) *drain.Helper {
	return &drain.Helper{
		Ctx: ctx, Client: evictingOnly{Interface: c.api, ctx: ctx}, Out: io.Discard, ErrOut: io.Discard, ChunkSize: podsPerPage,
		IgnoreAllDaemonSets: true, DeleteEmptyDirData: true,
		GracePeriodSeconds: -1,   // each pod's own
		Force:              true, // barePods decides instead, so that a forecast and a drain agree
	}
}

// barePods are those of the pods to evict that nothing would recreate.
func barePods(pods []corev1.Pod) (blockers []Blocker) {
	for _, pod := range pods {
		switch controller := metav1.GetControllerOf(&pod); {
		case ending(&pod):
		case controller == nil:
			blockers = append(blockers, Blocker{Pod: nameOf(&pod), Reason: "is a bare pod: it has no controller, so nothing would recreate it"})
		case controller.Kind == "DaemonSet" && controller.APIVersion == "apps/v1":
			blockers = append(blockers, Blocker{Pod: nameOf(&pod), Reason: "is a bare pod: its daemon set is gone, so nothing would recreate it"})
		}
	}

	return blockers
}

// heldByBudgets are the pods whose eviction the API server would refuse.
func (c *Client) heldByBudgets(ctx context.Context, pods []corev1.Pod) (blockers []Blocker, err error) {
	byNamespace := map[string][]policyv1.PodDisruptionBudget{}
	for _, pod := range pods {
		if ending(&pod) || pod.Status.Phase == corev1.PodPending {
			continue
		}
		if _, read := byNamespace[pod.Namespace]; !read {
			list, err := c.api.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				return nil, c.conn.Failed("list the disruption budgets in "+pod.Namespace, err)
			}
			byNamespace[pod.Namespace] = list.Items
		}
		if blocker := heldBy(&pod, byNamespace[pod.Namespace]); blocker.Reason != "" {
			blockers = append(blockers, blocker)
		}
	}

	return blockers, nil
}

// heldBy gives no reason if the budgets let the pod go.
func heldBy(pod *corev1.Pod, budgets []policyv1.PodDisruptionBudget) Blocker {
	var names []string
	var budget *policyv1.PodDisruptionBudget
	for _, candidate := range budgets {
		if selector, err := metav1.LabelSelectorAsSelector(candidate.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			names, budget = append(names, nameOf(&candidate)), &candidate
		}
	}

	blocker := Blocker{Pod: nameOf(pod), Budget: strings.Join(names, ", ")}
	switch {
	case len(names) > 1:
		blocker.Reason = "is under several disruption budgets (" + blocker.Budget + "), and Kubernetes evicts no such pod"
	case budget == nil, !ready(pod) && releasesUnready(budget):
	case budget.Status.ObservedGeneration < budget.Generation:
		blocker.Reason = "is under the disruption budget " + blocker.Budget + ", which Kubernetes has not evaluated yet"
	case budget.Status.DisruptionsAllowed <= 0:
		blocker.Reason = "is under the disruption budget " + blocker.Budget + ", which allows no disruption"
	}

	return blocker
}

// releasesUnready reports whether a pod that is not ready may go even if no disruption is allowed.
func releasesUnready(budget *policyv1.PodDisruptionBudget) bool {
	if policy := budget.Spec.UnhealthyPodEvictionPolicy; policy != nil && *policy == policyv1.AlwaysAllow {
		return true
	}

	return budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
}

// ending reports whether the pod has finished or is being deleted, so that evicting it loses nothing.
func ending(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

func nameOf(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }
