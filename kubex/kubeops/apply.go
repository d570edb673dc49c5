package kubeops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// Talos applies its manifests under this name. Under another, fields that a new version drops would stay.
	fieldManager = "talos"

	definitionKind = "CustomResourceDefinition"
	discoveryPause = 200 * time.Millisecond
)

var errUnknownKind = errors.New("the cluster does not know this kind and API version")

// Apply creates or updates objects by server-side apply, and takes over fields that others have set. It deletes nothing.
// Namespaces and resource definitions go first. It stops at the first failure, and in any case returns
// the objects that it changed, each like "DaemonSet kube-system/kube-proxy".
func (c *Client) Apply(ctx context.Context, objects []map[string]any) (changed []string, err error) {
	changed, _, err = c.apply(ctx, objects)

	return changed, err
}

// apply also returns each object that it has applied, as the server has it.
func (c *Client) apply(ctx context.Context, objects []map[string]any) (changed []string, applied []map[string]any, err error) {
	var first, others []unstructured.Unstructured
	for i, content := range objects {
		switch object := (unstructured.Unstructured{Object: content}); {
		case !isNamed(&object):
			return nil, nil, fmt.Errorf("nothing was applied: object %d of %d lacks a valid apiVersion, kind or name", i+1, len(objects))
		case object.GetKind() == "Namespace", object.GetKind() == definitionKind:
			first = append(first, object)
		default:
			others = append(others, object)
		}
	}

	newKinds := false
	for _, object := range slices.Concat(first, others) {
		after, differs, err := c.applyOne(ctx, &object, newKinds)
		if err != nil {
			return changed, applied, c.conn.Failed("apply "+labelOf(&object), err)
		}
		applied = append(applied, after)
		if differs {
			changed = append(changed, labelOf(&object))
			newKinds = newKinds || object.GetKind() == definitionKind
		}
	}

	return changed, applied, nil
}

func isNamed(object *unstructured.Unstructured) bool {
	return apiVersionPattern.MatchString(object.GetAPIVersion()) && object.GetKind() != "" && object.GetName() != ""
}

func labelOf(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + strings.TrimPrefix(nameOf(object), "/")
}

func (c *Client) applyOne(ctx context.Context, object *unstructured.Unstructured, newKinds bool) (after map[string]any, changed bool, err error) {
	resource, err := c.resourceOf(ctx, object)
	if newKinds && errors.Is(err, errUnknownKind) {
		resource, err = c.awaitResourceOf(ctx, object)
	}
	if err != nil {
		return nil, false, err
	}
	body, err := json.Marshal(object.Object)
	if err != nil {
		return nil, false, err
	}

	var before map[string]any
	if err := c.fetch(ctx, resource.at(c.rest().Get()).Name(object.GetName()), &before); err != nil && !gone(err) {
		return nil, false, err
	}
	err = c.fetch(ctx, resource.at(c.rest().Patch(types.ApplyPatchType)).Name(object.GetName()).
		Param("fieldManager", fieldManager).Param("force", "true").Body(body), &after)
	var refusal *apierrors.StatusError
	if errors.As(err, &refusal) && object.GetKind() == "Secret" {
		return nil, false, fmt.Errorf("refused with status %d; the reason is withheld, since it may quote the Secret", refusal.Status().Code)
	}

	return after, !reflect.DeepEqual(contentOf(before), contentOf(after)), err
}

// contentOf strips what can change although the manifest's content was there already.
func contentOf(object map[string]any) map[string]any {
	unstructured.RemoveNestedField(object, "metadata", "resourceVersion")
	unstructured.RemoveNestedField(object, "metadata", "managedFields")
	delete(object, "status")

	return object
}

// resourceOf asks the server where objects of this kind live.
func (c *Client) resourceOf(ctx context.Context, object *unstructured.Unstructured) (Resource, error) {
	var group metav1.APIResourceList
	if err := c.fetch(ctx, c.rest().Get().AbsPath(groupPath(object.GetAPIVersion())), &group); err != nil && !apierrors.IsNotFound(err) {
		return Resource{}, err
	}
	for _, served := range group.APIResources {
		if served.Kind != object.GetKind() || strings.Contains(served.Name, "/") {
			continue
		}
		resource := Resource{APIVersion: object.GetAPIVersion(), Resource: served.Name}
		if served.Namespaced {
			resource.Namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
		}

		return resource, resource.check()
	}

	return Resource{}, errUnknownKind
}

// awaitResourceOf gives the server the time of one call to serve a kind that was just defined.
func (c *Client) awaitResourceOf(ctx context.Context, object *unstructured.Unstructured) (resource Resource, err error) {
	patience, cancel := c.conn.CallContext(ctx)
	defer cancel()

	err = errUnknownKind
	_ = wait.PollUntilContextCancel(patience, discoveryPause, false, func(context.Context) (bool, error) {
		resource, err = c.resourceOf(ctx, object)

		return !errors.Is(err, errUnknownKind), nil
	}) // err says more than the end of patience does

	return resource, err
}
