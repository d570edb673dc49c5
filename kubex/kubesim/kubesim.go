// Package kubesim simulates the part of the Kubernetes API that kubex and kubeops call.
//
// An API is a plain http.Handler. Whoever serves it supplies TLS and checks client certificates.
package kubesim

import (
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Node is the state of one simulated Kubernetes node.
type Node struct {
	Name, UUID, BootID string
	// KubeletVersion defaults to the API's version.
	KubeletVersion string
	TalosVersion   string
	// Addresses are served as internal addresses.
	Addresses                     []netip.Addr
	ControlPlane, Ready, Cordoned bool
	// Labels are served besides those that a kubelet and Talos set.
	Labels      map[string]string
	Annotations map[string]string
	// Taints are served besides those that Kubernetes puts on a node that is cordoned or not ready.
	Taints []Taint
	// Conditions are served besides a healthy kubelet's, or in place of the one of their type.
	Conditions []Condition
	// Since is when the kubelet's conditions last changed.
	Since time.Time

	// Architecture defaults to "amd64".
	Architecture, KernelVersion, ContainerRuntime string
	// CPUMillis and Memory, in bytes, are what is allocatable.
	CPUMillis, Memory int64
}

// Taint keeps pods off a node. Effect is "NoSchedule", "PreferNoSchedule" or "NoExecute".
type Taint struct{ Key, Value, Effect string }

// Condition is one aspect of a node's health. Status is "True", "False" or "Unknown".
type Condition struct{ Type, Status, Reason, Message string }

func (n Node) clone() Node {
	n.Addresses = slices.Clone(n.Addresses)
	n.Labels = maps.Clone(n.Labels)
	n.Annotations = maps.Clone(n.Annotations)
	n.Taints = slices.Clone(n.Taints)
	n.Conditions = slices.Clone(n.Conditions)

	return n
}

// API is one cluster's API server and its state. It is safe for concurrent use.
type API struct {
	routes *http.ServeMux

	mu      sync.Mutex
	version string
	nodes   map[string]Node
	// revisions count the changes of each node, and are its resource version.
	revisions  map[string]int
	pods       map[string]Pod
	budgets    map[string]Budget
	daemonSets map[string]bool
	writes     []string

	kinds []kind
	// objects are by "namespace/name", and revision counts their changes.
	objects  map[kind]map[string]*unstructured.Unstructured
	revision int
	// A namespace exists once something has been put into it.
	namespaces map[string]bool

	rollouts Rollouts
	rolling  map[string]bool // Deployments, by key

	runningJobs []*unstructured.Unstructured
	holdJobs    bool
	jobFailure  string
	deprecated  []DeprecatedAPI
	// hang is open while requests get no answer, and nil otherwise.
	hang chan struct{}
}

// New returns an API without nodes that reports a version such as "v1.34.3".
func New(version string) *API {
	api := &API{
		nodes: map[string]Node{}, revisions: map[string]int{},
		pods: map[string]Pod{}, budgets: map[string]Budget{}, daemonSets: map[string]bool{},
		kinds: slices.Clone(builtIn), objects: map[kind]map[string]*unstructured.Unstructured{},
		rolling: map[string]bool{}, namespaces: map[string]bool{"default": true, "kube-system": true},
	}
	api.SetVersion(version)
	api.routes = api.newRoutes()

	return api
}

// PutNode adds a node, or replaces the one of that name.
func (a *API) PutNode(node Node) {
	a.mu.Lock()
	defer a.mu.Unlock()

	if node.KubeletVersion == "" {
		node.KubeletVersion = a.version
	}
	a.storeNode(node)
}

func (a *API) storeNode(node Node) {
	a.nodes[node.Name] = node.clone()
	a.revisions[node.Name]++
	a.stopPods(node.Name)
}

// UpdateNode changes a node, and reports whether it exists. As in Kubernetes, the name cannot
// change. The function must not call the API's methods.
func (a *API) UpdateNode(name string, change func(*Node)) bool {
	a.mu.Lock()
	defer a.mu.Unlock()

	node, ok := a.nodes[name]
	if !ok {
		return false
	}
	change(&node)
	node.Name = name
	a.storeNode(node)

	return true
}

// DeleteNode removes a node, if it exists, and its pods.
func (a *API) DeleteNode(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()

	a.removeNode(name)
}

func (a *API) removeNode(name string) {
	delete(a.nodes, name)
	maps.DeleteFunc(a.pods, func(_ string, pod Pod) bool { return pod.Node == name })
}

// Writes lists, oldest first, the requests that changed something: "cordon NODE", "uncordon NODE",
// "patch NODE" for any other change of a node, "delete NODE", "evict NAMESPACE/POD",
// "create Job NAMESPACE/NAME", "delete Job NAMESPACE/NAME" and "apply KIND NAMESPACE/NAME".
func (a *API) Writes() []string {
	a.mu.Lock()
	defer a.mu.Unlock()

	return slices.Clone(a.writes)
}

// Nodes returns a copy of every node, sorted by name.
func (a *API) Nodes() []Node {
	a.mu.Lock()
	defer a.mu.Unlock()

	nodes := make([]Node, 0, len(a.nodes))
	for _, name := range slices.Sorted(maps.Keys(a.nodes)) {
		nodes = append(nodes, a.nodes[name].clone())
	}

	return nodes
}
