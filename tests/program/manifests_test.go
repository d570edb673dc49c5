//go:build linux && integration

package program_test

import (
	"encoding/json"
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"talos-manager/kubex/kubetest"
)

// collectionPath is where an object is created. Each kind in the manifests takes a plain s.
func collectionPath(object metav1.PartialObjectMetadata) string {
	prefix := "/api/v1"
	if object.APIVersion != "v1" {
		prefix = "/apis/" + object.APIVersion
	}
	if object.Namespace != "" {
		prefix = path.Join(prefix, "namespaces", object.Namespace)
	}
	return path.Join(prefix, strings.ToLower(object.Kind)+"s")
}

func TestIntegrationKubernetesAcceptsTheManifests(t *testing.T) {
	t.Parallel()
	api := kubetest.StartAPIServer(t)

	var deployment appsv1.Deployment
	for document := range strings.SplitSeq(read(t, filepath.Join(repository, "docs/deploy/kubernetes.yaml")), "\n---\n") {
		body, err := yaml.YAMLToJSONStrict([]byte(document))
		require.NoError(t, err)
		var object metav1.PartialObjectMetadata
		require.NoError(t, json.Unmarshal(body, &object))

		status, answer := api.Do(t, http.MethodPost, collectionPath(object)+"?fieldValidation=Strict", body)

		require.Equal(t, http.StatusCreated, status, string(answer))
		if object.Kind == "Deployment" {
			require.NoError(t, json.Unmarshal(answer, &deployment))
		}
	}

	// Pod security is enforced on pods alone, and no controller runs here to make one.
	createPod := func() (int, string) {
		body, err := json.Marshal(corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "server-"}, Spec: deployment.Spec.Template.Spec})
		require.NoError(t, err)
		status, answer := api.Do(t, http.MethodPost, "/api/v1/namespaces/"+deployment.Namespace+"/pods", body)
		return status, string(answer)
	}
	status, answer := createPod()
	require.Equal(t, http.StatusCreated, status, answer)

	container := &deployment.Spec.Template.Spec.Containers[0]
	container.SecurityContext = nil
	status, answer = createPod()
	assert.Equal(t, http.StatusForbidden, status)
	assert.Contains(t, answer, "restricted")

	// No kubelet runs either, so the container's command and probes are tried on the program itself.
	dir := t.TempDir()
	args := []string{"TALOS_MANAGER_HTTP=127.0.0.1:0", container.Env[0].Name + "=" + strings.Repeat("k", 32)}
	s := awaitServer(t, start(t, dir, append(args, container.Args...)...))
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
		assert.EqualValues(t, http.StatusOK, s.get(probe.HTTPGet.Path)["code"])
	}
	assert.Equal(t, []string{"pb_data"}, files(t, dir), "the key comes from the Secret, and stays off the volume")
}
