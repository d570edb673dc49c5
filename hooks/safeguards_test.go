package hooks_test

import (
	"maps"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

const repairJob = `apiVersion: batch/v1
kind: Job
metadata: {name: repair, namespace: storage}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: repair, image: "mirror.test/mend-volumes:1"}]
`

// volumeGate is a valid gate but for the changes.
func volumeGate(changes object) object {
	gate := object{"name": "volumes", "api_version": "storage.test/v1", "resource": "volumes", "expression": `object.status.state == "healthy"`}
	maps.Copy(gate, changes)
	return gate
}

func TestOnlyTheOwnerSetsSafeguardsAndRunnersAreToldThem(t *testing.T) {
	d := newDesk(t)
	assert.Equal(t, []any{}, d.read("clusters", d.cluster)["gates"])
	safeguards := object{
		"gates": []any{volumeGate(nil)}, "after_node_hook": repairJob, "max_kubernetes_version": "1.34", "installer_registry": "mirror.test:5000",
	}
	for field, value := range safeguards {
		d.editor.update("clusters", d.cluster, object{field: value}).is(http.StatusForbidden)
	}
	copied := d.owner.update("clusters", d.cluster, safeguards).ok()
	copied["description"] = "edited"
	d.editor.update("clusters", d.cluster, copied).ok()
	d.editor.update("clusters", d.cluster, object{"gates": nil}).is(http.StatusForbidden)

	briefing := "/api/talos/intents/" + d.request(d.editor, "upgrade_talos", "", toTalos).id() + "/briefing"
	assert.Subset(t, d.operator.get(briefing).ok()["cluster"], safeguards)

	events := d.viewer.get(records("events")).text
	for _, told := range []string{"gates changed", "after node hook changed", "sha256:", "max kubernetes version is 1.34"} {
		assert.Contains(t, events, told)
	}
	assert.NotContains(t, events, "mend-volumes")

	d.owner.update("clusters", d.cluster, object{"gates": nil, "after_node_hook": " \n", "max_kubernetes_version": "", "installer_registry": ""}).ok()
	assert.Subset(t, d.operator.get(briefing).ok()["cluster"], object{"gates": []any{}, "after_node_hook": "", "max_kubernetes_version": ""})
}

func TestASafeguardThatCannotWorkIsRefusedAsItIsSaved(t *testing.T) {
	d := newDesk(t)
	kept := object{"gates": []any{volumeGate(nil)}, "max_kubernetes_version": "v1.34.3"}
	d.owner.update("clusters", d.cluster, kept).ok()

	for _, c := range []struct {
		field  string
		value  any
		reason string
	}{
		{"gates", volumeGate(nil), "JSON list"},
		{"gates", []any{"true"}, "JSON object"},
		{"gates", []any{nil}, "Gate 1"},
		{"gates", []any{volumeGate(object{"selector": "a=b"})}, `no key "selector"`},
		{"gates", []any{volumeGate(nil), volumeGate(object{"name": "b", "expression": "object.status =="})}, "Gate 2"},
		{"gates", []any{volumeGate(nil), volumeGate(object{"name": " volumes"})}, "Two gates"},
		{"after_node_hook", "apiVersion: v1\nkind: Pod\n", "Job"},
		{"max_kubernetes_version", "latest", "1.34"},
		{"max_kubernetes_version", 1.30, "in a string"},
		{"installer_registry", "user:secret@mirror.test", "no scheme, user"},
	} {
		d.owner.update("clusters", d.cluster, object{c.field: c.value}).refuses(c.field, c.reason)
	}
	d.owner.create("clusters", object{"name": "new", "gates": []any{volumeGate(object{"expression": "1 +"})}}).refuses("gates", "Gate 1")
	assert.Subset(t, d.read("clusters", d.cluster), kept)
}
