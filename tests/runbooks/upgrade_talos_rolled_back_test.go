package runbooks_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// awaitSyncs waits for the sync that follows a pause.
func (r *rig) awaitSyncs() {
	r.Eventually("the pause's sync has ended", func() bool {
		return !slices.ContainsFunc(r.owner.Runs(), func(run harness.Run) bool { return run.State == "running" })
	})
}

func (r *rig) awaitRolledBack(upgrade string) {
	r.Eventually("a sync has seen the rollback", func() bool { return strings.Contains(r.intent(upgrade).Error, "Rolled back since") })
}

func TestAnUpgradeTakesARolledBackNodeAgain(t *testing.T) {
	t.Parallel()

	for name, rollBack := range map[string]func(r *rig, upgrade string, node *talossim.Node){
		"by an intent": func(r *rig, _ string, node *talossim.Node) { r.run(r.request(intent.Rollback, node, nil)) },
		"by hand": func(r *rig, upgrade string, node *talossim.Node) {
			r.awaitSyncs()
			require.NoError(r.t, r.talosctl(node).Rollback(r.t.Context()))
			r.Eventually("the node is back", func() bool { return node.Version() == beforeUpgrade })

			paused := r.halts(upgrade, intent.Paused, "so it has been rolled back")
			assert.NotContains(r.t, paused.Error, "gave up")
			r.awaitRolledBack(upgrade)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := workersBehind(t, 2, beforeUpgrade, afterUpgrade)
			first, second := r.sim.Workers()[0], r.sim.Workers()[1]
			id := r.request(intent.UpgradeTalos, nil, intent.UpgradeTalosParams{Version: afterUpgrade, PauseAfterFirstWorker: true})
			verify := "verify:" + r.machine(first)
			paused := r.halts(id, intent.Paused, "Paused after")
			require.True(t, paused.IsDone(verify))

			rollBack(r, id, first)
			paused = r.intent(id)
			require.False(t, paused.IsDone(verify))
			assert.Contains(t, paused.Error, "Rolled back since: "+first.Hostname())

			r.halts(id, intent.Paused, "Paused after")
			assert.Equal(t, []string{afterUpgrade, beforeUpgrade}, []string{first.Version(), second.Version()})
			r.run(id)
			assert.Equal(t, afterUpgrade, second.Version())
		})
	}
}
