package kubesim

import (
	"net/http"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kind is a resource that the API serves.
type kind struct {
	apiVersion, resource, name string
	namespaced                 bool
}

var (
	nodeKind       = kind{"v1", "nodes", "Node", false}
	podKind        = kind{"v1", "pods", "Pod", true}
	namespaceKind  = kind{"v1", "namespaces", "Namespace", false}
	daemonSetKind  = kind{"apps/v1", "daemonsets", daemonSet, true}
	deploymentKind = kind{"apps/v1", "deployments", "Deployment", true}
	jobKind        = kind{"batch/v1", "jobs", "Job", true}
	budgetKind     = kind{"policy/v1", "poddisruptionbudgets", "PodDisruptionBudget", true}
)

// builtIn are those of Talos's bootstrap manifests, and those that gates commonly read.
var builtIn = []kind{
	nodeKind, podKind, namespaceKind, daemonSetKind, deploymentKind, jobKind, budgetKind,
	{"v1", "configmaps", "ConfigMap", true},
	{"v1", "persistentvolumeclaims", "PersistentVolumeClaim", true},
	{"v1", "persistentvolumes", "PersistentVolume", false},
	{"v1", "secrets", "Secret", true},
	{"v1", "serviceaccounts", "ServiceAccount", true},
	{"v1", "services", "Service", true},
	{"apps/v1", "statefulsets", "StatefulSet", true},
	{"rbac.authorization.k8s.io/v1", "clusterrolebindings", "ClusterRoleBinding", false},
	{"rbac.authorization.k8s.io/v1", "clusterroles", "ClusterRole", false},
	{"rbac.authorization.k8s.io/v1", "rolebindings", "RoleBinding", true},
	{"rbac.authorization.k8s.io/v1", "roles", "Role", true},
}

func (k kind) groupResource() schema.GroupResource {
	return schema.FromAPIVersionAndKind(k.apiVersion, k.name).GroupVersion().WithResource(k.resource).GroupResource()
}

func (a *API) findKind(apiVersion, resource string) (kind, bool) {
	i := slices.IndexFunc(a.kinds, func(k kind) bool { return k.apiVersion == apiVersion && k.resource == resource })
	if i < 0 {
		return kind{}, false
	}

	return a.kinds[i], true
}

func requestedAPIVersion(r *http.Request) string {
	return path.Join(r.PathValue("group"), r.PathValue("version"))
}

func (a *API) requestedKind(r *http.Request) (kind, *apierrors.StatusError) {
	found, served := a.findKind(requestedAPIVersion(r), r.PathValue("resource"))
	if !served || !found.namespaced && r.PathValue("namespace") != "" {
		return kind{}, noSuchPath(r)
	}

	return found, nil
}

// getResources is the discovery document of one API version.
func (a *API) getResources(r *http.Request, _ []byte) (any, *apierrors.StatusError) {
	list := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{Kind: "APIResourceList"}, GroupVersion: requestedAPIVersion(r)}
	for _, k := range a.kinds {
		if k.apiVersion != list.GroupVersion {
			continue
		}
		list.APIResources = append(list.APIResources, metav1.APIResource{Name: k.resource, Kind: k.name, Namespaced: k.namespaced, Verbs: []string{"get", "list", "patch"}})
		if k == podKind {
			list.APIResources = append(list.APIResources,
				metav1.APIResource{Name: "pods/eviction", Namespaced: true, Group: "policy", Version: "v1", Kind: "Eviction", Verbs: []string{"create"}})
		}
	}
	if len(list.APIResources) == 0 {
		return nil, noSuchPath(r)
	}

	return list, nil
}
