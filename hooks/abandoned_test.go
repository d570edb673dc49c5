package hooks_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnIntentWhoseRunnerHasGoneNeedsAttention(t *testing.T) {
	d := newDesk(t)
	id := d.approved(d.request(d.editor, "apply_config", "", nil).id())
	lease := d.start(id)
	assert.NotContains(t, d.viewer.get("/api/talos/overview").text, "intent_abandoned")

	d.operator.act(id, "release", object{"lease": lease}).ok()
	assert.Empty(t, d.reasonOf(id), "a worker gives its lease up between two steps")
	d.report(d.operator, object{"runner": "first", "stopped": true}).ok()

	assert.Equal(t, "runner_gone", d.reasonOf(id)["code"])
	assert.Contains(t, d.viewer.get("/api/talos/overview").text, "intent_abandoned")
	assert.Contains(t, d.viewer.view("clusters", d.cluster).text, "intent_abandoned")
}
