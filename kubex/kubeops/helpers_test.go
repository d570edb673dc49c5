package kubeops_test

import (
	"encoding/json"
	"net"
	"net/http"
	"path"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"talos-manager/kubex"
	"talos-manager/kubex/kubeops"
	"talos-manager/kubex/kubesim"
	"talos-manager/kubex/kubetest"
)

// backend is an API server, and the ways to put objects into it.
type backend struct {
	*kubetest.Server
	putNode   func(*testing.T, kubesim.Node)
	putPod    func(*testing.T, kubesim.Pod)
	putBudget func(*testing.T, kubesim.Budget)
	// putVolume adds an object of a custom resource.
	putVolume func(*testing.T, map[string]any)
	// endJob lets a running Job fail with a message, or complete.
	endJob func(t *testing.T, namespace, name, failure string)
	// useEndpoints asks for a deprecated resource.
	useEndpoints func(*testing.T)
}

// simulated serves api through handler, which may be api itself.
func simulated(t *testing.T, api *kubesim.API, handler http.Handler) backend {
	t.Helper()

	api.HoldJobs(true)

	return backend{
		Server:    kubetest.Serve(t, handler),
		putNode:   func(_ *testing.T, node kubesim.Node) { api.PutNode(node) },
		putPod:    func(_ *testing.T, pod kubesim.Pod) { api.PutPod(pod) },
		putBudget: func(_ *testing.T, budget kubesim.Budget) { api.PutBudget(budget) },
		putVolume: func(_ *testing.T, volume map[string]any) { api.PutObject("volumes", volume) },
		endJob: func(_ *testing.T, _, _, failure string) {
			api.FailJobs(failure)
			api.HoldJobs(false)
			api.HoldJobs(true)
		},
		useEndpoints: func(*testing.T) { api.SetDeprecatedAPIs(kubesim.DeprecatedAPI{Version: "v1", Resource: "endpoints"}) },
	}
}

// site is one test's part of a backend: a ready node and a namespace, both called name.
type site struct {
	backend
	t      *testing.T
	name   string
	client *kubeops.Client
}

func newSite(t *testing.T, b backend, name string) *site {
	t.Helper()

	credential, err := kubex.ParseCredential(b.Kubeconfig)
	require.NoError(t, err)
	client, err := kubeops.Connect(kubex.Options{Dial: new(net.Dialer).DialContext}, credential, b.URL)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	b.putNode(t, kubesim.Node{Name: name, Ready: true})

	return &site{backend: b, t: t, name: name, client: client}
}

// pod adds a pod whose label "app" is its name.
func (s *site) pod(name, controller, phase string) {
	s.putPod(s.t, kubesim.Pod{
		Namespace: s.name, Name: name, Node: s.name, Labels: map[string]string{"app": name}, Controller: controller, Phase: phase,
	})
}

func (s *site) budget(name, app string, allowed int32) {
	s.putBudget(s.t, kubesim.Budget{Namespace: s.name, Name: name, Selector: map[string]string{"app": app}, Allowed: allowed})
}

func (s *site) get(url string, into any) {
	code, body := s.Do(s.t, http.MethodGet, url, nil)
	require.Equal(s.t, http.StatusOK, code, string(body))
	require.NoError(s.t, json.Unmarshal(body, into))
}

func (s *site) node() (node corev1.Node) {
	s.get(path.Join("/api/v1/nodes", s.name), &node)

	return node
}

func (s *site) pods() (names []string) {
	var list corev1.PodList
	s.get("/api/v1/pods?fieldSelector=spec.nodeName="+s.name, &list)
	for _, pod := range list.Items {
		names = append(names, pod.Name)
	}

	return names
}
