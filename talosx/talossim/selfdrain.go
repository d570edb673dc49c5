package talossim

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/constants"

	"talos-manager/kubex/kubesim"
)

// selfDrainTimeout is short because the fleet is locked meanwhile. Only an API that hangs uses it up.
const selfDrainTimeout = 100 * time.Millisecond

// drainItself reports whether the node could cordon itself. A pod that a budget protects does not stop it.
func (n *Node) drainItself() bool {
	if !n.registered {
		return true
	}
	api := n.kubernetes()
	reachable := slices.ContainsFunc(n.cluster.controlPlanes, (*Node).servesKubernetes) && askKubernetes(api, http.MethodGet, "/version", "")
	if !reachable || !api.UpdateNode(n.nodename(), cordonAsTalos) {
		return false
	}
	for _, pod := range api.Pods() {
		if pod.Node == n.nodename() && !slices.Contains([]string{"", "Mirror", "DaemonSet"}, pod.Controller) {
			url := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction", pod.Namespace, pod.Name)
			askKubernetes(api, http.MethodPost, url, fmt.Sprintf(`{"metadata":{"name":%q}}`, pod.Name))
		}
	}

	return true
}

// askKubernetes reports whether there was an answer, even a refusal.
func askKubernetes(api *kubesim.API, method, url, body string) (answered bool) {
	ctx, cancel := context.WithTimeout(context.Background(), selfDrainTimeout)
	defer cancel()
	defer func() {
		// An API that hangs drops the request as handlers do, with a panic.
		if reason := recover(); reason != nil && reason != any(http.ErrAbortHandler) {
			panic(reason)
		}
	}()
	api.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, method, url, strings.NewReader(body)))

	return true
}

// cordonAsTalos claims no cordon that is there already.
func cordonAsTalos(node *kubesim.Node) {
	if node.Cordoned {
		return
	}
	if node.Annotations == nil {
		node.Annotations = map[string]string{}
	}
	node.Cordoned, node.Annotations[constants.AnnotationCordonedKey] = true, constants.AnnotationCordonedValue
}

func liftTalosCordon(node *kubesim.Node) {
	if _, own := node.Annotations[constants.AnnotationCordonedKey]; own && node.Cordoned {
		node.Cordoned = false
		delete(node.Annotations, constants.AnnotationCordonedKey)
	}
}
