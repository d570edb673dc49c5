package runbooks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
)

const kernelArgsPatch = "machine:\n  install:\n    grubUseUKICmdline: false\n    extraKernelArgs: [intel_iommu=on]\n"

// oneWorkerBehind is workersBehind for one worker, whose spec is changed before it boots.
func oneWorkerBehind(t *testing.T, from, to string, change func(*talossim.NodeSpec)) (*rig, *talossim.Node) {
	t.Helper()

	r := newRig(t, rigSpec{workers: 1, talosVersion: from, cluster: func(spec *talossim.ClusterSpec) {
		spec.ControlPlanes[0].Version, spec.Workers[0].Schematic = to, storageSchematic
		change(&spec.Workers[0])
	}})

	return r, r.sim.Workers()[0]
}

func TestATalosUpgradeAndItsRollbackTakeOneAPIServerDownAtATime(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3, talosVersion: "v1.13.8"})

	r.runWithOneAPIServerDown(r.requestTalos(talos13))

	for _, node := range r.sim.ControlPlanes()[:2] {
		r.runWithOneAPIServerDown(r.request(intent.Rollback, node, nil))
		assert.Equal(t, "v1.13.8", node.Version())
	}
}

func TestAnAPIServerThatDoesNotReturnStopsATalosUpgrade(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3, talosVersion: "v1.13.8"})
	id, first := r.requestTalos(talos13), r.sim.ControlPlanes()[1]
	r.Fleet.OnMutation(func(mutation talossim.Mutation) talossim.Reply {
		if mutation.Method == "Reboot" {
			mutation.Node.SetFault(talossim.Fault{PendingPods: []string{"kube-apiserver"}})
		}

		return talossim.Deliver
	})

	r.halts(id, intent.Failed, "kube-apiserver", "--reboot-timeout", "3s")

	assert.Equal(t, []string{"Upgrade " + first.Serial(), "Reboot " + first.Serial()}, r.mutations())
}

func TestNothingIsUpgradedOnATalosOlderThanOneEight(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{talosVersion: "v1.7.5", cluster: func(spec *talossim.ClusterSpec) { spec.KubernetesVersion = "v1.29.3" }})
	tooOld := []intent.Code{intent.TalosTooOld}

	assert.Equal(t, tooOld, r.refusalOf(r.requestTalos("v1.7.7")))
	assert.Equal(t, tooOld, r.refusalOf(r.requestTalos("v1.8.4")))
	assert.Equal(t, tooOld, r.refusalOf(r.requestKubernetes("v1.30.3")))
	assert.Equal(t, tooOld, r.refusalOf(r.request(intent.Rollback, r.sim.Nodes()[0], nil)))
}

func TestAnExtensionThatTheFactoryRenamesIsNotLost(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{talosVersion: "v1.8.4", cluster: func(spec *talossim.ClusterSpec) {
		spec.KubernetesVersion = "v1.31.2"
		spec.ControlPlanes = []talossim.NodeSpec{{
			Address: rigAddress(firstControlPlane), Schematic: gpuSchematic, Extensions: []talossim.Extension{{Name: "i915-ucode", Version: "20240909"}},
		}}
	}})

	r.run(r.requestTalos("v1.9.6"))

	assert.Equal(t, "i915", r.sim.Nodes()[0].Extensions()[0].Name)
}

func TestASecureBootNodeGetsItsImageFromTheFactoryThatSignedIt(t *testing.T) {
	t.Parallel()
	r, worker := oneWorkerBehind(t, "v1.13.8", talos13, func(spec *talossim.NodeSpec) { spec.SecureBoot, spec.Factory = true, "factory.example" })
	reconfigure(t, worker, "machine:\n  install:\n    image: ghcr.io/siderolabs/installer:v1.13.8\n")

	r.run(r.requestTalos(talos13))

	assert.Equal(t, "factory.example/metal-installer-secureboot/"+storageSchematic+":"+talos13, installImageOf(t, worker))
}

func TestASecureBootNodeOfAnUnknownFactoryIsAskedAbout(t *testing.T) {
	t.Parallel()
	r, worker := oneWorkerBehind(t, "v1.13.8", talos13, func(spec *talossim.NodeSpec) { spec.SecureBoot, spec.Schematic = true, "" })
	reconfigure(t, worker, "machine:\n  install:\n    image: ghcr.io/siderolabs/installer:v1.13.8\n")

	id := r.requestTalos(talos13)
	blockers := r.draft(id).Blockers
	require.Len(t, blockers, 1)
	assert.Equal(t, intent.NeedsParam, blockers[0].Code)
	assert.Equal(t, "registry", blockers[0].Param)
	r.act(id, "cancel")

	assert.Empty(t, r.refusalOf(r.request(intent.UpgradeTalos, nil, intent.UpgradeTalosParams{Version: talos13, Registry: "factory.example"})))
}

func TestAnUpgradeKeepsTheKernelArgumentsOfTheConfig(t *testing.T) {
	t.Parallel()
	r, worker := oneWorkerBehind(t, "v1.13.8", talos13, func(*talossim.NodeSpec) {})
	reconfigure(t, worker, kernelArgsPatch)

	record := r.run(r.requestTalos(talos13))

	kernel, err := r.talosctl(worker).Kernel(t.Context())
	require.NoError(t, err)
	assert.Contains(t, kernel.Args, "intel_iommu=on")
	assert.Equal(t, talos13, worker.Version())
	assert.NotContains(t, fmt.Sprint(record.Plan), "intel_iommu=on", "an argument may be a secret")
}

func TestALostKernelArgumentStopsAnUpgradeUnlessThatIsAccepted(t *testing.T) {
	t.Parallel()

	for name, accept := range map[string][]intent.Code{"refused": {}, "accepted": {intent.KernelArgsLost}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, worker := oneWorkerBehind(t, "v1.13.8", talos13, func(*talossim.NodeSpec) {})
			reconfigure(t, worker, kernelArgsPatch)
			id := r.request(intent.UpgradeTalos, nil, map[string]any{"version": talos13, "accept": accept})

			// Someone upgrades the node meanwhile, by the call that drops them.
			r.runUntil(id, "before upgrade 1")
			r.installByHand(worker, storageInstaller+talos13)
			r.halts(id, intent.Failed, "another install would overwrite")
			worker.Reboot()

			if len(accept) == 0 {
				r.halts(id, intent.Failed, "has lost the kernel arguments intel_iommu")
			} else {
				assert.Contains(t, fmt.Sprint(r.run(id).Steps), "Kernel arguments lost: intel_iommu")
			}
		})
	}
}

func TestAConfigWithNoInstallSectionGetsNone(t *testing.T) {
	t.Parallel()
	r, worker := oneWorkerBehind(t, talos14, "v1.14.1", func(*talossim.NodeSpec) {})
	reconfigure(t, worker, "machine:\n  install:\n    $patch: delete\n")

	r.run(r.requestTalos("v1.14.1"))

	assert.Equal(t, []string{"Upgrade", "Reboot"}, r.changesOn(worker))
	assert.Contains(t, r.draft(r.requestTalos("v1.14.1")).Summary, "Nothing to change")
}

func TestAnUpgradeNeitherKeepsNorUndoesSomeonesTrial(t *testing.T) {
	t.Parallel()
	r := workersBehind(t, 2, "v1.13.8", talos13)
	worker, id := r.sim.Workers()[0], r.requestTalos(talos13)
	r.runUntil(id, "before record_image 1")
	r.beginTrial(worker)

	r.halts(id, intent.Failed, "is trying out a config", "--reboot-timeout", "300ms")
	r.act(id, "cancel")

	assert.Equal(t, []intent.Code{intent.TrialPending}, r.refusalOf(r.requestTalos(talos13)))
	configs, err := r.talosctl(worker).Config(t.Context())
	require.NoError(t, err)
	assert.True(t, configs.Trial)
}

func TestANodeThatCannotTellOfAStagedConfigKeepsItsStaleImage(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{talosVersion: "v1.9.5", cluster: func(spec *talossim.ClusterSpec) { spec.KubernetesVersion = "v1.31.2" }})
	node := r.sim.Nodes()[0]
	require.NoError(t, node.StageConfig())
	require.NoError(t, node.SetVersion("v1.9.6"))

	record := r.run(r.requestTalos("v1.9.6"))

	assert.Contains(t, strings.Join(record.Plan.Warnings, " "), "keeps its old machine.install.image")
	assert.Empty(t, r.mutations())
}

func TestAControlPlaneThatLosesAnExtensionIsNotAdvisedToRollBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{talosVersion: talos13})
	r.sim.Nodes()[0].SetSchematic(storageSchematic, iscsiExtension)
	r.Fleet.DefineSchematic(storageSchematic)

	r.halts(r.requestTalos(talos14), intent.Failed, "Do not roll it back by hand")
}
