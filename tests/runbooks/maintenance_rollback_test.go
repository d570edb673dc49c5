package runbooks_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
)

const beforeUpgrade, afterUpgrade = "v1.13.8", "v1.13.9"

// upgradedNode is a cluster of one node that has something to roll back to.
func upgradedNode(t *testing.T) (*rig, *talossim.Node) {
	t.Helper()

	r := newRig(t, rigSpec{talosVersion: beforeUpgrade})
	r.run(r.request(intent.UpgradeTalos, nil, intent.UpgradeTalosParams{Version: afterUpgrade}))

	return r, r.sim.Nodes()[0]
}

func (r *rig) rollbacks() int {
	return len(slices.DeleteFunc(r.Fleet.Mutations(), func(m talossim.Mutation) bool { return m.Method != "Rollback" }))
}

// A kill between the note and the request costs one more restart, so the mutations may differ from a calm run's.
func TestARollbackSwitchesOnceThoughKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	calm, node := upgradedNode(t)
	points := calm.runUntil(calm.request(intent.Rollback, node, nil), "")
	require.Contains(t, points, "just after Rollback 1")
	require.Equal(t, beforeUpgrade, node.Version())
	calm.Stop()

	for _, point := range points {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			r, node := upgradedNode(t)
			id := r.request(intent.Rollback, node, nil)
			require.Contains(t, r.runUntil(id, point), point)

			r.run(id)

			assert.Equal(t, beforeUpgrade, node.Version())
			assert.Equal(t, 1, r.rollbacks())
		})
	}
}

func TestARetriedRollbackDoesNotSwitchBack(t *testing.T) {
	t.Parallel()
	r, node := upgradedNode(t)
	node.SetFault(talossim.Fault{NeverReturns: true})
	id := r.request(intent.Rollback, node, nil)
	r.halts(id, intent.Failed, "gave up", "--reboot-timeout", "300ms")
	node.SetFault(talossim.Fault{})

	r.run(id)

	assert.Equal(t, beforeUpgrade, node.Version())
	assert.Equal(t, 1, r.rollbacks())
}

func TestARollbackThatChangesNothingIsAFailure(t *testing.T) {
	t.Parallel()
	r, node := upgradedNode(t)
	node.SetFault(talossim.Fault{ReturnsOnOldVersion: true})
	id := r.request(intent.Rollback, node, nil)

	for range 2 {
		r.halts(id, intent.Failed, "still runs Talos "+afterUpgrade)
	}
	assert.Equal(t, 1, r.rollbacks())
}

func TestANodeThatWasNeverUpgradedCannotRollBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	id := r.request(intent.Rollback, worker, nil)

	for range 2 {
		r.halts(id, intent.Failed, "cannot rollback")
	}
	assert.Empty(t, r.mutations())
	assert.False(t, r.isCordoned(worker))
}

func TestAControlPlaneIsNotRolledBackToAnOlderEtcd(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1, talosVersion: talos13})
	r.run(r.requestTalos(talos14))

	assert.Equal(t, []intent.Code{intent.EtcdDowngrade}, r.refusalOf(r.request(intent.Rollback, r.sim.ControlPlanes()[0], nil)))
	assert.Empty(t, r.refusalOf(r.request(intent.Rollback, r.sim.Workers()[0], nil)))
}

func TestAnInstallSinceThePlanVoidsARollback(t *testing.T) {
	t.Parallel()
	r, node := upgradedNode(t)
	id := r.request(intent.Rollback, node, nil)
	r.runUntil(id, "before rollback 1")
	r.installByHand(node, "ghcr.io/siderolabs/installer:"+afterUpgrade)

	r.halts(id, intent.Failed, "what it has installed for its next boot has changed")

	assert.Zero(t, r.rollbacks())
}
