package fleet_test

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/tests/internal/harness"
)

// routes gives the route of each job, on a rack with a cluster of two.
var routes = map[string]func(r rack, cluster string) string{
	"scan": func(r rack, _ string) string { return harness.ScanPath(r.network) },
	"sync": func(_ rack, cluster string) string { return harness.SyncPath(cluster) },
}

// hold starts a run, and returns once it waits on a dial.
func (r rack) hold(path string, addresses ...string) (run harness.Run, release func()) {
	reached, release := r.Dialer.Hold(addresses...)
	run = r.Member.Begin(path)
	r.Eventually("the run dials", reached)

	return run, release
}

func TestASecondCallJoinsTheRunningRun(t *testing.T) {
	for kind, route := range routes {
		t.Run(kind, func(t *testing.T) {
			r := newRack(t, harness.NoTimeouts)
			_, id := r.onboard(pair())
			path := route(r, id)
			first, release := r.hold(path)
			assert.Equal(t, []string{kind, "running", r.Member.ID}, []string{first.Kind, first.State, first.StartedBy})

			assert.Equal(t, first.ID, r.Admin.Begin(path).ID)
			release()
			assert.Equal(t, "done", r.Member.Await(first.ID).State)
			assert.Len(t, r.Admin.Runs(), 1)

			next := r.Member.Finish(path)
			assert.Greater(t, next.Sequence, first.Sequence)
			assert.Len(t, r.Admin.Machines(), 2)
		})
	}
}

func TestAScanAndASyncAtOnceDoubleNoMachine(t *testing.T) {
	r := newRack(t, harness.NoTimeouts)
	_, id := r.onboard(trio(worker1))
	scan, release := r.hold(harness.ScanPath(r.network))
	sync := r.Member.Begin(harness.SyncPath(id))

	release()

	assert.Equal(t, 4, r.Member.Await(scan.ID).Counts["new"]+r.Member.Await(sync.ID).Counts["created"])
	assert.Equal(t, map[string]string{cp1: "ready", cp2: "ready", cp3: "ready", worker1: "ready"}, r.byAddress(statusOf))
}

// awaitAllButOne waits until a held scan has probed every other address.
func (r rack) awaitAllButOne(id string) {
	r.Eventually("one address is left", func() bool {
		run := r.Member.Run(id)

		return run.Total > 0 && run.Done == run.Total-1
	})
}

func TestAScanShowsItsProgressWhileItRuns(t *testing.T) {
	r := newRack(t, harness.NoTimeouts)
	run, release := r.hold(harness.ScanPath(r.network), lastSpot+talosPort)

	r.awaitAllButOne(run.ID)
	assert.Equal(t, "running", r.Member.Run(run.ID).State)

	release()
	run = r.Member.Await(run.ID)
	assert.Equal(t, run.Total, run.Done)
	assert.Len(t, r.Dialer.Take(), run.Total)
}

func TestAnEditDuringARunIsKept(t *testing.T) {
	for kind, route := range routes {
		t.Run(kind, func(t *testing.T) {
			r := newRack(t, harness.NoTimeouts)
			cluster, id := r.onboard(pair())
			r.scan()
			require.NoError(t, cluster.Workers()[0].Move(worker2))
			run, release := r.hold(route(r, id))

			edited := r.annotate(worker1)
			release()
			r.Member.Await(run.ID)

			after := r.Member.Machine(edited.ID)
			assert.Equal(t, []string{worker2, note}, []string{after.Address, after.Notes})
		})
	}
}

func TestAnOlderRunsObservationDoesNotOverrideANewerOnes(t *testing.T) {
	r := newRack(t, harness.NoTimeouts)
	annex, node := r.Member.AddNetwork(annexCIDR), r.Boot(spot1)
	r.scan()
	machine := r.Member.MachineAt(spot1)
	older, release := r.hold(harness.ScanPath(r.network), lastSpot+talosPort)
	r.awaitAllButOne(older.ID)
	require.NoError(t, node.Move(annexSpot))
	require.Equal(t, counts{"moved": 1}, r.Member.Scan(annex).Outcomes())

	release()

	assert.Equal(t, "done", r.Member.Await(older.ID).State)
	assert.Equal(t, map[string]string{annexSpot: machine.ID}, r.byAddress(idOf))
	assert.Equal(t, "maintenance", r.Member.Machine(machine.ID).Lifecycle)
}

func TestARunThatCouldNotLookFailsAndMarksNothingUnreachable(t *testing.T) {
	for kind, route := range routes {
		t.Run(kind, func(t *testing.T) {
			r := newRack(t)
			_, id := r.onboard(pair())
			r.scan()
			r.sync(id)
			before := r.byAddress(lifecycleOf)

			for _, errno := range []syscall.Errno{syscall.ENETUNREACH, syscall.EMFILE, syscall.ENOBUFS} {
				r.Dialer.Fail(errno, cp1+talosPort)
				run := r.Member.Finish(route(r, id))

				assert.Equal(t, "failed", run.State, errno.Error())
				assert.Contains(t, run.Error, errno.Error())
				assert.Equal(t, before, r.byAddress(lifecycleOf), errno.Error())
			}
		})
	}
}

func TestShutdownCancelsARunWhichFailsAndMarksNothing(t *testing.T) {
	for kind, route := range routes {
		t.Run(kind, func(t *testing.T) {
			r := newRack(t, harness.NoTimeouts)
			_, id := r.onboard(pair())
			r.scan()
			r.sync(id)
			before := r.Member.Machines()
			run, release := r.hold(route(r, id))

			r.Stop()
			release()
			r.Start()

			run = r.Member.Run(run.ID)
			assert.Equal(t, "failed", run.State)
			assert.NotEmpty(t, run.Error)
			assert.Equal(t, before, r.Member.Machines())
			assert.Equal(t, "ready", r.Member.Cluster(id).Status)
			assert.Equal(t, "done", r.Member.Finish(route(r, id)).State)
		})
	}
}

func TestARunCutOffByACrashFailsAtTheNextStart(t *testing.T) {
	r := newRack(t)
	first := r.Member.Scan(r.network)
	// A crash leaves the record as it was while the run ran.
	left, err := collections.FindRun(r.App, first.ID)
	require.NoError(t, err)
	left.Set(collections.FieldState, string(collections.RunRunning))
	require.NoError(t, r.App.Save(left))

	r.Stop()
	r.Start()

	assert.Equal(t, "failed", r.Member.Run(first.ID).State)
	assert.Greater(t, r.Member.Scan(r.network).Sequence, first.Sequence)
}

// cronJobs maps each schedule to the id of its job.
func (r rack) cronJobs() map[string]string {
	var listed []struct{ ID, Expression string }
	r.Superuser.Do(http.MethodGet, "/api/crons", nil).Into(&listed)
	ids := map[string]string{}
	for _, job := range listed {
		ids[job.Expression] = job.ID
	}

	return ids
}

func TestCronScansEveryReachableNetworkAndSyncsEveryCluster(t *testing.T) {
	const scanCron, syncCron = "0 0 30 2 *", "0 0 31 2 *" // never due, so only this test fires them
	r := newRack(t, func(c *jobs.Config) { c.ScanCron, c.SyncCron = scanCron, syncCron })
	annex := r.Member.AddNetwork(annexCIDR)
	r.Member.AddNetwork("127.0.3.0/27", fields{collections.FieldSite: "edge"})
	r.Member.Create(collections.Clusters, fields{collections.FieldName: "no talosconfig"})
	r.Boot(annexSpot)
	_, id := r.onboard(pair())

	r.Superuser.Do(http.MethodPost, "/api/crons/"+r.cronJobs()[scanCron], nil).Into(nil)
	r.Eventually("both networks are scanned", func() bool { return len(r.Member.Machines()) == 3 })
	r.Superuser.Do(http.MethodPost, "/api/crons/"+r.cronJobs()[syncCron], nil).Into(nil)
	r.Eventually("the cluster is synced", func() bool { return r.Member.Cluster(id).Status == "ready" })

	var targets []string
	for _, run := range r.Member.Runs() {
		assert.Equal(t, "done", r.Member.Await(run.ID).State)
		assert.Empty(t, run.StartedBy)
		targets = append(targets, run.Network+run.Cluster)
	}
	assert.ElementsMatch(t, []string{r.network, annex, id}, targets)
}

func TestCronDefaultsToFiveAndTenMinutesAndCanBeOff(t *testing.T) {
	t.Parallel()

	r := rack{Harness: harness.New(t)}
	off := r.cronJobs()
	r.Stop()
	r.Start(func(c *jobs.Config) { c.ScanCron, c.SyncCron = "", "" })

	on := r.cronJobs()
	for _, schedule := range []string{"*/5 * * * *", "*/10 * * * *"} {
		assert.Contains(t, on, schedule)
		assert.NotContains(t, off, schedule)
	}
}
