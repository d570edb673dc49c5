package kubeops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// From 1.13 on, Talos lists the objects of its bootstrap manifests in a ConfigMap, and marks each with that list's name.
const (
	inventoryName       = "talos-bootstrap-manifests-inventory"
	inventoryAnnotation = "config.k8s.io/owning-inventory"
)

// ApplyBootstrap is Apply that keeps Talos's inventory: it marks each object as Talos's, and lists it. Nothing leaves the
// list, so talosctl can still prune what the manifests no longer have. It applies nothing if CheckBootstrap fails.
func (c *Client) ApplyBootstrap(ctx context.Context, objects []map[string]any) (changed []string, err error) {
	if err := c.CheckBootstrap(ctx, objects); err != nil {
		return nil, fmt.Errorf("nothing was applied: %w", err)
	}
	marked := make([]map[string]any, len(objects))
	for i, content := range objects {
		marked[i] = withInventoryMark(content)
	}

	changed, applied, err := c.apply(ctx, marked)

	return changed, errors.Join(err, c.addToInventory(ctx, applied))
}

// CheckBootstrap fails if another inventory than Talos's owns one of the objects. It only reads.
func (c *Client) CheckBootstrap(ctx context.Context, objects []map[string]any) error {
	for _, content := range objects {
		live, err := c.liveOf(ctx, content)
		if err != nil {
			return err
		}
		for _, version := range []map[string]any{content, live} {
			object := unstructured.Unstructured{Object: version}
			if owner, owned := object.GetAnnotations()[inventoryAnnotation]; owned && owner != inventoryName {
				return fmt.Errorf("%s belongs to the inventory %q, and not to Talos's: take it out of the manifests, or remove its annotation %s",
					labelOf(&object), owner, inventoryAnnotation)
			}
		}
	}

	return nil
}

// liveOf returns an object as the cluster has it, or nil if it has none.
func (c *Client) liveOf(ctx context.Context, content map[string]any) (live map[string]any, err error) {
	object := &unstructured.Unstructured{Object: content}
	if !isNamed(object) {
		return nil, nil
	}
	resource, err := c.resourceOf(ctx, object)
	if err == nil {
		err = c.fetch(ctx, resource.at(c.rest().Get()).Name(object.GetName()), &live)
	}
	if err != nil && !gone(err) && !errors.Is(err, errUnknownKind) {
		return nil, c.conn.Failed("read "+labelOf(object), err)
	}

	return live, nil
}

// withInventoryMark leaves content itself as it is.
func withInventoryMark(content map[string]any) map[string]any {
	annotations := map[string]any{inventoryAnnotation: inventoryName}
	metadata := map[string]any{}
	if own, ok := content["metadata"].(map[string]any); ok {
		maps.Copy(metadata, own)
	}
	if own, ok := metadata["annotations"].(map[string]any); ok {
		maps.Copy(annotations, own)
	}
	metadata["annotations"] = annotations

	marked := map[string]any{}
	maps.Copy(marked, content)
	marked["metadata"] = metadata

	return marked
}

// addToInventory takes objects as the server returned them, since it decides which have a namespace.
func (c *Client) addToInventory(ctx context.Context, objects []map[string]any) error {
	inventory := map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"namespace": metav1.NamespaceSystem, "name": inventoryName},
	}
	live, err := c.liveOf(ctx, inventory)
	if err != nil {
		return err
	}

	entries := map[string]any{}
	if listed, ok := live["data"].(map[string]any); ok {
		entries = listed
	}
	before := len(entries)
	for _, content := range objects {
		entries[inventoryKey(&unstructured.Unstructured{Object: content})] = ""
	}
	if len(entries) == before {
		return nil
	}
	inventory["data"] = entries
	_, err = c.Apply(ctx, []map[string]any{inventory})

	return err
}

func inventoryKey(object *unstructured.Unstructured) string {
	kind, name := object.GroupVersionKind(), object.GetName()
	if kind.Group == rbacv1.GroupName {
		name = strings.ReplaceAll(name, ":", "__") // a ConfigMap's key has no colon
	}

	return strings.Join([]string{object.GetNamespace(), name, kind.Group, kind.Kind}, "_")
}
