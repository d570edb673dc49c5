package runbooks_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/collections/intent"
)

// claimDone starts an intent with no talosconfig, reports its first steps as done without doing them, and lets go.
func (r *rig) claimDone(id string, steps int) {
	r.t.Helper()

	plan, lease := r.startByScript(id)
	for _, step := range plan.Steps[:steps] {
		notes := map[string]string{"boot:" + step.Action + ":" + step.Machine: "made up"}
		r.owner.Do(http.MethodPost, intentPath(id, "step"), intent.Call{Lease: lease, Step: step.ID, State: intent.Done, Notes: notes}).Into(nil)
	}
	r.owner.Do(http.MethodPost, intentPath(id, "release"), intent.Call{Lease: lease}).Into(nil)
}

func TestARunnerVoidsTheApprovalOfAnOrderThatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	id := r.request(intent.Reboot, r.sim.Workers()[0], nil)
	plan := r.draft(id)
	slices.Reverse(plan.Steps)
	r.owner.Do(http.MethodPost, intentPath(id, "plan"), intent.Call{Plan: &plan}).Into(nil)
	r.act(id, "approve")

	r.start(r.owner, "run", "--follow", "--cluster", r.cluster)
	r.Eventually("the approval is void", func() bool { return r.intent(id).State == intent.Planned })
	assert.Empty(t, r.mutations())

	r.act(id, "approve")
	r.Eventually("the runner's own order is carried out", func() bool { return r.intent(id).State == intent.Done })
}

func TestARunnerTakesNobodysWordForAGateOrADrain(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	r.pin(worker)
	r.gateOnVolumes("volumes")

	for kind, steps := range map[intent.Kind]int{intent.Reboot: 2, intent.RemoveNode: 1} {
		r.setVolume("degraded")
		id := r.request(kind, worker, nil)
		r.claimDone(id, steps)
		r.halts(id, intent.Paused, `gate "storage" does not hold`, "--gate-timeout", "200ms")

		r.setVolume("healthy")
		r.halts(id, intent.Failed, "the drain did not finish", "--drain-timeout", "200ms")
		assert.Empty(t, r.mutations(), kind)
		r.act(id, "cancel")
	}
}
