package runbooks_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// startByScript has an intent planned and approved, and starts it as a script with no talosconfig could.
func (r *rig) startByScript(id string) (intent.Plan, string) {
	r.t.Helper()

	var lease intent.Lease
	plan := r.plan(id)
	r.act(id, "approve")
	r.owner.Do(http.MethodPost, intentPath(id, "lease"), intent.Call{Runner: "script"}).Into(&lease)
	r.owner.Do(http.MethodPost, intentPath(id, "start"), intent.Call{Lease: lease.ID, Plan: &plan}).Into(nil)

	return plan, lease.ID
}

func TestTheServerLooksAtWhatAStoppedIntentHasLeft(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2})
	wiped, down := r.sim.Workers()[0], r.sim.Workers()[1]

	id := r.request(intent.Reboot, down, nil)
	_, lease := r.startByScript(id)
	down.SetFault(talossim.Fault{Down: true})
	r.owner.Do(http.MethodPost, intentPath(id, "finish"), intent.Call{Lease: lease, State: intent.Failed}).Into(nil)
	r.Eventually("the failure is synced", func() bool { return r.owner.MachineAt(down.Address()).Lifecycle == "unreachable" })
	r.act(id, "cancel")

	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"protected": false, "status": "deleting"})
	id = r.request(intent.DestroyCluster, nil, intent.DestroyClusterParams{Confirm: "prod"})
	_, lease = r.startByScript(id)
	wiped.Reset()
	r.owner.Do(http.MethodPost, intentPath(id, "release"), intent.Call{Lease: lease}).Into(nil)
	r.act(id, "cancel")
	r.Eventually("the wiped worker is not shown as ready", func() bool {
		machine := r.owner.MachineAt(wiped.Address())

		return machine.Lifecycle == "maintenance" && machine.Status != "ready"
	})
}

func TestANewEtcdLeaderVoidsNoApproval(t *testing.T) {
	t.Parallel()
	r := newKubernetesRig(t, rigSpec{controlPlanes: 3, workers: 1, talosVersion: talos13})
	r.owner.Create(collections.Patches, harness.Fields{"cluster": r.cluster, "name": "tier", "body": labelPatch("gold")})

	approved := map[string]intent.Plan{}
	for _, id := range []string{
		r.request(intent.Reboot, nil, nil), r.request(intent.ApplyConfig, nil, nil), r.requestTalos(talos14),
		r.requestKubernetes("1.34.3"),
	} {
		approved[id] = r.plan(id)
		r.act(id, "approve")
	}

	leader := r.sim.ControlPlanes()[0]
	leader.SetFault(talossim.Fault{Down: true})
	leader.SetFault(talossim.Fault{})

	for id, before := range approved {
		require.NotEqual(t, before.Steps, r.plan(id).Steps, before.Summary)
		assert.Equal(t, intent.Approved, r.intent(id).State, before.Summary)
	}
}

func TestAFleetFileLeavesAKeptPatchAloneUntilItsMachineReturns(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	kept := r.owner.Create(collections.Patches, harness.Fields{"cluster": r.cluster, "name": "tier", "machine": r.machine(worker), "body": labelPatch("gold")})
	r.run(r.request(intent.RemoveNode, worker, nil))

	assert.NotContains(t, r.exportFile(r.owner), "tier")
	r.applyFile(fmt.Sprintf(`
clusters:
  - name: prod
    patches: [{name: tier, machine: %[1]s, body: %[2]s}]
    members: [{address: %[3]s, role: controlplane}, {address: %[1]s, role: worker}]
`, worker.Address(), labelPatch("silver"), rigAddress(firstControlPlane)))
	assert.Contains(t, harness.Get[intent.Patch](r.owner, collections.Patches, kept).Body, "silver")
}
