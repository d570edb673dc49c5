package fleet_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/datadir"
	"talos-manager/tests/internal/harness"
)

const setBackDays = 30

// setClockBack moves every stored date ahead, which to the server is the same.
func (r rack) setClockBack(t *testing.T) {
	t.Helper()
	all, err := r.App.FindAllCollections(core.CollectionTypeBase, core.CollectionTypeAuth)
	require.NoError(t, err)
	for _, collection := range all {
		for _, field := range collection.Fields {
			if field.Type() != core.FieldTypeDate && field.Type() != core.FieldTypeAutodate {
				continue
			}
			_, err := r.App.DB().NewQuery(fmt.Sprintf(
				"UPDATE {{%s}} SET [[%[2]s]] = strftime('%%Y-%%m-%%d %%H:%%M:%%fZ', [[%[2]s]], '+%[3]d days') WHERE [[%[2]s]] != ''",
				collection.Name, field.GetName(), setBackDays)).Execute()
			require.NoError(t, err)
		}
	}
}

func TestAfterTheClockIsSetBackNewRunsStillCountAndAreKept(t *testing.T) {
	r := newRack(t, func(config *jobs.Config) { config.Keep.Runs = 1 })
	moving, dying := r.Boot(spot1), r.Boot(spot2)
	cluster, id := r.onboard(pair())
	r.scan()
	r.sync(id)
	before := r.annotate(spot1)

	r.setClockBack(t)
	require.NoError(t, moving.Move(lastSpot))
	dying.SetFault(down)
	cluster.Workers()[0].SetReady(false)
	scan, sync := r.Member.Scan(r.network), r.Member.Sync(id)

	assert.Equal(t, counts{"moved": 1, "unreachable": 1, "unchanged": 2}, scan.Outcomes())
	assert.Equal(t, "not_ready", r.Member.MachineAt(worker1).Status)
	after := r.Member.MachineAt(lastSpot)
	assert.Equal(t, []string{before.ID, note}, []string{after.ID, after.Notes})
	assert.Less(t, after.LastSeen, after.FirstSeen, "the sighting has the clock's date")
	assert.Equal(t, []harness.Run{scan, sync}, r.Member.Runs())
	datadir.Of(t, r.App).RequireSound()
}

func TestAfterTheClockIsSetBackPruningKeepsTheLatestEvents(t *testing.T) {
	r := newRack(t)
	r.Member.AddMachine(r.network, spot1)
	r.setClockBack(t)
	latest := r.Member.AddMachine(r.network, spot2)

	r.Stop()
	r.Start(func(config *jobs.Config) { config.Keep.Events = 1 })

	events := slices.DeleteFunc(harness.List[event](r.Admin, collections.Events), func(e event) bool { return e.Machine == "" })
	require.Len(t, events, 1)
	assert.Equal(t, latest, events[0].Machine)
}

func TestAfterTheClockIsSetBackAWebhookIsStillRetried(t *testing.T) {
	r := newRack(t, func(config *jobs.Config) { config.WebhookRetry = time.Hour })
	var calls atomic.Int32
	in := r.subscribe(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	r.Member.AddMachine(r.network, spot1)
	r.Eventually("the first attempt has failed", func() bool { return r.deliveries(in)[0].Attempts == 1 })

	r.setClockBack(t)
	r.Stop()
	r.Start()

	assert.Equal(t, "delivered", r.settled(in)[0].State)
}

func TestAfterTheClockIsSetBackAgesAreUnknownUntilTheNextRun(t *testing.T) {
	r := newRack(t, func(config *jobs.Config) {
		config.ScanCron, config.SyncCron = jobs.DefaultScanCron, jobs.DefaultSyncCron
	})
	r.App.Cron().Stop()
	_, id := r.onboard(pair())
	r.scan()
	r.sync(id)

	r.setClockBack(t)

	assert.Subset(t, overviewOf(r.Member).codes(), []string{"scan_overdue", "sync_overdue"})
	assertFinding(t, r.Member.Cluster(id), "clock has been set back")
	r.scan()
	r.sync(id)
	assert.NotContains(t, strings.Join(overviewOf(r.Member).codes(), " "), "overdue")
}

func TestAClockBehindTheNodesCertificatesFailsTheSyncAndMarksNothing(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(pair())
	nodes := cluster.Nodes()
	nodes = append(nodes, r.Boot(spot1))
	r.scan()
	r.sync(id)
	lifecycles, statuses := r.byAddress(lifecycleOf), r.byAddress(statusOf)
	setAll := func(fault talossim.Fault) {
		for _, node := range nodes {
			node.SetFault(fault)
		}
	}

	setAll(talossim.Fault{CertificateAhead: setBackDays * 24 * time.Hour})
	run := r.Member.Finish(harness.SyncPath(id))

	assert.Equal(t, "failed", run.State)
	assert.Contains(t, run.Error, "check its clock and this machine's")
	assert.Equal(t, counts{"unchanged": 3}, r.scan())
	assert.Equal(t, lifecycles, r.byAddress(lifecycleOf))
	assert.Equal(t, statuses, r.byAddress(statusOf))

	setAll(healthy)
	assert.Equal(t, counts{"already_here": 2}, r.sync(id))
}
