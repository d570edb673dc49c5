package kubesim

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Budget is a pod disruption budget.
type Budget struct {
	// Namespace defaults to "default".
	Namespace, Name string
	// Selector lists the labels of the pods that it covers. If empty, it covers the whole namespace.
	Selector map[string]string
	// Allowed is how many disruptions it allows. Evictions do not use it up, as if each pod were replaced at once.
	Allowed int32
}

// PutBudget adds a budget, or replaces the one of that namespace and name.
func (a *API) PutBudget(budget Budget) {
	a.mu.Lock()
	defer a.mu.Unlock()

	budget.Namespace, budget.Selector = cmp.Or(budget.Namespace, metav1.NamespaceDefault), maps.Clone(budget.Selector)
	a.budgets[budget.Namespace+"/"+budget.Name] = budget
	a.namespaces[budget.Namespace] = true
}

func (a *API) budgetsIn(namespace string) (budgets []Budget) {
	for _, key := range slices.Sorted(maps.Keys(a.budgets)) {
		if a.budgets[key].Namespace == namespace {
			budgets = append(budgets, a.budgets[key])
		}
	}

	return budgets
}

func (b Budget) object() policyv1.PodDisruptionBudget {
	return policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: b.Name, Generation: 1},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: b.Selector}},
		Status:     policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, DisruptionsAllowed: b.Allowed},
	}
}

func (a *API) evictPod(r *http.Request, body []byte) (any, *apierrors.StatusError) {
	var eviction policyv1.Eviction
	if err := json.Unmarshal(body, &eviction); err != nil || eviction.Name != r.PathValue("name") {
		return nil, apierrors.NewBadRequest("the body is not an eviction of the pod in the URL")
	}
	if eviction.DeleteOptions != nil && len(eviction.DeleteOptions.DryRun) > 0 {
		return nil, apierrors.NewBadRequest("dryRun is not simulated")
	}
	pod, exists := a.pods[requestedKey(r)]
	if !exists {
		return nil, apierrors.NewNotFound(corev1.Resource("pods"), eviction.Name)
	}

	if !pod.Terminating {
		if refusal := a.checkBudgets(pod); refusal != nil {
			return nil, refusal
		}
		pod.Terminating = true
		a.pods[pod.key()] = pod
		a.writes = append(a.writes, "evict "+pod.key())
		a.stopPods(pod.Node)
	}

	return success(), nil
}

// checkBudgets protects only pods that run.
func (a *API) checkBudgets(pod Pod) *apierrors.StatusError {
	covering := slices.DeleteFunc(a.budgetsIn(pod.Namespace), func(budget Budget) bool {
		return !labels.SelectorFromSet(budget.Selector).Matches(labels.Set(pod.Labels))
	})

	switch {
	case pod.Phase != "", len(covering) == 0:
		return nil
	case len(covering) > 1:
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	case covering[0].Allowed <= 0:
		refusal := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{
			Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget " + covering[0].Name + " allows no disruption",
		}}

		return refusal
	default:
		return nil
	}
}
