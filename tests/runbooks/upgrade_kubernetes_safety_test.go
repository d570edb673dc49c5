package runbooks_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"talos-manager/collections/intent"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
)

const inventoryAnnotation, bootstrapInventory = "config.k8s.io/owning-inventory", "talos-bootstrap-manifests-inventory"

func (r *rig) coreDNS() *unstructured.Unstructured {
	r.t.Helper()

	deployments := r.sim.Kubernetes().Objects("apps/v1", "deployments")
	require.Len(r.t, deployments, 1)

	return &unstructured.Unstructured{Object: deployments[0]}
}

func TestAFlagThatTheNextKubernetesRemovesIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{cluster: func(spec *talossim.ClusterSpec) { spec.KubernetesVersion = "v1.32.4" }})
	reconfigure(t, r.sim.Nodes()[0], "cluster:\n  apiServer:\n    extraArgs: {cloud-config: /etc/cloud}\n")

	assert.Equal(t, []intent.Code{intent.RemovedFlag}, r.refusalOf(r.requestKubernetes("v1.33.2")))
}

func TestAKubernetesUpgradeLeavesSomeonesTrialAlone(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{})
	node, id := r.sim.Nodes()[0], r.requestKubernetes("v1.34.1")
	r.runUntil(id, "before apiserver 1")
	r.beginTrial(node)

	r.halts(id, intent.Paused, "is trying out a config")
	r.act(id, "cancel")

	next := r.requestKubernetes("v1.34.1")
	assert.Empty(t, r.draft(next).Diffs, "which a dry run comes before")
	assert.Equal(t, []intent.Code{intent.TrialPending}, r.refusalOf(next))
	assert.Len(t, r.mutations(), 1, "the trial alone")
}

func TestTheManifestsStayInTheInventoryOfTalos(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{})

	r.run(r.requestKubernetes("v1.33.2"))

	assert.Equal(t, bootstrapInventory, r.coreDNS().GetAnnotations()[inventoryAnnotation])
	assert.Contains(t, fmt.Sprint(r.sim.Kubernetes().Objects("v1", "configmaps")), "kube-system_coredns_apps_Deployment")

	dns := r.coreDNS()
	dns.SetAnnotations(map[string]string{inventoryAnnotation: "kpt"})
	r.sim.Kubernetes().PutObject("deployments", dns.Object)
	assert.Contains(t, fmt.Sprint(r.draft(r.requestKubernetes("v1.34.1")).Blockers), `coredns belongs to the inventory "kpt"`)
}

func TestTheManifestsAreNotDoneUntilAChangedCoreDNSRuns(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{})
	reconfigure(t, r.sim.Nodes()[0], "cluster:\n  coreDNS:\n    image: registry.k8s.io/coredns/coredns:v9.9.9\n")
	r.sim.Kubernetes().SetRollouts(kubesim.RolloutsHang)

	id := r.requestKubernetes("v1.33.2")
	for range 2 { // the retry changes nothing, and still waits
		r.halts(id, intent.Failed, "coredns", "--reboot-timeout", "300ms")
	}
	r.act(id, "cancel")

	// What was stuck before, and is not changed, holds nothing up.
	r.run(r.requestKubernetes("v1.33.2"))
}
