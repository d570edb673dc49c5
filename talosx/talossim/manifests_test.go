package talossim_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"

	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
)

// applyCoreDNS applies the manifest as the node has it, and returns the answer.
func (l *lab) applyCoreDNS() (answer appsv1.Deployment) {
	manifest, err := safe.StateGetByID[*k8s.Manifest](l.t.Context(), l.admin(cp1).COSI, "11-core-dns")
	require.NoError(l.t, err)
	body, err := json.Marshal(manifest.TypedSpec().Items[0].Object)
	require.NoError(l.t, err)
	req := httptest.NewRequestWithContext(l.t.Context(), http.MethodPatch,
		"/apis/apps/v1/namespaces/kube-system/deployments/coredns?force=true&fieldManager=talos", bytes.NewReader(body))
	req.Header.Set("Content-Type", "application/apply-patch+yaml")
	reply := httptest.NewRecorder()
	l.cluster.Kubernetes().ServeHTTP(reply, req)
	require.Equal(l.t, http.StatusOK, reply.Code)
	require.NoError(l.t, json.Unmarshal(reply.Body.Bytes(), &answer))

	return answer
}

func (l *lab) coreDNS() (found appsv1.Deployment) {
	require.NoError(l.t, kuberuntime.DefaultUnstructuredConverter.FromUnstructured(l.cluster.Kubernetes().Objects("apps/v1", "deployments")[0], &found))

	return found
}

func TestApplyingAManifestAsItIsStripsTheInventoryAnnotation(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	assert.Equal(t, map[string]string{"config.k8s.io/owning-inventory": "talos-bootstrap-manifests-inventory"}, l.coreDNS().Annotations)
	assert.Equal(t, map[string]any{"kube-system_coredns_apps_Deployment": "", "kube-system_kube-proxy_apps_DaemonSet": ""},
		l.cluster.Kubernetes().Objects("v1", "configmaps")[0]["data"])

	assert.EqualValues(t, 1, l.applyCoreDNS().Generation, "the spec is the same")
	assert.Empty(t, l.coreDNS().Annotations)

	older := newLab(t, talossim.ClusterSpec{TalosVersion: "v1.12.6"})
	assert.Empty(t, older.coreDNS().Annotations)
	assert.Empty(t, older.cluster.Kubernetes().Objects("v1", "configmaps"))
}

func TestARolloutOfCoreDNSCanHangOrFail(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	l.change(l.cp1, "cluster: {coreDNS: {image: 'registry.example/coredns:v9'}}")
	l.cluster.Kubernetes().SetRollouts(kubesim.RolloutsHang)
	answer := l.applyCoreDNS()
	assert.Less(t, answer.Status.ObservedGeneration, answer.Generation)
	counts := func() [3]int32 {
		s := l.coreDNS().Status

		return [3]int32{s.Replicas, s.UpdatedReplicas, s.AvailableReplicas}
	}
	assert.Equal(t, [3]int32{3, 1, 2}, counts())

	l.cluster.Kubernetes().SetRollouts(kubesim.RolloutsFail)
	assert.Equal(t, "ProgressDeadlineExceeded", l.coreDNS().Status.Conditions[0].Reason)
	l.cluster.Kubernetes().SetRollouts(kubesim.RolloutsComplete)
	assert.Equal(t, [3]int32{2, 2, 2}, counts())
}
