package kubex

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"

	pageSize = 250
	maxPages = 40 // twice the 5,000 nodes that Kubernetes supports
	maxNodes = pageSize * maxPages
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

// Nodes lists the cluster's nodes in the server's order, which is by name. It returns all or none.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	const action = "list the Kubernetes nodes"
	ctx, cancel := c.conn().CallContext(ctx)
	defer cancel()

	var nodes []Node
	options := metav1.ListOptions{Limit: pageSize}
	for range maxPages {
		page, err := c.conn().Core.Nodes().List(ctx, options)
		if err != nil {
			return nil, c.conn().Failed(action, err)
		}
		if len(nodes)+len(page.Items) > maxNodes {
			break
		}
		for i := range page.Items {
			nodes = append(nodes, nodeOf(&page.Items[i]))
		}
		if page.Continue == "" {
			return nodes, nil
		}
		options.Continue = page.Continue
	}

	return nil, c.conn().Failed(action, fmt.Errorf("the list does not end within %d pages or %d nodes", maxPages, maxNodes))
}

func nodeOf(node *corev1.Node) Node {
	_, controlPlane := node.Labels[controlPlaneLabel]
	labels := map[string]string{}
	maps.Copy(labels, node.Labels)
	info, allocatable := node.Status.NodeInfo, node.Status.Allocatable

	return Node{
		Name:           node.Name,
		UUID:           strings.ToLower(info.SystemUUID),
		KubeletVersion: info.KubeletVersion,
		Addresses:      addressesOf(node),
		ControlPlane:   controlPlane,
		Cordoned:       node.Spec.Unschedulable,
		Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
		OSImage:          info.OSImage,
		KernelVersion:    info.KernelVersion,
		ContainerRuntime: info.ContainerRuntimeVersion,
		Architecture:     info.Architecture,
		Conditions:       conditionsOf(node),
		Taints:           taintsOf(node),
		Labels:           labels,
		Allocatable: Allocatable{
			CPUMillis: allocatable.Cpu().MilliValue(),
			Memory:    allocatable.Memory().Value(),
			Pods:      allocatable.Pods().Value(),
		},
	}
}

func conditionsOf(node *corev1.Node) []Condition {
	conditions := make([]Condition, 0, len(node.Status.Conditions))
	for _, c := range node.Status.Conditions {
		conditions = append(conditions, Condition{
			Type: string(c.Type), Status: string(c.Status), Reason: c.Reason, Message: c.Message, Since: c.LastTransitionTime.UTC(),
		})
	}
	slices.SortStableFunc(conditions, func(a, b Condition) int { return cmp.Compare(a.Type, b.Type) })

	return conditions
}

func taintsOf(node *corev1.Node) []Taint {
	taints := make([]Taint, 0, len(node.Spec.Taints))
	for _, taint := range node.Spec.Taints {
		taints = append(taints, Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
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
				if err == nil && !slices.Contains(addresses, address.Unmap()) {
					addresses = append(addresses, address.Unmap())
				}
			}
		}
	}

	return addresses
}
