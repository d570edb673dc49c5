package fleet_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/datadir"
	"talos-manager/tests/internal/harness"
)

// whileRunning starts a scan and a sync, and has someone act again and again until both have ended.
func (r rack) whileRunning(t *testing.T, cluster string, act func()) {
	t.Helper()
	runs := []string{r.Member.Begin(harness.ScanPath(r.network)).ID, r.Member.Begin(harness.SyncPath(cluster)).ID}
	for running := true; running; {
		act()
		running = slices.ContainsFunc(runs, func(id string) bool { return r.Member.Run(id).State == "running" })
	}
	for _, id := range runs {
		require.Empty(t, r.Member.Run(id).Error)
	}
	datadir.Of(t, r.App).RequireSound()
}

func TestPeopleAndJobsWritingAtOnceOverwriteNothingOfEachOther(t *testing.T) {
	r := newRack(t, harness.NoTimeouts)
	a, b := r.Boot(spot1), r.Boot(spot2)
	cluster, id := r.onboard(pair())
	r.scan()
	r.sync(id)
	machines := r.Member.Machines()
	texts := map[string]string{}
	// Each edit first reads the last one back, so a job that undid any of them shows.
	edit := func(collection, id, field string) {
		require.Equal(t, texts[id], harness.Get[fields](r.Member, collection, id)[field], "%s of %s", field, collection)
		texts[id] += "x"
		r.Member.Update(collection, id, fields{field: texts[id]})
	}
	editAll := func() {
		for _, machine := range machines {
			edit(collections.Machines, machine.ID, collections.FieldNotes)
		}
		edit(collections.Clusters, id, collections.FieldDescription)
		edit(collections.Networks, r.network, collections.FieldDescription)
	}

	for round := range 8 {
		version := "v1.13." + strconv.Itoa(round)
		require.NoError(t, r.Fleet.Swap(a, b))
		for _, node := range cluster.Nodes() {
			require.NoError(t, node.SetVersion(version))
		}

		r.whileRunning(t, id, editAll)

		for _, node := range append(cluster.Nodes(), a, b) {
			machine := r.Member.MachineAt(node.Address())
			require.Equal(t, []string{node.UUID(), node.Version()}, []string{machine.UUID, machine.TalosVersion})
		}
		require.Equal(t, version, r.Member.Cluster(id).TalosVersion)
	}
	editAll()
}

func TestMachinesReleasedAndDeletedWhileJobsWriteAreFoundAgainOnce(t *testing.T) {
	r := newRack(t, harness.NoTimeouts)
	// A shared UUID makes each run write flags as well.
	r.BootSpec(talossim.NodeSpec{Address: spot1, UUID: someUUID})
	r.BootSpec(talossim.NodeSpec{Address: spot2, UUID: someUUID})
	_, id := r.onboard(pair())
	turn := 0

	for range 8 {
		r.whileRunning(t, id, func() {
			if machines := r.Admin.Machines(); len(machines) > 0 {
				turn++
				machine := machines[turn%len(machines)].ID
				r.Admin.Release(machine)
				// The deletion may be refused if a sync has claimed it again.
				status := r.Admin.Do(http.MethodDelete, harness.Records(collections.Machines, machine), nil).Status
				require.Contains(t, []int{http.StatusNoContent, http.StatusBadRequest}, status)
			}
		})
	}

	r.scan()
	r.sync(id)
	assert.Positive(t, turn)
	assert.Equal(t, map[string]string{spot1: "unassigned", spot2: "unassigned", cp1: "ready", worker1: "ready"}, r.byAddress(statusOf))
}

func TestAMachineDeletedBetweenTwoWritesOfARunDoesNotFailIt(t *testing.T) {
	r := newRack(t)
	r.BootSpec(talossim.NodeSpec{Address: spot1, UUID: someUUID})
	r.BootSpec(talossim.NodeSpec{Address: spot2, UUID: someUUID})
	// The twins are flagged one by one: the second goes as soon as the first is.
	r.App.OnRecordAfterUpdateSuccess(collections.Machines).BindFunc(func(e *core.RecordEvent) error {
		if twin, err := r.App.FindFirstRecordByFilter(collections.Machines, "duplicate_uuid = false"); err == nil {
			assert.NoError(t, r.App.Delete(twin))
		}

		return e.Next()
	})

	r.scan()

	assert.Len(t, r.Admin.Machines(), 1)
}

func TestANetworkChangedDuringItsScanFailsTheRunAndGetsNoMachine(t *testing.T) {
	r := newRack(t, harness.NoTimeouts)
	r.Boot(spot1)
	run, release := r.hold(harness.ScanPath(r.network))

	r.Member.Update(collections.Networks, r.network, fields{collections.FieldCIDR: annexCIDR})
	release()

	assert.Contains(t, r.Member.Await(run.ID).Error, "changed during the scan")
	assert.Empty(t, r.Admin.Machines())
}

func TestATargetDeletedDuringItsRunLeavesNothingBehind(t *testing.T) {
	for kind, route := range routes {
		t.Run(kind, func(t *testing.T) {
			r := newRack(t, harness.NoTimeouts)
			_, id := r.onboard(pair())
			_, release := r.hold(route(r, id))
			// Its record goes with the target, so only the plugin can tell when it ends.
			join, target := r.Jobs.Scan, r.network
			if kind == "sync" {
				join, target = r.Jobs.Sync, id
			}
			run, err := join(target, "")
			require.NoError(t, err)

			r.Member.Delete(collections.Clusters, id)
			r.Member.Delete(collections.Networks, r.network)
			release()
			require.NoError(t, run.Wait(t.Context()))

			assert.Empty(t, r.Admin.Machines())
			assert.Empty(t, r.Admin.Runs())
			datadir.Of(t, r.App).RequireSound()
		})
	}
}

func TestTheInvariantsNoticeDamage(t *testing.T) {
	r := newRack(t)
	r.Boot(spot1)
	r.scan()
	machine := r.Member.MachineAt(spot1).ID

	_, err := r.App.DB().Update(collections.Machines, dbx.Params{"cluster": "gone", "address": spot2}, nil).Execute()
	require.NoError(t, err)

	var want []string
	for _, what := range []string{"a dangling machines.cluster", "a status that contradicts the cluster", "an address that the history does not end with"} {
		want = append(want, fmt.Sprintf("%s: [%s]", what, machine))
	}
	assert.ElementsMatch(t, want, datadir.Of(t, r.App).Violations())
}
