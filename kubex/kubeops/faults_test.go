package kubeops_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/kubex"
	"talos-manager/kubex/kubeops"
	"talos-manager/kubex/kubesim"
)

// intercepted is a site whose requests go to intercept first, which reports whether it has answered.
func intercepted(t *testing.T, api *kubesim.API, intercept func(http.ResponseWriter, *http.Request) bool) *site {
	t.Helper()

	return newSite(t, simulated(t, api, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			api.ServeHTTP(w, r)
		}
	})), "one")
}

func TestACordonSetMeanwhileIsNotTakenOver(t *testing.T) {
	t.Parallel()

	api := kubesim.New("v1.34.3")
	s := intercepted(t, api, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch {
			api.UpdateNode("one", func(node *kubesim.Node) { node.Cordoned = true })
		}

		return false
	})

	require.NoError(t, s.client.Cordon(t.Context(), "one", "ours"))
	assert.Empty(t, api.Nodes()[0].Annotations)
	assert.Empty(t, api.Writes())
}

func TestAFailedChangeIsNotSentAgain(t *testing.T) {
	t.Parallel()

	for name, fail := range map[string]func(http.ResponseWriter){
		"the server invites a retry": func(w http.ResponseWriter) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusGatewayTimeout)
		},
		"the reply is lost":             func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"a proxy does not know the URL": func(w http.ResponseWriter) { http.Error(w, "no route", http.StatusNotFound) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			var changes atomic.Int32
			s := intercepted(t, kubesim.New("v1.34.3"), func(w http.ResponseWriter, r *http.Request) bool {
				if r.Method != http.MethodGet {
					changes.Add(1)
					fail(w)
				}

				return r.Method != http.MethodGet
			})

			assert.ErrorContains(t, s.client.Cordon(t.Context(), "one", "ours"), "cordon one at "+s.URL)
			assert.ErrorContains(t, s.client.DeleteNode(t.Context(), "one"), "delete the Node one at "+s.URL)
			assert.EqualValues(t, 2, changes.Load())
		})
	}
}

func TestPodsAreNeverDeletedInPlaceOfEviction(t *testing.T) {
	t.Parallel()

	s := intercepted(t, kubesim.New("v1.34.3"), func(w http.ResponseWriter, r *http.Request) bool {
		assert.Equal(t, http.MethodGet, r.Method)
		if r.URL.Path == "/api/v1" {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"kind":"APIResourceList","groupVersion":"v1","resources":[]}`)
		}

		return r.URL.Path == "/api/v1"
	})
	s.pod("web", "ReplicaSet", "")

	assert.ErrorContains(t, s.client.Drain(t.Context(), "one", kubeops.DrainOptions{}), "does not offer eviction")
}

func TestADrainNamesPodsThatDoNotStop(t *testing.T) {
	t.Parallel()

	api := kubesim.New("v1.34.3")
	s := newSite(t, simulated(t, api, api), "one")
	s.putPod(t, kubesim.Pod{Name: "web", Node: "one", Controller: "ReplicaSet", Terminating: true})
	api.UpdateNode("one", func(node *kubesim.Node) { node.Ready = false })

	err := s.client.Drain(t.Context(), "one", kubeops.DrainOptions{Timeout: 200 * time.Millisecond})
	require.ErrorContains(t, err, "pod default/web was evicted, and has not stopped")

	api.UpdateNode("one", func(node *kubesim.Node) { node.Ready = true })
	assert.Empty(t, api.Pods())
}

func TestADrainEndsWithItsContext(t *testing.T) {
	t.Parallel()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := intercepted(t, kubesim.New("v1.34.3"), func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/eviction") {
			cancel()
		}

		return false
	})
	s.pod("db", "StatefulSet", "")
	s.budget("primary", "db", 0)

	assert.ErrorIs(t, s.client.Drain(ctx, "one", kubeops.DrainOptions{Timeout: time.Hour}), context.Canceled)
}

func TestTheSimulatorRecordsWhatTookEffect(t *testing.T) {
	t.Parallel()

	api := kubesim.New("v1.34.3")
	s := newSite(t, simulated(t, api, api), "one")
	s.pod("web", "ReplicaSet", "")

	require.NoError(t, s.client.Cordon(t.Context(), "one", "ours"))
	api.UpdateNode("one", func(node *kubesim.Node) { node.BootID = "next" })
	nodes, err := s.client.Reader().Nodes(t.Context())
	require.NoError(t, err)
	assert.True(t, nodes[0].Cordoned, "a kubelet's report leaves the cordon")
	require.NoError(t, s.client.Drain(t.Context(), "one", kubeops.DrainOptions{}))
	require.NoError(t, s.client.Uncordon(t.Context(), "one", "ours"))
	require.NoError(t, s.client.DeleteNode(t.Context(), "one"))
	require.NoError(t, s.client.DeleteNode(t.Context(), "one"))

	assert.Equal(t, []string{"cordon one", "evict one/web", "uncordon one", "delete one"}, api.Writes())
}

func TestEveryCallEndsWhenTheServerNeverAnswers(t *testing.T) {
	t.Parallel()

	api := kubesim.New("v1.34.3")
	s := newSite(t, simulated(t, api, api), "one")
	credential, err := kubex.ParseCredential(s.Kubeconfig)
	require.NoError(t, err)
	client, err := kubeops.Connect(kubex.Options{Dial: new(net.Dialer).DialContext, Timeout: 50 * time.Millisecond}, credential, s.URL)
	require.NoError(t, err)
	defer client.Close()

	api.SetHang(true)
	_, listErr := client.List(t.Context(), kubeops.Resource{APIVersion: "v1", Resource: "pods"})
	_, applyErr := client.Apply(t.Context(), []map[string]any{configMap("one", "a")})
	_, metricsErr := client.DeprecatedAPIs(t.Context())
	_, _, ownerErr := client.CordonOwner(t.Context(), "one")
	for i, err := range []error{
		listErr, applyErr, metricsErr, ownerErr, client.LiftCordon(t.Context(), "one"), client.RunJob(t.Context(), repair("one")),
	} {
		assert.ErrorContains(t, err, "no answer in time", "call %d", i)
	}

	api.SetHang(false)
	require.NoError(t, s.client.Cordon(t.Context(), "one", "ours"))
	assert.Equal(t, []string{"cordon one"}, api.Writes())
}

func TestAnotherServersAnswerIsNotTakenForEmpty(t *testing.T) {
	t.Parallel()

	for _, answer := range []string{"{}", "<html>hunter2</html>"} {
		s := intercepted(t, kubesim.New("v1.34.3"), func(w http.ResponseWriter, _ *http.Request) bool {
			_, _ = io.WriteString(w, answer)

			return true
		})
		_, err := s.client.List(t.Context(), kubeops.Resource{APIVersion: "v1", Resource: "secrets"})
		require.ErrorContains(t, err, "not a Kubernetes API server's")
		assert.NotContains(t, err.Error(), "hunter2")
		_, err = s.client.DeprecatedAPIs(t.Context())
		assert.ErrorContains(t, err, "not a Kubernetes API server's")
	}
}
