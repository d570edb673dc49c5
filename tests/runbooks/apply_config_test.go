package runbooks_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const (
	livePatch   = "machine:\n  time:\n    servers: [time.example]\n"
	rebootPatch = "machine:\n  files:\n    - {path: /var/motd, op: create, permissions: 0o644, content: hello}\n"
)

func (r *rig) storePatch(name, role, body string) string {
	return r.owner.Create(collections.Patches, harness.Fields{"cluster": r.cluster, "name": name, "role": role, "body": body})
}

func TestPatchesApplyOnceAndOnlyToTheirRole(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	r.storePatch("time", "worker", livePatch)

	plan := r.run(r.request(intent.ApplyConfig, nil, nil)).Plan
	require.Len(t, plan.Diffs, 1)
	assert.Equal(t, "no", plan.Diffs[0].Reboot)
	assert.Contains(t, plan.Diffs[0].Text, "time.example")

	again := r.run(r.request(intent.ApplyConfig, nil, nil))
	assert.Contains(t, again.Plan.Summary, "Nothing to change")
	assert.Equal(t, []string{"ApplyConfiguration " + worker.Serial()}, r.mutations())
	assert.Equal(t, 1, strings.Count(string(worker.MachineConfig()), "time.example"))
}

func TestAChangeThatNeedsARebootIsStagedUntilOneIsAskedFor(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3, workers: 1})
	r.storePatch("motd", "", rebootPatch)

	assert.Equal(t, "yes", r.run(r.request(intent.ApplyConfig, nil, nil)).Plan.Diffs[0].Reboot)
	r.run(r.request(intent.ApplyConfig, nil, nil))
	require.Len(t, r.mutations(), 4, "staged once on each, and no reboot")
	assert.NotContains(t, string(r.sim.Workers()[0].MachineConfig()), "/var/motd")
	assert.Contains(t, fmt.Sprint(r.owner.Cluster(r.cluster).Findings), "staged")

	r.run(r.request(intent.ApplyConfig, nil, intent.ApplyConfigParams{Reboot: true}))

	require.Len(t, r.mutations(), 8)
	assert.Equal(t, 1, r.sim.MostDown())
	for _, node := range r.sim.Nodes() {
		assert.Contains(t, r.mutations(), "Reboot "+node.Serial())
		assert.Contains(t, string(node.MachineConfig()), "/var/motd")
		assert.False(t, r.kubernetesNode(node.KubernetesName()).Cordoned)
	}
}

func TestAnUnhealthyClusterPausesARebootAtTheGate(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2})
	r.storePatch("motd", "", rebootPatch)
	sick := r.sim.Workers()[1]
	sick.SetReady(false)

	record, err := r.try(r.request(intent.ApplyConfig, r.sim.Workers()[0], intent.ApplyConfigParams{Reboot: true}), "--gate-timeout", "200ms")

	require.Error(t, err)
	assert.Equal(t, intent.Paused, record.State)
	assert.Contains(t, record.Error, sick.Hostname()+" is not Ready")
	assert.Empty(t, r.mutations())
}

func TestASecretReachesTheNodeAndNothingElse(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-of-the-registry"
	r := newRig(t, rigSpec{})
	r.storePatch("label", "", "machine:\n  nodeAnnotations:\n    licence: ${secret:LICENCE}\n")
	id := r.request(intent.ApplyConfig, nil, nil)
	assert.Contains(t, fmt.Sprint(r.draft(id).Blockers), "LICENCE")

	folder := filepath.Join(r.secretsDir, r.cluster, "secrets")
	require.NoError(t, os.MkdirAll(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "LICENCE"), []byte(secret+"\n"), 0o600))

	record, err := json.Marshal(r.run(id))
	require.NoError(t, err)

	assert.Contains(t, string(r.sim.Nodes()[0].MachineConfig()), secret)
	assert.Contains(t, string(record), "licence")
	assert.NotContains(t, string(record), secret)
}

func TestAPatchThatChangesAfterTheStartIsNotSent(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	patch := r.storePatch("time", "", livePatch)
	id := r.request(intent.ApplyConfig, nil, nil)
	r.runUntil(id, "before apply 1")
	r.owner.Update(collections.Patches, patch, harness.Fields{"body": strings.Replace(livePatch, "time.example", "other.example", 1)})

	record, err := r.try(id)

	require.Error(t, err)
	assert.Contains(t, record.Error, "no longer holds")
	assert.Empty(t, r.mutations())
}

func TestOnTheNewestTalosARebootIsUnknownAndUnknownDocumentsAreKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{cluster: func(spec *talossim.ClusterSpec) { spec.TalosVersion = "v1.14.0" }})
	node := r.sim.Nodes()[0]
	require.NoError(t, node.SetMachineConfig(append(node.MachineConfig(), "---\napiVersion: v1alpha1\nkind: KubeSchedulerConfig\n"...)))
	r.storePatch("time", "", livePatch)

	assert.Equal(t, "unknown", r.run(r.request(intent.ApplyConfig, nil, nil)).Plan.Diffs[0].Reboot)

	config := string(node.MachineConfig())
	assert.Contains(t, config, "KubeSchedulerConfig")
	assert.Contains(t, config, "time.example")
}

func TestApplyingWithARebootSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()
	killedAtEveryStep(t, func(t *testing.T) (*rig, string) {
		r := newRig(t, rigSpec{workers: 1})
		r.storePatch("motd", "worker", rebootPatch)

		return r, r.request(intent.ApplyConfig, nil, intent.ApplyConfigParams{Reboot: true})
	})
}
