package runbooks_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
)

// upgradeAPIs gives, for each upgrade API, a release that has it and the patch release after.
var upgradeAPIs = map[string][2]string{"older API": {talos12, "v1.12.11"}, "newer API": {"v1.13.8", talos13}}

// workersBehind is a rig whose control plane runs to already, so that only its workers are upgraded.
func workersBehind(t *testing.T, workers int, from, to string) *rig {
	t.Helper()

	return newRig(t, rigSpec{workers: workers, talosVersion: from, cluster: func(spec *talossim.ClusterSpec) {
		spec.ControlPlanes[0].Version = to
		for i := range spec.Workers {
			spec.Workers[i].Schematic, spec.Workers[i].Extensions = storageSchematic, []talossim.Extension{iscsiExtension}
		}
	}})
}

// onBothUpgradeAPIs runs test on two workers that are a patch release behind.
func onBothUpgradeAPIs(t *testing.T, test func(t *testing.T, r *rig, from, to string)) {
	t.Helper()

	for name, releases := range upgradeAPIs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, workersBehind(t, 2, releases[0], releases[1]), releases[0], releases[1])
		})
	}
}

// stopsAtFirstWorker runs an upgrade that must stop for a reason, with no cordon left and the last worker untouched.
func (r *rig) stopsAtFirstWorker(id, reason string, flags ...string) {
	r.t.Helper()

	record, err := r.try(id, flags...)

	require.Error(r.t, err)
	require.Contains(r.t, []intent.State{intent.Failed, intent.Paused}, record.State)
	assert.Regexp(r.t, reason, record.Error)
	assert.Empty(r.t, r.changesOn(r.sim.Workers()[1]))
	for _, node := range r.sim.Kubernetes().Nodes() {
		assert.False(r.t, node.Cordoned, node.Name)
	}
}

func TestANodeThatNeverReturnsStopsATalosUpgrade(t *testing.T) {
	t.Parallel()
	onBothUpgradeAPIs(t, func(t *testing.T, r *rig, _, to string) {
		worker, id := r.sim.Workers()[0], r.requestTalos(to)
		worker.SetFault(talossim.Fault{NeverReturns: true})

		r.stopsAtFirstWorker(id, worker.Hostname()+" does not answer", "--reboot-timeout", "1s")

		sent := r.changesOn(worker)
		worker.SetFault(talossim.Fault{})
		r.run(id)
		assert.Equal(t, append(sent, "ApplyConfiguration"), r.changesOn(worker), "it is not restarted again")
		assert.Equal(t, 1, r.sim.MostDown())
	})
}

func TestANodeThatReturnsOnItsOldVersionIsUpgradedAgainByARetry(t *testing.T) {
	t.Parallel()
	onBothUpgradeAPIs(t, func(t *testing.T, r *rig, from, to string) {
		worker, id := r.sim.Workers()[0], r.requestTalos(to)
		worker.SetFault(talossim.Fault{ReturnsOnOldVersion: true})

		r.stopsAtFirstWorker(id, "restarted, but runs Talos "+from+" and not "+to)
		assert.Contains(t, installImageOf(t, worker), from)

		worker.SetFault(talossim.Fault{})
		r.run(id)
		assert.Equal(t, to, worker.Version())
	})
}

func TestAMissingInstallerStopsAnUpgradeBeforeAnyDrain(t *testing.T) {
	t.Parallel()
	onBothUpgradeAPIs(t, func(t *testing.T, r *rig, _, to string) {
		r.sim.Workers()[1].SetSchematic(gpuSchematic, nvidiaExtension)
		r.Fleet.RemoveImage(gpuSchematic)

		r.stopsAtFirstWorker(r.requestTalos(to), gpuSchematic+":"+to+": the image does not exist")

		assert.Empty(t, r.mutations())
		assert.Empty(t, r.sim.Kubernetes().Writes())
	})
}

func TestABlockedDrainLeavesNothingInstalled(t *testing.T) {
	t.Parallel()
	onBothUpgradeAPIs(t, func(t *testing.T, r *rig, _, to string) {
		worker, id := r.sim.Workers()[0], r.requestTalos(to)
		r.pin(worker)
		assert.Regexp(t, "db-0.*db-primary|db-primary.*db-0", r.draft(id).Warnings)

		r.stopsAtFirstWorker(id, "the drain did not finish", "--drain-timeout", "300ms")
		assert.Empty(t, r.mutations())

		r.act(id, "cancel")
		r.run(r.request(intent.UpgradeTalos, nil, intent.UpgradeTalosParams{Version: to, Rollout: intent.Rollout{NoDrain: []string{worker.Address()}}}))
		assert.Equal(t, to, worker.Version())
	})
}

func TestAFailedInstallerRestartsNothing(t *testing.T) {
	t.Parallel()
	r := workersBehind(t, 2, "v1.13.8", talos13)
	r.sim.Workers()[0].SetFault(talossim.Fault{InstallerExitCode: 3})

	r.stopsAtFirstWorker(r.requestTalos(talos13), "was not restarted.*exit code 3")

	assert.Empty(t, r.mutations())
}

func TestALostExtensionStopsATalosUpgrade(t *testing.T) {
	t.Parallel()
	r := workersBehind(t, 2, "v1.13.8", talos13)
	r.Fleet.DefineSchematic(storageSchematic)

	r.stopsAtFirstWorker(r.requestTalos(talos13), "has lost the extensions iscsi-tools")
}

func TestASchematicThatChangesAfterTheStartVoidsAnUpgrade(t *testing.T) {
	t.Parallel()
	r := workersBehind(t, 2, "v1.13.8", talos13)
	id := r.requestTalos(talos13)
	r.runUntil(id, "before install 1")
	r.sim.Workers()[0].SetSchematic(gpuSchematic, nvidiaExtension)

	r.stopsAtFirstWorker(id, "no longer holds")

	assert.Empty(t, r.mutations())
}

func TestAControlPlaneIsNotRestartedOnceAnotherHasFailed(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3, talosVersion: talos13})
	id, leader := r.requestTalos(talos14), r.sim.ControlPlanes()[0]
	r.runUntil(id, "after install 1")
	leader.SetFault(talossim.Fault{Down: true})

	record, err := r.try(id, "--gate-timeout", "200ms")

	require.Error(t, err)
	assert.Equal(t, intent.Paused, record.State)
	assert.Regexp(t, "etcd would lose its quorum.*The new image is installed", record.Error)
	assert.True(t, r.sim.QuorumHeld())

	// The node that goes first has become the leader meanwhile.
	leader.SetFault(talossim.Fault{})
	r.run(id)
	assert.Equal(t, []string{"Upgrade", "EtcdForfeitLeadership", "Reboot", "ApplyConfiguration"}, r.changesOn(r.sim.ControlPlanes()[1]))
}

func TestTheOlderUpgradeSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()
	killedAtEveryStep(t, func(t *testing.T) (*rig, string) {
		r := workersBehind(t, 1, talos12, "v1.12.11")

		return r, r.requestTalos("v1.12.11")
	})
}

// The steps before the install and after the restart are those of the older API.
func TestTheNewerUpgradeSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()
	calm := workersBehind(t, 1, "v1.13.8", talos13)
	points := calm.runUntil(calm.requestTalos(talos13), "")
	want := calm.outcome()
	calm.Stop()

	for _, point := range points[slices.Index(points, "before install 1"):slices.Index(points, "before verify 1")] {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			r := workersBehind(t, 1, "v1.13.8", talos13)
			id := r.requestTalos(talos13)

			require.Contains(t, r.runUntil(id, point), point)
			r.run(id)

			assert.Equal(t, want, r.outcome())
		})
	}
}
