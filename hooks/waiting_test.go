package hooks_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reasonOf is what a viewer is told that the intent waits for. It is empty if that is nothing.
func (d *desk) reasonOf(id string) object {
	reason, _ := d.viewer.view("intents", id).ok()["waiting_reason"].(object)
	return reason
}

func (d *desk) runnersSeen() []any {
	return d.viewer.get("/api/talos/clusters/" + d.cluster + "/runners").ok()["items"].([]any)
}

func (d *desk) report(by client, fields object) reply {
	report := object{"runner": "one", "mode": "follow", "clusters": object{d.cluster: ""}}
	maps.Copy(report, fields)
	return by.post("/runners", report)
}

func TestAnIntentSaysWhoItIsWaitingFor(t *testing.T) {
	d := newDesk(t)
	id := d.request(d.editor, "apply_config", "", nil).id()
	assert.Contains(t, d.reasonOf(id)["message"], "never had a talosconfig")

	creation := d.request(d.owner, "create_cluster", "", object{"machines": []object{{"machine": d.blank("127.1.0.1"), "role": "controlplane"}}}).id()
	assert.Subset(t, d.reasonOf(creation), object{"code": "no_runner", "secrets_dir": true})
	assert.Contains(t, d.reasonOf(id)["message"], "does not exist yet")
	d.owner.act(creation, "cancel", nil).ok()
	assert.Subset(t, d.reasonOf(id), object{"code": "cluster_empty", "intent": creation})
	assert.Contains(t, d.reasonOf(id)["message"], "creation was cancelled")
	assert.Empty(t, d.reasonOf(creation))

	d.onboarded()
	assert.Equal(t, object{"code": "no_runner", "message": "No runner serves this cluster, so nothing will plan it."}, d.reasonOf(id))
	d.owner.create("patches", object{"cluster": d.cluster, "name": "token", "body": "machine:\n  env:\n    TOKEN: ${secret:token}\n"}).ok()
	assert.Subset(t, d.reasonOf(id), object{"secrets_dir": true})

	d.report(d.operator, object{"mode": "run", "intent": creation}).ok()
	assert.Equal(t, "no_runner", d.reasonOf(id)["code"], "that runner is another intent's")
	d.report(d.operator, object{"troubles": object{d.cluster: object{"code": "temporal"}}}).ok()
	assert.Equal(t, "runner_trouble", d.reasonOf(id)["code"])
	d.report(d.operator, object{"runner": "two"}).ok()
	assert.Contains(t, d.reasonOf(id)["message"], "the runner “two” to plan it")
	assert.Equal(t, "approval", d.reasonOf(d.planned(id))["code"])

	lease := d.start(d.approved(id))
	assert.Empty(t, d.reasonOf(id))
	d.operator.act(id, "finish", object{"lease": lease, "state": "paused"}).ok()
	assert.Equal(t, "decision", d.reasonOf(id)["code"])

	next := d.request(d.editor, "reboot", "", nil).id()
	assert.Subset(t, d.reasonOf(next), object{"code": "runner", "intent": id})
	assert.Subset(t, d.reasonOf(d.approved(next)), object{"code": "cluster_held", "intent": id})
	repair := d.approved(d.request(d.editor, "uncordon", "", nil).id())
	assert.Equal(t, "runner", d.reasonOf(repair)["code"])
	later := d.editor.create("intents", object{"kind": "reboot", "cluster": d.cluster, "after": []string{next}}).id()
	assert.Subset(t, d.reasonOf(later), object{"code": "earlier_intent", "intent": next})
}

func TestReportsAreBoundedAndTakenOnlyFromOperators(t *testing.T) {
	d := newDesk(t)
	assert.Equal(t, []any{d.cluster}, d.report(d.editor, nil).ok()["refused"])
	assert.Empty(t, d.runnersSeen())

	d.report(d.operator, object{"mode": "a password"}).refuses("mode", "one lower-case word")
	d.report(d.operator, object{"troubles": object{d.cluster: object{"code": "key: LS0t"}}}).refuses("troubles", "one lower-case word")
	d.report(d.operator, object{"runner": strings.Repeat("n", 130<<10)}).is(http.StatusRequestEntityTooLarge)

	for i := range 25 {
		d.report(d.operator, object{"runner": fmt.Sprint(i, strings.Repeat("n", 500))}).ok()
	}
	seen := d.runnersSeen()
	require.Len(t, seen, 20)
	assert.Equal(t, "24"+strings.Repeat("n", 98), seen[0].(object)["name"])

	d.restart()
	assert.Equal(t, seen, d.runnersSeen())

	d.onboarded()
	ca := d.read("clusters", d.cluster)["ca_fingerprint"].(string)
	assert.Equal(t, object{d.cluster: ca}, d.report(d.operator, object{"clusters": object{d.cluster: "zzzz"}}).ok()["cas"])
	assert.Equal(t, object{"seconds": 10.0}, d.report(d.operator, object{"clusters": object{d.cluster: ca[:8]}}).ok())
}

func TestARunnerThatMakesNoReportsIsSeenByItsCalls(t *testing.T) {
	d := newDesk(t)
	id := d.request(d.editor, "apply_config", "", nil).id()
	briefing := "/api/talos/intents/" + id + "/briefing"
	poll := func(by client) {
		by.get(records("intents") + "?filter=" + url.QueryEscape(`id > "" && (state != "done" && state != "cancelled")`)).ok()
	}

	d.owner.get(briefing).ok()
	d.editor.act(id, "plan", object{"runner": "editor", "plan": planOf("one")}).is(http.StatusForbidden)
	assert.Empty(t, d.runnersSeen(), "neither a dry run nor a refused call is a runner")

	poll(d.operator)
	d.operator.get(briefing).ok()
	d.operator.act(id, "plan", object{"runner": "released", "plan": planOf("one")}).ok()
	seen := d.runnersSeen()
	require.Len(t, seen, 1)
	assert.Subset(t, seen[0], object{"name": "released", "mode": "", "state": "serving"})
	other := d.approved(d.request(d.editor, "reboot", "", nil).id())
	assert.Contains(t, d.reasonOf(other)["message"], "“released” to start it")

	seen = d.runnersSeen()
	poll(d.owner)
	assert.Equal(t, seen, d.runnersSeen())
	require.Eventually(t, func() bool {
		poll(d.operator)
		return d.runnersSeen()[0].(object)["last_seen"] != seen[0].(object)["last_seen"]
	}, time.Minute, 10*time.Millisecond)
}

func TestASilentRunnerIsNoLongerCountedOn(t *testing.T) {
	t.Parallel()
	d := deskOn(newAppWith(t, 200*time.Millisecond))
	id := d.approved(d.request(d.editor, "apply_config", "", nil).id())
	d.report(d.operator, nil).ok()

	require.Eventually(t, func() bool { return d.reasonOf(id)["code"] == "no_runner" }, time.Minute, 40*time.Millisecond)
	for _, runner := range d.runnersSeen() {
		assert.Subset(t, runner, object{"state": "silent"})
	}
}

func TestAnEmptyPlanReleasesNoMachine(t *testing.T) {
	d := newDesk(t)
	id := d.request(d.editor, "remove_node", d.member("127.1.0.1", "worker"), nil).id()

	assert.Equal(t, "planned", d.operator.act(id, "plan", object{"plan": object{"summary": "Nothing to change"}}).ok()["state"])
}

func TestACallThatOutlastsItsRunnerListsNoSecondOne(t *testing.T) {
	d := newDesk(t)
	id := d.request(d.editor, "apply_config", "", nil).id()

	d.report(d.operator, object{"stopped": true}).ok()
	d.operator.act(id, "plan", object{"runner": "one", "plan": planOf("one")}).ok()

	seen := d.runnersSeen()
	require.Len(t, seen, 1)
	assert.Subset(t, seen[0], object{"mode": "follow", "state": "stopped"})
}
