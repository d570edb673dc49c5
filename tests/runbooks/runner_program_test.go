//go:build linux && integration

package runbooks_test

import (
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs"
	"talos-manager/tests/internal/binary"
	"talos-manager/tests/internal/harness"
)

func TestIntegrationTheProgramGrowsAndShrinksALabAndSurvivesAKill(t *testing.T) {
	t.Parallel()

	program, err := binary.Build(t.TempDir())
	require.NoError(t, err)
	lab, err := program.StartLab(t.TempDir(), "--nodes", "2", "--blank", "1")
	require.NoError(t, err)
	t.Cleanup(lab.Kill)
	talosconfig, err := os.ReadFile(lab.Talosconfig)
	require.NoError(t, err)

	// The harness allows loopback only.
	h := harness.New(t, func(config *jobs.Config) { config.Dial = new(net.Dialer).DialContext })
	r := &rig{Harness: h, t: t, owner: h.Member}
	r.owner.Scan(r.owner.AddNetwork(lab.Networks[1]))
	machine := r.owner.Machines()[0].ID
	r.owner.AddNetwork(lab.Networks[0])
	r.cluster = r.owner.Onboard(talosconfig)
	r.owner.Sync(r.cluster)

	run := func(id string) *binary.Process {
		cmd := program.Command(t.TempDir(), "run", id, "--yes", "--poll", "100ms")
		cmd.Env = append(cmd.Env, "TALOS_MANAGER_URL="+h.URL, "TALOS_MANAGER_TOKEN="+r.owner.Token, "TALOSCONFIG="+lab.Talosconfig)
		process, err := binary.Start(cmd)
		require.NoError(t, err)
		t.Cleanup(process.Kill)

		return process
	}
	request := func(kind intent.Kind, params any) string {
		return r.owner.Create(collections.Intents, harness.Fields{"kind": kind, "cluster": r.cluster, "machine": machine, "params": params})
	}

	id := request(intent.AddNode, intent.NewNode{Role: "worker", Hostname: "newcomer"})
	killed := run(id)
	_, err = killed.AwaitOutput(`(?s)\[\d+/\d+\] Configure.*?(done)`)
	require.NoError(t, err)
	killed.Kill()
	require.Equal(t, intent.Running, r.intent(id).State)

	rerun := run(id)
	require.Equal(t, 0, rerun.Wait(), rerun.Stderr())
	assert.Contains(t, rerun.Stdout(), "Waiting, since the cluster is busy")
	joined := r.owner.Machine(machine)
	assert.Equal(t, []string{r.cluster, "newcomer", "ready"}, []string{joined.Cluster, joined.Hostname, joined.Status})

	removal := run(request(intent.RemoveNode, intent.RemoveNodeParams{}))
	require.Equal(t, 0, removal.Wait(), removal.Stderr())
	left := r.owner.Machine(machine)
	assert.Equal(t, []string{"", "maintenance"}, []string{left.Cluster, left.Lifecycle})
}
