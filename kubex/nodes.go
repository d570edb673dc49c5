package kubex

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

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
}

// Nodes lists the cluster's nodes in the server's order, which is by name. It returns all or none.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	const action = "list the Kubernetes nodes"
	ctx, cancel := c.callContext(ctx)
	defer cancel()

	var nodes []Node
	options := metav1.ListOptions{Limit: pageSize}
	for range maxPages {
		page, err := c.core.Nodes().List(ctx, options)
		if err != nil {
			return nil, c.failed(action, err)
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

	return nil, c.failed(action, fmt.Errorf("the list does not end within %d pages or %d nodes", maxPages, maxNodes))
}

func nodeOf(node *corev1.Node) Node {
	_, controlPlane := node.Labels[controlPlaneLabel]

	return Node{
		Name:           node.Name,
		UUID:           strings.ToLower(node.Status.NodeInfo.SystemUUID),
		KubeletVersion: node.Status.NodeInfo.KubeletVersion,
		Addresses:      addressesOf(node),
		ControlPlane:   controlPlane,
		Cordoned:       node.Spec.Unschedulable,
		Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
	}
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
