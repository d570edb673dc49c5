//go:build unix

package program_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

func TestTheDemosRunnerServesAClusterThatANewcomerAdds(t *testing.T) {
	t.Parallel()
	d := startDemo(t, t.TempDir())
	member := d.as(t, "member")
	network := member.create("networks", record{"name": "mine", "cidr": d.Spare.CIDR})
	member.finish("networks/" + network + "/scan")
	cluster := member.create("clusters", record{"name": "mine", "talosconfig": read(t, d.Spare.Talosconfig)})
	member.finish("clusters/" + cluster + "/sync")
	machines := member.list("machines")
	blank := machines[slices.IndexFunc(machines, func(m record) bool { return m["network"] == network && m["cluster"] == "" })].text("id")

	id := member.create("intents", record{"kind": "add_node", "cluster": cluster, "machine": blank, "params": record{"role": "worker"}})
	await := func(state string) {
		for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
			now := member.get("/api/collections/intents/records/" + id)
			if now["state"] == state {
				t.Logf("%s after %s", state, time.Since(began))
				return
			}
			require.Less(t, time.Since(began), binary.Patience, "the intent is %s: %s", now["state"], now["error"])
		}
	}
	await("planned")
	member.post("/api/talos/intents/"+id+"/approve", record{})
	await("done")

	assert.Equal(t, "ready", member.get("/api/collections/machines/records/" + blank)["status"])
	assert.Equal(t, 0, d.process.Stop())
}
