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
	if !slices.ContainsFunc(n.cluster.controlPlanes, (*Node).servesKubernetes) || !api.UpdateNode(n.nodename(), cordonAsTalos) {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), selfDrainTimeout)
	defer cancel()

	for _, pod := range api.Pods() {
		if pod.Node == n.nodename() && !slices.Contains([]string{"", "Mirror", "DaemonSet"}, pod.Controller) {
			url := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction", pod.Namespace, pod.Name)
			body := strings.NewReader(fmt.Sprintf(`{"metadata":{"name":%q}}`, pod.Name))
			api.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, url, body))
		}
	}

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
