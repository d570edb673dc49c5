package runbooks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/tests/internal/harness"
)

const repairJob = `apiVersion: batch/v1
kind: Job
metadata: {name: repair}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: repair, image: registry.example/repair:1}]
`

func (r *rig) gateOnVolumes(resource string) {
	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"gates": []intent.Gate{{
		Name: "storage", APIVersion: "longhorn.io/v1beta2", Resource: resource, Expression: `object.status.robustness != "degraded"`,
	}}})
}

func (r *rig) setVolume(robustness string) {
	r.sim.Kubernetes().PutObject("volumes", map[string]any{
		"apiVersion": "longhorn.io/v1beta2", "kind": "Volume",
		"metadata": map[string]any{"namespace": "storage", "name": "ledger"}, "status": map[string]any{"robustness": robustness},
	})
}

func TestAFailingCustomGatePausesARolloutBetweenNodes(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	r.setVolume("healthy")
	r.gateOnVolumes("volumez")
	id := r.request(intent.Reboot, nil, nil)
	assert.Contains(t, fmt.Sprint(r.halts(id, intent.Paused, "cannot be checked", "--gate-timeout", "50ms").Plan.Warnings), "would wait")
	require.Empty(t, r.mutations())

	r.gateOnVolumes("volumes")
	r.runUntil(id, "before reboot 1")
	r.setVolume("degraded")
	record := r.halts(id, intent.Paused, `gate "storage" does not hold`, "--gate-timeout", "200ms")
	assert.Contains(t, record.Error, "storage/ledger")
	require.Len(t, r.mutations(), 1)

	command := r.start(r.owner, "run", id, "--yes")
	r.awaitOutput(command, `Waiting: gate "storage"`)
	r.setVolume("healthy")
	require.NoError(t, command.Err())
	assert.Len(t, r.mutations(), 2)
}

func TestAWaitingGateCanBePausedAndCancelled(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	r.setVolume("degraded")
	r.gateOnVolumes("volumes")
	id := r.request(intent.Reboot, nil, intent.Timeouts{Gate: "1h"})

	for _, stop := range []struct {
		call  string
		state intent.State
	}{{"pause", intent.Paused}, {"cancel", intent.Cancelled}} {
		command := r.start(r.owner, "run", id, "--yes")
		r.awaitOutput(command, "Waiting: gate")
		r.act(id, stop.call)
		require.Error(t, command.Err())
		require.Equal(t, stop.state, r.intent(id).State)
	}
	assert.Empty(t, r.mutations())
}

func TestAnAPIServerThatNeverAnswersPausesARollout(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	id := r.request(intent.Reboot, nil, nil)
	r.runUntil(id, "before gate 1")
	r.sim.Kubernetes().SetHang(true)

	r.halts(id, intent.Paused, "the Kubernetes API cannot be read", "--gate-timeout", "100ms", "--call-timeout", "2s")
	require.Empty(t, r.mutations())

	r.sim.Kubernetes().SetHang(false)
	r.run(id)
	assert.Len(t, r.mutations(), 2)
}

func TestTheHookRunsAfterANodeAndAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker, api := r.sim.Workers()[0], r.sim.Kubernetes()
	setHook := func(manifest string) {
		r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"after_node_hook": manifest})
	}
	setHook(repairJob)

	api.FailJobs("the replica did not rebuild")
	id := r.request(intent.Reboot, worker, nil)
	r.halts(id, intent.Failed, "the replica did not rebuild")
	assert.False(t, r.isCordoned(worker))
	api.FailJobs("")

	setHook(strings.Replace(repairJob, "repair:1", "other:1", 1))
	r.halts(id, intent.Failed, "hook has changed")
	setHook(repairJob)
	r.run(id)
	jobs := api.Objects("batch/v1", "jobs")
	require.Len(t, jobs, 1)
	assert.Contains(t, fmt.Sprint(jobs[0]["spec"]), worker.KubernetesName())

	r.run(r.request(intent.RunHook, nil, nil))
	assert.Len(t, api.Objects("batch/v1", "jobs"), 3)
	assert.Len(t, r.mutations(), 1)

	setHook("")
	assert.Contains(t, fmt.Sprint(r.draft(r.request(intent.RunHook, nil, nil)).Blockers), "no after-node hook")
}
