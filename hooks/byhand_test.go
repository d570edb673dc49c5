package hooks_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

func TestASyncLeavesAStartedJoinAsItIs(t *testing.T) {
	for _, state := range []string{"failed", "paused"} {
		t.Run(state, func(t *testing.T) {
			d := newDesk(t)
			d.onboarded()
			worker := d.owner.create("machines", object{"network": d.network, "address": "127.1.0.2"}).id()
			id := d.approved(d.request(d.editor, "add_node", worker, object{"role": "worker"}).id())
			const cause = "has joined, but runs Talos v1.12.6"
			d.operator.act(id, "finish", object{"lease": d.start(id), "state": state, "message": cause}).ok()

			d.sync()
			d.sync()

			assert.Subset(t, d.read("intents", id), object{"state": state, "error": cause})
			assert.Subset(t, d.read("machines", worker), object{"status": "pending", "lifecycle": "provisioned"})
		})
	}
}

func TestAScanLeavesAFailedRemovalAsItIs(t *testing.T) {
	d := newDesk(t)
	machine := d.member("127.1.0.1", "worker")
	id := d.request(d.editor, "remove_node", machine, nil).id()
	d.runTo("failed", id)
	_, err := d.fleet.AddNode(talossim.NodeSpec{Address: "127.1.0.1"})
	require.NoError(t, err)

	d.owner.post("/networks/"+d.network+"/scan?wait=true", nil).ok()

	assert.Equal(t, "failed", d.read("intents", id)["state"])
	assert.Subset(t, d.read("machines", machine), object{"cluster": d.cluster, "lifecycle": "maintenance"})
}
