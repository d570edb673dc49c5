package hooks_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// rollout makes plans from steps such as "gate:a". The nodes a and b are control planes, and w is a worker.
type rollout map[string]string

func (d *desk) rollout() rollout {
	return rollout{"a": d.member("127.1.0.1", "controlplane"), "b": d.member("127.1.0.2", "controlplane"), "w": d.member("127.1.0.3", "worker")}
}

func (r rollout) plan(ids string) object {
	var steps []object
	for id := range strings.FieldsSeq(ids) {
		action, node, _ := strings.Cut(id, ":")
		steps = append(steps, object{"id": id, "action": action, "machine": r[node], "boundary": action != "drain" && action != "reboot"})
	}
	nodes := []object{{"machine": r["a"], "role": "controlplane"}, {"machine": r["b"], "role": "controlplane"}, {"machine": r["w"], "role": "worker"}}
	return object{"nodes": nodes, "steps": steps}
}

const inOrder = "snapshot pull:a pull:b gate:a drain:a reboot:a gate:b drain:b reboot:b gate:w kubelet:w gate"

func TestAnApprovalIsForOneOrderOfSteps(t *testing.T) {
	d := newDesk(t)
	nodes, id := d.rollout(), d.request(d.editor, "reboot", "", nil).id()
	post := func(steps string) object { return d.operator.act(id, "plan", object{"plan": nodes.plan(steps)}).ok() }
	read := post(inOrder)["plan"].(object)["hash"]
	d.owner.act(id, "approve", object{"hash": read}).ok()
	lease := d.operator.act(id, "lease", nil).ok()["lease"]

	for name, steps := range map[string]string{
		"a reboot before its gate":  "snapshot pull:a pull:b reboot:a gate:a drain:a gate:b drain:b reboot:b gate:w kubelet:w gate",
		"a reboot before its drain": "snapshot pull:a pull:b gate:a reboot:a drain:a gate:b drain:b reboot:b gate:w kubelet:w gate",
		"two nodes down at once":    "snapshot pull:a pull:b gate:a gate:b drain:a drain:b reboot:a reboot:b gate:w kubelet:w gate",
		"the snapshot last":         "pull:a pull:b gate:a drain:a reboot:a gate:b drain:b reboot:b gate:w kubelet:w snapshot gate",
		"the last gate first":       "snapshot gate pull:a pull:b gate:a drain:a reboot:a gate:b drain:b reboot:b gate:w kubelet:w",
		"a worker first":            "snapshot gate:w kubelet:w pull:a pull:b gate:a drain:a reboot:a gate:b drain:b reboot:b gate",
	} {
		assert.Contains(t, d.operator.act(id, "start", object{"lease": lease, "plan": nodes.plan(steps)}).is(http.StatusConflict)["message"], "another order", name)
		assert.Equal(t, "planned", post(steps)["state"], name)
		// Whoever read the first order must not approve this one.
		d.owner.act(id, "approve", object{"hash": read}).is(http.StatusConflict)
		post(inOrder)
		d.owner.act(id, "approve", object{"hash": read}).ok()
	}

	newLeader := "snapshot pull:b pull:a gate:b drain:b reboot:b gate:a drain:a reboot:a gate:w kubelet:w gate"
	assert.Subset(t, post(newLeader), object{"state": "approved", "approved_hash": read})
	assert.Equal(t, "running", d.operator.act(id, "start", object{"lease": lease, "plan": nodes.plan(inOrder)}).ok()["state"])
}

func TestAReorderedPlanCanBeApprovedAsItIsShown(t *testing.T) {
	d := newDesk(t)
	nodes, id := d.rollout(), d.request(d.editor, "reboot", "", nil).id()
	sum := d.operator.act(id, "plan", object{"plan": nodes.plan("reboot:a gate:a")}).ok()["plan"].(object)["hash"]
	shown := d.operator.act(id, "plan", object{"plan": nodes.plan("gate:a reboot:a")}).ok()["plan"].(object)["hash"]
	assert.NotEqual(t, sum, shown)

	// Runners compare approved_hash with a sum of their own, which has no order in it.
	assert.Equal(t, sum, d.owner.act(id, "approve", object{"hash": shown}).ok()["approved_hash"])
	lease := d.operator.act(id, "lease", nil).ok()["lease"]
	started := d.operator.act(id, "start", object{"lease": lease, "plan": nodes.plan("gate:a reboot:a")}).ok()
	assert.Equal(t, shown, started["plan"].(object)["hash"])
}

func TestNoStepOvertakesAnother(t *testing.T) {
	d := newDesk(t)
	id := d.approved(d.request(d.editor, "apply_config", "", nil).id())
	lease := d.start(id)
	step := func(step, state string) reply {
		return d.operator.act(id, "step", object{"lease": lease, "step": step, "state": state})
	}

	step("first", "running").ok()
	for _, state := range []string{"running", "done", "failed"} {
		step("second", state).refuses("step", `"first" must be done before "second"`)
	}
	step("first", "done").ok()
	step("second", "done").ok()
}

func TestSecondApprovalBindsWhatWaitedUnderIt(t *testing.T) {
	d := newDesk(t)
	request := func() string { return d.planned(d.request(d.owner, "reboot", "", nil).id()) }
	before := request()
	d.owner.update("clusters", d.cluster, object{"require_second_approval": true}).ok()
	under := request()
	d.owner.update("clusters", d.cluster, object{"require_second_approval": false}).ok()
	answered := d.planned(d.owner.act(request(), "answer", object{"params": object{}}).id())
	d.owner.act(answered, "approve", nil).ok()

	for _, id := range []string{before, d.planned(d.owner.act(under, "answer", object{"params": object{}}).id())} {
		assert.Contains(t, d.owner.act(id, "approve", nil).is(http.StatusForbidden)["message"], "second person")
		shown := d.read("intents", id)
		assert.Subset(t, shown, object{"second_approval": true, "barred_as": "requester"})
		assert.Subset(t, shown["may"], object{"approve": false})
		d.operator.act(id, "approve", nil).ok()
	}
}

func TestAPatchsAuthorIsNoSecondApprover(t *testing.T) {
	d := newDesk(t)
	worker, plane := d.member("127.1.0.1", "worker"), d.member("127.1.0.2", "controlplane")
	d.owner.update("clusters", d.cluster, object{"require_second_approval": true}).ok()
	request := func(kind, machine string) string { return d.planned(d.request(d.editor, kind, machine, nil).id()) }

	early := request("apply_config", "")
	d.owner.act(early, "approve", nil).ok()
	patch := d.owner.create("patches", object{"cluster": d.cluster, "name": "racks", "role": "worker", "body": labelPatch}).id()
	assert.Equal(t, "planned", d.read("intents", early)["state"])

	// Another's edit does not make it theirs alone.
	d.editor.update("patches", patch, object{"body": labelPatch + "    row: b\n"}).ok()
	for _, id := range []string{early, request("apply_config", worker), d.planned(d.request(d.editor, "add_node", d.blank("127.1.0.3"), object{"role": "worker"}).id())} {
		assert.Contains(t, d.owner.act(id, "approve", nil).is(http.StatusForbidden)["message"], "you wrote a patch")
		assert.Equal(t, "patch_author", d.read("intents", id)["barred_as"])
	}
	for _, id := range []string{request("apply_config", plane), request("reboot", "")} {
		d.owner.act(id, "approve", nil).ok()
	}

	written := d.read("patches", patch)["updated"]
	d.runTo("done", early)
	d.owner.act(request("apply_config", ""), "approve", nil).ok()
	assert.Equal(t, written, d.read("patches", patch)["updated"])
}

func TestTheRoutesOfAnIntentRefuseUnknownKeys(t *testing.T) {
	d := newDesk(t)
	id := d.planned(d.request(d.editor, "apply_config", "", nil).id())

	for _, call := range []string{"approve", "retry", "cancel", "pause", "answer", "plan", "lease", "release", "start", "step", "talosconfig", "finish"} {
		d.owner.act(id, call, object{"plan_hash": "x"}).refuses("plan_hash", `no key "plan_hash"`)
	}
	d.owner.act(id, "approve", object{"state": "rejected"}).refuses("state", "It takes: hash")
	d.owner.act(id, "cancel", object{"hash": "x"}).refuses("hash", "It takes: none")
	form := func(body string) reply {
		return d.owner.callWith(http.MethodPost, "/api/talos/intents/"+id+"/approve", []byte(body), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
	}
	form(`{"hash":"stale"}`).refuses("", "no key")
	form("hash=stale").is(http.StatusConflict)
	assert.Equal(t, "planned", d.read("intents", id)["state"])
	d.owner.act(id, "approve", object{}).ok()
}
