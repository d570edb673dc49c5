package fleet_test

import (
	"net/http"
	"testing"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// remedy is a finding as a script reads it.
type remedy struct {
	Code, Machine, Message, Remedy, Action, Intent string
	Count                                          int
	Findings                                       []remedy
}

func (r rack) remedies(cluster string) []remedy {
	return harness.Get[struct{ Findings []remedy }](r.Member, collections.Clusters, cluster).Findings
}

// verdict is a cluster's status, and then the codes of its findings.
func (r rack) verdict(cluster string) []string {
	verdict := []string{r.Member.Cluster(cluster).Status}
	for _, finding := range r.remedies(cluster) {
		verdict = append(verdict, finding.Code)
	}

	return verdict
}

func causesOf(u *harness.User) []remedy {
	var o struct{ Causes []remedy }
	u.Do(http.MethodGet, overviewPath, nil).Into(&o)

	return o.Causes
}

func (r rack) rewrite(t *testing.T, collection, id string, values dbx.Params) {
	t.Helper()
	_, err := r.App.DB().Update(collection, values, dbx.HashExp{collections.FieldID: id}).Execute()
	require.NoError(t, err)
}

func TestAMemberThatAScanFindsSilentIsNotReadyUntilItsClusterSaysSo(t *testing.T) {
	r := newRack(t)
	worker, machine, cluster := r.synced()
	r.scan()

	worker.SetFault(down)
	r.scan()
	assert.Equal(t, "not_ready", r.Member.Machine(machine).Status)
	assert.Equal(t, []string{"degraded", "node_unreachable"}, r.verdict(cluster))
	assert.Equal(t, []string{"node_unreachable"}, overviewOf(r.Member).codes())
	assert.Equal(t, []string{"machine_unreachable"}, overviewOf(r.neighbour()).codes(), "for one who sees only the network")

	worker.SetFault(healthy)
	r.scan()
	assert.Equal(t, "not_ready", r.Member.Machine(machine).Status, "an open port is not readiness")
	assert.Equal(t, []string{"degraded", "node_unchecked"}, r.verdict(cluster))

	r.sync(cluster)
	assert.Equal(t, []string{"ready"}, r.verdict(cluster))

	worker.Reset()
	r.scan()
	assert.Equal(t, "not_ready", r.Member.Machine(machine).Status)
	assert.Equal(t, []string{"degraded", "node_reset"}, r.verdict(cluster))
}

func TestARefreshJudgesAMemberAsASyncDoes(t *testing.T) {
	r := newRack(t)
	worker, machine, cluster := r.synced()

	worker.SetReady(false)
	worker.EditKubernetesNode(func(n *kubesim.Node) { n.Cordoned = true })
	refresh(r.Member, machine)
	assert.Equal(t, "not_ready", r.Member.Machine(machine).Status)
	assert.Equal(t, []string{"degraded", "node_not_ready", "node_cordoned"}, r.verdict(cluster))
	refreshed := r.remedies(cluster)
	r.sync(cluster)
	assert.Equal(t, refreshed, r.remedies(cluster))

	worker.SetReady(true)
	worker.EditKubernetesNode(func(n *kubesim.Node) { n.Cordoned = false })
	refresh(r.Member, machine)
	assert.Equal(t, "ready", r.Member.Machine(machine).Status)
	assert.Equal(t, []string{"ready"}, r.verdict(cluster))

	worker.SetFault(down)
	assert.Equal(t, http.StatusBadGateway, r.Member.Do(http.MethodPost, snapshotPath(machine), nil).Status)
	assert.Equal(t, "unreachable", r.Member.Machine(machine).Lifecycle)
	assert.Equal(t, []string{"degraded", "node_unreachable"}, r.verdict(cluster))
}

func TestReleaseSettlesAMissingMachineButHidesNoDeadMember(t *testing.T) {
	r := newRack(t)
	simulated, cluster := r.onboard(trio(worker1, worker2))
	r.sync(cluster)

	workers := simulated.Workers()
	workers[0].ResetWith(talossim.ResetSpec{DeleteKubernetesNode: true})
	r.sync(cluster)
	require.Equal(t, []string{"degraded", "machine_missing"}, r.verdict(cluster))
	r.Member.Release(r.Member.MachineAt(worker1).ID)
	assert.Equal(t, []string{"ready"}, r.verdict(cluster))

	workers[1].SetFault(down)
	r.sync(cluster)
	r.Member.Release(r.Member.MachineAt(worker2).ID)
	assert.Equal(t, []string{"degraded", "node_unreachable"}, r.verdict(cluster))
	assert.Empty(t, r.remedies(cluster)[0].Machine)
}

func TestWhatAnEarlierReleaseLeftStandingIsCorrected(t *testing.T) {
	r := newRack(t)
	_, machine, cluster := r.synced()
	destroyed := r.Member.Create(collections.Clusters, fields{"name": "gone", "protected": false})
	r.Member.Update(collections.Clusters, destroyed, fields{"status": "deleting"})
	destruction := r.Member.Create(collections.Intents, fields{"kind": intent.DestroyCluster, "cluster": destroyed, "params": fields{"confirm": "gone"}})

	r.rewrite(t, collections.Machines, machine, dbx.Params{"lifecycle": "unreachable"})
	r.rewrite(t, collections.Intents, destruction, dbx.Params{"state": "done"})
	r.rewrite(t, collections.Clusters, destroyed, dbx.Params{"talos_version": "v1.13.9", "kubernetes_version": "v1.35.2", "last_synced": "2026-01-01 00:00:00.000Z"})
	_, err := r.App.DB().Delete(core.DefaultMigrationsTable, dbx.HashExp{"file": "1790001000_readiness.go"}).Execute()
	require.NoError(t, err)
	r.Stop()
	r.Start()

	assert.Equal(t, map[string]string{cp1: "ready", worker1: "not_ready"}, r.byAddress(statusOf))
	assert.Equal(t, []string{"degraded", "node_unreachable"}, r.verdict(cluster))
	assert.NotEmpty(t, r.Member.Cluster(cluster).TalosVersion)
	gone := r.Member.Cluster(destroyed)
	assert.Empty(t, gone.TalosVersion+gone.KubernetesVersion+gone.LastSynced)
}

func TestAPausedOrFailedIntentNeedsAttentionEverywhere(t *testing.T) {
	r := newRack(t)
	_, _, cluster := r.synced()
	id := r.Member.Create(collections.Intents, fields{"kind": intent.EtcdSnapshot, "cluster": cluster})
	require.True(t, r.check(t, r.Member).OK)

	for _, state := range []string{"paused", "failed"} {
		r.rewrite(t, collections.Intents, id, dbx.Params{"state": state, "error": "the disk is full"})

		assert.Equal(t, []string{"ready", "intent_" + state}, r.verdict(cluster))
		assert.False(t, r.check(t, r.Member).OK)
		causes := causesOf(r.Member)
		require.Len(t, causes, 1)
		assert.Equal(t, id, causes[0].Intent)
		assert.Regexp(t, "etcd snapshot.* "+state+": the disk is full", causes[0].Message)
		assert.Empty(t, causesOf(r.neighbour()))
	}

	r.Member.Do(http.MethodPost, "/api/talos/intents/"+id+"/cancel", nil).Into(nil)
	assert.Empty(t, overviewOf(r.Member).Attention)
	assert.True(t, r.check(t, r.Member).OK)
}

func TestOneCauseIsOneRow(t *testing.T) {
	r := newRack(t)
	simulated, cluster := r.onboard(trio(worker1, worker2))
	r.sync(cluster)
	r.scan()

	for _, worker := range simulated.Workers() {
		worker.SetFault(down)
	}
	r.scan()
	causes := causesOf(r.Member)
	require.Len(t, causes, 1)
	assert.Equal(t, "2 members do not answer.", causes[0].Message)
	assert.Empty(t, causes[0].Machine+causes[0].Action, "each has its own")
	require.Len(t, causes[0].Findings, 2)
	assert.Equal(t, "remove_node", causes[0].Findings[1].Action)

	for _, node := range simulated.ControlPlanes() {
		node.SetFault(down)
	}
	r.scan()
	r.Member.Finish(harness.SyncPath(cluster))
	causes = causesOf(r.Member)
	require.Len(t, causes, 1)
	assert.Equal(t, []any{"connection_error", 6}, []any{causes[0].Code, causes[0].Count})
	assert.Len(t, overviewOf(r.Member).Attention, 6, "scripts still get each finding")
}

func TestAMachineThatNoScanChecksIsNotOfferedAsCapacity(t *testing.T) {
	r := newRack(t)
	r.Boot(lastSpot)
	r.scan()

	r.Member.Update(collections.Networks, r.network, fields{collections.FieldCIDR: "127.0.1.0/28"})

	assert.Equal(t, []string{"machine_out_of_range"}, overviewOf(r.Member).codes())
	assert.Zero(t, overviewOf(r.Member).Capacity.Blank["machines"])
}
