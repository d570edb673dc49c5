package hooks_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

var toTalos, toKubernetes = object{"version": "v1.13.9"}, object{"version": "1.35.2"}

func TestBadParamsOfUpgradesAndRepairsNameTheirCause(t *testing.T) {
	d := newDesk(t)
	member := d.member("127.1.0.1", "worker")

	for _, c := range []struct {
		kind, machine string
		params        object
		field, reason string
	}{
		{"upgrade_talos", "", nil, "params", "version must be a release"},
		{"upgrade_talos", member, toTalos, "machine", "whole cluster"},
		{"rollback", "", nil, "machine", "needs a machine"},
		{"renew_talosconfig", "", nil, "cluster", "none to renew"},
	} {
		d.request(d.editor, c.kind, c.machine, c.params).refuses(c.field, c.reason)
	}
	assert.Zero(t, d.owner.count("intents"))

	params := object{
		"version": "1.13.9", "schematics": object{"w1": strings.Repeat("a", 64)}, "registry": "mirror.test:5000/talos",
		"pause_after_first_worker": true, "no_drain": []any{"w1"}, "gate_timeout": "2h",
	}
	assert.Equal(t, params, d.request(d.editor, "upgrade_talos", "", params).ok()["params"])
}

func TestAHaltedUpgradeAdmitsRepairsAndNoOtherUpgrade(t *testing.T) {
	d := newDesk(t)
	worker := d.member("127.1.0.1", "worker")
	approved := func(kind, machine string, params any) string {
		return d.approved(d.request(d.editor, kind, machine, params).id())
	}
	waits := func(id string) { t.Helper(); d.operator.act(id, "lease", nil).is(http.StatusConflict) }
	talos, kubernetes := approved("upgrade_talos", "", toTalos), approved("upgrade_kubernetes", "", toKubernetes)
	rolling, uncordon := approved("reboot", "", nil), approved("uncordon", "", nil)

	for _, halt := range []string{"paused", "failed"} {
		lease := d.start(talos)
		assert.Subset(t, d.editor.view("intents", talos).ok()["may"], object{"pause": true})
		assert.Subset(t, d.viewer.view("intents", talos).ok()["may"], object{"pause": false})
		assert.Subset(t, d.editor.act(talos, "pause", nil).ok()["may"], object{"pause": false, "cancel": true})
		waits(kubernetes)
		waits(uncordon)

		d.operator.act(talos, "finish", object{"lease": lease, "state": halt}).ok()
		waits(kubernetes)
		waits(rolling)
		for _, repair := range []string{"rollback", "reboot", "uncordon"} {
			d.runTo("done", d.request(d.editor, repair, worker, nil).id())
		}
		d.operator.act(talos, "retry", nil).ok()
		waits(kubernetes)
	}
	d.operator.act(talos, "finish", object{"lease": d.start(talos), "state": "done"}).ok()
	d.start(kubernetes)
}

func TestAnUpgradeIsFollowedByASyncHoweverItEnds(t *testing.T) {
	d := newDesk(t)
	d.onboarded()

	id := d.request(d.editor, "upgrade_talos", "", toTalos).id()
	d.runTo("failed", id)
	require.Eventually(t, func() bool { return d.read("clusters", d.cluster)["last_synced"] != "" }, time.Minute, 20*time.Millisecond)

	d.change("clusters", d.cluster, object{"talos_version": "v1.0.0"})
	d.operator.act(id, "retry", nil).ok()
	d.operator.act(id, "finish", object{"lease": d.start(id), "state": "done"}).ok()
	assert.NotEqual(t, "v1.0.0", d.read("clusters", d.cluster)["talos_version"])
}

func TestARenewalKeepsTheCATheRoleAndTheEndpoints(t *testing.T) {
	d := newDesk(t)
	cluster, reader := d.addCluster("prod", "127.1.0.1"), []string{"os:reader"}
	d.owner.update("clusters", d.cluster, object{"talosconfig": d.talosconfig(cluster, spec{Roles: reader, NotAfter: time.Now().Add(time.Hour)})}).ok()
	before, sealed := d.read("clusters", d.cluster), d.sealed(d.cluster)

	id := d.approved(d.request(d.editor, "renew_talosconfig", "", nil).id())
	lease := d.start(id)
	store := func(file string) reply {
		return d.operator.act(id, "talosconfig", object{"lease": lease, "talosconfig": file})
	}
	assert.Contains(t, store(d.talosconfig(cluster, plainSpec)).is(http.StatusForbidden)["message"], "os:admin")
	assert.Contains(t, store(d.talosconfig(d.addCluster("other", "127.2.0.1"), spec{Roles: reader})).is(http.StatusForbidden)["message"], "another CA")
	store(d.talosconfig(cluster, spec{Roles: reader, NotAfter: time.Now().Add(-time.Hour)})).refuses("talosconfig", "expired")
	assert.Equal(t, sealed, d.sealed(d.cluster))

	fresh := d.talosconfig(cluster, spec{Roles: reader, Endpoints: []string{}})
	store(fresh).ok()
	store(fresh).ok()
	after := d.read("clusters", d.cluster)
	assert.Subset(t, after, object{"credential_role": "os:reader", "endpoints": before["endpoints"], "connection_error": ""})
	assert.Greater(t, after["credential_expires"], before["credential_expires"])
	assert.NotEqual(t, sealed, d.sealed(d.cluster))

	d.owner.update("clusters", d.cluster, object{"clear_talosconfig": true}).ok()
	store(fresh).refuses("", "none to renew")

	d.editor.act(id, "cancel", nil).ok()
	d.operator.act(id, "finish", object{"lease": lease, "state": "cancelled"}).ok()
	id = d.approved(d.request(d.editor, "upgrade_talos", "", toTalos).id())
	lease = d.start(id)
	store(fresh).refuses("", "Only the runner of")
}

func TestTheUpgradesOfAClusterComeFromItsLastSync(t *testing.T) {
	d := newDesk(t)
	upgrades := func() object { return d.viewer.get("/api/talos/clusters/" + d.cluster + "/upgrades").ok() }
	unknown := upgrades()
	assert.Subset(t, unknown, object{"order": []any{}, "synced_at": ""})
	assert.Equal(t, object{"running": "", "reason": "No sync has read the running version of Talos.", "targets": []any{}}, unknown["talos"])

	named := func(hostname, address string) talossim.NodeSpec {
		return talossim.NodeSpec{Hostname: hostname, Address: address}
	}
	cluster, err := d.fleet.AddCluster(talossim.ClusterSpec{
		Name: "prod", ControlPlanes: []talossim.NodeSpec{named("cp-1", "127.1.0.1"), named("cp-2", "127.1.0.2")},
		Workers: []talossim.NodeSpec{named("a-gpu", "127.1.0.3"), named("b-plain", "127.1.0.4")},
	})
	require.NoError(t, err)
	d.owner.update("clusters", d.cluster, object{"talosconfig": d.talosconfig(cluster, plainSpec), "max_kubernetes_version": "1.20"}).ok()
	d.sync()
	d.request(d.editor, "add_node", d.blank("127.1.0.5"), object{"role": "worker"}).ok()
	gpu := upgrades()["order"].([]any)[2].(object)["machine"].(string)
	d.editor.update("machines", gpu, object{"labels": object{"upgrade-order": "last"}}).ok()

	known, record := upgrades(), d.read("clusters", d.cluster)
	order := known["order"].([]any)
	require.Len(t, order, 4)
	assert.Subset(t, order[0], object{"role": "controlplane", "leader": false, "talos_version": record["talos_version"]})
	assert.Subset(t, order[1], object{"role": "controlplane", "leader": true})
	assert.Subset(t, order[2], object{"hostname": "b-plain", "last": false})
	assert.Subset(t, order[3], object{"hostname": "a-gpu", "last": true})

	talos, kubernetes := known["talos"].(object), known["kubernetes"].(object)
	assert.Equal(t, record["talos_version"], talos["running"])
	assert.Subset(t, talos["targets"].([]any)[0], object{"allowed": true, "suggested": true})
	assert.Equal(t, record["kubernetes_version"], kubernetes["running"])
	assert.Contains(t, kubernetes["targets"].([]any)[0].(object)["reason"], "ceiling")
}
