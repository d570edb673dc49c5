package runbooks_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// requestAfter is request for an intent that waits for another.
func (r *rig) requestAfter(earlier string, kind intent.Kind, node *talossim.Node, params any) string {
	r.t.Helper()

	fields := harness.Fields{"kind": kind, "cluster": r.cluster, "params": params, "after": []string{earlier}}
	if node != nil {
		fields["machine"] = r.machine(node)
	}

	return r.owner.Create(collections.Intents, fields)
}

// queueNewCluster requests, for a rig of two blank machines, a cluster of one and the other as its worker.
func (r *rig) queueNewCluster() []string {
	r.bringSecrets()
	creation := r.request(intent.CreateCluster, nil, intent.CreateClusterParams{Machines: []intent.NewMember{
		{Machine: r.machine(r.blank[0]), NewNode: intent.NewNode{Role: "controlplane"}},
	}})
	addition := r.requestAfter(creation, intent.AddNode, r.blank[1], intent.NewNode{Role: "worker"})

	return []string{creation, addition, r.requestAfter(addition, intent.RenewTalosconfig, nil, nil)}
}

// approveInTurn requires that an unattended runner plans each intent, and runs it, only after the one before.
func (r *rig) approveInTurn(ids []string, await func(id string, state intent.State)) {
	r.t.Helper()

	for i, id := range ids {
		await(id, intent.Planned)
		require.Empty(r.t, r.intent(id).Plan.Blockers, r.intent(id).Kind)
		for _, later := range ids[i+1:] {
			assert.True(r.t, r.intent(later).Waiting)
			assert.Nil(r.t, r.intent(later).Plan)
		}
		r.act(id, "approve")
		await(id, intent.Done)
	}
	assert.Empty(r.t, r.Fleet.Violations())
}

func TestFollowTakesIntentsInTurnOnTheClusterThatItCreates(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 2})
	ids := r.queueNewCluster()
	follower := r.start(r.owner, "run", "--follow", "--cluster", "prod")

	r.approveInTurn(ids, r.awaitState)
	assert.Equal(t, "ready", r.owner.MachineAt(r.blank[1].Address()).Status)
	assert.NotContains(t, follower.Stderr(), "planning intent", "waiting is no trouble")
	assert.NotContains(t, follower.Stderr(), "blocked")
}

func TestMachinesThatWaitToJoinOrLeaveHoldUpNoEarlierIntent(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 2, talosVersion: talos12})
	r.savePatch("mirror", mirrorPatch, nil)
	ids := []string{r.request(intent.AddNode, r.blank[0], intent.NewNode{Role: "controlplane"})}
	then := func(kind intent.Kind, node *talossim.Node, params any) {
		ids = append(ids, r.requestAfter(ids[len(ids)-1], kind, node, params))
	}
	// The first newcomer has the patch and the founder has not, so the second must be told which to be like.
	then(intent.AddNode, r.blank[1], intent.NewNode{Role: "controlplane", Like: r.machine(r.sim.Nodes()[0])})
	then(intent.ApplyConfig, nil, nil)
	then(intent.UpgradeTalos, nil, intent.UpgradeTalosParams{Version: talos13})
	then(intent.RemoveNode, r.sim.Nodes()[1], nil)

	r.start(r.owner, "run", "--follow", "--cluster", "prod")
	r.approveInTurn(ids, r.awaitState)
}

func TestRunSaysWhatAnIntentWaitsFor(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 2})
	ids := r.queueNewCluster()
	reason := "it comes after the create_cluster intent " + ids[0] + " (pending)"
	require.ErrorContains(t, r.start(r.owner, "run", ids[1], "--dry-run").Err(), reason)

	second := r.start(r.owner, "run", ids[1], "--yes")
	r.awaitOutput(second, "Waiting, since "+reason)
	doomed := r.requestAfter(ids[2], intent.Uncordon, nil, nil)
	last := r.start(r.owner, "run", doomed, "--yes")
	r.awaitOutput(last, "Waiting, since")
	r.act(ids[2], "cancel")
	require.ErrorContains(t, last.Err(), "cancelled: It was to come after the renew_talosconfig intent")

	r.run(ids[0])
	require.NoError(t, second.Err())
	assert.Equal(t, intent.Done, r.intent(ids[1]).State)
}

func TestAnIntentWaitsUntilTheResultOfTheOneBeforeIsSynced(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{})
	r.Stop()
	r.Start(harness.NoTimeouts)
	first := r.request(intent.Uncordon, nil, nil)
	second := r.requestAfter(first, intent.EtcdSnapshot, nil, nil)

	syncing, release := r.Dialer.Hold()
	defer release()
	command := r.start(r.owner, "run", first, "--yes")
	r.Eventually("the server syncs", syncing)
	assert.Equal(t, []intent.Awaited{{ID: first, Kind: intent.Uncordon, State: intent.Done}}, r.intent(second).WaitsFor)

	release()
	require.NoError(t, command.Err())
	assert.False(t, r.intent(second).Waiting)
}
