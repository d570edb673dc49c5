package kubesim

import (
	"encoding/base64"
	"net/http"
	"reflect"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

const nodeField = "spec.nodeName"

func (a *API) listObjects(r *http.Request, _ []byte) (any, *apierrors.StatusError) {
	k, refusal := a.requestedKind(r)
	if refusal != nil {
		return nil, refusal
	}
	selected, refusal := selection(r, k)
	if refusal != nil {
		return nil, refusal
	}
	query := r.URL.Query()
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil && query.Has("limit") {
		return nil, apierrors.NewBadRequest("limit is not a number")
	}
	after, err := base64.RawURLEncoding.DecodeString(query.Get("continue"))
	if err != nil {
		return nil, apierrors.NewBadRequest("invalid continue token")
	}

	objects := slices.DeleteFunc(a.objectsOf(k), func(object *unstructured.Unstructured) bool {
		return keyOf(object) <= string(after) || !selected(object)
	})
	metadata, items := map[string]any{}, []map[string]any{}
	if limit > 0 && len(objects) > limit {
		objects = objects[:limit]
		metadata["continue"] = base64.RawURLEncoding.EncodeToString([]byte(keyOf(objects[limit-1])))
	}
	for _, object := range objects {
		if slices.Contains(builtIn, k) {
			delete(object.Object, "apiVersion")
			delete(object.Object, "kind")
		}
		items = append(items, object.Object)
	}

	return map[string]any{"apiVersion": k.apiVersion, "kind": k.name + "List", "metadata": metadata, "items": items}, nil
}

// selection tells the objects that a request's namespace and selectors ask for.
func selection(r *http.Request, k kind) (func(*unstructured.Unstructured) bool, *apierrors.StatusError) {
	byLabel, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	if err != nil || slices.ContainsFunc(byField.Requirements(), func(r fields.Requirement) bool { return k != podKind || r.Field != nodeField }) {
		return nil, apierrors.NewBadRequest("the field selector is malformed or not simulated")
	}
	namespace := r.PathValue("namespace")

	return func(object *unstructured.Unstructured) bool {
		node, _, _ := unstructured.NestedString(object.Object, "spec", "nodeName")

		return (namespace == "" || object.GetNamespace() == namespace) &&
			byLabel.Matches(labels.Set(object.GetLabels())) && byField.Matches(fields.Set{nodeField: node})
	}, nil
}

func (a *API) getObject(r *http.Request, _ []byte) (any, *apierrors.StatusError) {
	k, refusal := a.requestedKind(r)
	if refusal != nil {
		return nil, refusal
	}
	for _, object := range a.objectsOf(k) {
		if keyOf(object) == requestedKey(r) {
			return object.Object, nil
		}
	}

	return nil, apierrors.NewNotFound(k.groupResource(), r.PathValue("name"))
}

// applyObject is server-side apply where one manager owns all but the status, so whatever
// it no longer sends is removed. It validates no content.
func (a *API) applyObject(r *http.Request, body []byte) (any, *apierrors.StatusError) {
	k, refusal := a.requestedKind(r)
	if refusal != nil {
		return nil, refusal
	}
	var object unstructured.Unstructured
	switch query := r.URL.Query(); {
	case r.Header.Get("Content-Type") != string(types.ApplyPatchType), query.Get("force") != "true":
		return nil, apierrors.NewBadRequest("only forced server-side apply is simulated")
	case query.Get("fieldManager") == "":
		return nil, apierrors.NewBadRequest("fieldManager is required for apply patch")
	case object.UnmarshalJSON(body) != nil, object.GetKind() != k.name, object.GetName() != r.PathValue("name"):
		return nil, apierrors.NewBadRequest("the body is not the object in the URL")
	}
	object.SetNamespace(r.PathValue("namespace"))
	delete(object.Object, "status")

	earlier := a.objects[k][keyOf(&object)]
	if earlier != nil {
		object.SetUID(earlier.GetUID())
		object.SetResourceVersion(earlier.GetResourceVersion())
		if status, has := earlier.Object["status"]; has {
			object.Object["status"] = status
		}
	}
	if k == deploymentKind {
		a.beginRollout(&object, earlier)
		defer a.rollOut() // the answer still has the old status
	}
	if earlier == nil || !reflect.DeepEqual(earlier.Object, object.Object) {
		a.store(k, &object)
		a.writes = append(a.writes, "apply "+k.name+" "+shortName(&object))
	}

	return object.DeepCopy().Object, nil
}
