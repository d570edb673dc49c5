package fleet_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const overviewPath = "/api/talos/overview"

type overview struct {
	Counts struct {
		Networks, Clusters, Machines int
		ByLifecycle                  counts `json:"by_lifecycle"`
	}
	Capacity  struct{ Assigned, Blank map[string]int64 }
	Attention []struct {
		collections.Finding
		Cluster, Network string
	}
	AttentionTotal int `json:"attention_total"`
	Versions       []struct {
		Cluster string
		Talos   counts
	}
}

func overviewOf(u *harness.User) (o overview) {
	u.Do(http.MethodGet, overviewPath, nil).Into(&o)

	return o
}

func (o overview) codes() (codes []string) {
	for _, concern := range o.Attention {
		codes = append(codes, concern.Code)
	}

	return codes
}

func TestTheOverviewSumsUpWhatTheCallerMaySee(t *testing.T) {
	r := newRack(t)
	spec := pair()
	spec.Workers[0].Version = "v1.12.6"
	_, cluster := r.onboard(spec)
	r.sync(cluster)
	r.BootSpec(talossim.NodeSpec{Address: spot1, Disks: []talossim.Disk{{Name: "sda", Size: 64 << 30}}})
	r.scan()
	r.Member.AddMachine(r.network, spot2)

	all := overviewOf(r.Member)
	assert.Equal(t, []int{1, 1, 4}, []int{all.Counts.Networks, all.Counts.Clusters, all.Counts.Machines})
	assert.Equal(t, counts{"maintenance": 1, "provisioned": 2, "unknown": 1, "unreachable": 0}, all.Counts.ByLifecycle)
	assert.Subset(t, all.Capacity.Blank, map[string]int64{"machines": 1, "disk_size": 64 << 30, "unknown": 0})
	assert.Subset(t, all.Capacity.Assigned, map[string]int64{"machines": 2, "unknown": 0})
	assert.Positive(t, all.Capacity.Assigned["cpu_threads"])
	require.Len(t, all.Versions, 1)
	assert.Equal(t, counts{"v1.12.6": 1, "v1.13.9": 1}, all.Versions[0].Talos)
	assert.Equal(t, all, overviewOf(r.Admin))
	assert.Equal(t, all, overviewOf(r.Superuser))

	around := overviewOf(r.neighbour())
	assert.Equal(t, map[string]int64{"machines": 2, "unknown": 2, "cpu_threads": 0, "memory_size": 0, "disk_size": 0}, around.Capacity.Assigned)
	assert.Equal(t, all.Capacity.Blank, around.Capacity.Blank)
	assert.Empty(t, around.Versions)
	assert.Empty(t, around.Attention)

	assert.Zero(t, overviewOf(r.Viewer).Counts.Machines)
	assert.Contains(t, r.Viewer.Do(http.MethodGet, overviewPath, nil).Body, `"attention":[]`)
	assert.Equal(t, http.StatusUnauthorized, r.Guest().Do(http.MethodGet, overviewPath, nil).Status)
}

func TestTheOverviewListsWhatNeedsAttentionWorstFirst(t *testing.T) {
	r := newRack(t)
	worker, machine, cluster := r.synced()
	gone := r.Boot(lastSpot)
	r.BootSpec(talossim.NodeSpec{Address: spot1, UUID: someUUID})
	r.BootSpec(talossim.NodeSpec{Address: spot2, UUID: someUUID})
	r.scan()
	gone.SetFault(down)
	r.scan()
	worker.SetReady(false)
	r.sync(cluster)
	unrouted := r.Member.AddNetwork("127.0.9.0/30")
	r.Member.Scan(unrouted)
	_, err := r.App.DB().Update(collections.Runs, dbx.Params{"state": "failed", "error": "no route"}, dbx.HashExp{"network": unrouted}).Execute()
	require.NoError(t, err)

	o := overviewOf(r.Member)
	require.Len(t, o.Attention, 5, o.codes())
	assert.Equal(t, []string{"node_not_ready", "scan_failed"}, o.codes()[:2])
	assert.ElementsMatch(t, []string{"machine_unreachable", "duplicate_uuid", "duplicate_uuid"}, o.codes()[2:])
	assert.Equal(t, []string{cluster, machine, unrouted}, []string{o.Attention[0].Cluster, o.Attention[0].Machine, o.Attention[1].Network})
	assert.Empty(t, overviewOf(r.Viewer).Attention)

	r.Member.Scan(unrouted)
	assert.NotContains(t, overviewOf(r.Member).codes(), "scan_failed")

	worker.Cluster().ControlPlanes()[0].SetFault(down)
	worker.SetFault(down)
	r.Member.Finish(harness.SyncPath(cluster))
	assert.Contains(t, overviewOf(r.Member).codes(), "connection_error")
}

func TestASilentSiteIsOverdueInTheOverviewAndOnItsCluster(t *testing.T) {
	r := newRack(t)
	_, _, cluster := r.synced()
	longAgo := types.NowDateTime().Add(-72 * time.Hour).String()
	for collection, field := range map[string]string{collections.Clusters: "last_synced", collections.Networks: "last_scanned"} {
		_, err := r.App.DB().Update(collection, dbx.Params{field: longAgo, "site": "harbour"}, nil).Execute()
		require.NoError(t, err)
	}

	assert.ElementsMatch(t, []string{"sync_overdue", "scan_overdue"}, overviewOf(r.Member).codes())
	assert.Empty(t, overviewOf(r.Viewer).Attention)
	assertFinding(t, r.Member.Cluster(cluster), "overdue")

	// Sending the record back neither fails nor stores the finding.
	copied := harness.Get[fields](r.Member, collections.Clusters, cluster)
	copied["site"] = ""
	r.Member.Update(collections.Clusters, cluster, copied)
	r.sync(cluster)
	assert.Empty(t, r.Member.Cluster(cluster).Findings)
}

// populate gives the member clusters of ten machines, and as many unreachable machines in none.
func populate(tb testing.TB, h *harness.Harness, clusters int) {
	tb.Helper()

	network := h.Member.AddNetwork("127.1.0.0/16")
	require.NoError(tb, h.App.RunInTransaction(func(tx core.App) error {
		save := func(collection string, values fields) string {
			schema, err := tx.FindCachedCollectionByNameOrId(collection)
			require.NoError(tb, err)
			record := core.NewRecord(schema)
			record.Load(values)
			require.NoError(tb, tx.SaveNoValidate(record))

			return record.Id
		}
		for i := range clusters {
			cluster := save(collections.Clusters, fields{"name": fmt.Sprint("cluster-", i), "owner": h.Member.ID})
			for range 10 {
				save(collections.Machines, fields{"network": network, "cluster": cluster, "lifecycle": "provisioned", "talos_version": "v1.13.9"})
				save(collections.Machines, fields{"network": network, "address": "127.1.0.1", "port": 50000, "lifecycle": "unreachable"})
			}
		}

		return nil
	}))
}

func TestTheOverviewCutsItsListAndSaysHowLongItWas(t *testing.T) {
	r := newRack(t)
	populate(t, r.Harness, 21)

	o := overviewOf(r.Member)
	assert.Len(t, o.Attention, 200)
	assert.Equal(t, 210, o.AttentionTotal)
}

func BenchmarkOverviewOf10000Machines(b *testing.B) {
	h := harness.New(b)
	populate(b, h, 500)

	for b.Loop() {
		require.Equal(b, 10_000, overviewOf(h.Member).Counts.Machines)
	}
}
