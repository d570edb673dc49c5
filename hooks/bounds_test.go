package hooks_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	aliasedPatch = "machine: {kubelet: {extraConfig: {a: &a " + strings.Repeat("x", 100_000) + ", b: [" + strings.Repeat("*a,", 100) + "]}}}"
	costlyGates  = []any{volumeGate(object{"expression": "items" + strings.Repeat(".map(x,x)", 28) + ".size()>0"})}
)

func manyLabels(count int) object {
	labels := object{}
	for i := range count {
		labels[fmt.Sprint("l", i)] = "x"
	}
	return labels
}

// whileWriting holds the one write connection, so that do ends only if it needs no transaction.
func (a *testApp) whileWriting(do func()) {
	held, release := make(chan struct{}), make(chan struct{})
	go func() {
		assert.NoError(a.t, a.RunInTransaction(func(core.App) error {
			close(held)
			select {
			case <-release:
			case <-time.After(time.Minute):
				a.t.Error("a request waited for the write connection")
			}
			return nil
		}))
	}()
	<-held
	defer close(release)
	do()
}

func TestInputPastALimitIsRefusedAtItsFieldWithoutATransaction(t *testing.T) {
	d := newDesk(t)
	machine, root := d.blank("127.1.0.1"), d.superuser()
	patch := func(body string) object { return object{"cluster": d.cluster, "name": "p", "body": body} }
	deep := `{"kind": "apply_config", "cluster": "` + d.cluster + `", "params": ` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + "}"

	var form bytes.Buffer
	parts := multipart.NewWriter(&form)
	require.NoError(t, parts.WriteField("@jsonPayload", deep))
	require.NoError(t, parts.Close())

	d.whileWriting(func() {
		for _, by := range []client{d.owner, root} {
			by.create("patches", patch(aliasedPatch)).refuses("body", "once its aliases are written out")
			by.update("clusters", d.cluster, object{"gates": costlyGates}).refuses("gates", "more than 16 macros")
			by.update("machines", machine, object{"labels": manyLabels(501)}).refuses("labels", "at most 500 labels")
		}
		d.owner.create("patches", patch(strings.Repeat("#", 4<<20+1))).refuses("body", "at most 4 MiB")
		d.owner.create("patches", patch(strings.Repeat("#", 25<<20))).refuses("body", "at most 4 MiB")
		long := volumeGate(object{"expression": "object.ok" + strings.Repeat(" ", 4000)})
		d.owner.update("clusters", d.cluster, object{"gates": slices.Repeat([]any{long}, 5)}).refuses("gates", "16384 characters of expressions together")
		d.owner.update("clusters", d.cluster, object{"gates": slices.Repeat([]any{volumeGate(nil)}, 33)}).refuses("gates", "at most 32 gates")
		d.owner.create("clusters", object{"name": "new", "after_node_hook": strings.Repeat("#", 100_001)}).refuses("after_node_hook", "100,000 bytes")
		d.owner.update("machines", machine, object{"labels": object{strings.Repeat("n", 321): ""}}).refuses("labels", "longer than 320")
		d.owner.update("machines", machine, object{"labels": object{"a": strings.Repeat("v", 100_000)}}).refuses("labels", "100000 bytes")
		d.request(d.owner, "add_node", machine, object{"role": "worker", "patch": aliasedPatch}).refuses("params", "once its aliases are written out")
		d.request(d.owner, "apply_config", "", object{"gate_timeout": strings.Repeat("1s", 150_000)}).refuses("params", "at most 256 KiB")
		d.owner.call(http.MethodPost, records("intents"), []byte(deep)).refuses("params", "nested more than 64 deep")
		root.callWith(http.MethodPost, records("intents"), form.Bytes(), http.Header{"Content-Type": {parts.FormDataContentType()}}).
			refuses("params", "nested more than 64 deep")
		d.owner.create("teams", object{"name": "t", "members": make([]int, 200_000)}).refuses("members", "more than 150,000 values")
	})

	// Go's decoder would keep the first of these.
	twice := `{"role": "worker", "patch": "no: patch", "patch": null}`
	d.request(d.owner, "add_node", d.blank("127.1.0.2"), twice).ok()
	assert.Zero(t, d.owner.count("patches"))

	manifest := "cluster:\n  inlineManifests:\n    - name: argocd\n      contents: |\n" + strings.Repeat(strings.Repeat(" ", 50)+"type: \"<string>\"\n", 34_000)
	assert.True(t, manifest == d.owner.create("patches", patch(manifest)).ok()["body"])
	d.request(d.owner, "add_node", machine, object{"role": "controlplane", "patch": manifest}).ok()
	d.owner.update("machines", machine, object{"labels": manyLabels(500)}).ok()
}

func TestABatchIsReadBeforeItsTransaction(t *testing.T) {
	d := newDesk(t)
	d.Settings().Batch.Enabled, d.Settings().Batch.Timeout = true, 60
	batch := func(body string, gates any) reply {
		return d.owner.call(http.MethodPost, "/api/batch", object{"requests": []object{
			{"method": "POST", "url": records("talos_patches"), "body": object{"cluster": d.cluster, "name": "p", "body": body}},
			{"method": "PUT", "url": records("clusters") + "?fields=id", "body": object{"id": d.cluster, "gates": gates}},
		}})
	}

	assert.Contains(t, batch(aliasedPatch, nil).text, "once its aliases are written out")
	assert.Contains(t, batch(labelPatch, costlyGates).text, "more than 16 macros")
	assert.Zero(t, d.owner.count("patches"))
	// What was not read beforehand would be refused.
	batch(labelPatch, []any{volumeGate(object{"name": " padded "})}).ok()
	assert.Equal(t, []any{volumeGate(object{"name": "padded"})}, d.read("clusters", d.cluster)["gates"])
}

func TestWhatWasStoredPastALimitStaysEditable(t *testing.T) {
	d := newDesk(t)
	machine := d.blank("127.1.0.1")
	patch := d.owner.create("patches", object{"cluster": d.cluster, "name": "p", "body": labelPatch}).id()
	encoded := func(value any) string {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		return string(text)
	}

	for _, c := range []struct{ collection, id, field, stored, other string }{
		{"patches", patch, "body", aliasedPatch, "name"},
		{"clusters", d.cluster, "gates", encoded(costlyGates), "description"},
		{"machines", machine, "labels", encoded(manyLabels(50_000)), "notes"},
	} {
		_, err := d.DB().Update(c.collection, dbx.Params{c.field: c.stored}, dbx.HashExp{"id": c.id}).Execute()
		require.NoError(t, err)
		whole := d.read(c.collection, c.id)
		whole[c.other] = "edited"
		saved := d.owner.update(c.collection, c.id, whole).ok()
		assert.Equal(t, "edited", saved[c.other])
		assert.True(t, assert.ObjectsAreEqual(whole[c.field], saved[c.field]), c.field)
	}
}

func TestLabellingInBulkCountsTheLabelsThatAMachineHas(t *testing.T) {
	d := newDesk(t)
	machine := d.blank("127.1.0.1")
	d.owner.update("machines", machine, object{"labels": manyLabels(500)}).ok()

	assert.Contains(t, d.owner.post("/machines/label", object{"machines": []string{machine}, "set": object{"more": "x"}}).text, "at most 500 labels")
	assert.Len(t, d.read("machines", machine)["labels"], 500)
}
