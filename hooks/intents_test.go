package hooks_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const labelPatch = "machine:\n  nodeLabels:\n    rack: a1\n"

// desk is a cluster and a network that exist as records alone, with the people who work on them.
// The test stands in for the runner.
type desk struct {
	*testApp
	owner, editor, operator, viewer client
	network, cluster                string
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	t.Parallel()
	return deskOn(newApp(t))
}

func deskOn(app *testApp) *desk {
	d := &desk{testApp: app}
	d.owner, d.operator = d.user("member"), d.user("member")
	d.network = d.owner.create("networks", object{"name": "lan", "cidr": "127.1.0.0/29"}).id()
	d.cluster = d.owner.create("clusters", object{"name": "prod", "operators": []string{d.operator.id}}).id()
	d.editor, d.viewer = d.owner.share("cluster", d.cluster, "editor"), d.owner.share("cluster", d.cluster, "viewer")
	d.owner.create("shares", object{"network": d.network, "user": d.editor.id, "level": "editor"}).ok()
	return d
}

func (d *desk) blank(address string) string {
	return d.seed("machines", object{"network": d.network, "address": address, "port": 50000, "lifecycle": "maintenance", "status": "unassigned"}).Id
}

func (d *desk) member(address, role string) string {
	id := d.blank(address)
	d.change("machines", id, object{"cluster": d.cluster, "role": role, "status": "ready", "lifecycle": "provisioned"})
	return id
}

func (d *desk) request(by client, kind, machine string, params any) reply {
	return by.create("intents", object{"kind": kind, "cluster": d.cluster, "machine": machine, "params": params})
}

func (d *desk) read(collection, id string) object { return d.owner.view(collection, id).ok() }

func planOf(image string) object {
	return object{
		"steps":  []object{{"id": "first", "action": "apply"}, {"id": "second", "action": "wait"}},
		"images": []object{{"image": image}}, "diffs": []object{{"text": "+ rack: a1"}},
	}
}

func (c client) act(intent, call string, body object) reply {
	return c.post("/intents/"+intent+"/"+call, body)
}

func (d *desk) planned(intent string) string {
	d.operator.act(intent, "plan", object{"plan": planOf("one")}).ok()
	return intent
}

func (d *desk) approved(intent string) string {
	d.operator.act(d.planned(intent), "approve", nil).ok()
	return intent
}

// start takes an approved intent's lease and starts it, and returns the lease.
func (d *desk) start(intent string) string {
	lease := d.operator.act(intent, "lease", object{"runner": "first"}).ok()["lease"].(string)
	d.operator.act(intent, "start", object{"lease": lease, "plan": planOf("one")}).ok()
	return lease
}

func (d *desk) runTo(state, intent string) object {
	return d.operator.act(intent, "finish", object{"lease": d.start(d.approved(intent)), "state": state}).ok()
}

func TestAssigningHoldsTheMachineUntilItIsCancelled(t *testing.T) {
	d := newDesk(t)
	machine := d.blank("127.1.0.1")

	created := d.request(d.editor, "add_node", machine, object{"role": "worker", "patch": labelPatch}).ok()
	assert.Subset(t, created, object{"state": "pending", "requested_by": d.editor.id, "machines": []any{machine}, "params": object{"role": "worker"}})
	assert.Subset(t, d.read("machines", machine), object{"cluster": d.cluster, "role": "worker", "status": "pending"})
	id := created["id"].(string)
	patches := d.operator.get("/api/talos/intents/" + id + "/briefing").ok()["patches"].([]any)
	require.Len(t, patches, 1)
	assert.Subset(t, patches[0], object{"machine": machine, "body": labelPatch})

	d.request(d.editor, "remove_node", machine, nil).refuses("machine", "open intent")
	d.owner.post("/machines/"+machine+"/release", nil).refuses("", "open intent")
	root := d.superuser()
	for collection, held := range map[string]string{"machines": machine, "clusters": d.cluster, "users": d.editor.id, "intents": id} {
		root.remove(collection, held).refuses("", "open intent")
	}
	root.update("intents", id, object{"params": object{"role": "controlplane"}}).is(http.StatusForbidden)

	assert.Equal(t, "cancelled", d.editor.act(id, "cancel", nil).ok()["state"])
	assert.Subset(t, d.read("machines", machine), object{"cluster": "", "role": "", "status": "unassigned"})
	assert.Zero(t, d.owner.count("patches"))
	d.owner.remove("machines", machine).is(http.StatusNoContent)
	d.owner.remove("clusters", d.cluster).is(http.StatusNoContent)
}

func TestABadRequestNamesItsCauseAndChangesNothing(t *testing.T) {
	d := newDesk(t)
	blank := d.blank("127.1.0.1")
	foreign := d.seed("machines", object{"network": d.network, "cluster": d.owner.create("clusters", object{"name": "other"}).id()}).Id
	founder := func(machine, role string) object { return object{"machine": machine, "role": role} }

	for _, c := range []struct {
		kind, machine string
		params        any
		field, reason string
	}{
		{"explode", "", nil, "kind", "add_node"},
		{"add_node", "", object{"role": "worker"}, "machine", "needs a machine"},
		{"add_node", blank, nil, "params", "role must be"},
		{"add_node", blank, object{"role": "worker", "disk": "/dev/sda"}, "params", `no parameter "disk"`},
		{"add_node", blank, object{"role": "worker", "patch": "machine: ["}, "params", "patch"},
		{"add_node", foreign, object{"role": "worker"}, "machine", "assigned"},
		{"remove_node", foreign, nil, "machine", "not in this cluster"},
		{"apply_config", blank, nil, "machine", "not in this cluster"},
		{"create_cluster", "", object{"machines": []object{founder(blank, "controlplane"), founder(foreign, "worker")}}, "params", "assigned"},
		{"destroy_cluster", blank, nil, "machine", "whole cluster"},
	} {
		d.request(d.owner, c.kind, c.machine, c.params).refuses(c.field, c.reason)
	}
	assert.Zero(t, d.owner.count("intents"))
	assert.Subset(t, d.read("machines", blank), object{"cluster": "", "status": "unassigned"})

	stranger := d.owner.share("cluster", d.cluster, "editor")
	d.request(stranger, "add_node", blank, object{"role": "worker"}).refuses("machine", "no machine")
	d.owner.create("shares", object{"network": d.network, "user": stranger.id, "level": "viewer"}).ok()
	d.request(stranger, "add_node", blank, object{"role": "worker"}).is(http.StatusForbidden)
}

func TestAnEditorCannotApproveForgeAPlanOrRun(t *testing.T) {
	d := newDesk(t)
	for field, value := range (object{"state": "approved", "plan": planOf("one"), "approved_by": d.owner.id, "approved_hash": "x", "requested_by": d.owner.id}) {
		d.editor.create("intents", object{"kind": "apply_config", "cluster": d.cluster, field: value}).refuses(field, "by hand")
	}
	id := d.planned(d.request(d.editor, "apply_config", "", nil).id())
	assert.Equal(t, object{"approve": false, "cancel": true, "pause": false, "retry": false}, d.editor.view("intents", id).ok()["may"])
	d.editor.act(id, "approve", nil).is(http.StatusForbidden)
	d.editor.update("intents", id, object{"state": "approved"}).is(http.StatusForbidden)

	lease := d.start(d.approved(id))
	for _, call := range []string{"plan", "lease", "release", "start", "step", "finish", "talosconfig"} {
		d.editor.act(id, call, object{"lease": lease, "plan": planOf("one"), "step": "first", "state": "done"}).is(http.StatusForbidden)
	}
	d.editor.act(id, "retry", nil).is(http.StatusForbidden)
	d.editor.get("/api/talos/intents/" + id + "/briefing").is(http.StatusForbidden)
	assert.Equal(t, false, d.editor.view("clusters", d.cluster).ok()["can_operate"])
	assert.Subset(t, d.operator.view("clusters", d.cluster).ok(), object{"can_operate": true, "access": "viewer", "protected": true})
}

func TestViewersGetNeitherPatchesNorDiffs(t *testing.T) {
	d := newDesk(t)
	patch := d.editor.create("patches", object{"cluster": d.cluster, "name": "labels", "body": labelPatch}).id()
	d.editor.update("patches", patch, object{"body": labelPatch + "    row: b\n"}).ok()
	id := d.approved(d.request(d.editor, "apply_config", "", nil).id())

	for _, reader := range []client{d.editor, d.operator} {
		assert.Contains(t, reader.view("intents", id).text, "rack")
	}
	assert.Len(t, d.viewer.view("intents", id).ok()["plan"].(object)["steps"], 2)
	for _, collection := range []string{"intents", "patches", "events"} {
		assert.NotContains(t, d.viewer.get(records(collection)).text, "rack", collection)
	}
	d.viewer.get(records("intents") + "?filter=plan~'rack'").is(http.StatusBadRequest)
	for _, told := range []string{"patch.created", "body changed", "intent.created", "intent.state"} {
		assert.Contains(t, d.viewer.get(records("events")).text, told)
	}
}

func TestAPatchIsCheckedAndGoesWithItsMachine(t *testing.T) {
	d := newDesk(t)
	first, second := d.member("127.1.0.1", "worker"), d.member("127.1.0.2", "worker")
	patch := func(machine, role, body string) reply {
		return d.editor.create("patches", object{"cluster": d.cluster, "name": "labels", "machine": machine, "role": role, "body": body})
	}

	patch("", "", "machine: [").refuses("body", "cannot be used")
	patch(first, "worker", labelPatch).refuses("role", "not for both")
	patch(d.blank("127.1.0.3"), "", labelPatch).refuses("machine", "no such machine")
	id := patch(first, "", labelPatch).id()
	patch(first, "", labelPatch).refuses("name", "already")
	patch(second, "", labelPatch).ok()
	d.owner.update("patches", id, object{"cluster": d.owner.create("clusters", object{"name": "other"}).id()}).refuses("cluster", "stays")

	d.editor.post("/machines/"+first+"/release", nil).ok()
	d.editor.remove("machines", second).is(http.StatusNoContent)
	assert.Equal(t, 1, d.editor.count("patches"))
	d.editor.remove("machines", first).is(http.StatusNoContent)
	assert.Zero(t, d.editor.count("patches"))
}

func TestAnApprovalIsForOnePlan(t *testing.T) {
	d := newDesk(t)
	id := d.request(d.editor, "apply_config", "", nil).id()
	post := func(plan object) object { return d.operator.act(id, "plan", object{"plan": plan}).ok() }
	d.operator.act(id, "approve", nil).is(http.StatusConflict)

	claimed := planOf("one")
	claimed["hash"] = "mine"
	hash := post(claimed)["plan"].(object)["hash"]
	assert.Len(t, hash, 64)
	d.operator.act(id, "approve", object{"hash": "mine"}).is(http.StatusConflict)
	assert.Subset(t, d.operator.act(id, "approve", object{"hash": hash}).ok(), object{"approved_by": d.operator.id, "approved_hash": hash})

	claimed["warnings"] = []string{"a pod moved"}
	assert.Equal(t, "approved", post(claimed)["state"])
	lease := d.operator.act(id, "lease", nil).ok()["lease"]
	d.operator.act(id, "start", object{"lease": lease, "plan": planOf("two")}).is(http.StatusConflict)
	assert.Subset(t, post(planOf("two")), object{"state": "planned", "approved_by": "", "approved_hash": ""})
	d.operator.act(id, "start", object{"lease": lease, "plan": planOf("two")}).is(http.StatusConflict)

	d.approved(id)
	claimed["blockers"] = []object{{"message": "no quorum"}}
	assert.Equal(t, "planned", post(claimed)["state"])
	assert.Contains(t, d.operator.act(id, "approve", nil).is(http.StatusConflict)["message"], "no quorum")
}

func TestAnApprovalNeedsAPersonWhoStillHasTheRight(t *testing.T) {
	d := newDesk(t)
	id := d.planned(d.request(d.owner, "apply_config", "", nil).id())
	admin := d.user("admin")

	robot := admin.create("users", object{"name": "robot", "role": "member", "service": true}).id()
	token := admin.post("/tokens", object{"name": "ci", "user": robot, "expires": time.Now().Add(time.Hour)}).ok()["token"].(string)
	d.owner.update("clusters", d.cluster, object{"operators+": robot}).ok()
	assert.Contains(t, client{app: d.testApp, token: token}.act(id, "approve", nil).is(http.StatusForbidden)["message"], "service account")

	d.owner.act(id, "approve", nil).ok()
	d.owner.update("clusters", d.cluster, object{"require_second_approval": true}).ok()
	assert.Equal(t, "planned", d.read("intents", id)["state"])
	assert.Contains(t, d.owner.act(id, "approve", nil).is(http.StatusForbidden)["message"], "second person")

	for name, revoke := range map[string]func(string){
		"disabled": func(user string) { admin.update("users", user, object{"disabled": true}).ok() },
		"deleted":  func(user string) { admin.remove("users", user).is(http.StatusNoContent) },
		"dropped":  func(user string) { d.owner.update("clusters", d.cluster, object{"operators-": user}).ok() },
	} {
		approver := d.user("member")
		d.owner.update("clusters", d.cluster, object{"operators+": approver.id}).ok()
		approver.act(id, "approve", nil).ok()
		revoke(approver.id)
		assert.Subset(t, d.read("intents", id), object{"state": "planned", "approved_hash": ""}, name)
	}

	d.start(d.approved(id))
	admin.update("users", d.operator.id, object{"disabled": true}).ok()
	assert.Equal(t, "running", d.read("intents", id)["state"])
}
