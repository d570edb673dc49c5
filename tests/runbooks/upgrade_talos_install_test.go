package runbooks_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const storageInstaller = "factory.talos.dev/metal-installer/" + storageSchematic + ":"

var installedOnce = []string{"Upgrade", "Reboot", "ApplyConfiguration"}

// killDuringInstall leaves an installer running on node, with no runner.
func (r *rig) killDuringInstall(id string, node *talossim.Node) {
	r.t.Helper()

	node.SetFault(talossim.Fault{HoldsInstaller: true})
	tether := r.newTether(func(*tether, string) {})
	command := tether.start("run", id, "--yes")
	require.Eventually(r.t, func() bool { return strings.Contains(command.Stdout(), "all pre-flight checks successful") }, harness.Patience, 10*time.Millisecond)
	tether.kill()
	_ = command.Interrupt() // it has lost its server
	tether.expireLease()
}

func TestARunnerKilledDuringAnInstallLeavesTheWayBack(t *testing.T) {
	t.Parallel()

	for from, to := range map[string]string{"v1.13.8": talos13, talos14: "v1.14.1"} {
		t.Run(from, func(t *testing.T) {
			t.Parallel()
			r := workersBehind(t, 1, from, to)
			worker, id := r.sim.Workers()[0], r.requestTalos(to)
			r.killDuringInstall(id, worker)

			next := r.start(r.owner, "run", id, "--yes")
			require.Eventually(t, func() bool { return strings.Contains(next.Stdout(), "has no result yet") }, harness.Patience, 10*time.Millisecond)
			worker.SetFault(talossim.Fault{})
			require.NoError(t, next.Err(), next.Stdout())

			assert.Equal(t, installedOnce, r.changesOn(worker))
			r.run(r.request(intent.Rollback, worker, nil))
			assert.Equal(t, from, worker.Version())
		})
	}
}

func TestAnInstallWhoseResultHasLeftTheLogIsNotRepeated(t *testing.T) {
	t.Parallel()
	r := workersBehind(t, 1, talos14, "v1.14.1")
	worker, id := r.sim.Workers()[0], r.requestTalos("v1.14.1")
	r.killDuringInstall(id, worker)
	worker.SetFault(talossim.Fault{})
	client := r.talosctl(worker)
	require.Eventually(t, func() bool {
		installs, err := client.Installs(t.Context())

		return err == nil && len(installs.Written) == 1
	}, harness.Patience, 10*time.Millisecond)
	worker.AppendLog("machined", strings.Fields(strings.Repeat("call ", talosx.MaxLogLines))...)

	r.run(id)

	assert.Equal(t, installedOnce, r.changesOn(worker))
}

func TestSomeoneElsesInstallOfTheSameImageIsNotRepeated(t *testing.T) {
	t.Parallel()

	for name, laterLines := range map[string]int{"in machined's log": 0, "only in the kernel's": talosx.MaxLogLines} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := workersBehind(t, 1, "v1.13.8", talos13)
			worker := r.sim.Workers()[0]
			r.installByHand(worker, storageInstaller+talos13)
			worker.AppendLog("machined", strings.Fields(strings.Repeat("call ", laterLines))...)

			record := r.run(r.requestTalos(talos13))

			assert.Contains(t, fmt.Sprint(record.Plan.Warnings), "gets no second install")
			assert.Equal(t, installedOnce, r.changesOn(worker))
		})
	}
}

func TestAnInstallOfAnotherImageStopsAnUpgradeUntilARollbackDiscardsIt(t *testing.T) {
	t.Parallel()
	r := workersBehind(t, 1, "v1.13.7", talos13)
	worker := r.sim.Workers()[0]
	r.installByHand(worker, storageInstaller+"v1.13.8")
	id := r.requestTalos(talos13)

	r.halts(id, intent.Failed, "another install would overwrite the Talos that it runs")
	assert.Empty(t, r.sim.Kubernetes().Writes(), "no drain")

	assert.Contains(t, r.run(r.request(intent.Rollback, worker, nil)).Plan.Summary, "Discard")
	assert.Equal(t, "v1.13.7", worker.Version())

	r.run(id)
	assert.Equal(t, append([]string{"Upgrade", "Rollback"}, installedOnce...), r.changesOn(worker))
}

func TestAnInstallOfAnotherImageAfterTheDrainIsNotOverwritten(t *testing.T) {
	t.Parallel()
	r := workersBehind(t, 2, "v1.13.7", talos13)
	worker, id := r.sim.Workers()[0], r.requestTalos(talos13)
	r.runUntil(id, "before install 1")
	r.installByHand(worker, storageInstaller+"v1.13.8")

	r.stopsAtFirstWorker(id, "another install would overwrite")

	assert.Equal(t, []string{"Upgrade"}, r.changesOn(worker))
}

func TestAnInstallThatNeverStartedIsNotWaitedForToTheEnd(t *testing.T) {
	t.Parallel()
	r := workersBehind(t, 1, "v1.13.8", talos13)
	worker := r.sim.Workers()[0]
	require.ErrorContains(t, r.talosctl(worker).Install(t.Context(), "never/pulled:v1", func(string) {}), "not found")

	r.run(r.requestTalos(talos13), "--reboot-timeout", "10s")

	assert.Equal(t, installedOnce, r.changesOn(worker))
}

func TestAPlanSaysThatALogDoesNotReachBackToTheBoot(t *testing.T) {
	t.Parallel()
	r := workersBehind(t, 1, talos14, "v1.14.1")
	r.sim.Workers()[0].AppendLog("machined", strings.Fields(strings.Repeat("call ", talosx.MaxLogLines))...)

	plan := r.draft(r.requestTalos("v1.14.1"))

	assert.Empty(t, plan.Blockers)
	assert.Contains(t, fmt.Sprint(plan.Warnings), "do not reach back to the boot")
}
