package runbooks_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// halts runs an intent, and requires that it stops in that state for that reason.
func (r *rig) halts(id string, state intent.State, reason string, flags ...string) intent.Record {
	r.t.Helper()

	record, err := r.try(id, flags...)
	require.Error(r.t, err)
	require.Equal(r.t, state, record.State, record.Error)
	require.Contains(r.t, record.Error, reason)

	return record
}

func (r *rig) isCordoned(node *talossim.Node) bool {
	return r.kubernetesNode(node.KubernetesName()).Cordoned
}

func cordonByHand(node *talossim.Node) {
	node.EditKubernetesNode(func(node *kubesim.Node) { node.Cordoned = true })
}

func actionsOf(plan intent.Plan) (actions []string) {
	for _, step := range plan.Steps {
		actions = append(actions, step.Action)
	}

	return actions
}

func TestARollingRebootTakesTheLeaderAndLabelledNodesLast(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3, workers: 2})
	planes, workers := r.sim.ControlPlanes(), r.sim.Workers()
	r.owner.Update(collections.Machines, r.machine(workers[0]), harness.Fields{"labels": map[string]string{intent.OrderLabel: intent.OrderLast}})
	r.pin(workers[1])

	r.run(r.request(intent.Reboot, nil, intent.Rollout{NoDrain: []string{workers[1].Address()}}))

	var want []string
	// The first control plane leads a new cluster.
	for _, node := range []*talossim.Node{planes[1], planes[2], planes[0], workers[1], workers[0]} {
		want = append(want, "Reboot "+node.Serial())
		assert.False(t, r.isCordoned(node))
	}
	got := r.mutations()
	require.Len(t, got, len(want))
	assert.ElementsMatch(t, want[:2], got[:2])
	assert.Equal(t, want[2:], got[2:])
	assert.Equal(t, 1, r.sim.MostDown())
	assert.True(t, r.sim.QuorumHeld())
}

func TestAOneNodeClusterRebootsWithoutADrain(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})

	stranger := r.request(intent.Reboot, nil, intent.Rollout{NoDrain: []string{"nobody"}})
	assert.Contains(t, fmt.Sprint(r.draft(stranger).Blockers), `no_drain names "nobody"`)

	plan := r.run(r.request(intent.Reboot, nil, nil)).Plan
	assert.Equal(t, []string{"gate", "reboot", "gate"}, actionsOf(*plan))
	assert.Contains(t, fmt.Sprint(plan.Warnings), "will be down")
}

func TestAHungNodeIsPowerCycledWhileItsRolloutIsHalted(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	worker.SetFault(talossim.Fault{HangsOnReboot: true})
	rolling := r.request(intent.Reboot, nil, nil)
	r.runUntil(rolling, "before reboot 2")
	require.True(t, r.isCordoned(worker))

	r.halts(rolling, intent.Failed, "gave up", "--reboot-timeout", "300ms")
	assert.False(t, r.isCordoned(worker), "though the runner that cordoned it was killed")

	r.run(r.request(intent.Reboot, worker, intent.RebootParams{Powercycle: true}))
	r.run(rolling)

	require.Len(t, r.mutations(), 3, "the rollout does not restart it again")
	assert.Equal(t, "POWERCYCLE", r.Fleet.Mutations()[2].Detail)
}

func TestATimeoutLeavesAnotherCordonAndUncordonLiftsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	cordonByHand(worker)
	r.pin(worker)

	id := r.request(intent.Reboot, worker, intent.Timeouts{Drain: "200ms"})
	record := r.halts(id, intent.Failed, "shop/db-primary")
	assert.Contains(t, fmt.Sprint(record.Plan.Warnings), "pod shop/db-0")
	assert.True(t, r.isCordoned(worker))
	assert.Empty(t, r.mutations())

	assert.Contains(t, fmt.Sprint(r.run(r.request(intent.Uncordon, nil, nil)).Plan.Warnings), "No intent cordoned")
	assert.False(t, r.isCordoned(worker))
	r.act(id, "cancel")
	assert.Contains(t, r.run(r.request(intent.Uncordon, worker, nil)).Plan.Summary, "Nothing to change")
}

func TestARetryPassesTheGateAndDrainsAgainBeforeItRestartsANode(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2})
	worker, other := r.sim.Workers()[0], r.sim.Workers()[1]
	id := r.request(intent.Reboot, worker, nil)
	r.runUntil(id, "before reboot 1")
	worker.SetFault(talossim.Fault{Down: true})
	r.halts(id, intent.Failed, "does not answer", "--reboot-timeout", "100ms")
	worker.SetFault(talossim.Fault{})
	r.pin(worker)

	other.SetReady(false)
	r.halts(id, intent.Paused, other.Hostname()+" is not Ready", "--gate-timeout", "100ms")
	other.SetReady(true)
	r.halts(id, intent.Failed, "shop/db-primary", "--drain-timeout", "200ms")

	assert.Empty(t, r.mutations())
	assert.False(t, r.isCordoned(worker))
}

func TestARepairIsExemptFromTheGateAndNotFromTheQuorum(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3})
	sick, other := r.sim.ControlPlanes()[1], r.sim.ControlPlanes()[2]
	sick.SetReady(false)
	id := r.request(intent.Reboot, sick, nil)

	other.SetFault(talossim.Fault{Down: true})
	assert.Contains(t, fmt.Sprint(r.draft(id).Blockers), "would lose its quorum")
	other.SetFault(talossim.Fault{})

	r.Fleet.OnMutation(func(talossim.Mutation) talossim.Reply {
		sick.SetReady(true)

		return talossim.Deliver
	})
	assert.False(t, slices.Contains(actionsOf(*r.run(id).Plan), "drain"), "a node that is not Ready cannot be drained")
	assert.Equal(t, []string{"Reboot " + sick.Serial()}, r.mutations())
}

func TestALoneControlPlaneIsRepairedWhileItsAPIServerIsDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	plane := r.sim.ControlPlanes()[0]
	r.sim.SetKubernetesDown(true)
	r.Fleet.OnMutation(func(talossim.Mutation) talossim.Reply {
		r.sim.SetKubernetesDown(false)

		return talossim.Deliver
	})

	r.run(r.request(intent.Reboot, plane, nil))

	assert.Equal(t, []string{"Reboot " + plane.Serial()}, r.mutations())
}
