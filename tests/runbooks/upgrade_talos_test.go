package runbooks_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talossim"
)

// Talos 1.12 has only the older upgrade API.
const talos12, talos13, talos14 = "v1.12.6", "v1.13.9", "v1.14.0"

var (
	iscsiExtension  = talossim.Extension{Name: "iscsi-tools", Version: "v0.2.0"}
	nvidiaExtension = talossim.Extension{Name: "nvidia-container-toolkit-lts", Version: "570.1"}
)

func (r *rig) requestTalos(version string) string {
	r.t.Helper()

	return r.request(intent.UpgradeTalos, nil, intent.UpgradeTalosParams{Version: version})
}

func installImageOf(t *testing.T, node *talossim.Node) string {
	t.Helper()
	facts, err := machineconfig.Read(node.MachineConfig())
	require.NoError(t, err)

	return facts.InstallImage
}

// changesOn lists the methods of the changes that a node has taken.
func (r *rig) changesOn(node *talossim.Node) []string {
	var methods []string
	for _, mutation := range r.Fleet.Mutations() {
		if mutation.Node == node {
			methods = append(methods, mutation.Method)
		}
	}

	return methods
}

func TestTalosGoesUpTwoMinorsWithOneNodeDownAtATime(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3, workers: 3, talosVersion: talos12, cluster: func(spec *talossim.ClusterSpec) {
		spec.KubernetesVersion = "v1.34.3"
		spec.Workers[0].Schematic, spec.Workers[0].Extensions = gpuSchematic, []talossim.Extension{nvidiaExtension}
		for i := 1; i < 3; i++ {
			spec.Workers[i].Schematic, spec.Workers[i].Extensions = storageSchematic, []talossim.Extension{iscsiExtension}
		}
		spec.Workers[2].Platform, spec.Workers[2].SecureBoot = "nocloud", true
	}})
	planes, workers := r.sim.ControlPlanes(), r.sim.Workers()
	r.owner.Update("machines", r.machine(workers[0]), map[string]any{"labels": map[string]string{intent.OrderLabel: intent.OrderLast}})
	installers := map[*talossim.Node]string{
		workers[0]: "metal-installer/" + gpuSchematic,
		workers[1]: "metal-installer/" + storageSchematic,
		workers[2]: "nocloud-installer-secureboot/" + storageSchematic,
	}
	for _, node := range planes {
		installers[node] = "metal-installer/" + machineconfig.PlainSchematic
	}

	for _, version := range []string{talos13, talos14} {
		record := r.run(r.requestTalos(version))

		assert.Equal(t, "snapshot", record.Plan.Steps[0].Action)
		assert.Contains(t, fmt.Sprint(record.Plan.Warnings), "Terraform or talhelper")
		for node, installer := range installers {
			assert.Equal(t, version, node.Version())
			assert.Equal(t, "factory.talos.dev/"+installer+":"+version, installImageOf(t, node))
			assert.False(t, r.kubernetesNode(node.KubernetesName()).Cordoned)
		}
	}

	var order []*talossim.Node
	for _, mutation := range r.Fleet.Mutations() {
		if mutation.Method == "Upgrade" {
			order = append(order, mutation.Node)
		}
	}
	require.Len(t, order, 12)
	assert.True(t, slices.Equal(order[:6], []*talossim.Node{planes[1], planes[2], planes[0], workers[1], workers[2], workers[0]}),
		"the leader goes last, and so does the labelled worker: %v", r.mutations())
	assert.Equal(t, []string{"Upgrade", "ApplyConfiguration", "Upgrade", "Reboot", "ApplyConfiguration"}, r.changesOn(workers[0]))
	assert.Equal(t, []talossim.Extension{nvidiaExtension}, workers[0].Extensions())
	assert.Equal(t, []talossim.Extension{iscsiExtension}, workers[2].Extensions())
	assert.True(t, r.sim.QuorumHeld())
	assert.Equal(t, 1, r.sim.MostDown())
	assert.Contains(t, r.run(r.requestTalos(talos14)).Plan.Summary, "Nothing to change")
}

func TestATalosUpgradeIsRefusedWithItsReason(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 2, talosVersion: talos12})
	refusal := func(params intent.UpgradeTalosParams) string {
		id := r.request(intent.UpgradeTalos, nil, params)
		defer r.act(id, "cancel")

		return fmt.Sprint(r.draft(id).Blockers)
	}
	next := intent.UpgradeTalosParams{Version: talos13}

	assert.Contains(t, refusal(intent.UpgradeTalosParams{Version: talos14}), "upgrade to v1.13, then to v1.14.0")
	assert.Contains(t, refusal(intent.UpgradeTalosParams{Version: "1.12.5"}), "never goes down")
	assert.Contains(t, refusal(intent.UpgradeTalosParams{Version: talos13, Schematics: map[string]string{"nobody": gpuSchematic}}), `"nobody"`)
	assert.Contains(t, refusal(next), "etcd would lose its quorum")

	node := r.sim.Nodes()[0]
	node.SetKubeletVersion("v1.30.2")
	assert.Contains(t, refusal(next), "does not support the running Kubernetes v1.30.2")

	r.sim.SetKubernetesDown(true)
	assert.Contains(t, refusal(next), "Kubernetes version cannot be read")

	node.SetSchematic("", iscsiExtension)
	assert.Contains(t, refusal(next), "its schematic is unknown: it has the extensions iscsi-tools")
	assert.Empty(t, r.mutations())
}

func TestAnUnknownTalosNeedsAnAcknowledgement(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{talosVersion: talos14})

	id := r.requestTalos("v1.15.0")
	blockers := r.draft(id).Blockers
	require.Len(t, blockers, 1)
	assert.Equal(t, "acknowledge_unknown", blockers[0].Param)
	r.act(id, "cancel")

	plan := r.draft(r.request(intent.UpgradeTalos, nil, intent.UpgradeTalosParams{Version: "v1.15.0", AcknowledgeUnknown: true}))
	assert.Empty(t, plan.Blockers)
	assert.Contains(t, fmt.Sprint(plan.Warnings), "was not checked")
}

func TestANewSchematicRestartsOnlyItsNode(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1, talosVersion: talos13, cluster: func(spec *talossim.ClusterSpec) {
		spec.Workers[0].Schematic, spec.Workers[0].Extensions = storageSchematic, []talossim.Extension{iscsiExtension}
	}})
	worker := r.sim.Workers()[0]
	r.Fleet.DefineSchematic(gpuSchematic, nvidiaExtension)

	record := r.run(r.request(intent.UpgradeTalos, nil, intent.UpgradeTalosParams{
		Version: talos13, Registry: "mirror.example:5000/talos", Schematics: map[string]string{worker.Hostname(): gpuSchematic},
	}))

	assert.Regexp(t, "loses any of these extensions.*: iscsi-tools", record.Plan.Warnings)
	assert.Contains(t, fmt.Sprint(record.Steps), "Extensions removed: iscsi-tools. Added: nvidia-container-toolkit-lts.")
	assert.Equal(t, gpuSchematic, worker.Schematic())
	assert.Equal(t, "mirror.example:5000/talos/metal-installer/"+gpuSchematic+":"+talos13, installImageOf(t, worker))
	assert.Empty(t, r.changesOn(r.sim.ControlPlanes()[0]))
}

func TestAOneNodeClusterIsUpgradedWithoutADrain(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{talosVersion: talos12})
	node := r.sim.Nodes()[0]
	r.pin(node)

	record := r.run(r.requestTalos(talos13))

	assert.Contains(t, fmt.Sprint(record.Plan.Warnings), "will be down")
	assert.Equal(t, talos13, node.Version())
	assert.NotContains(t, fmt.Sprint(r.sim.Kubernetes().Writes()), "evict")
}

func TestATalosUpgradePausesAfterTheFirstWorker(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2, talosVersion: talos13})
	first, second := r.sim.Workers()[0], r.sim.Workers()[1]
	id := r.request(intent.UpgradeTalos, nil, intent.UpgradeTalosParams{Version: talos14, PauseAfterFirstWorker: true})

	record, _ := r.try(id)
	require.Equal(t, intent.Paused, record.State, record.Error)
	assert.Equal(t, []string{talos14, talos13}, []string{first.Version(), second.Version()})

	// A node that has gone back meanwhile holds the rest up.
	r.awaitSyncs()
	require.NoError(t, first.SetVersion(talos13))
	record, _ = r.try(id, "--gate-timeout", "200ms")
	require.Equal(t, intent.Paused, record.State, record.Error)
	assert.Contains(t, record.Error, first.Hostname()+" runs Talos "+talos13)

	// Upgraded again by hand, it has its turn once more, but no second install.
	r.awaitRolledBack(id)
	require.NoError(t, first.SetVersion(talos14))
	changes := r.changesOn(first)
	r.halts(id, intent.Paused, "Paused after")
	assert.Equal(t, changes, r.changesOn(first))
	r.run(id)
	assert.Equal(t, talos14, second.Version())
}

func TestAStaleInstallImageIsCorrectedInTheStagedConfig(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{talosVersion: "v1.13.8"})
	node := r.sim.Nodes()[0]
	r.storePatch("motd", "", rebootPatch)
	require.NoError(t, node.SetVersion(talos13))
	r.run(r.request(intent.ApplyConfig, nil, nil))

	r.run(r.requestTalos(talos13))

	assert.Equal(t, []string{"ApplyConfiguration", "ApplyConfiguration"}, r.changesOn(node))
	node.Reboot()
	assert.Contains(t, string(node.MachineConfig()), "/var/motd")
	assert.Contains(t, installImageOf(t, node), ":"+talos13)
}
