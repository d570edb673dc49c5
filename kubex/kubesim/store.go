package kubesim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// PutObject adds an object to a resource such as "volumes", or replaces the one of that namespace and name.
// The first object of an unknown resource defines it, with namespaces if the object has one.
// A pod that is put this way can be read, and takes no part in drains.
func (a *API) PutObject(resource string, object map[string]any) {
	a.mu.Lock()
	defer a.mu.Unlock()

	stored := toObject(object)
	k, known := a.findKind(stored.GetAPIVersion(), resource)
	if !known {
		k = kind{stored.GetAPIVersion(), resource, stored.GetKind(), stored.GetNamespace() != ""}
		a.kinds = append(a.kinds, k)
	}
	a.store(k, stored)
}

// DeleteObject removes an object that was put, applied or created, if it exists.
func (a *API) DeleteObject(apiVersion, resource, namespace, name string) {
	a.mu.Lock()
	defer a.mu.Unlock()

	k, _ := a.findKind(apiVersion, resource)
	delete(a.objects[k], namespace+"/"+name)
}

// Objects returns a copy of every object of a resource, sorted by namespace and name.
func (a *API) Objects(apiVersion, resource string) (objects []map[string]any) {
	a.mu.Lock()
	defer a.mu.Unlock()

	k, _ := a.findKind(apiVersion, resource)
	for _, object := range a.objectsOf(k) {
		objects = append(objects, object.Object)
	}

	return objects
}

func keyOf(object *unstructured.Unstructured) string {
	return object.GetNamespace() + "/" + object.GetName()
}

func shortName(object *unstructured.Unstructured) string {
	return strings.TrimPrefix(keyOf(object), "/")
}

// toObject copies a value as a client would decode it.
func toObject(value any) *unstructured.Unstructured {
	var object unstructured.Unstructured
	encoded, err := json.Marshal(value)
	if err == nil {
		err = kubejson.Unmarshal(encoded, &object.Object)
	}
	if err != nil {
		panic(fmt.Sprintf("kubesim: an object must be JSON: %v", err))
	}

	return &object
}

func (a *API) store(k kind, object *unstructured.Unstructured) {
	if k.namespaced {
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
		a.namespaces[object.GetNamespace()] = true
	}
	a.revision++
	object.SetResourceVersion(strconv.Itoa(a.revision))
	uid := types.UID("uid-" + strconv.Itoa(a.revision))
	if earlier := a.objects[k][keyOf(object)]; earlier != nil {
		uid = earlier.GetUID()
	}
	object.SetUID(uid)
	if a.objects[k] == nil {
		a.objects[k] = map[string]*unstructured.Unstructured{}
	}
	a.objects[k][keyOf(object)] = object
}

// objectsOf copies the stored objects of a kind, and adds those that the simulator keeps in types of its own.
func (a *API) objectsOf(k kind) (objects []*unstructured.Unstructured) {
	byKey := map[string]*unstructured.Unstructured{}
	add := func(value any) {
		object := toObject(value)
		object.SetAPIVersion(k.apiVersion)
		object.SetKind(k.name)
		byKey[keyOf(object)] = object
	}
	switch k {
	case nodeKind:
		for _, node := range a.nodes {
			add(node.object())
		}
	case podKind:
		for _, pod := range a.pods {
			add(pod.object())
		}
	case budgetKind:
		for _, budget := range a.budgets {
			add(budget.object())
		}
	case namespaceKind:
		for name := range a.namespaces {
			add(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
	case daemonSetKind:
		for key := range a.daemonSets {
			namespace, name, _ := strings.Cut(key, "/")
			add(daemonSetOf(namespace, name))
		}
	}
	for _, object := range a.objects[k] {
		add(object.Object)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		objects = append(objects, byKey[key])
	}

	return objects
}
