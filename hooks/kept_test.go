package hooks_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// briefed lists the bodies of the patches that a runner of the intent is given.
func (d *desk) briefed(intent string) (bodies []string) {
	for _, patch := range d.owner.get("/api/talos/intents/" + intent + "/briefing").ok()["patches"].([]any) {
		bodies = append(bodies, patch.(object)["body"].(string))
	}
	return bodies
}

func TestAnAnswerReplacesAnIntentOrChangesNothing(t *testing.T) {
	d := newDesk(t)
	machine := d.blank("127.1.0.1")
	old := d.planned(d.request(d.owner, "add_node", machine, object{"role": "worker", "patch": labelPatch}).id())
	later := d.editor.create("intents", object{"kind": "apply_config", "cluster": d.cluster, "after": []string{old}}).id()
	answer := object{"params": object{"role": "worker", "hostname": "one"}}

	d.editor.act(old, "answer", object{"params": object{"role": "worker", "hostname": "a b"}}).refuses("params", "hostname")
	d.editor.act(old, "answer", nil).refuses("params", "Send")
	d.owner.share("cluster", d.cluster, "editor").act(old, "answer", answer).refuses("machine", "no machine")
	reader := d.user("viewer")
	d.owner.create("shares", object{"cluster": d.cluster, "user": reader.id, "level": "editor"}).ok()
	for _, user := range []client{d.viewer, d.operator, reader} {
		user.act(old, "answer", answer).is(http.StatusForbidden)
	}
	assert.Subset(t, d.read("intents", old), object{"state": "planned", "error": ""})
	assert.Equal(t, []any{old}, d.read("intents", later)["after"])
	assert.Equal(t, "pending", d.read("machines", machine)["status"])

	next := d.editor.act(old, "answer", answer).ok()
	id := next["id"].(string)
	assert.Subset(t, next, object{"state": "pending", "kind": "add_node", "machine": machine, "requested_by": d.editor.id, "params": answer["params"]})
	assert.Equal(t, "cancelled", d.read("intents", old)["state"])
	assert.Subset(t, d.read("intents", later), object{"state": "pending", "waiting": true, "after": []any{id}})
	assert.Subset(t, d.read("machines", machine), object{"cluster": d.cluster, "status": "pending"})
	assert.Equal(t, []string{labelPatch}, d.briefed(id))
	assert.Contains(t, d.editor.act(old, "answer", answer).is(http.StatusConflict)["message"], id)

	d.editor.act(id, "cancel", nil).ok()
	assert.Zero(t, d.owner.count("patches"))
}

func TestACreationThatOthersWaitForCanBeAnswered(t *testing.T) {
	d := newDesk(t)
	params := object{"machines": []object{{"machine": d.blank("127.1.0.1"), "role": "controlplane"}}}
	old := d.request(d.owner, "create_cluster", "", params).id()
	d.owner.create("intents", object{
		"kind": "add_node", "cluster": d.cluster, "machine": d.blank("127.1.0.2"), "params": object{"role": "worker"}, "after": []string{old},
	}).ok()

	d.editor.act(old, "answer", object{"params": params}).is(http.StatusForbidden)
	id := d.approved(d.owner.act(old, "answer", object{"params": params}).id())
	d.start(id)
	d.owner.act(id, "answer", object{"params": params}).is(http.StatusConflict)
}

func TestAMachinesPatchesAreKeptForItsReturnAlone(t *testing.T) {
	d := newDesk(t)
	released, removed := d.member("127.1.0.1", "worker"), d.member("127.1.0.2", "worker")
	kept := d.editor.create("patches", object{"cluster": d.cluster, "name": "own", "machine": released, "body": labelPatch}).id()
	d.editor.create("patches", object{"cluster": d.cluster, "name": "own", "machine": removed, "body": labelPatch}).ok()

	d.editor.post("/machines/"+released+"/release", nil).ok()
	d.runTo("done", d.request(d.editor, "remove_node", removed, nil).id())
	require.Equal(t, 2, d.editor.count("patches"))
	assert.Empty(t, d.briefed(d.request(d.editor, "apply_config", "", nil).id()))
	edited := labelPatch + "    row: b\n"
	d.editor.update("patches", kept, object{"body": edited}).ok()
	d.editor.update("patches", kept, object{"name": "moved", "machine": removed}).refuses("machine", "no such machine")

	neighbour := d.owner.share("network", d.network, "editor")
	other := neighbour.create("clusters", object{"name": "other"}).id()
	elsewhere := neighbour.create("intents", object{"kind": "add_node", "cluster": other, "machine": released, "params": object{"role": "worker"}}).id()
	assert.Empty(t, neighbour.get("/api/talos/intents/" + elsewhere + "/briefing").ok()["patches"])
	assert.Zero(t, neighbour.count("patches"))
	neighbour.act(elsewhere, "cancel", nil).ok()

	for patch, want := range map[string]string{"": edited, labelPatch: labelPatch} {
		id := d.request(d.editor, "add_node", released, object{"role": "worker", "patch": patch}).id()
		assert.Equal(t, []string{want}, d.briefed(id))
		d.editor.act(id, "cancel", nil).ok()
		assert.Equal(t, edited, d.read("patches", kept)["body"])
	}
}

func TestADeletedClustersIntentsStayForThoseWhoSawThem(t *testing.T) {
	d := newDesk(t)
	id := d.runTo("done", d.request(d.editor, "apply_config", "", nil).id())["id"].(string)
	d.owner.remove("clusters", d.cluster).is(http.StatusNoContent)
	d.restart()

	admin := d.user("admin")
	for _, reader := range []client{admin, d.owner, d.editor, d.operator, d.viewer} {
		shown := reader.view("intents", id)
		assert.Subset(t, shown.ok(), object{"cluster": "", "cluster_name": "prod", "state": "done", "waiting": false})
		assert.Subset(t, shown.ok()["may"], object{"cancel": false})
		assert.NotContains(t, shown.text, "acl_")
		assert.Len(t, shown.ok()["plan"].(object)["steps"], 2)
		assert.Equal(t, reader != d.viewer, len(shown.ok()["plan"].(object)["diffs"].([]any)) == 1)
	}
	assert.Contains(t, d.owner.get(records("events")+"?filter=subject_id='"+id+"'").text, "intent.created")
	assert.Contains(t, d.owner.act(id, "retry", nil).is(http.StatusConflict)["message"], "deleted")

	for _, stranger := range []client{d.user("member"), d.guest()} {
		assert.Zero(t, stranger.count("intents"))
		assert.NotContains(t, stranger.get(records("events")).text, id)
	}
	admin.create("intents", object{"kind": "apply_config"}).refuses("cluster", "existing cluster")
}
