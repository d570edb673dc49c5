package fleet_test

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

func TestADeletingClusterKeepsThatStatusEvenWhenMarkedDuringASync(t *testing.T) {
	r := newRack(t, harness.NoTimeouts)
	_, id := r.onboard(pair())
	reached, release := r.Dialer.Hold()
	run := r.Member.Begin(harness.SyncPath(id))
	r.Eventually("the sync dials", reached)

	r.Member.Update(collections.Clusters, id, fields{collections.FieldStatus: "deleting"})
	release()

	assert.Equal(t, counts{"created": 2}, r.Member.Await(run.ID).Outcomes())
	assert.Equal(t, "deleting", r.Member.Cluster(id).Status)
	r.sync(id)
	assert.Equal(t, "deleting", r.Member.Cluster(id).Status)
}

func TestAReadersReadinessComesFromTalosAndAFindingSaysSo(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(pair(), talossim.TalosconfigSpec{Roles: []string{"os:reader"}})

	r.sync(id)
	assert.Equal(t, "ready", r.Member.Cluster(id).Status)
	assertFinding(t, r.Member.Cluster(id), "Kubernetes")

	cluster.Workers()[0].SetFault(talossim.Fault{UnhealthyServices: []string{"kubelet"}})
	r.sync(id)
	assert.Equal(t, map[string]string{cp1: "ready", worker1: "not_ready"}, r.byAddress(statusOf))
	assert.Empty(t, r.Fleet.KubernetesCalls())
}

func TestKubernetesIsDialledAtItsEndpointThenAtTheControlPlanes(t *testing.T) {
	r := newRack(t)
	_, id := r.onboard(pair())
	r.Member.Update(collections.Clusters, id, fields{collections.FieldKubernetesEndpoint: "https://" + lastSpot + ":6443"})

	r.sync(id)

	dialled := slices.DeleteFunc(r.Dialer.Take(), func(address string) bool { return !strings.HasSuffix(address, ":6443") })
	assert.Equal(t, []string{lastSpot + ":6443", cp1 + ":6443"}, slices.Compact(dialled))
	assert.Equal(t, "ready", r.Member.Cluster(id).Status)
	assert.NotEmpty(t, r.Member.Cluster(id).KubernetesVersion)
}

func TestTheKubernetesCredentialIsFetchedForEachSyncAndNeverStored(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(pair())
	const kubeconfig = "/machine.MachineService/Kubeconfig"
	before := r.Fleet.Calls()[kubeconfig]

	r.sync(id)
	cluster.SetKubernetesDown(true) // errors are where a secret would slip out
	r.sync(id)
	r.Stop() // flushes the logs

	assert.Equal(t, 2, r.Fleet.Calls()[kubeconfig]-before)
	var stored strings.Builder
	files, err := filepath.Glob(filepath.Join(r.DataDir, "*.db*"))
	require.NoError(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		stored.Write(content)
	}
	require.True(t, strings.Contains(stored.String(), cluster.Workers()[0].UUID()), "these are not the server's files")
	for _, marker := range []string{"client-key-data", "PRIVATE KEY", base64.StdEncoding.EncodeToString([]byte("-----BEGI"))} {
		assert.False(t, strings.Contains(stored.String(), marker), "the database holds %q", marker)
	}
}

func TestAClusterThatCannotBeReachedLosesNothingAndRecovers(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(pair())
	r.sync(id)
	before := r.byAddress(idOf)
	cluster.ControlPlanes()[0].SetFault(down)

	run := r.Member.Finish(harness.SyncPath(id))

	assert.Equal(t, "failed", run.State)
	assert.Contains(t, run.Error, cp1)
	assert.Equal(t, "degraded", r.Member.Cluster(id).Status)
	assert.NotEmpty(t, r.Member.Cluster(id).ConnectionError)
	assert.Equal(t, before, r.byAddress(idOf))
	assert.Equal(t, "provisioned", r.Member.MachineAt(worker1).Lifecycle, "nobody could ask the worker")

	cluster.ControlPlanes()[0].SetFault(healthy)
	assert.Equal(t, counts{"already_here": 2}, r.sync(id))
	assert.Equal(t, "ready", r.Member.Cluster(id).Status)
	assert.Empty(t, r.Member.Cluster(id).ConnectionError)
}

func TestACredentialOfAnotherCAMarksNoMachineDead(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(pair())
	r.sync(id)
	for _, node := range cluster.Nodes() {
		node.Unplug()
	}
	rebuilt := pair()
	rebuilt.Name = "rebuilt"
	r.BootCluster(rebuilt)

	run := r.Member.Finish(harness.SyncPath(id))

	assert.Equal(t, "failed", run.State)
	assert.Regexp(t, "CA|authority", r.Member.Cluster(id).ConnectionError)
	assert.Equal(t, map[string]string{cp1: "provisioned", worker1: "provisioned"}, r.byAddress(lifecycleOf))
}

func TestSyncWithoutATalosconfigIsRefused(t *testing.T) {
	r := newRack(t)
	_, id := r.onboard(pair())
	r.Member.Update(collections.Clusters, id, fields{collections.FieldClearTalosconfig: true})
	r.Dialer.Take()

	response := r.Member.Do(http.MethodPost, harness.SyncPath(id)+"?wait=true", nil)

	assert.Equal(t, http.StatusBadRequest, response.Status)
	assert.Contains(t, response.Body, "talosconfig")
	assert.Empty(t, r.Dialer.Take())
}
