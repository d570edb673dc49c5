package hooks_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func (d *desk) requestAfter(kind, machine string, params any, after ...string) reply {
	return d.owner.create("intents", object{"kind": kind, "cluster": d.cluster, "machine": machine, "params": params, "after": after})
}

func TestAnIntentWaitsUntilAllBeforeItAreDone(t *testing.T) {
	d := newDesk(t)
	first, second := d.requestAfter("apply_config", "", nil).id(), d.requestAfter("uncordon", "", nil).id()
	last := d.requestAfter("etcd_snapshot", "", nil, first, second).id()
	assert.Subset(t, d.read("intents", first), object{"waiting": false, "waits_for": []any{}})

	d.runTo("done", first)
	d.runTo("failed", second)
	waiting := object{"state": "pending", "waiting": true, "waits_for": []any{object{"id": second, "kind": "uncordon", "state": "failed"}}}
	assert.Subset(t, d.viewer.view("intents", last).ok(), waiting)
	assert.Subset(t, d.operator.get("/api/talos/intents/" + last + "/briefing").ok()["intent"], waiting)
	for call, body := range map[string]object{"plan": {"plan": planOf("one")}, "approve": {}, "lease": {}} {
		refusal := d.operator.act(last, call, body).is(http.StatusConflict)
		assert.Contains(t, refusal["message"], "waits for the uncordon intent "+second, call)
	}
	d.superuser().update("intents", last, object{"after": []string{}}).is(http.StatusForbidden)

	d.operator.act(second, "retry", nil).ok()
	d.operator.act(second, "finish", object{"lease": d.start(second), "state": "done"}).ok()
	assert.Subset(t, d.read("intents", last), object{"waiting": false, "after": []any{first, second}})
	d.runTo("done", last)

	assert.Equal(t, false, d.requestAfter("uncordon", "", nil, last).ok()["waiting"])
}

func TestCancellingAnIntentCancelsThoseAfterIt(t *testing.T) {
	d := newDesk(t)
	blank, member := d.blank("127.1.0.1"), d.member("127.1.0.2", "worker")
	before := d.requestAfter("uncordon", "", nil).id()
	first := d.requestAfter("apply_config", "", nil, before).id()
	removal := d.requestAfter("remove_node", member, nil, first).id()
	// Two ways lead to this one, and it must be undone once.
	addition := d.requestAfter("add_node", blank, object{"role": "worker"}, first, removal).id()
	last := d.requestAfter("etcd_snapshot", "", nil, addition).id()

	d.editor.act(first, "cancel", nil).ok()
	assert.Equal(t, "pending", d.read("intents", before)["state"])
	for _, id := range []string{removal, addition, last} {
		assert.Subset(t, d.read("intents", id), object{"state": "cancelled", "waiting": false})
	}
	assert.Contains(t, d.read("intents", last)["error"], "after the add_node intent "+addition+" (cancelled)")
	assert.Subset(t, d.read("machines", blank), object{"cluster": "", "status": "unassigned"})
	assert.Equal(t, "ready", d.read("machines", member)["status"])

	d.editor.act(before, "cancel", nil).ok()
	d.owner.remove("clusters", d.cluster).is(http.StatusNoContent)
	assert.Equal(t, 5, d.superuser().count("intents"))
}

func TestAnIntentCannotWaitInVain(t *testing.T) {
	d := newDesk(t)
	other := d.owner.create("clusters", object{"name": "other"}).id()
	foreign := d.owner.create("intents", object{"kind": "uncordon", "cluster": other}).id()
	cancelled := d.requestAfter("uncordon", "", nil).id()
	d.owner.act(cancelled, "cancel", nil).ok()
	d.owner.update("clusters", d.cluster, object{"status": "deleting", "protected": false}).ok()
	destruction := d.requestAfter("destroy_cluster", "", object{"confirm": "prod"}).id()

	for id, reason := range map[string]string{foreign: "no intent", "missing": "no intent", cancelled: "never be done", destruction: "nothing to work on"} {
		d.requestAfter("uncordon", "", nil, id).refuses("after", reason)
	}
	const own = "itselfitself123"
	d.owner.create("intents", object{"id": own, "kind": "uncordon", "cluster": d.cluster, "after": []string{own}}).refuses("after", "no intent")
}

func TestWhatAnEarlierIntentBringsIsCheckedInTurn(t *testing.T) {
	d := newDesk(t)
	creation := d.requestAfter("create_cluster", "", object{"machines": []object{{"machine": d.blank("127.1.0.1"), "role": "controlplane"}}}).id()
	d.requestAfter("renew_talosconfig", "", nil).refuses("cluster", "none to renew")
	renewal := d.requestAfter("renew_talosconfig", "", nil, creation).id()
	d.requestAfter("add_node", d.blank("127.1.0.2"), object{"role": "worker"}, renewal).ok()

	// A machine that waits for the cluster is no member yet. One that does not wait is in the way.
	stray := d.requestAfter("add_node", d.blank("127.1.0.3"), object{"role": "worker"}).id()
	d.operator.act(d.planned(creation), "approve", nil).refuses("cluster", "has machines already")
	d.owner.act(stray, "cancel", nil).ok()
	d.runTo("done", creation)

	d.operator.act(d.planned(renewal), "approve", nil).refuses("cluster", "none to renew")
}
