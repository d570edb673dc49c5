package kubesim

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"
)

// DeprecatedAPI is a deprecated resource that some client has asked for. RemovedRelease is like "1.32", or "".
type DeprecatedAPI struct{ Group, Version, Resource, RemovedRelease string }

// SetDeprecatedAPIs replaces those that the metrics report as requested.
func (a *API) SetDeprecatedAPIs(apis ...DeprecatedAPI) {
	a.mu.Lock()
	defer a.mu.Unlock()

	a.deprecated = slices.Clone(apis)
}

// SetVersion changes the version that the API reports. Nodes keep theirs.
func (a *API) SetVersion(version string) {
	a.mu.Lock()
	defer a.mu.Unlock()

	if version != "" && version[0] != 'v' {
		version = "v" + version
	}
	a.version = version
}

// SetHang makes the API accept requests and never answer them. Those that still wait when it is
// called with false lose their connection, and have no effect.
func (a *API) SetHang(hang bool) {
	a.mu.Lock()
	defer a.mu.Unlock()

	switch {
	case hang && a.hang == nil:
		a.hang = make(chan struct{})
	case !hang && a.hang != nil:
		close(a.hang)
		a.hang = nil
	}
}

// ServeHTTP answers a request to the Kubernetes API.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	hang := a.hang
	a.mu.Unlock()

	if hang == nil {
		a.routes.ServeHTTP(w, r)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body) // net/http notices that a client has gone only after the body
	select {
	case <-hang:
	case <-r.Context().Done():
	}
	panic(http.ErrAbortHandler)
}

func (a *API) getVersion(w http.ResponseWriter, _ *http.Request) {
	a.mu.Lock()
	current := a.version
	a.mu.Unlock()

	major, rest, _ := strings.Cut(strings.TrimPrefix(current, "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	writeJSON(w, http.StatusOK, version.Info{Major: major, Minor: minor, GitVersion: current, Platform: "linux/amd64"})
}

func (a *API) getMetrics(w http.ResponseWriter, _ *http.Request) {
	a.mu.Lock()
	current, deprecated := a.version, a.deprecated
	a.mu.Unlock()

	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	if len(deprecated) > 0 {
		fmt.Fprintln(w, "# TYPE apiserver_requested_deprecated_apis gauge")
	}
	for _, api := range deprecated {
		fmt.Fprintf(w, "apiserver_requested_deprecated_apis{group=%q,removed_release=%q,resource=%q,subresource=\"\",version=%q} 1\n",
			api.Group, api.RemovedRelease, api.Resource, api.Version)
	}
	fmt.Fprintf(w, "# TYPE kubernetes_build_info gauge\nkubernetes_build_info{git_version=%q} 1\n", current)
}
