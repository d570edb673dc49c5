package fleet_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

type event struct {
	ID, Action, Message, Actor, Machine string
	Subject                             string
	SubjectName                         string `json:"subject_name"`
	ActorName                           string `json:"actor_name"`
	Before, After                       fields
}

// eventsOf gives the events that a user sees of one collection's records, oldest first.
func eventsOf(u *harness.User, subject string) []event {
	return slices.DeleteFunc(harness.List[event](u, collections.Events), func(e event) bool { return e.Subject != subject })
}

// historyOf gives the messages of a machine's events by action, oldest first. Edits are left out.
func historyOf(u *harness.User, machine string) map[string][]string {
	messages := map[string][]string{}
	for _, e := range harness.List[event](u, collections.Events) {
		if e.Machine == machine && e.Action != "machine.updated" {
			messages[e.Action] = append(messages[e.Action], e.Message)
		}
	}

	return messages
}

func TestHistoryFollowsABlankMachine(t *testing.T) {
	r := newRack(t)
	node := r.BootSpec(talossim.NodeSpec{Address: spot1, Version: "v1.12.6", Hostname: "spare"})
	r.scan()
	machine := r.annotate(spot1).ID

	require.NoError(t, node.Move(spot2))
	require.NoError(t, node.SetVersion("v1.13.9"))
	node.SetHostname("standby")
	r.scan()
	node.SetFault(down)
	r.scan()
	r.scan()

	assert.Equal(t, map[string][]string{
		"machine.created":   {"found at " + spot1},
		"machine.moved":     {"address changed from " + spot1 + " to " + spot2},
		"machine.version":   {"Talos version changed from v1.12.6 to v1.13.9"},
		"machine.hostname":  {"hostname changed from spare to standby"},
		"machine.lifecycle": {"lifecycle changed from maintenance to unreachable"},
	}, historyOf(r.neighbour(), machine))
	moved := eventsOf(r.Member, collections.Machines)[2]
	assert.Equal(t, fields{"address": spot1}, moved.Before)
	assert.Equal(t, fields{"address": spot2}, moved.After)
	assert.Empty(t, eventsOf(r.Viewer, collections.Machines))
	assert.Empty(t, harness.List[event](r.Guest(), collections.Events))
}

func TestHardwareIsComparedBetweenGoodReads(t *testing.T) {
	r := newRack(t)
	spec := pair()
	spec.Workers[0].Disks = []talossim.Disk{{Name: "sda", Size: 64 << 30}, {Name: "sdb", Size: 128 << 30}}
	simulated, cluster := r.onboard(spec)
	r.sync(cluster)
	worker, machine := simulated.Workers()[0], r.Member.MachineAt(worker1).ID

	for _, fault := range []talossim.Fault{{DeniedResources: []string{diskResource}}, healthy, down} {
		worker.SetFault(fault)
		r.sync(cluster)
	}
	assert.Empty(t, historyOf(r.Member, machine)["machine.hardware"])

	require.NoError(t, worker.RemoveDisk("sdb"))
	worker.SetFault(healthy)
	r.sync(cluster)
	r.sync(cluster)
	assert.Equal(t, []string{"disk sdb is gone"}, historyOf(r.Member, machine)["machine.hardware"])
}

func TestWhatAClusterReadOfAMachineStaysWithThatCluster(t *testing.T) {
	r := newRack(t)
	neighbour := r.neighbour()
	worker, machine, cluster := r.synced()
	require.NoError(t, worker.AddDisk(talossim.Disk{Name: "sdx", Size: 8 << 30}))
	require.NoError(t, worker.SetVersion("v1.14.0"))
	r.sync(cluster)
	public := map[string][]string{"machine.created": {"found at " + worker1}}
	assert.Equal(t, public, historyOf(neighbour, machine))

	r.Member.Release(machine)
	name := r.Member.Cluster(cluster).Name
	whole := historyOf(r.Member, machine)
	assert.Equal(t, []string{"joined the cluster " + name, "left the cluster " + name}, whole["machine.cluster"])
	assert.Equal(t, []string{"disk sdx is new"}, whole["machine.hardware"])
	assert.Len(t, whole["machine.version"], 1)
	assert.Equal(t, public, historyOf(neighbour, machine))

	r.Member.Delete(collections.Clusters, cluster)
	assert.Equal(t, public, historyOf(neighbour, machine))
	assert.Equal(t, whole, historyOf(r.Admin, machine))
}

func TestHistoryFollowsAMerge(t *testing.T) {
	r := newRack(t)
	node := r.Boot(spot1)
	r.scan()
	older := r.Member.MachineAt(spot1).ID
	simulated, cluster := r.onboard(pair())
	require.NoError(t, node.Move(worker2))
	node.Reboot()
	require.NoError(t, simulated.Join(node, talossim.Worker, ""))
	r.scan()
	require.NotEqual(t, older, r.Member.MachineAt(worker2).ID)

	r.sync(cluster)

	history := historyOf(r.Member, older)
	assert.Equal(t, []string{"found at " + spot1, "found at " + worker2}, history["machine.created"])
	assert.Empty(t, history["machine.hardware"], "a blank machine and a member have the same parts")
}

func TestEventsAreAppendOnlyAndOutliveWhatTheyTellOf(t *testing.T) {
	r := newRack(t)
	neighbour := r.neighbour()
	machine := neighbour.AddMachine(r.network, spot1)
	events := eventsOf(r.Member, collections.Machines)
	require.Len(t, events, 1)
	assert.Equal(t, neighbour.ID, events[0].Actor)

	path := harness.Records(collections.Events, events[0].ID)
	for _, user := range []*harness.User{r.Member, r.Admin, r.Superuser} {
		assert.Equal(t, http.StatusForbidden, user.Do(http.MethodPost, harness.Records(collections.Events), fields{"action": "made.up"}).Status)
		assert.Equal(t, http.StatusForbidden, user.Do(http.MethodPatch, path, fields{"message": "edited"}).Status)
		assert.Equal(t, http.StatusForbidden, user.Do(http.MethodDelete, path, nil).Status)
	}
	assert.GreaterOrEqual(t, r.Superuser.Do(http.MethodDelete, "/api/collections/events/truncate", nil).Status, http.StatusBadRequest)

	r.Member.Delete(collections.Machines, machine)
	r.Admin.Delete(collections.Users, neighbour.ID)
	assert.Equal(t, spot1, harness.Get[event](r.Member, collections.Events, events[0].ID).SubjectName)
	r.Member.Delete(collections.Networks, r.network)
	assert.Equal(t, "added at "+spot1, harness.Get[event](r.Admin, collections.Events, events[0].ID).Message)
}
