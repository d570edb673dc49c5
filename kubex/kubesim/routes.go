package kubesim

import (
	"encoding/base64"
	"encoding/json"
	"io"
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
	routes.HandleFunc("GET /api/v1", getResources)
	for pattern, handle := range map[string]handler{
		"GET /api/v1/nodes/{name}":                                        a.getNode,
		"PATCH /api/v1/nodes/{name}":                                      a.patchNode,
		"DELETE /api/v1/nodes/{name}":                                     a.deleteNode,
		"GET /api/v1/pods":                                                a.listPods,
		"GET /api/v1/namespaces/{namespace}/pods/{name}":                  a.getPod,
		"POST /api/v1/namespaces/{namespace}/pods/{name}/eviction":        a.evictPod,
		"GET /apis/apps/v1/namespaces/{namespace}/daemonsets/{name}":      a.getDaemonSet,
		"GET /apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets": a.listBudgets,
	} {
		routes.HandleFunc(pattern, a.serve(handle))
	}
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
	if refusal := notSimulated(r, "labelSelector", "fieldSelector", "watch"); refusal != nil {
		writeError(w, refusal)
		return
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

// getResources is the discovery document of the core group, as far as it is simulated.
func getResources(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{Kind: "APIResourceList"}, GroupVersion: "v1",
		APIResources: []metav1.APIResource{
			{Name: "nodes", SingularName: "node", Kind: "Node", Verbs: []string{"delete", "get", "list", "patch"}},
			{Name: "pods", SingularName: "pod", Namespaced: true, Kind: "Pod", Verbs: []string{"get", "list"}},
			{Name: "pods/eviction", Namespaced: true, Group: "policy", Version: "v1", Kind: "Eviction", Verbs: []string{"create"}},
		},
	})
}

// handler answers one request, whose body has been read, while the API is locked.
type handler func(r *http.Request, body []byte) (any, *apierrors.StatusError)

func (a *API) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if refusal := notSimulated(r, "labelSelector", "watch", "dryRun"); refusal != nil {
			writeError(w, refusal)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			writeError(w, apierrors.NewBadRequest(err.Error()))
			return
		}

		a.mu.Lock()
		answer, refusal := handle(r, body)
		a.mu.Unlock()

		switch {
		case refusal != nil:
			writeError(w, refusal)
		case r.Method == http.MethodPost:
			writeJSON(w, http.StatusCreated, answer)
		default:
			writeJSON(w, http.StatusOK, answer)
		}
	}
}

// notSimulated refuses options, since ignoring them would give a wrong answer that looks right.
func notSimulated(r *http.Request, options ...string) *apierrors.StatusError {
	for _, option := range options {
		if r.URL.Query().Get(option) != "" {
			return apierrors.NewBadRequest(option + " is not simulated")
		}
	}

	return nil
}

func success() metav1.Status {
	return metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess}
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
