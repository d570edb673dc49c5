package kubesim

import (
	"encoding/json"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func (a *API) newRoutes() *http.ServeMux {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /version", a.getVersion)
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	routes.HandleFunc("GET /metrics", a.getMetrics)
	handlers := map[string]handler{
		"GET /api/v1/nodes/{name}":                                 a.getNode,
		"PATCH /api/v1/nodes/{name}":                               a.patchNode,
		"DELETE /api/v1/nodes/{name}":                              a.deleteNode,
		"POST /api/v1/namespaces/{namespace}/pods/{name}/eviction": a.evictPod,
		"POST /apis/batch/v1/namespaces/{namespace}/jobs":          a.createJob,
		"DELETE /apis/batch/v1/namespaces/{namespace}/jobs/{name}": a.deleteJob,
	}
	for _, group := range []string{"/api/{version}", "/apis/{group}/{version}"} {
		handlers["GET "+group] = a.getResources
		for _, resource := range []string{group + "/{resource}", group + "/namespaces/{namespace}/{resource}"} {
			handlers["GET "+resource] = a.listObjects
			handlers["GET "+resource+"/{name}"] = a.getObject
			handlers["PATCH "+resource+"/{name}"] = a.applyObject
		}
	}
	for pattern, handle := range handlers {
		routes.HandleFunc(pattern, a.serve(handle))
	}
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { writeError(w, noSuchPath(r)) })

	return routes
}

func noSuchPath(r *http.Request) *apierrors.StatusError {
	return apierrors.NewGenericServerResponse(http.StatusNotFound, r.Method, schema.GroupResource{}, "", "", 0, false)
}

// handler answers one request, whose body has been read, while the API is locked.
type handler func(r *http.Request, body []byte) (any, *apierrors.StatusError)

func (a *API) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if refusal := notSimulated(r, "watch", "dryRun"); refusal != nil {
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
