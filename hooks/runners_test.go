package hooks_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

func TestTwoRunnersNeverHoldOneCluster(t *testing.T) {
	d := newDesk(t)
	ids := []string{d.approved(d.request(d.editor, "apply_config", "", nil).id()), d.approved(d.request(d.editor, "apply_config", "", nil).id())}

	var (
		runners sync.WaitGroup
		granted atomic.Int32
	)
	for i := range 12 {
		runners.Go(func() {
			if status := d.operator.act(ids[i%2], "lease", nil).status; status == http.StatusOK {
				granted.Add(1)
			} else {
				assert.Equal(t, http.StatusConflict, status)
			}
		})
	}
	runners.Wait()
	assert.EqualValues(t, 1, granted.Load())
}

func TestALeaseOutlivesARestartAndServesOneIntent(t *testing.T) {
	d := newDesk(t)
	id, other := d.approved(d.request(d.editor, "apply_config", "", nil).id()), d.approved(d.request(d.editor, "apply_config", "", nil).id())
	lease := d.start(id)

	d.restart()
	assert.Contains(t, d.operator.act(id, "lease", nil).is(http.StatusConflict)["message"], `"first"`)
	assert.Equal(t, object{"lease": lease, "seconds": 15.0}, d.operator.act(id, "lease", object{"lease": lease}).ok())
	d.operator.act(other, "start", object{"lease": lease, "plan": planOf("one")}).is(http.StatusConflict)

	d.operator.act(id, "release", object{"lease": lease}).ok()
	assert.Contains(t, d.operator.act(other, "lease", nil).is(http.StatusConflict)["message"], "has started")
	d.start(id)
	d.operator.act(id, "release", object{"lease": lease}).ok()
	for _, call := range []string{"lease", "step", "finish"} {
		d.operator.act(id, call, object{"lease": lease, "step": "first", "state": "done"}).is(http.StatusConflict)
	}
	d.operator.act(id, "lease", nil).is(http.StatusConflict)
}

func TestAFailedIntentKeepsItsStepsAndAdmitsOnlyRepairs(t *testing.T) {
	d := newDesk(t)
	id := d.approved(d.request(d.editor, "apply_config", "", nil).id())
	removal := d.approved(d.request(d.editor, "remove_node", d.member("127.1.0.1", "worker"), nil).id())
	repair := d.approved(d.request(d.editor, "remove_node", d.member("127.1.0.2", "worker"), object{"dead": true}).id())

	lease := d.start(id)
	d.operator.act(id, "step", object{"lease": lease, "step": "first", "state": "done", "notes": object{"a": "1", "b": "2"}}).ok()
	d.operator.act(id, "step", object{"lease": lease, "notes": object{"a": ""}}).ok()
	d.operator.act(id, "step", object{"lease": lease, "step": "third", "state": "done"}).refuses("step", "no step")
	for range 2 {
		assert.Subset(t, d.operator.act(id, "finish", object{"lease": lease, "state": "failed", "message": "no answer"}).ok(), object{"error": "no answer"})
	}

	d.operator.act(removal, "lease", nil).is(http.StatusConflict)
	lease = d.start(repair)
	d.operator.act(id, "retry", nil).ok()
	d.operator.act(repair, "release", object{"lease": lease}).ok()
	d.operator.act(id, "lease", nil).is(http.StatusConflict)
	d.operator.act(repair, "finish", object{"lease": d.start(repair), "state": "done"}).ok()

	d.start(id)
	resumed := d.read("intents", id)
	assert.Subset(t, resumed, object{"state": "running", "error": "", "notes": object{"b": "2"}})
	assert.Subset(t, resumed["steps"].([]any)[0], object{"id": "first", "state": "done"})
}

func TestCancellingWaitsForALiveRunnerAndLeavesTheRestToSync(t *testing.T) {
	d := newDesk(t)
	member, blank := d.member("127.1.0.1", "worker"), d.blank("127.1.0.2")

	id := d.request(d.editor, "remove_node", member, nil).id()
	assert.Equal(t, "leaving", d.read("machines", member)["status"])
	d.editor.act(id, "cancel", nil).ok()
	assert.Equal(t, "ready", d.read("machines", member)["status"])

	id = d.approved(d.request(d.editor, "add_node", blank, object{"role": "worker"}).id())
	lease := d.start(id)
	assert.Subset(t, d.editor.act(id, "pause", nil).ok(), object{"state": "running", "stop": "paused"})
	assert.Subset(t, d.editor.act(id, "cancel", nil).ok(), object{"state": "running", "stop": "cancelled"})
	d.operator.act(id, "release", object{"lease": lease}).ok()
	assert.Subset(t, d.editor.act(id, "cancel", nil).ok(), object{"state": "cancelled", "stop": ""})
	assert.Subset(t, d.read("machines", blank), object{"cluster": d.cluster, "status": "not_ready"})
}

func TestEndpointsFollowTheControlPlanesAndNeverRunOut(t *testing.T) {
	d := newDesk(t)
	first, second, third := d.member("127.1.0.1", "controlplane"), d.member("127.1.0.2", "controlplane"), d.blank("127.1.0.3")
	d.change("clusters", d.cluster, object{"endpoints": []string{"127.1.0.1"}, "nodes": []string{"127.1.0.1"}})
	listed := func(addresses ...any) {
		t.Helper()
		assert.Subset(t, d.read("clusters", d.cluster), object{"endpoints": addresses, "nodes": addresses})
	}

	d.runTo("done", d.request(d.editor, "remove_node", first, nil).id())
	assert.Subset(t, d.read("machines", first), object{"cluster": "", "status": "unassigned"})
	listed("127.1.0.2")
	d.runTo("done", d.request(d.editor, "add_node", third, object{"role": "controlplane"}).id())
	assert.Equal(t, "ready", d.read("machines", third)["status"])
	listed("127.1.0.2", "127.1.0.3")
	d.runTo("done", d.request(d.editor, "remove_node", second, nil).id())
	d.runTo("done", d.request(d.editor, "remove_node", third, nil).id())
	listed("127.1.0.3")
}

func TestAClusterIsCreatedAndDestroyedByItsOwnerAlone(t *testing.T) {
	d := newDesk(t)
	machine := d.blank("127.1.0.1")
	founders := object{"machines": []object{{"machine": machine, "role": "controlplane"}}}
	d.request(d.editor, "create_cluster", "", founders).is(http.StatusForbidden)
	id := d.approved(d.request(d.owner, "create_cluster", "", founders).id())
	d.request(d.owner, "create_cluster", "", object{"machines": []object{{"machine": d.blank("127.1.0.2"), "role": "controlplane"}}}).refuses("cluster", "has machines")

	lease, file := d.start(id), d.talosconfig(d.addCluster("prod", "127.1.0.1"), plainSpec)
	store := func(file string) reply {
		return d.operator.act(id, "talosconfig", object{"lease": lease, "talosconfig": file})
	}
	store("nonsense").is(http.StatusBadRequest)
	store(file).ok()
	store(file).ok()
	store(d.talosconfig(d.addCluster("other", "127.2.0.1"), plainSpec)).is(http.StatusForbidden)
	d.operator.act(id, "finish", object{"lease": lease, "state": "done"}).ok()
	assert.Subset(t, d.read("clusters", d.cluster), object{"has_talosconfig": true, "status": "ready", "endpoints": []any{"127.1.0.1"}})
	d.request(d.owner, "create_cluster", "", founders).refuses("cluster", "has a CA")

	destroy := func(by client, name string) reply {
		return d.request(by, "destroy_cluster", "", object{"confirm": name})
	}
	set := func(field string, value any) { d.owner.update("clusters", d.cluster, object{field: value}).ok() }
	destroy(d.owner, "prod").refuses("cluster", "protected")
	set("protected", false)
	destroy(d.owner, "prod").refuses("cluster", "deleting")
	set("status", "deleting")
	destroy(d.owner, "Prod").refuses("params", "its name")
	destroy(d.editor, "prod").is(http.StatusForbidden)
	id = d.approved(destroy(d.owner, "prod").id())

	set("protected", true)
	lease = d.operator.act(id, "lease", nil).ok()["lease"].(string)
	d.operator.act(id, "start", object{"lease": lease, "plan": planOf("one")}).refuses("", "protected")
	assert.Equal(t, "planned", d.read("intents", id)["state"])
	d.operator.act(id, "release", object{"lease": lease}).ok()

	set("protected", false)
	overtaken := d.request(d.editor, "remove_node", machine, nil).id()
	d.runTo("done", id)
	assert.Equal(t, "cancelled", d.read("intents", overtaken)["state"])
	assert.Equal(t, "unassigned", d.read("machines", machine)["status"])
	assert.Equal(t, false, d.read("clusters", d.cluster)["has_talosconfig"])
	_, err := d.jobs.Vault().Open(d.App, d.cluster)
	require.Error(t, err)
}

// onboarded gives the desk's cluster a live control plane, and a live worker that no sync has seen.
func (d *desk) onboarded() {
	cluster, err := d.fleet.AddCluster(talossim.ClusterSpec{
		Name: "prod", ControlPlanes: []talossim.NodeSpec{{Address: "127.1.0.1"}}, Workers: []talossim.NodeSpec{{Address: "127.1.0.2"}},
	})
	require.NoError(d.t, err)
	d.owner.update("clusters", d.cluster, object{"talosconfig": d.talosconfig(cluster, plainSpec)}).ok()
}

func (d *desk) sync() { d.owner.post("/clusters/"+d.cluster+"/sync?wait=true", nil).ok() }

func TestASyncCompletesAJoinThatWasDoneByHand(t *testing.T) {
	d := newDesk(t)
	d.onboarded()
	worker := d.owner.create("machines", object{"network": d.network, "address": "127.1.0.2"}).id()
	id := d.approved(d.request(d.editor, "add_node", worker, object{"role": "worker"}).id())
	absent := d.request(d.editor, "add_node", d.blank("127.1.0.3"), object{"role": "worker"}).id()

	d.sync()
	d.sync()
	assert.Equal(t, "done", d.read("intents", id)["state"])
	assert.Equal(t, "ready", d.read("machines", worker)["status"])
	assert.Equal(t, "pending", d.read("intents", absent)["state"])
}

func TestAScanCompletesARemovalThatWasDoneByHand(t *testing.T) {
	d := newDesk(t)
	machine := d.member("127.1.0.1", "worker")
	id := d.request(d.editor, "remove_node", machine, nil).id()
	scan := func() { d.owner.post("/networks/"+d.network+"/scan?wait=true", nil).ok() }

	scan()
	assert.Equal(t, "pending", d.read("intents", id)["state"])
	_, err := d.fleet.AddNode(talossim.NodeSpec{Address: "127.1.0.1"})
	require.NoError(t, err)
	scan()
	assert.Equal(t, "done", d.read("intents", id)["state"])
	assert.Subset(t, d.read("machines", machine), object{"cluster": "", "lifecycle": "maintenance"})
}

func TestAMergeKeepsAnIntentItsApprovalAndItsPatch(t *testing.T) {
	d := newDesk(t)
	d.onboarded()
	older := d.owner.create("machines", object{"network": d.network, "address": "127.1.0.2"}).id()
	d.sync()
	d.owner.post("/machines/"+older+"/release", nil).ok()
	seen := d.read("machines", older)
	younger := d.seed("machines", object{"network": d.network, "uuid": seen["uuid"], "macs": seen["macs"], "status": "unassigned"}).Id

	id := d.request(d.editor, "add_node", younger, object{"role": "worker", "patch": labelPatch}).id()
	plan := object{"steps": []object{{"id": "apply:" + younger, "machine": younger}}}
	d.operator.act(id, "plan", object{"plan": plan}).ok()
	d.operator.act(id, "approve", nil).ok()
	d.operator.act(id, "start", object{"lease": d.operator.act(id, "lease", nil).ok()["lease"], "plan": plan}).ok()
	d.sync()

	d.owner.view("machines", younger).is(http.StatusNotFound)
	briefing := d.operator.get("/api/talos/intents/" + id + "/briefing")
	assert.NotContains(t, briefing.text, younger)
	merged := briefing.ok()["intent"].(object)
	assert.Subset(t, merged, object{"state": "running", "machine": older, "approved_hash": merged["plan"].(object)["hash"]})
	assert.Subset(t, briefing.ok()["patches"].([]any)[0], object{"machine": older})
}
