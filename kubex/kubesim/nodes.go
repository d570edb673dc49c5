package kubesim

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// nodePatch is what a merge patch may change. A null removes its key.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable json.RawMessage `json:"unschedulable"`
	} `json:"spec"`
}

func (a *API) requestedNode(r *http.Request) (Node, *apierrors.StatusError) {
	node, exists := a.nodes[r.PathValue("name")]
	if !exists {
		return Node{}, apierrors.NewNotFound(corev1.Resource("nodes"), r.PathValue("name"))
	}

	return node.clone(), nil
}

func (a *API) getNode(r *http.Request, _ []byte) (any, *apierrors.StatusError) {
	node, refusal := a.requestedNode(r)
	if refusal != nil {
		return nil, refusal
	}
	object := node.object()
	object.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}
	object.ResourceVersion = strconv.Itoa(a.revisions[node.Name])

	return object, nil
}

func (a *API) patchNode(r *http.Request, body []byte) (any, *apierrors.StatusError) {
	node, refusal := a.requestedNode(r)
	if refusal != nil {
		return nil, refusal
	}
	if kind := types.PatchType(r.Header.Get("Content-Type")); kind != types.MergePatchType && kind != types.StrategicMergePatchType {
		return nil, apierrors.NewBadRequest(string(kind) + " is not simulated")
	}
	var patch nodePatch
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&patch); err != nil {
		return nil, apierrors.NewBadRequest("the patch is malformed or not simulated: " + err.Error())
	}
	if seen := patch.Metadata.ResourceVersion; seen != "" && seen != strconv.Itoa(a.revisions[node.Name]) {
		return nil, apierrors.NewConflict(corev1.Resource("nodes"), node.Name, errors.New("the object has been modified"))
	}

	patched := patch.applyTo(node.clone())
	if write := describeChange(node, patched); write != "" {
		a.storeNode(patched)
		a.writes = append(a.writes, write+" "+node.Name)
	}

	return a.getNode(r, nil)
}

func (p nodePatch) applyTo(node Node) Node {
	if p.Spec.Unschedulable != nil {
		node.Cordoned = string(p.Spec.Unschedulable) == "true"
	}
	for key, value := range p.Metadata.Annotations {
		switch {
		case value == nil:
			delete(node.Annotations, key)
		case node.Annotations == nil:
			node.Annotations = map[string]string{key: *value}
		default:
			node.Annotations[key] = *value
		}
	}

	return node
}

func describeChange(before, after Node) string {
	switch {
	case after.Cordoned && !before.Cordoned:
		return "cordon"
	case before.Cordoned && !after.Cordoned:
		return "uncordon"
	case !maps.Equal(before.Annotations, after.Annotations):
		return "patch"
	default:
		return ""
	}
}

func (a *API) deleteNode(r *http.Request, _ []byte) (any, *apierrors.StatusError) {
	node, refusal := a.requestedNode(r)
	if refusal != nil {
		return nil, refusal
	}
	a.removeNode(node.Name)
	a.writes = append(a.writes, "delete "+node.Name)

	return success(), nil
}
