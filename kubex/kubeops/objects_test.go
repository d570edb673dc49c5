package kubeops_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/kubex/kubeops"
	"talos-manager/kubex/kubesim"
)

func volume(namespace, name, tier string) map[string]any {
	return map[string]any{
		"apiVersion": "storage.example/v1", "kind": "Volume",
		"metadata": map[string]any{"namespace": namespace, "name": name, "labels": map[string]any{"tier": tier}},
		"status":   map[string]any{"replicas": 3},
	}
}

func configMap(namespace, value string) map[string]any {
	return map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{"namespace": namespace, "name": "settings"}, "data": map[string]any{"key": value},
	}
}

func (s *site) list(resource kubeops.Resource) []map[string]any {
	items, err := s.client.List(s.t.Context(), resource)
	require.NoError(s.t, err)

	return items
}

func customResourcesAreListed(t *testing.T, s *site) {
	s.putVolume(t, volume(s.name, "a", "gold"))
	s.putVolume(t, volume(s.name, "b", "slow"))
	s.putVolume(t, volume("default", "c", "gold"))
	volumes := func(namespace, selector string) []map[string]any {
		return s.list(kubeops.Resource{APIVersion: "storage.example/v1", Resource: "volumes", Namespace: namespace, LabelSelector: selector})
	}

	assert.Len(t, volumes(s.name, ""), 2)
	assert.Len(t, volumes("", "tier=gold"), 2)
	assert.Empty(t, volumes(s.name, "tier=none"))
	slow := volumes(s.name, "tier notin (gold)")
	require.Len(t, slow, 1)
	assert.Equal(t, map[string]any{"replicas": int64(3)}, slow[0]["status"])
}

func builtInResourcesAreListed(t *testing.T, s *site) {
	s.pod("agent", "DaemonSet", "")
	s.budget("agent", "agent", 1)

	for kind, resource := range map[string]kubeops.Resource{
		"Node":                {APIVersion: "v1", Resource: "nodes", LabelSelector: "kubernetes.io/hostname=" + s.name},
		"Pod":                 {APIVersion: "v1", Resource: "pods", Namespace: s.name},
		"DaemonSet":           {APIVersion: "apps/v1", Resource: "daemonsets", Namespace: s.name},
		"PodDisruptionBudget": {APIVersion: "policy/v1", Resource: "poddisruptionbudgets", Namespace: s.name},
	} {
		items := s.list(resource)
		require.Len(t, items, 1, kind)
		assert.Equal(t, kind, items[0]["kind"])
	}
}

func aMisspeltListIsNotEmpty(t *testing.T, s *site) {
	for want, resource := range map[string]kubeops.Resource{
		"the pod of v1 at " + s.URL + ": the cluster has no such resource": {APIVersion: "v1", Resource: "pod"},
		"has no such resource":        {APIVersion: "absent.example/v1", Resource: "volumes"},
		"or it has no namespaces":     {APIVersion: "v1", Resource: "nodes", Namespace: s.name},
		"has no namespace nowhere":    {APIVersion: "v1", Resource: "pods", Namespace: "nowhere"},
		"is malformed":                {APIVersion: "v1", Resource: "nodes/one/proxy"},
		"unable to parse requirement": {APIVersion: "v1", Resource: "pods", LabelSelector: "a in b"},
	} {
		_, err := s.client.List(t.Context(), resource)
		assert.ErrorContains(t, err, want)
	}
}

func applyReportsWhatChanged(t *testing.T, s *site) {
	fresh := s.name + "-new"
	apply := func(value string) []string {
		changed, err := s.client.Apply(t.Context(), []map[string]any{
			configMap(fresh, value),
			{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": fresh}},
			{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": map[string]any{"name": "system:" + fresh}},
		})
		require.NoError(t, err)

		return changed
	}

	assert.Equal(t, []string{"Namespace " + fresh, "ConfigMap " + fresh + "/settings", "ClusterRole system:" + fresh}, apply("old"))
	assert.Empty(t, apply("old"))
	assert.Equal(t, []string{"ConfigMap " + fresh + "/settings"}, apply("new"))

	_, err := s.client.Apply(t.Context(), []map[string]any{configMap(fresh, "lost"), {"kind": "ConfigMap"}})
	require.ErrorContains(t, err, "nothing was applied: object 2 of 2")
	_, err = s.client.Apply(t.Context(), []map[string]any{{"apiVersion": "absent.example/v1", "kind": "Thing", "metadata": map[string]any{"name": "a"}}})
	require.ErrorContains(t, err, "apply Thing a at "+s.URL+": the cluster does not know this kind")
	assert.Equal(t, map[string]any{"key": "new"}, s.list(kubeops.Resource{APIVersion: "v1", Resource: "configmaps", Namespace: fresh})[0]["data"])
}

func deprecatedAPIsAreReported(t *testing.T, s *site) {
	s.useEndpoints(t)

	apis, err := s.client.DeprecatedAPIs(t.Context())
	require.NoError(t, err)
	assert.Contains(t, apis, kubeops.DeprecatedAPI{Version: "v1", Resource: "endpoints"})
}

func TestADeprecatedAPISaysWhenItIsRemoved(t *testing.T) {
	t.Parallel()

	api := kubesim.New("v1.31.0")
	flows := kubesim.DeprecatedAPI{Group: "flowcontrol.apiserver.k8s.io", Version: "v1beta3", Resource: "flowschemas", RemovedRelease: "1.32"}
	api.SetDeprecatedAPIs(flows, kubesim.DeprecatedAPI{Version: "v1", Resource: "componentstatuses"}, flows)

	apis, err := newSite(t, simulated(t, api, api), "one").client.DeprecatedAPIs(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "[componentstatuses of v1 flowschemas of flowcontrol.apiserver.k8s.io/v1beta3 (removed in 1.32)]", fmt.Sprint(apis))
}

func TestAListSpansPages(t *testing.T) {
	t.Parallel()

	api := kubesim.New("v1.34.3")
	for i := range 260 {
		api.PutObject("volumes", volume("one", fmt.Sprint("v", i), "gold"))
	}

	items := newSite(t, simulated(t, api, api), "one").list(kubeops.Resource{APIVersion: "storage.example/v1", Resource: "volumes"})
	assert.Equal(t, api.Objects("storage.example/v1", "volumes"), items)
	assert.Len(t, items, 260)
}
