package runbooks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// newKubernetesRig has Kubernetes v1.33.2.
func newKubernetesRig(t *testing.T, spec rigSpec) *rig {
	t.Helper()
	spec.cluster = func(cluster *talossim.ClusterSpec) { cluster.KubernetesVersion = "v1.33.2" }

	return newRig(t, spec)
}

func (r *rig) requestKubernetes(version string, via ...string) string {
	return r.request(intent.UpgradeKubernetes, nil, intent.UpgradeKubernetesParams{Version: version, Via: via})
}

func (r *rig) proxyDaemonSet() map[string]any {
	r.t.Helper()

	sets := r.sim.Kubernetes().Objects("apps/v1", "daemonsets")
	require.Len(r.t, sets, 1)

	return sets[0]
}

func (r *rig) assertKubernetesRuns(version string) {
	r.t.Helper()

	for _, node := range r.sim.Nodes() {
		images := 1
		if node.Role() == talossim.ControlPlane {
			images = 5
		}
		assert.Equal(r.t, images, strings.Count(string(node.MachineConfig()), ":"+version), node.Hostname())
		assert.Equal(r.t, version, r.kubernetesNode(node.KubernetesName()).KubeletVersion)
	}
	assert.Contains(r.t, fmt.Sprint(r.proxyDaemonSet()), "kube-proxy:"+version)
}

// kubernetesChanges lists a plan's changes as "action version", without repeats in a row.
func kubernetesChanges(plan *intent.Plan) (changes []string) {
	for _, step := range plan.Steps {
		if version := step.Args["version"]; version != "" {
			changes = append(changes, step.Action+" "+version)
		}
	}

	return slices.Compact(changes)
}

func TestKubernetesIsUpgradedMinorByMinorWithOneAPIServerDownAtATime(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{controlPlanes: 3, workers: 3})
	gpu := r.sim.Workers()[0]
	r.patchByHand(gpu, "machine:\n  nodeLabels: {upgrade-order: last}\n  kubelet:\n    image: mirror.example/kubelet:v1.33.2-fat\n")

	plan := r.runWithOneAPIServerDown(r.requestKubernetes("1.35.2", "1.34.3")).Plan

	var want []string
	for _, version := range []string{"v1.34.3", "v1.35.2"} {
		for _, action := range []string{"apiserver", "controller_manager", "scheduler", "proxy", "kubelet", "manifests"} {
			want = append(want, action+" "+version)
		}
	}
	assert.Equal(t, want, kubernetesChanges(plan))
	assert.Len(t, plan.Diffs, 6)
	assert.Contains(t, fmt.Sprint(plan.Warnings), "Terraform")
	r.assertKubernetesRuns("v1.35.2")
	assert.Contains(t, string(gpu.MachineConfig()), "mirror.example/kubelet:v1.35.2-fat")

	mutations := r.mutations()
	require.Len(t, mutations, 1+2*(3*4+6), "the patch, and then each component twice")
	assert.Equal(t, "ApplyConfiguration "+gpu.Serial(), mutations[len(mutations)-1])
	assert.Equal(t, []string{"apply DaemonSet kube-system/kube-proxy", "apply DaemonSet kube-system/kube-proxy"}, r.sim.Kubernetes().Writes(), "and no drain")
	assert.Zero(t, r.sim.MostDown())

	again := r.run(r.requestKubernetes("v1.35.2")).Plan
	assert.Equal(t, []string{"manifests v1.35.2"}, kubernetesChanges(again))
	assert.Equal(t, mutations, r.mutations())
}

func TestAKubernetesUpgradeIsRefusedWithItsReason(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{talosVersion: "v1.12.6", workers: 1})
	worker := r.sim.Workers()[0]
	refused := func(version, reason string) {
		t.Helper()
		id := r.requestKubernetes(version)
		assert.Contains(t, fmt.Sprint(r.draft(id).Blockers), reason)
		r.act(id, "cancel")
	}

	refused("v1.33.1", "cannot go down to v1.33.1")
	refused("v1.36.0", "does not support Kubernetes v1.36: go no further than v1.35")

	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"max_kubernetes_version": "1.34"})
	refused("v1.35.2", "above the cluster's ceiling")

	worker.SetKubeletVersion("nightly")
	refused("v1.34.1", `kubelet cannot be read: "nightly"`)
	worker.SetKubeletVersion("v1.33.2")

	r.sim.Nodes()[0].SetFault(talossim.Fault{MissingResources: []string{"StaticPodStatuses.kubernetes.talos.dev"}})
	refused("v1.34.1", "kube-apiserver cannot be read: it does not run")
	r.sim.Nodes()[0].SetFault(talossim.Fault{})

	require.NoError(t, worker.StageConfig())
	refused("v1.34.1", "staged config")

	r.sim.SetKubernetesDown(true)
	refused("v1.34.1", "the running Kubernetes version cannot be read")

	assert.Empty(t, r.mutations())
}

func TestAKubernetesUpgradeWarnsOfDeprecatedAPIsAndPinningPatches(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{})
	r.storePatch("pinned", "", "machine:\n  kubelet:\n    image: ghcr.io/siderolabs/kubelet:v1.33.2\n")
	r.sim.Kubernetes().SetDeprecatedAPIs(
		kubesim.DeprecatedAPI{Group: "a.example", Version: "v1beta1", Resource: "soon", RemovedRelease: "1.34"},
		kubesim.DeprecatedAPI{Group: "a.example", Version: "v1beta1", Resource: "later", RemovedRelease: "1.35"},
	)

	plan := r.draft(r.requestKubernetes("v1.34.1"))

	assert.Empty(t, plan.Blockers)
	for _, warning := range []string{"will break its clients: soon of a.example/v1beta1", "v1.34.1 keeps it: later of", `The patch "pinned"`, "only control plane"} {
		assert.Contains(t, fmt.Sprint(plan.Warnings), warning)
	}
}

func TestAMissingKubernetesImageStopsTheUpgradeBeforeAnyChange(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{})
	r.Fleet.RemoveImage("kubelet:v1.35.2")

	record, err := r.try(r.requestKubernetes("v1.35.2"))

	require.Error(t, err)
	assert.Equal(t, intent.Failed, record.State)
	assert.Contains(t, record.Error, "kubelet:v1.35.2: the image does not exist")
	assert.Empty(t, r.mutations())
}

func TestAKubernetesComponentThatDoesNotStartStopsTheUpgradeUntilItDoes(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{})
	node, id := r.sim.Nodes()[0], r.requestKubernetes("v1.34.1")
	stopped := func(mutations int, reason string) {
		t.Helper()
		var record intent.Record
		// On a busy machine so short a timeout can also run out on a component that is sound.
		for tries := 0; tries < 10 && !strings.Contains(record.Error, reason); tries++ {
			record, _ = r.try(id, "--reboot-timeout", "400ms")
		}
		assert.Equal(t, intent.Failed, record.State)
		assert.Contains(t, record.Error, reason)
		assert.Len(t, r.mutations(), mutations)
	}

	node.CrashOnImage("kube-scheduler:v1.34")
	stopped(3, "kube-scheduler on "+node.Hostname()+": it is not ready: CrashLoopBackOff")

	node.CrashOnImage("kubelet:v1.34")
	stopped(5, "still reports v1.33.2")

	node.CrashOnImage("")
	setRollout := func(updated int) {
		proxy := r.proxyDaemonSet()
		proxy["status"] = map[string]any{"desiredNumberScheduled": 1, "updatedNumberScheduled": updated, "numberAvailable": 1}
		r.sim.Kubernetes().PutObject("daemonsets", proxy)
	}
	setRollout(0)
	stopped(5, "of 1 pods of kube-proxy, 0 are up to date")

	setRollout(1)
	r.run(id)
	r.assertKubernetesRuns("v1.34.1")
	assert.Len(t, r.mutations(), 5)
}

func TestAnAPIServerIsNotRestartedWhileAnotherIsDown(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{controlPlanes: 2})
	r.sim.Nodes()[0].CrashOnImage("kube-apiserver:v1.33") // etcd's leader, which goes last

	record, err := r.try(r.requestKubernetes("v1.34.1"), "--gate-timeout", "300ms")

	require.Error(t, err)
	assert.Equal(t, intent.Paused, record.State)
	assert.Contains(t, record.Error, "CrashLoopBackOff")
	assert.Empty(t, r.mutations())
}

func TestAHalfDoneKubernetesUpgradeGoesOnAndTakesNothingDown(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{})
	first := r.requestKubernetes("v1.34.3")
	r.runUntil(first, "before gate 2")
	r.sim.Nodes()[0].SetReady(false)
	record, _ := r.try(first, "--gate-timeout", "100ms")
	require.Equal(t, intent.Paused, record.State)
	r.act(first, "cancel")
	r.sim.Nodes()[0].SetReady(true)

	changes := kubernetesChanges(r.run(r.requestKubernetes("v1.35.2")).Plan)

	assert.Equal(t, "controller_manager v1.34.3", changes[0])
	r.assertKubernetesRuns("v1.35.2")
}

func TestAKubernetesUpgradeHoldsToItsPlanAndToALoweredCeiling(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{})
	id := r.requestKubernetes("v1.34.1")
	r.runUntil(id, "before apiserver 1")

	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"max_kubernetes_version": "1.33"})
	record, _ := r.try(id)
	assert.Contains(t, record.Error, "above the cluster's ceiling")

	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"max_kubernetes_version": ""})
	r.patchByHand(r.sim.Nodes()[0], "cluster:\n  apiServer:\n    image: mirror.example/apiserver:v1.33.2\n")
	record, _ = r.try(id)
	assert.Contains(t, record.Error, "no longer holds: its config now leads to the image mirror.example/apiserver:v1.34.1")

	assert.Len(t, r.mutations(), 1, "the patch alone")
}

func TestAKubernetesUpgradeEditsTheDocumentsOfTheNewestTalosAndLeavesKubeProxyOff(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{talosVersion: "v1.14.0"})
	node := r.sim.Nodes()[0]
	config, err := machineconfig.Patch(node.MachineConfig(), "cluster:\n  proxy:\n    disabled: true\n  scheduler:\n    $patch: delete\n")
	require.NoError(t, err)
	require.NoError(t, node.SetMachineConfig(append(config, "---\napiVersion: v1alpha1\nkind: KubeSchedulerConfig\nimage: mirror.example/scheduler:v1.33.2\n"...)))
	node.Reboot()
	r.sim.Kubernetes().DeleteObject("apps/v1", "daemonsets", "kube-system", "kube-proxy")
	r.Fleet.RemoveImage("kube-proxy")

	r.run(r.requestKubernetes("v1.34.1"))

	assert.Contains(t, string(node.MachineConfig()), "kind: KubeSchedulerConfig\nimage: mirror.example/scheduler:v1.34.1\n")
	assert.NotContains(t, string(node.MachineConfig()), "v1.33.2")
	assert.Empty(t, r.sim.Kubernetes().Objects("apps/v1", "daemonsets"))
}

func TestAKubernetesUpgradeSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()
	killedAtEveryStep(t, func(t *testing.T) (*rig, string) {
		r := newKubernetesRig(t, rigSpec{})

		return r, r.requestKubernetes("v1.34.1")
	})
}
