package kubex

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"

	// A kubelet says what it likes of its Node. This much is kept.
	maxName    = 253
	maxKey     = 317 // of a label or a taint, with its prefix
	maxMessage = 1024
	maxListed  = 64 // addresses, conditions and taints, each
	maxLabels  = 500
)

// Node is what Kubernetes knows of one machine.
type Node struct {
	Name string `json:"name"`
	// UUID is the system UUID that the kubelet claims, in lower case.
	UUID           string `json:"uuid"`
	KubeletVersion string `json:"kubelet_version"`
	// Addresses holds the internal addresses, then the external ones.
	Addresses    []netip.Addr `json:"addresses"`
	ControlPlane bool         `json:"control_plane"`
	// Ready is false also when the condition is unknown or missing.
	Ready    bool `json:"ready"`
	Cordoned bool `json:"cordoned"`

	OSImage          string `json:"os_image"`
	KernelVersion    string `json:"kernel_version"`
	ContainerRuntime string `json:"container_runtime"`
	Architecture     string `json:"architecture"`
	// Conditions are sorted by type, and Taints by key. Neither they nor Labels are ever nil.
	Conditions  []Condition       `json:"conditions"`
	Taints      []Taint           `json:"taints"`
	Labels      map[string]string `json:"labels"`
	Allocatable Allocatable       `json:"allocatable"`
}

// Condition is one aspect of a node's health, such as "Ready" or "DiskPressure".
type Condition struct {
	Type string `json:"type"`
	// Status is "True", "False" or "Unknown".
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Since is when the status last changed, in UTC.
	Since time.Time `json:"since,omitzero"`
}

// Taint keeps pods that do not tolerate it off a node.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

// Allocatable is how much of a node pods may ask for. Memory is in bytes.
type Allocatable struct {
	CPUMillis int64 `json:"cpu_millis"`
	Memory    int64 `json:"memory"`
	Pods      int64 `json:"pods"`
}

func nodeOf(node *corev1.Node) Node {
	_, controlPlane := node.Labels[controlPlaneLabel]
	info, allocatable := node.Status.NodeInfo, node.Status.Allocatable

	return Node{
		Name:           cut(node.Name, maxName),
		UUID:           cut(strings.ToLower(info.SystemUUID), maxName),
		KubeletVersion: cut(info.KubeletVersion, maxName),
		Addresses:      addressesOf(node),
		ControlPlane:   controlPlane,
		Cordoned:       node.Spec.Unschedulable,
		Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
		OSImage:          cut(info.OSImage, maxName),
		KernelVersion:    cut(info.KernelVersion, maxName),
		ContainerRuntime: cut(info.ContainerRuntimeVersion, maxName),
		Architecture:     cut(info.Architecture, maxName),
		Conditions:       conditionsOf(node),
		Taints:           taintsOf(node),
		Labels:           labelsOf(node),
		Allocatable: Allocatable{
			CPUMillis: allocatable.Cpu().MilliValue(),
			Memory:    allocatable.Memory().Value(),
			Pods:      allocatable.Pods().Value(),
		},
	}
}

func labelsOf(node *corev1.Node) map[string]string {
	labels := map[string]string{}
	for _, key := range firstOf(slices.Sorted(maps.Keys(node.Labels)), maxLabels) {
		labels[cut(key, maxKey)] = cut(node.Labels[key], maxName)
	}

	return labels
}

func conditionsOf(node *corev1.Node) []Condition {
	conditions := []Condition{}
	for _, c := range firstOf(node.Status.Conditions, maxListed) {
		conditions = append(conditions, Condition{
			Type: cut(string(c.Type), maxKey), Status: cut(string(c.Status), maxName), Reason: cut(c.Reason, maxName),
			Message: cut(c.Message, maxMessage), Since: c.LastTransitionTime.UTC(),
		})
	}
	slices.SortStableFunc(conditions, func(a, b Condition) int { return cmp.Compare(a.Type, b.Type) })

	return conditions
}

func taintsOf(node *corev1.Node) []Taint {
	taints := []Taint{}
	for _, taint := range firstOf(node.Spec.Taints, maxListed) {
		taints = append(taints, Taint{Key: cut(taint.Key, maxKey), Value: cut(taint.Value, maxName), Effect: cut(string(taint.Effect), maxName)})
	}
	slices.SortFunc(taints, func(a, b Taint) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect)) })

	return taints
}

func addressesOf(node *corev1.Node) []netip.Addr {
	var addresses []netip.Addr
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		for _, entry := range node.Status.Addresses {
			if entry.Type != kind {
				continue
			}
			// A dual-stack pair is sometimes written as one entry.
			for text := range strings.SplitSeq(entry.Address, ",") {
				address, err := netip.ParseAddr(strings.TrimSpace(text))
				if address = address.Unmap().WithZone(""); err == nil && len(addresses) < maxListed && !slices.Contains(addresses, address) {
					addresses = append(addresses, address)
				}
			}
		}
	}

	return addresses
}

func firstOf[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }

// cut copies what it keeps of a longer text, so that the rest can be freed.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}

	return strings.Clone(strings.ToValidUTF8(text[:limit], ""))
}
