package fleet_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// firedByHand gives the jobs a schedule that is never due.
func firedByHand(c *jobs.Config) { c.ScanCron, c.SyncCron = "0 0 30 2 *", "0 0 30 2 *" }

func (r rack) fire(job string) { r.Superuser.Do(http.MethodPost, "/api/crons/"+job, nil).Into(nil) }

// runsIn returns the runs in a state, in the order of their start.
func (r rack) runsIn(state string) []harness.Run {
	runs := slices.DeleteFunc(r.Member.Runs(), func(run harness.Run) bool { return run.State != state })
	slices.SortFunc(runs, func(a, b harness.Run) int { return cmp.Compare(a.Sequence, b.Sequence) })

	return runs
}

func (r rack) awaitRuns(state string, count int) []harness.Run {
	r.Eventually(fmt.Sprintf("%d runs are %s", count, state), func() bool { return len(r.runsIn(state)) >= count })

	return r.runsIn(state)
}

// addTinyNetworks adds networks of one address each, and returns their ids and what a scan of them dials.
func (r rack) addTinyNetworks(count int) (ids, dialled []string) {
	for i := range count {
		address := fmt.Sprintf("127.1.%d.%d", i/200, 1+i%200)
		ids, dialled = append(ids, r.Member.AddNetwork(address+"/32")), append(dialled, address+talosPort)
	}

	return ids, dialled
}

func TestHungNetworksHoldUpNoOtherInThisRoundOrTheNext(t *testing.T) {
	const hung = 17
	r := newRack(t, harness.NoTimeouts, firedByHand)
	_, addresses := r.addTinyNetworks(hung)
	annex := r.Member.AddNetwork(annexCIDR)
	_, release := r.Dialer.Hold(addresses...)
	defer release()

	for round := 1; round <= 2; round++ {
		r.fire("scan-networks")

		done := r.awaitRuns("done", 2*round)
		assert.ElementsMatch(t, []string{r.network, annex}, []string{done[len(done)-2].Network, done[len(done)-1].Network})
		assert.Len(t, r.runsIn("running"), hung)
	}

	var starts []float64
	require.NoError(t, r.App.DB().NewQuery("SELECT unixepoch(created, 'subsec') FROM runs WHERE state = 'running'").Column(&starts))
	assert.Greater(t, slices.Max(starts)-slices.Min(starts), 0.9, "seconds over which the round spread its runs")
}

func TestHungClustersHoldUpNoOtherClusterAndNoScan(t *testing.T) {
	const hung = 5
	r := newRack(t, harness.NoTimeouts, firedByHand)
	var endpoints []string
	for i := range hung {
		address := fmt.Sprintf("127.0.3.%d", 1+i)
		r.onboard(talossim.ClusterSpec{Name: fmt.Sprint("hung-", i), ControlPlanes: harness.Nodes(address)})
		endpoints = append(endpoints, address+talosPort)
	}
	_, id := r.onboard(pair())
	_, release := r.Dialer.Hold(endpoints...)
	defer release()

	r.fire("sync-clusters")
	r.fire("scan-networks")

	r.awaitRuns("done", 2)
	assert.Equal(t, "ready", r.Member.Cluster(id).Status)
	assert.Len(t, r.runsIn("running"), hung)
}

func TestARoundStartsTheSlowLastAndOtherwiseTheLongestWaitFirst(t *testing.T) {
	r := newRack(t, firedByHand)
	ids, _ := r.addTinyNetworks(3)
	slow, recent, earlier, never := ids[0], ids[1], ids[2], r.network
	for _, past := range []struct {
		network string
		took    time.Duration
	}{{slow, time.Minute}, {earlier, 0}, {recent, 0}} {
		_, err := r.App.DB().NewQuery("UPDATE runs SET finished = strftime('%Y-%m-%d %H:%M:%fZ', created, {:took}) WHERE id = {:id}").
			Bind(dbx.Params{"took": fmt.Sprintf("%g seconds", past.took.Seconds()), "id": r.Member.Scan(past.network).ID}).Execute()
		require.NoError(t, err)
	}

	r.fire("scan-networks")

	var order []string
	for _, run := range r.awaitRuns("done", 7)[3:] {
		order = append(order, run.Network)
	}
	assert.Equal(t, []string{never, earlier, recent, slow}, order)
}

func TestSyncsBeyondTheLimitWaitTheirTurn(t *testing.T) {
	const limit, clusters = 64, 66
	r := newRack(t, harness.NoTimeouts)
	var ids []string
	for i := range clusters {
		_, id := r.onboard(talossim.ClusterSpec{Name: fmt.Sprint("c", i), ControlPlanes: harness.Nodes(fmt.Sprintf("127.0.3.%d", 1+i))})
		ids = append(ids, id)
	}
	r.Dialer.Take()
	reached, release := r.Dialer.Hold()
	defer release()

	for _, id := range ids {
		r.Member.Begin(harness.SyncPath(id))
	}

	r.Eventually("a sync dials", reached)
	require.Len(t, r.runsIn("running"), clusters)
	assert.LessOrEqual(t, len(r.Dialer.Take()), limit)
	release()
	r.awaitRuns("done", clusters)
}

func TestShutdownEndsARoundThatHasRunsLeftToStart(t *testing.T) {
	r := newRack(t, harness.NoTimeouts, firedByHand)
	r.addTinyNetworks(40)
	reached, release := r.Dialer.Hold()
	defer release()
	r.fire("scan-networks")
	r.Eventually("a scan dials", reached)

	r.Stop()
	r.Start()

	assert.NotEmpty(t, r.runsIn("failed"))
	assert.Empty(t, r.runsIn("running"))
}
