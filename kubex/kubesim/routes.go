package kubesim

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
)

func (a *API) newRoutes() *http.ServeMux {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /version", a.getVersion)
	routes.HandleFunc("GET /api/v1/nodes", a.listNodes)
	routes.HandleFunc("GET /api/v1/nodes/{name}", a.getNode)
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, apierrors.NewGenericServerResponse(http.StatusNotFound, r.Method, schema.GroupResource{}, "", "", 0, false))
	})

	return routes
}

func (a *API) getVersion(w http.ResponseWriter, _ *http.Request) {
	major, rest, _ := strings.Cut(strings.TrimPrefix(a.version, "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	writeJSON(w, http.StatusOK, version.Info{Major: major, Minor: minor, GitVersion: a.version, Platform: "linux/amd64"})
}

func (a *API) listNodes(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	// Ignoring these would give a wrong answer that looks right.
	for _, option := range []string{"labelSelector", "fieldSelector", "watch"} {
		if query.Get(option) != "" {
			writeError(w, apierrors.NewBadRequest(option+" is not simulated"))
			return
		}
	}
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil && query.Has("limit") {
		writeError(w, apierrors.NewBadRequest("limit is not a number"))
		return
	}
	after, err := base64.RawURLEncoding.DecodeString(query.Get("continue"))
	if err != nil {
		writeError(w, apierrors.NewBadRequest("invalid continue token"))
		return
	}

	list := corev1.NodeList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NodeList"}, Items: []corev1.Node{}}
	nodes := slices.DeleteFunc(a.Nodes(), func(node Node) bool { return node.Name <= string(after) })
	if limit > 0 && len(nodes) > limit {
		nodes = nodes[:limit]
		list.Continue = base64.RawURLEncoding.EncodeToString([]byte(nodes[limit-1].Name))
	}
	for _, node := range nodes {
		list.Items = append(list.Items, node.object())
	}
	writeJSON(w, http.StatusOK, list)
}

func (a *API) getNode(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	for _, node := range a.Nodes() {
		if node.Name == name {
			object := node.object()
			object.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}
			writeJSON(w, http.StatusOK, object)
			return
		}
	}
	writeError(w, apierrors.NewNotFound(corev1.Resource("nodes"), name))
}

func writeError(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	writeJSON(w, int(status.Code), status)
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has gone
}
