//go:build integration

package kubeops_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"talos-manager/kubex/kubeops"
	"talos-manager/kubex/kubesim"
	"talos-manager/kubex/kubetest"
)

func TestIntegrationAgainstARealAPIServer(t *testing.T) {
	t.Parallel()

	server := realServer{kubetest.StartAPIServer(t)}
	b := backend{
		Server: server.Server, putNode: server.putNode, putPod: server.putPod, putBudget: server.putBudget,
		putVolume: server.putVolume, endJob: server.endJob,
		useEndpoints: func(t *testing.T) { server.send(t, http.MethodGet, "/api/v1/endpoints", nil, http.StatusOK) },
	}
	defineVolumes(t, newSite(t, b, "definitions"))
	runSuite(t, b)

	t.Run("apply takes over a field, and withholds why a Secret is refused", func(t *testing.T) {
		t.Parallel()

		s := newSite(t, b, "takeover")
		server.ensure(t, "/api/v1/namespaces/takeover/configmaps", configMap(s.name, "edited"))
		changed, err := s.client.Apply(t.Context(), []map[string]any{configMap(s.name, "wanted"), {
			"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "token"}, "stringData": map[string]any{"hunter 2": "x"},
		}})
		assert.Equal(t, []string{"ConfigMap takeover/settings"}, changed)
		require.ErrorContains(t, err, "refused with status 422")
		assert.NotContains(t, err.Error(), "hunter")
	})

	t.Run("the forecast agrees with the server on unready pods and orphans", func(t *testing.T) {
		t.Parallel()

		s := newSite(t, b, "unready")
		for name, healthy := range map[string]int32{"covered": 1, "short": 0} {
			s.pod(name, "ReplicaSet", "")
			s.budget(name, name, 0)
			update(t, server, podsURL(s.name)+name, func(pod *corev1.Pod) { pod.Status.Conditions[0].Status = corev1.ConditionFalse })
			update(t, server, budgetsURL(s.name)+name, func(budget *policyv1.PodDisruptionBudget) {
				budget.Status.DesiredHealthy, budget.Status.CurrentHealthy = 1, healthy
			})
		}
		s.pod("orphan", "DaemonSet", "")
		server.send(t, http.MethodDelete, "/apis/apps/v1/namespaces/unready/daemonsets/orphan", metav1.DeleteOptions{}, http.StatusOK)

		blockers, err := s.client.Forecast(t.Context(), s.name)
		require.NoError(t, err)
		require.Len(t, blockers, 2)
		assert.Contains(t, blockers[0].String(), "unready/orphan is a bare pod: its daemon set is gone")
		assert.Equal(t, "unready/short", blockers[1].Budget)

		err = s.client.Drain(t.Context(), s.name, kubeops.DrainOptions{Timeout: 5 * time.Second, EvictBarePods: true})
		require.ErrorContains(t, err, "unready/short")
		assert.Equal(t, []string{"short"}, s.pods())
	})
}

// realServer is given the simulator's own objects, and so validates them. It stands in for the
// controllers and kubelets, which do not run, by writing each object's status.
type realServer struct{ *kubetest.Server }

func podsURL(namespace string) string { return "/api/v1/namespaces/" + namespace + "/pods/" }

func budgetsURL(namespace string) string {
	return "/apis/policy/v1/namespaces/" + namespace + "/poddisruptionbudgets/"
}

func rendered[T any](t *testing.T, api *kubesim.API, url string) (object T) {
	t.Helper()

	answer := httptest.NewRecorder()
	api.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, url, nil))
	require.Equal(t, http.StatusOK, answer.Code)
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &object))

	return object
}

func (s realServer) send(t *testing.T, method, url string, object any, want ...int) []byte {
	t.Helper()

	body, err := json.Marshal(object)
	require.NoError(t, err)
	code, answer := s.Do(t, method, url, body)
	require.Contains(t, want, code, string(answer))

	return answer
}

// ensure creates an object unless it exists.
func (s realServer) ensure(t *testing.T, url string, object any) {
	t.Helper()
	s.send(t, http.MethodPost, url, object, http.StatusCreated, http.StatusConflict)
}

// update changes an object's status.
func update[T any](t *testing.T, s realServer, url string, change func(*T)) {
	t.Helper()

	var object T
	require.NoError(t, json.Unmarshal(s.send(t, http.MethodGet, url, nil, http.StatusOK), &object))
	change(&object)
	s.send(t, http.MethodPut, url+"/status", object, http.StatusOK)
}

func (s realServer) putNode(t *testing.T, node kubesim.Node) {
	api := kubesim.New("v1.34.3")
	api.PutNode(node)
	object := rendered[corev1.Node](t, api, "/api/v1/nodes/"+node.Name)
	object.ResourceVersion = ""
	s.ensure(t, "/api/v1/nodes", object)

	s.ensure(t, "/api/v1/namespaces", corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: node.Name}})
	s.ensure(t, "/api/v1/namespaces/"+node.Name+"/serviceaccounts", corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}})
}

func (s realServer) putPod(t *testing.T, pod kubesim.Pod) {
	api := kubesim.New("v1.34.3")
	api.PutPod(pod)
	if pod.Controller == "DaemonSet" {
		sets := "/apis/apps/v1/namespaces/" + pod.Namespace + "/daemonsets/"
		s.ensure(t, sets, rendered[appsv1.DaemonSet](t, api, sets+pod.Name))
	}

	object := rendered[corev1.Pod](t, api, podsURL(pod.Namespace)+pod.Name)
	object.Spec.TerminationGracePeriodSeconds = new(int64(0)) // or it would wait for a kubelet
	s.ensure(t, podsURL(pod.Namespace), object)
	update(t, s, podsURL(pod.Namespace)+pod.Name, func(stored *corev1.Pod) {
		stored.Status.Phase, stored.Status.Conditions = object.Status.Phase, object.Status.Conditions
	})
}

func (s realServer) putBudget(t *testing.T, budget kubesim.Budget) {
	api, url := kubesim.New("v1.34.3"), budgetsURL(budget.Namespace)
	api.PutBudget(budget)
	object := rendered[policyv1.PodDisruptionBudgetList](t, api, url[:len(url)-1]).Items[0]
	s.ensure(t, url, object)
	update(t, s, url+budget.Name, func(stored *policyv1.PodDisruptionBudget) { stored.Status = object.Status })
}

// defineVolumes applies an object before its definition, which works only if Apply reorders them and waits.
func defineVolumes(t *testing.T, s *site) {
	var definition map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: volumes.storage.example}
spec:
  group: storage.example
  scope: Namespaced
  names: {plural: volumes, kind: Volume}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`), &definition))

	changed, err := s.client.Apply(t.Context(), []map[string]any{volume(s.name, "first", "fast"), definition})
	require.NoError(t, err)
	assert.Equal(t, []string{"CustomResourceDefinition volumes.storage.example", "Volume definitions/first"}, changed)
}

func (s realServer) putVolume(t *testing.T, volume map[string]any) {
	s.ensure(t, "/apis/storage.example/v1/namespaces/"+volume["metadata"].(map[string]any)["namespace"].(string)+"/volumes", volume)
}

func (s realServer) endJob(t *testing.T, namespace, name, failure string) {
	api, url := kubesim.New("v1.34.3"), "/apis/batch/v1/namespaces/"+namespace+"/jobs"
	api.FailJobs(failure)
	api.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, url, strings.NewReader(`{"metadata":{"name":"`+name+`"}}`)))

	var uid string
	update(t, s, url+"/"+name, func(job *batchv1.Job) {
		job.Status, uid = rendered[batchv1.Job](t, api, url+"/"+name).Status, string(job.UID)
	})
	for _, pod := range rendered[corev1.PodList](t, api, "/api/v1/pods").Items {
		pod.UID, pod.ResourceVersion, pod.Labels[batchv1.ControllerUidLabel] = "", "", uid
		s.ensure(t, podsURL(namespace), pod)
		update(t, s, podsURL(namespace)+pod.Name, func(stored *corev1.Pod) { stored.Status = pod.Status })
	}
}
