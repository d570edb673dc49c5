package kubesim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	daemonSet = "DaemonSet"
	mirror    = "Mirror"
)

// Pod is the state of one simulated pod. Once evicted it stops as soon as its node is ready, and nothing replaces it.
type Pod struct {
	// Namespace defaults to "default".
	Namespace, Name, Node string
	Labels                map[string]string
	// Controller is "" for a bare pod, "Mirror" for a static one, or a kind such as "ReplicaSet" or
	// "DaemonSet". The controller has the pod's name.
	Controller string
	// Phase is "Pending", "Succeeded", "Failed", or "" for a pod that runs and is ready.
	Phase string
	// Terminating is set while an evicted pod waits for its kubelet.
	Terminating bool
}

func (p Pod) key() string { return p.Namespace + "/" + p.Name }

func requestedKey(r *http.Request) string {
	return r.PathValue("namespace") + "/" + r.PathValue("name")
}

// PutPod adds a pod, or replaces the one of that namespace and name.
func (a *API) PutPod(pod Pod) {
	a.mu.Lock()
	defer a.mu.Unlock()

	pod.Namespace, pod.Labels = cmp.Or(pod.Namespace, metav1.NamespaceDefault), maps.Clone(pod.Labels)
	a.pods[pod.key()], a.namespaces[pod.Namespace] = pod, true
	if pod.Controller == daemonSet {
		a.daemonSets[pod.key()] = true
	}
}

// Pods returns a copy of every pod, sorted by namespace and name.
func (a *API) Pods() []Pod {
	a.mu.Lock()
	defer a.mu.Unlock()

	return a.sortedPods()
}

func (a *API) sortedPods() (pods []Pod) {
	for _, key := range slices.Sorted(maps.Keys(a.pods)) {
		pod := a.pods[key]
		pod.Labels = maps.Clone(pod.Labels)
		pods = append(pods, pod)
	}

	return pods
}

// stopPods does a kubelet's part of an eviction, which a node that is not ready leaves undone.
func (a *API) stopPods(node string) {
	if a.nodes[node].Ready {
		maps.DeleteFunc(a.pods, func(_ string, pod Pod) bool { return pod.Node == node && pod.Terminating })
	}
}

func daemonSetOf(namespace, name string) appsv1.DaemonSet {
	labels := map[string]string{"app": name}

	return appsv1.DaemonSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: daemonSet},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec("")},
		},
	}
}

func (p Pod) object() corev1.Pod {
	ready := corev1.ConditionFalse
	if p.Phase == "" {
		ready = corev1.ConditionTrue
	}
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name, Labels: p.Labels},
		Spec:       podSpec(p.Node),
		Status: corev1.PodStatus{
			Phase:      cmp.Or(corev1.PodPhase(p.Phase), corev1.PodRunning),
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}},
		},
	}
	if p.Terminating {
		pod.DeletionTimestamp = new(metav1.Now())
	}

	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: p.Controller, Name: p.Name, UID: types.UID(p.key()), Controller: new(true)}
	if p.Controller == mirror {
		owner.APIVersion, owner.Kind, owner.Name = "v1", "Node", p.Node
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: p.Name}
	}
	if p.Controller != "" {
		pod.OwnerReferences = []metav1.OwnerReference{owner}
	}

	return pod
}

func podSpec(node string) corev1.PodSpec {
	return corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Image: "registry.example/main"}}}
}
