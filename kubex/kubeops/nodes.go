package kubeops

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
)

const ownerAnnotation = "talos-manager/cordoned-by"

var errNoOwner = errors.New("kubeops: a cordon needs an owner")

// Cordon makes node unschedulable, and in the same write marks the cordon as owner's.
// A cordon that is there already stays whose it was.
func (c *Client) Cordon(ctx context.Context, node, owner string) error {
	if owner == "" {
		return errNoOwner
	}

	return c.setCordon(ctx, "cordon "+node, node, &owner, func(current *corev1.Node) bool { return !current.Spec.Unschedulable })
}

// Uncordon lifts owner's cordon of node, and nobody else's.
func (c *Client) Uncordon(ctx context.Context, node, owner string) error {
	if owner == "" {
		return errNoOwner
	}

	return c.setCordon(ctx, "uncordon "+node, node, nil, func(current *corev1.Node) bool { return current.Annotations[ownerAnnotation] == owner })
}

// LiftCordon lifts the cordon of node, whoever set it.
func (c *Client) LiftCordon(ctx context.Context, node string) error {
	return c.setCordon(ctx, "uncordon "+node, node, nil, func(current *corev1.Node) bool {
		return current.Spec.Unschedulable || current.Annotations[ownerAnnotation] != ""
	})
}

// CordonOwner reports whether node is cordoned, and by whom. The owner is "" for a cordon that Cordon did not set.
func (c *Client) CordonOwner(ctx context.Context, node string) (owner string, cordoned bool, err error) {
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	current, err := c.api.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{})
	if err != nil || !current.Spec.Unschedulable {
		return "", false, c.unlessGone("read the Node "+node, err)
	}

	return current.Annotations[ownerAnnotation], true, nil
}

// setCordon gives the node a cordon of owner's, or none if owner is nil. The write holds only for
// the version of the node that wanted saw, so a cordon that somebody sets in between is respected.
func (c *Client) setCordon(ctx context.Context, action, node string, owner *string, wanted func(*corev1.Node) bool) error {
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := c.api.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{})
		if err != nil || !wanted(current) {
			return err
		}
		patch, err := json.Marshal(map[string]any{
			"metadata": map[string]any{"resourceVersion": current.ResourceVersion, "annotations": map[string]*string{ownerAnnotation: owner}},
			"spec":     map[string]any{"unschedulable": owner != nil},
		})
		if err != nil {
			return err
		}
		_, err = c.api.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})

		return err
	})

	return c.unlessGone(action, err)
}

// DeleteNode deletes the Node. A kubelet that still runs registers it again when it next starts.
func (c *Client) DeleteNode(ctx context.Context, node string) error {
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	return c.unlessGone("delete the Node "+node, c.api.CoreV1().Nodes().Delete(ctx, node, metav1.DeleteOptions{}))
}

// unlessGone explains the error of a request for a Node, and drops it if there is no such Node.
func (c *Client) unlessGone(action string, err error) error {
	if err == nil || gone(err) {
		return nil
	}

	return c.conn.Failed(action, err)
}

// gone reports whether an object does not exist. A 404 that is no Kubernetes status comes from
// something in between, and proves nothing.
func gone(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}
