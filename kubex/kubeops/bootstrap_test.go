package kubeops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"talos-manager/kubex/kubesim"
)

// The keys are those of ObjMetadata.String in fluxcd/cli-utils v1.2.0, which Talos v1.13.9 writes.
func bootstrapKeepsTheInventory(t *testing.T, s *site) {
	const annotation, inventory = "config.k8s.io/owning-inventory", "talos-bootstrap-manifests-inventory"
	fresh := s.name + "-new"
	namespace := func(name string) map[string]any {
		return map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}
	}
	read := func(namespace, name string) (found corev1.ConfigMap) {
		s.get("/api/v1/namespaces/"+namespace+"/configmaps/"+name, &found)

		return found
	}
	role := map[string]any{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": map[string]any{"name": "system:" + fresh}}
	_, err := s.client.Apply(t.Context(), []map[string]any{namespace("kube-system")})
	require.NoError(t, err)

	_, err = s.client.ApplyBootstrap(t.Context(), []map[string]any{namespace(fresh), role})
	require.NoError(t, err)
	for _, want := range [][]string{{"ConfigMap " + fresh + "/settings"}, nil} {
		changed, err := s.client.ApplyBootstrap(t.Context(), []map[string]any{namespace(fresh), configMap(fresh, "ours")})
		require.NoError(t, err)
		assert.Equal(t, want, changed)
	}
	assert.Equal(t, inventory, read(fresh, "settings").Annotations[annotation])
	assert.Equal(t, map[string]string{
		"_" + fresh + "__Namespace": "", fresh + "_settings__ConfigMap": "", "_system__" + fresh + "_rbac.authorization.k8s.io_ClusterRole": "",
	}, read("kube-system", inventory).Data)

	foreign := configMap(fresh, "theirs")
	foreign["metadata"] = map[string]any{"namespace": fresh, "name": "settings", "annotations": map[string]any{annotation: "kpt"}}
	_, err = s.client.Apply(t.Context(), []map[string]any{foreign})
	require.NoError(t, err)
	_, err = s.client.ApplyBootstrap(t.Context(), []map[string]any{configMap(fresh, "ours")})
	require.ErrorContains(t, err, `/settings belongs to the inventory "kpt"`)
	assert.Equal(t, "theirs", read(fresh, "settings").Data["key"])
}

func TestAWorkloadSaysWhatIsLeftOfItsRollout(t *testing.T) {
	t.Parallel()
	type fields = map[string]any
	counts := func(all, updated, available int) fields {
		return fields{"observedGeneration": 2, "replicas": all, "updatedReplicas": updated, "availableReplicas": available}
	}
	two, onDelete := fields{"replicas": 2}, fields{"updateStrategy": fields{"type": "OnDelete"}}
	daemons := fields{"observedGeneration": 2, "desiredNumberScheduled": 3, "updatedNumberScheduled": 1, "numberAvailable": 3}
	resources := map[string]string{"Deployment": "deployments", "DaemonSet": "daemonsets", "StatefulSet": "statefulsets"}

	for _, c := range []struct {
		kind         string
		spec, status fields
		want         string
	}{
		{"Deployment", two, counts(2, 2, 2), ""},
		{"Deployment", two, fields{"observedGeneration": 1}, "the rollout of dns has not begun"},
		{"Deployment", two, counts(3, 2, 1), "of 2 pods of dns, 2 are up to date and 1 available"},
		{"Deployment", fields{}, counts(2, 1, 1), "dns still has 1 old pods"},
		{"DaemonSet", fields{}, daemons, "of 3 pods of dns, 1 are up to date and 3 available"},
		{"DaemonSet", onDelete, daemons, ""},
		{"StatefulSet", two, counts(2, 1, 2), "of 2 pods of dns, 1 are up to date and 2 available"},
		{"StatefulSet", fields{"replicas": 2, "updateStrategy": fields{"rollingUpdate": fields{"partition": 1}}}, counts(2, 1, 2), ""},
	} {
		api := kubesim.New("v1.34.3")
		object := fields{
			"apiVersion": "apps/v1", "kind": c.kind, "metadata": fields{"namespace": "one", "name": "dns", "generation": 2}, "spec": c.spec, "status": c.status,
		}
		api.PutObject(resources[c.kind], object)

		workloads, err := newSite(t, simulated(t, api, api), "one").client.Workloads(t.Context(), []fields{configMap("one", ""), object})
		require.NoError(t, err)
		require.Len(t, workloads, 1)
		assert.Equal(t, c.want, workloads[0].Pending, c)
	}
}
