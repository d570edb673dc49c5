package fleet_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const diskResource = "Disks.block.talos.dev"

type snapshot struct {
	ID, Machine, Cluster string
	TakenAt              string `json:"taken_at"`
	Sections             map[string]struct {
		Data     map[string]any
		Error    string
		TakenAt  string `json:"taken_at"`
		FailedAt string `json:"failed_at"`
	}
}

func snapshotPath(machine string) string { return "/api/talos/machines/" + machine + "/snapshot" }

func snapshotOf(u *harness.User, machine string) (s snapshot) {
	u.Do(http.MethodGet, snapshotPath(machine), nil).Into(&s)

	return s
}

func refresh(u *harness.User, machine string) (s snapshot) {
	u.Do(http.MethodPost, snapshotPath(machine), nil).Into(&s)

	return s
}

// synced onboards and syncs a pair. It returns the worker, its machine's id and the cluster's.
func (r rack) synced() (worker *talossim.Node, machine, cluster string) {
	simulated, cluster := r.onboard(pair())
	r.sync(cluster)

	return simulated.Workers()[0], r.Member.MachineAt(worker1).ID, cluster
}

// neighbour edits the rack's network, and has no access to any cluster.
func (r rack) neighbour() *harness.User {
	user := r.NewUser(collections.RoleMember)
	r.Member.Share(collections.FieldNetwork, r.network, user, collections.LevelEditor)

	return user
}

// listen subscribes to collections. Its result returns the events up to a change that it makes itself.
func (r rack) listen(t *testing.T, u *harness.User, topics ...string) func() []string {
	t.Helper()

	response, err := (&http.Client{Timeout: harness.Patience}).Get(r.URL + "/api/realtime")
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	next := func() string {
		for {
			line, err := lines.ReadString('\n')
			require.NoError(t, err)
			if data, ok := strings.CutPrefix(line, "data:"); ok {
				return data
			}
		}
	}
	var hello struct{ ClientID string }
	require.NoError(t, json.Unmarshal([]byte(next()), &hello))
	u.Do(http.MethodPost, "/api/realtime", fields{"clientId": hello.ClientID, "subscriptions": append(topics, collections.Teams)}).Into(nil)

	return func() (events []string) {
		marker := r.Admin.Create(collections.Teams, fields{collections.FieldName: "marker"})
		for event := next(); !strings.Contains(event, marker); event = next() {
			events = append(events, event)
		}

		return events
	}
}

func TestASyncTakesEverySectionThatAppliesToAMember(t *testing.T) {
	r := newRack(t)
	worker, machine, cluster := r.synced()

	taken := snapshotOf(r.Member, machine)
	assert.Equal(t, cluster, taken.Cluster)
	require.NotEmpty(t, taken.TakenAt)
	for _, name := range []string{"hardware", "status", "disks", "network", "services", "extensions", "kubernetes"} {
		assert.NotEmpty(t, taken.Sections[name].Data, name)
		assert.Empty(t, taken.Sections[name].Error, name)
		assert.Equal(t, taken.TakenAt, taken.Sections[name].TakenAt, name)
	}
	assert.Equal(t, worker.Serial(), taken.Sections["hardware"].Data["serial"])
	assert.NotContains(t, taken.Sections, "etcd")
	assert.Len(t, snapshotOf(r.Member, r.Member.MachineAt(cp1).ID).Sections["etcd"].Data["members"], 1)
	assert.Equal(t, taken, harness.Get[snapshot](r.Member, collections.Snapshots, taken.ID))
}

func TestAScanTakesASnapshotOfBlankMachinesOnly(t *testing.T) {
	r := newRack(t)
	node := r.Boot(spot1)
	r.BootCluster(pair())
	r.scan()

	taken := snapshotOf(r.neighbour(), r.Member.MachineAt(spot1).ID)
	assert.Empty(t, taken.Cluster)
	assert.Equal(t, node.Serial(), taken.Sections["hardware"].Data["serial"])
	assert.NotEmpty(t, taken.Sections["disks"].Data["disks"])
	assert.Equal(t, http.StatusNotFound, r.Member.Do(http.MethodGet, snapshotPath(r.Member.MachineAt(cp1).ID), nil).Status)
}

func TestRefreshReadsAMemberOrABlankMachineAnew(t *testing.T) {
	r := newRack(t)
	worker, _, _ := r.synced()
	blank := r.Boot(spot1)
	r.scan()

	for _, node := range []*talossim.Node{worker, blank} {
		machine := r.Member.MachineAt(node.Address()).ID
		before := snapshotOf(r.Member, machine)
		require.NoError(t, node.AddDisk(talossim.Disk{Name: "sdx", Size: 8 << 30, Model: "Fresh"}))

		after := refresh(r.Member, machine)
		assert.Equal(t, before.ID, after.ID)
		assert.Greater(t, after.TakenAt, before.TakenAt)
		assert.Len(t, after.Sections["disks"].Data["disks"], len(before.Sections["disks"].Data["disks"].([]any))+1)
	}
}

func TestAFailingSectionKeepsItsLastGoodDataAndSaysWhy(t *testing.T) {
	r := newRack(t)
	worker, machine, cluster := r.synced()
	good := snapshotOf(r.Member, machine).Sections["disks"]

	worker.SetFault(talossim.Fault{DeniedResources: []string{diskResource}})
	for range 2 {
		r.sync(cluster)
		taken := snapshotOf(r.Member, machine)
		failed := taken.Sections["disks"]
		assert.Equal(t, good.Data, failed.Data)
		assert.Equal(t, good.TakenAt, failed.TakenAt)
		assert.Regexp(t, "(?i)denied|authori[sz]ed|role", failed.Error)
		assert.Equal(t, taken.TakenAt, failed.FailedAt)
		assert.Greater(t, taken.Sections["network"].TakenAt, good.TakenAt)
	}

	worker.SetFault(healthy)
	r.sync(cluster)
	mended := snapshotOf(r.Member, machine).Sections["disks"]
	assert.Empty(t, mended.Error+mended.FailedAt)
	assert.Greater(t, mended.TakenAt, good.TakenAt)
}

func TestADeadNodeKeepsItsSnapshot(t *testing.T) {
	r := newRack(t)
	worker, machine, cluster := r.synced()
	good := snapshotOf(r.Member, machine).Sections["hardware"]
	worker.SetFault(down)

	answer := r.Member.Do(http.MethodPost, snapshotPath(machine), nil)
	assert.Equal(t, http.StatusBadGateway, answer.Status)
	assert.Contains(t, answer.Body, worker.Hostname())
	r.sync(cluster)

	kept := snapshotOf(r.Member, machine).Sections["hardware"]
	assert.NotEmpty(t, kept.Data)
	assert.Equal(t, good.Data, kept.Data)
	assert.Equal(t, good.TakenAt, kept.TakenAt)
	assert.NotEmpty(t, kept.Error)
	assert.Greater(t, kept.FailedAt, kept.TakenAt)
}

func TestUnchangedDataMovesTheTimeAndCausesNoRealtimeEvent(t *testing.T) {
	r := newRack(t)
	worker, machine, cluster := r.synced()
	r.Boot(spot1)
	r.scan()
	before := snapshotOf(r.Member, machine)
	events := r.listen(t, r.Member, collections.Snapshots, collections.Machines, collections.Events)

	r.sync(cluster)
	r.scan()
	refresh(r.Member, r.Member.MachineAt(spot1).ID)
	assert.Greater(t, refresh(r.Member, machine).Sections["disks"].TakenAt, before.TakenAt)
	assert.Empty(t, events())

	require.NoError(t, worker.AddDisk(talossim.Disk{Name: "sdx", Size: 8 << 30}))
	r.sync(cluster)
	assert.Contains(t, strings.Join(events(), ""), "sdx")
}

func TestANetworkAroundAClustersNodesOpensNothingThatItsCertificateRead(t *testing.T) {
	r := newRack(t)
	neighbour := r.neighbour()
	events := r.listen(t, neighbour, collections.Snapshots, collections.Events, collections.Machines)
	worker, machine, cluster := r.synced()
	require.NoError(t, worker.AddDisk(talossim.Disk{Name: "sdx", Size: 8 << 30, Model: "Private model"}))
	r.sync(cluster)
	status := func(method, path string) int { return neighbour.Do(method, path, nil).Status }

	heard := strings.Join(events(), "")
	assert.Contains(t, heard, "machine.created")
	assert.NotRegexp(t, `Private model|"sections"|"cpu_threads":[1-9]`, heard)

	assert.Equal(t, http.StatusForbidden, status(http.MethodGet, snapshotPath(machine)))
	assert.Equal(t, http.StatusForbidden, status(http.MethodPost, snapshotPath(machine)))
	assert.Equal(t, http.StatusForbidden, status(http.MethodGet, logsPath(machine, "service=kubelet")))
	assert.Equal(t, http.StatusNotFound, status(http.MethodGet, harness.Records(collections.Snapshots, snapshotOf(r.Member, machine).ID)))
	assert.Empty(t, harness.List[snapshot](neighbour, collections.Snapshots))

	for _, expand := range []string{"snapshots_via_machine", "events_via_machine"} {
		path := harness.Records(collections.Machines, machine) + "?expand=" + expand
		assert.Contains(t, r.Member.Do(http.MethodGet, path, nil).Body, "Private model")
		assert.NotRegexp(t, `Private model|"(cpu_threads|memory_size|disk_size)":[1-9]`, neighbour.Do(http.MethodGet, path, nil).Body)
	}

	for query, want := range map[[3]string]int{
		{collections.Machines, `snapshots_via_machine.sections ~ "Private"`}:    http.StatusForbidden,
		{collections.Machines, `disk_size > 1`}:                                 http.StatusForbidden,
		{collections.Machines, `cluster = "" || disk_size > 1`}:                 http.StatusForbidden,
		{collections.Machines, "", "-memory_size"}:                              http.StatusForbidden,
		{collections.Events, `cluster = "" && machine.cpu_threads > 1`}:         http.StatusForbidden,
		{collections.Machines, `cluster = "" && disk_size > 1`, "-memory_size"}: http.StatusOK,
		{collections.Machines, `status = "unassigned"`, "-cpu_threads"}:         http.StatusOK,
		{collections.Machines, `notes ~ "disk_size"`}:                           http.StatusOK,
	} {
		path := harness.Records(query[0]) + "?" + url.Values{"filter": {query[1]}, "sort": {query[2]}}.Encode()
		assert.Equal(t, want, status(http.MethodGet, path), query)
	}

	// Nor can they write the masked figures back.
	copied := harness.Get[fields](neighbour, collections.Machines, machine)
	copied["notes"] = note
	assert.GreaterOrEqual(t, neighbour.Do(http.MethodPatch, harness.Records(collections.Machines, machine), copied).Status, http.StatusBadRequest)
	assert.Positive(t, harness.Get[fields](r.Member, collections.Machines, machine)["cpu_threads"])
}

func TestViewersReadSnapshotsEditorsRefreshThemAndNobodyWritesThem(t *testing.T) {
	r := newRack(t)
	_, machine, cluster := r.synced()
	assert.Equal(t, http.StatusUnauthorized, r.Guest().Do(http.MethodGet, snapshotPath(machine), nil).Status)
	assert.Equal(t, http.StatusNotFound, r.Viewer.Do(http.MethodGet, snapshotPath(machine), nil).Status)
	assert.Empty(t, harness.List[snapshot](r.Guest(), collections.Snapshots))

	r.Member.Share(collections.FieldCluster, cluster, r.Viewer, collections.LevelViewer)
	path := harness.Records(collections.Snapshots, snapshotOf(r.Viewer, machine).ID)
	assert.Equal(t, http.StatusForbidden, r.Viewer.Do(http.MethodPost, snapshotPath(machine), nil).Status)
	for _, user := range []*harness.User{r.Member, r.Admin, r.Superuser} {
		assert.Equal(t, http.StatusForbidden, user.Do(http.MethodPatch, path, fields{"cluster": ""}).Status)
	}
}

func TestASnapshotDoesNotFollowAMachineOutOfItsCluster(t *testing.T) {
	for name, leave := range map[string]func(r rack, machine, cluster string){
		"release":       func(r rack, machine, _ string) { r.Member.Release(machine) },
		"deletion":      func(r rack, _, cluster string) { r.Member.Delete(collections.Clusters, cluster) },
		"the dashboard": func(r rack, _, cluster string) { r.Superuser.Delete(collections.Clusters, cluster) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			_, machine, cluster := r.synced()
			snapshotOf(r.Member, machine)

			leave(r, machine, cluster)

			assert.Equal(t, http.StatusNotFound, r.Admin.Do(http.MethodGet, snapshotPath(machine), nil).Status)
			assert.Zero(t, harness.Get[fields](r.Admin, collections.Machines, machine)["memory_size"])
		})
	}
}
