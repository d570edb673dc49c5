package runbooks_test

import (
	"maps"
	"net/http"
	"path"
	"slices"
	"testing"

	"github.com/pocketbase/dbx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

func TestAPlanThatIsNotTheRunnersOwnVoidsTheApproval(t *testing.T) {
	t.Parallel()

	for name, approve := range map[string]func(r *rig, id string){
		"a patch was added since": func(r *rig, id string) {
			r.plan(id)
			r.act(id, "approve")
			r.owner.Create(collections.Patches, harness.Fields{
				"cluster": r.cluster, "name": "late", "body": "machine:\n  sysctls:\n    vm.swappiness: \"7\"\n",
			})
		},
		"the posted plan hid the diff": func(r *rig, id string) {
			plan := r.draft(id)
			plan.Diffs[0].Text = "Nothing of note."
			r.owner.Do(http.MethodPost, intentPath(id, "plan"), intent.Call{Runner: "script", Plan: &plan}).Into(nil)
			r.act(id, "approve")
		},
	} {
		for mode, meet := range map[string]func(r *rig, id string){
			"run": func(r *rig, id string) {
				_, err := r.try(id)
				require.ErrorContains(r.t, err, "not the one that was approved")
			},
			"follow": func(r *rig, id string) {
				r.start(r.owner, "run", "--follow", "--cluster", "prod")
				r.awaitState(id, intent.Planned)
			},
		} {
			t.Run(name+", "+mode, func(t *testing.T) {
				t.Parallel()

				r := newRig(t, rigSpec{workers: 1, blank: 1})
				id := r.addWorker(0)
				approve(r, id)
				approved := r.intent(id).ApprovedHash
				meet(r, id)

				record := r.intent(id)
				assert.Equal(t, intent.Planned, record.State)
				assert.Empty(t, record.ApprovedHash)
				assert.NotEqual(t, approved, record.Plan.Hash)
				assert.Empty(t, r.mutations())
			})
		}
	}
}

// neighbour adds a cluster called lab, with an intent of its own. Its
// context is in the runner's talosconfig beside prod's.
func (r *rig) neighbour() (cluster, intentID string) {
	lab := r.BootCluster(talossim.ClusterSpec{Name: "lab", ControlPlanes: rigNodes(8, 1), Workers: rigNodes(18, 1)})
	both, err := talossim.Talosconfig(r.sim, lab)
	require.NoError(r.t, err)
	r.talosconfig = r.File(both)

	cluster = r.owner.Onboard(r.Talosconfig(lab), harness.Fields{collections.FieldName: "lab"})
	r.owner.Sync(cluster)
	intentID = r.owner.Create(collections.Intents, harness.Fields{
		"kind": intent.AddNode, "cluster": cluster, "machine": r.machine(r.blank[1]), "params": intent.NewNode{Role: "worker"},
	})

	return cluster, intentID
}

func TestARunnerServesOnlyTheClustersThatItWasBoundTo(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 2})
	lab, foreign := r.neighbour()
	r.plan(foreign)
	r.act(foreign, "approve")

	_, err := r.try(foreign, "--cluster", "prod")
	require.ErrorContains(t, err, "does not serve")

	follower := r.start(r.owner, "run", "--follow", "--cluster", "prod")
	r.awaitOutput(follower, "serving prod")
	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{collections.FieldName: "former"})
	r.owner.Update(collections.Clusters, lab, harness.Fields{collections.FieldName: "prod"})

	own := r.addWorker(0)
	r.awaitState(own, intent.Planned)
	r.act(own, "approve")
	r.awaitState(own, intent.Done)

	assert.Equal(t, intent.Approved, r.intent(foreign).State)
	assert.Same(t, r.sim, r.blank[0].Cluster())
	assert.Equal(t, []string{"ApplyConfiguration " + r.blank[0].Serial()}, r.mutations())
}

func TestARunnerRefusesAClusterWhoseCAHasChanged(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 2})
	lab, foreign := r.neighbour()
	follower := r.start(r.owner, "run", "--follow", "--cluster", "prod")
	r.awaitOutput(follower, "serving prod")

	// No request can do this, so it stands for an edited database.
	record, err := r.App.FindRecordById(collections.Clusters, lab)
	require.NoError(t, err)
	r.act(foreign, "cancel")
	for _, change := range [][2]string{{lab, "another"}, {r.cluster, record.GetString(collections.FieldCAFingerprint)}} {
		_, err = r.App.DB().Update(collections.Clusters, dbx.Params{collections.FieldCAFingerprint: change[1]}, dbx.HashExp{"id": change[0]}).Execute()
		require.NoError(t, err)
	}

	id := r.addWorker(0)
	r.awaitOutput(follower, "its CA has changed")
	assert.Nil(t, r.intent(id).Plan)
}

func TestARunnerPicksAContextByItsCAAndNeverByItsName(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1})
	id := r.addWorker(0)
	elsewhere := talossim.New(talossim.Config{})
	t.Cleanup(elsewhere.Close)
	namesake, err := elsewhere.AddCluster(talossim.ClusterSpec{Name: "prod"})
	require.NoError(t, err)

	for want, talosconfig := range map[string][]byte{
		"has this cluster's CA":   r.Talosconfig(namesake),
		"needs the role os:admin": r.Talosconfig(r.sim, talossim.TalosconfigSpec{Roles: []string{"os:reader"}}),
	} {
		calls := r.Fleet.Calls()
		_, err := r.try(id, "--talosconfig", r.File(talosconfig))
		require.ErrorContains(t, err, want)
		assert.Equal(t, calls, r.Fleet.Calls())
	}
}

// readingCalls are all that the server may ever send to a node.
var readingCalls = []string{
	"Version", "Get", "List", "ServiceList", "EtcdMemberList", "EtcdStatus", "EtcdAlarmList", "Kubeconfig",
	"Logs", "Dmesg", "Disks", "Memory", "Mounts", "SystemStat", "LoadAvg", "CPUInfo", "Hostname", "Netstat",
}

// The test plays the runner and changes the simulator by hand, so every call that a node counts is the server's.
func TestTheServerMakesNoMutatingCall(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{controlPlanes: 3, workers: 1, blank: 1})
	node := r.blank[0]
	machine := r.machine(node)
	carryOut := func(id string, work func()) {
		plan := intent.Plan{
			Nodes: []intent.Node{{Machine: machine, Address: node.AddrPort().Addr(), UUID: node.UUID(), Role: "controlplane"}},
			Steps: []intent.Step{{ID: "work", Title: "Work", Action: "work", Machine: machine}},
		}
		var lease intent.Lease
		r.owner.Do(http.MethodPost, intentPath(id, "plan"), intent.Call{Runner: "script", Plan: &plan}).Into(nil)
		r.act(id, "approve")
		r.owner.Do(http.MethodPost, intentPath(id, "lease"), intent.Call{Runner: "script"}).Into(&lease)
		r.owner.Do(http.MethodPost, intentPath(id, "start"), intent.Call{Lease: lease.ID, Plan: &plan}).Into(nil)
		work()
		r.owner.Do(http.MethodPost, intentPath(id, "step"), intent.Call{Lease: lease.ID, Step: "work", State: intent.Done}).Into(nil)
		r.Dialer.Take()
		r.owner.Do(http.MethodPost, intentPath(id, "finish"), intent.Call{Lease: lease.ID, State: intent.Done}).Into(nil)
		require.NotEmpty(t, r.Dialer.Take(), "the server looks at the result")
	}

	carryOut(r.request(intent.AddNode, node, intent.NewNode{Role: "controlplane"}), func() {
		require.NoError(t, r.sim.Join(node, talossim.ControlPlane, ""))
	})
	r.owner.Do(http.MethodPost, "/api/talos/machines/"+machine+"/snapshot", nil).Into(nil)
	for _, service := range []string{"kubelet", "kernel"} {
		r.owner.Do(http.MethodGet, "/api/talos/machines/"+machine+"/logs?service="+service, nil).Into(nil)
	}
	carryOut(r.request(intent.RemoveNode, node, nil), node.Reset)
	r.owner.Scan(r.network)
	r.owner.Sync(r.cluster)

	var methods []string
	for method := range r.Fleet.Calls() {
		methods = append(methods, path.Base(method))
	}
	assert.Subset(t, readingCalls, methods)
	assert.Subset(t, methods, []string{"Version", "EtcdMemberList", "Logs", "Dmesg"})
	requests := slices.Collect(maps.Keys(r.Fleet.KubernetesCalls()))
	require.NotEmpty(t, requests)
	for _, request := range requests {
		assert.Regexp(t, "^GET ", request)
	}
	assert.Empty(t, r.Fleet.Mutations())
}
