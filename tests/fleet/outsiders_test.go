package fleet_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// encircled is a cluster around which the member, who has no right on it, has drawn the rack.
type encircled struct {
	rack
	owner   *harness.User
	sim     *talossim.Cluster
	cluster string
	worker  harness.Machine
}

func newEncircled(t *testing.T) encircled {
	e := encircled{rack: newRack(t)}
	e.owner, e.sim = e.NewUser(collections.RoleMember), e.BootCluster(pair())
	e.cluster = e.owner.Onboard(e.Talosconfig(e.sim))
	e.owner.Sync(e.cluster)
	e.scan()
	e.worker = e.annotate(worker1)

	return e
}

func (e encircled) requestRemoval() string {
	return e.owner.Create(collections.Intents, fields{"kind": "remove_node", "cluster": e.cluster, "machine": e.worker.ID})
}

func (e encircled) stateOf(intent string) string {
	return harness.Get[struct{ State string }](e.owner, collections.Intents, intent).State
}

// post has user say that the worker is blank at an address.
func (e encircled) post(user *harness.User, address string) (run harness.Run) {
	seen := sighted(blankAt(address, fields{"node": fields{"uuid": e.worker.UUID, "macs": e.worker.MACs, "hostname": "fake"}}))
	postSeen(user, openRun(user, collections.Networks, e.network, nil), seen).Into(&run)

	return run
}

func TestAnOutsidersPostedScanChangesNoMemberAndCompletesNothing(t *testing.T) {
	e := newEncircled(t)
	removal := e.requestRemoval()
	before := e.Admin.Machines()

	for _, address := range []string{worker1, spot1} {
		run := e.post(e.Member, address)

		assert.Equal(t, counts{"unchanged": 1}, run.Outcomes(), address)
		assert.Contains(t, run.Results[0].Detail, "editor access to its cluster")
		assert.Equal(t, before, e.Admin.Machines(), address)
		assert.Equal(t, "pending", e.stateOf(removal), address)
	}
}

func TestAPostedScanOfAClustersEditorCountsAndNamesThem(t *testing.T) {
	e := newEncircled(t)
	e.Member.Share(collections.FieldNetwork, e.network, e.owner, collections.LevelEditor)
	removal := e.requestRemoval()
	earlier := len(harness.List[event](e.Admin, collections.Events))

	e.post(e.owner, worker1)

	assert.Equal(t, "done", e.stateOf(removal))
	var actions []string
	for _, told := range harness.List[event](e.Admin, collections.Events)[earlier:] {
		assert.Equal(t, e.owner.ID, told.Actor, told.Message)
		actions = append(actions, told.Action)
	}
	assert.Subset(t, actions, []string{string(collections.ActionMachineLifecycle), string(collections.ActionMachineCluster)})
}

func TestTheEventsOfAPostedSyncNameWhoPostedIt(t *testing.T) {
	r := newSite(t)
	cluster := r.Member.Create(collections.Clusters, overlaid(fields{"name": "prod"}, atEdge))

	require.NoError(t, r.Member.Command("sync", "prod", "--talosconfig", r.File(r.Talosconfig(r.BootCluster(pair())))).Err())

	require.NotEmpty(t, r.Member.Cluster(cluster).LastSynced)
	require.NotEmpty(t, eventsOf(r.Admin, collections.Machines))
	for _, told := range append(eventsOf(r.Admin, collections.Machines), eventsOf(r.Admin, collections.Clusters)...) {
		assert.Equal(t, r.Member.ID, told.Actor, told.Message)
	}
}

func TestTheServersScanOfAnOutsidersNetworkBelievesOnlyTheMembersOwnAddress(t *testing.T) {
	e := newEncircled(t)
	removal := e.requestRemoval()
	before := undated(e.owner.Machine(e.worker.ID))
	node := e.sim.Nodes()[1]

	// To a scan, this is any host that claims the worker's UUID and MAC.
	node.Reset()
	require.NoError(t, node.Move(spot1))
	e.scan()
	assert.Equal(t, before, undated(e.owner.Machine(e.worker.ID)))
	assert.Equal(t, "pending", e.stateOf(removal))

	require.NoError(t, node.Move(worker1))
	e.scan()
	assert.Equal(t, "done", e.stateOf(removal))
}

func TestAnOutsiderEditsNoMembersNotesOrLabels(t *testing.T) {
	e := newEncircled(t)
	path := harness.Records(collections.Machines, e.worker.ID)
	last := fields{"labels": fields{"upgrade-order": "last"}}

	assert.Equal(t, http.StatusNotFound, e.Member.Do(http.MethodPatch, path, last).Status)
	_, report := importSheet(t, e.Harness, e.Member, "", "ip,upgrade-order\n"+worker1+",last\n")
	assert.Zero(t, report.Counts.Updated)
	assert.Equal(t, "viewer", harness.Get[struct{ Access string }](e.Member, collections.Machines, e.worker.ID).Access)
	assert.Equal(t, e.worker, e.Admin.Machine(e.worker.ID))

	e.owner.Share(collections.FieldCluster, e.cluster, e.Member, collections.LevelEditor)
	assert.Equal(t, http.StatusOK, e.Member.Do(http.MethodPatch, path, last).Status)
}

func TestAMergeBringsAMemberNothingOfAnOutsiders(t *testing.T) {
	e := newEncircled(t)
	// A share needs no consent, so it says nothing of whom the cluster's owner trusts.
	e.Member.Share(collections.FieldNetwork, e.network, e.owner, collections.LevelEditor)
	planted := e.Member.AddMachine(e.network, spot1, fields{"notes": "planted", "labels": fields{"upgrade-order": "last"}})
	require.NoError(t, e.sim.Nodes()[1].AddAddress(spot1))

	e.owner.Sync(e.cluster)
	worker := e.owner.Machine(e.worker.ID)
	assert.Equal(t, note, worker.Notes)
	assert.Equal(t, e.worker.Labels, worker.Labels)
	assert.Equal(t, "planted", e.Member.Machine(planted).Notes)

	e.owner.Share(collections.FieldCluster, e.cluster, e.Member, collections.LevelEditor)
	e.owner.Sync(e.cluster)
	assert.Equal(t, "last", e.owner.Machine(e.worker.ID).Labels["upgrade-order"])
}

func TestAClustersOwnerGetsTheirRangeBackFromAnOutsider(t *testing.T) {
	e := newEncircled(t)
	mine := fields{"name": "mine", "cidr": rackCIDR}

	refusal := e.owner.Do(http.MethodPost, harness.Records(collections.Networks), mine)
	assert.Equal(t, http.StatusBadRequest, refusal.Status)
	assert.Contains(t, refusal.Body, "belongs to "+e.Member.Email+". Ask them or an admin")
	assert.NotContains(t, e.NewUser(collections.RoleMember).Do(http.MethodPost, harness.Records(collections.Networks), mine).Body, e.Member.Email)

	e.Admin.Update(collections.Networks, e.network, fields{"cidr": annexCIDR})
	network := e.owner.Create(collections.Networks, mine)

	assert.Equal(t, network, e.owner.Machine(e.worker.ID).Network)
	assert.Empty(t, e.Member.Machines())
}
