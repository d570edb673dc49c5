package fleet_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

type logTail struct {
	Service   string
	FetchedAt string `json:"fetched_at"`
	Lines     []string
	Truncated bool
}

func logsPath(machine, query string) string {
	return "/api/talos/machines/" + machine + "/logs?" + query
}

func logOf(u *harness.User, machine, query string) (log logTail) {
	u.Do(http.MethodGet, logsPath(machine, query), nil).Into(&log)

	return log
}

func (r rack) assertNoLog(t *testing.T, machine, query string, status int, reason string) {
	t.Helper()

	answer := r.Member.Do(http.MethodGet, logsPath(machine, query), nil)
	assert.Equal(t, status, answer.Status, "%s: %s", query, answer.Body)
	assert.Contains(t, answer.Body, reason, query)
}

func TestAViewerGetsTheLastLinesOfALogWithoutColours(t *testing.T) {
	r := newRack(t)
	worker, machine, cluster := r.synced()
	r.Member.Share(collections.FieldCluster, cluster, r.Viewer, collections.LevelViewer)
	worker.AppendLog("kubelet", "\x1b[31mERROR\x1b[0m <b>last</b>")

	log := logOf(r.Viewer, machine, "service=kubelet")
	require.Len(t, log.Lines, 200)
	assert.Equal(t, "ERROR <b>last</b>", log.Lines[199])
	assert.Equal(t, "kubelet", log.Service)
	assert.NotEmpty(t, log.FetchedAt)
	assert.False(t, log.Truncated)

	assert.Equal(t, log.Lines[199:], logOf(r.Viewer, machine, "service=kubelet&lines=1").Lines)
	assert.Greater(t, len(logOf(r.Viewer, machine, "service=kubelet&lines=5000").Lines), 200)
	assert.Contains(t, strings.Join(logOf(r.Viewer, machine, "service=kernel&lines=3").Lines, "\n"), "boot sequence: done")

	assert.Equal(t, http.StatusUnauthorized, r.Guest().Do(http.MethodGet, logsPath(machine, "service=kubelet"), nil).Status)
	assert.Equal(t, http.StatusNotFound, r.NewUser(collections.RoleMember).Do(http.MethodGet, logsPath(machine, "service=kubelet"), nil).Status)
}

func TestBadLogParametersAreNamed(t *testing.T) {
	r := newRack(t)
	_, machine, _ := r.synced()

	for query, reason := range map[string]string{
		"":                           "parameter service",
		"service=two+words":          "parameter service",
		"service=nonesuch":           "nonesuch",
		"service=kubelet&lines=0":    "1 to 5000",
		"service=kubelet&lines=-1":   "1 to 5000",
		"service=kubelet&lines=5001": "1 to 5000",
		"service=kubelet&lines=all":  "1 to 5000",
	} {
		r.assertNoLog(t, machine, query, http.StatusBadRequest, reason)
	}
}

func TestADeadNodesLogIsAnErrorThatNamesIt(t *testing.T) {
	r := newRack(t)
	worker, machine, _ := r.synced()

	for _, fault := range []talossim.Fault{down, {Silent: true}} {
		worker.SetFault(fault)
		r.assertNoLog(t, machine, "service=kubelet", http.StatusBadGateway, worker.Hostname())
	}
}

func TestACutOffLogIsSaidToBeCutOff(t *testing.T) {
	r := newRack(t)
	worker, machine, _ := r.synced()
	worker.SetFault(talossim.Fault{BreakLogsAfter: 4096})

	log := logOf(r.Member, machine, "service=kubelet")
	assert.True(t, log.Truncated)
	assert.NotEmpty(t, log.Lines)
	assert.Less(t, len(log.Lines), 200)
}

func TestBlankMachinesServeLogsFromTalos113(t *testing.T) {
	r := newRack(t)
	r.BootSpec(talossim.NodeSpec{Address: spot1, Version: "v1.12.6"})
	r.BootSpec(talossim.NodeSpec{Address: spot2, Version: "v1.13.9"})
	r.scan()

	r.assertNoLog(t, r.Member.MachineAt(spot1).ID, "service=kernel", http.StatusBadRequest, "1.13")
	log := logOf(r.Member, r.Member.MachineAt(spot2).ID, "service=kernel")
	assert.Contains(t, strings.Join(log.Lines, "\n"), "entering maintenance service")
}

func TestLogsSayWhyAClusterAtASiteOrAnUnknownOneHasNone(t *testing.T) {
	r := newRack(t)
	_, machine, cluster := r.synced()
	r.Member.Update(collections.Clusters, cluster, fields{collections.FieldSite: "harbour"})
	calls := r.Fleet.Calls()

	r.assertNoLog(t, machine, "service=kubelet", http.StatusBadRequest, "harbour")
	assert.Equal(t, http.StatusBadRequest, r.Member.Do(http.MethodPost, snapshotPath(machine), nil).Status)
	assert.Equal(t, calls, r.Fleet.Calls())

	r.Member.Release(machine)
	r.assertNoLog(t, machine, "service=kubelet", http.StatusBadRequest, "talosconfig")
}
