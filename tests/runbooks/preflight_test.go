package runbooks_test

import (
	"encoding/json"
	"fmt"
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
	roleHostnamePatch = "machine:\n  network:\n    hostname: pool-a\n"
	loopbackLinkPatch = "apiVersion: v1alpha1\nkind: LinkConfig\nname: lo\naddresses:\n  - address: 169.254.20.10/32\n"
	staleImagesPatch  = "machine:\n  kubelet:\n    image: ghcr.io/siderolabs/kubelet:v1.33.0\n" +
		"cluster:\n  apiServer:\n    image: registry.k8s.io/kube-apiserver:v1.33.0\n"
	unfilledPatch = "apiVersion: v1alpha1\nkind: RegistryAuthConfig\nname: registry.example.com\nusername: puller\npassword: ${PULL_TOKEN}\n"
)

func stateKeysPatch(passphrases map[int]string) string {
	patch := "apiVersion: v1alpha1\nkind: VolumeConfig\nname: STATE\nencryption:\n  provider: luks2\n  keys:\n"

	for slot := range 2 {
		if passphrase := passphrases[slot]; passphrase != "" {
			patch += fmt.Sprintf("    - {slot: %d, static: {passphrase: %s}}\n", slot, passphrase)
		}
	}

	return patch
}

// objectionsIn has the messages of a plan's blockers by code.
func objectionsIn(plan intent.Plan) map[intent.Code]string {
	found := map[intent.Code]string{}
	for _, blocker := range plan.Blockers {
		found[blocker.Code] += blocker.Message
	}

	return found
}

// draftOnce plans an intent, and cancels it so that the next can be requested.
func (r *rig) draftOnce(kind intent.Kind, node *talossim.Node, params any) intent.Plan {
	r.t.Helper()

	id := r.request(kind, node, params)
	defer r.act(id, "cancel")

	return r.draft(id)
}

func TestPreflightBlocksWhatTalosWouldTake(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2, talosVersion: "v1.13.9"})

	for _, tc := range []struct {
		role, patch string
		code        intent.Code
		says        string
	}{
		{"worker", roleHostnamePatch, intent.SharedIdentity, "the name pool-a"},
		{"", loopbackLinkPatch, intent.NoAddress, "default DHCP"},
		{"controlplane", staleImagesPatch, intent.VersionDowngrade, "to v1.33.0"},
		{"", unfilledPatch, intent.UnfilledPlaceholder, "RegistryAuthConfig.password"},
		{"", "machine:\n  files:\n    - {path: /etc/motd, op: create, permissions: 0o644, content: hello}\n", intent.FailsAtBoot, "/etc/motd"},
		{"worker", "machine:\n  disks:\n    - {device: /dev/sdz, partitions: [{mountpoint: /var/mnt/data}]}\n", intent.FailsAtBoot, "/dev/sdz"},
	} {
		patch := r.storePatch("trap", tc.role, tc.patch)
		plan := r.draftOnce(intent.ApplyConfig, nil, nil)

		require.Len(t, objectionsIn(plan), 1, "%s: %v", tc.patch, plan.Blockers)
		assert.Contains(t, objectionsIn(plan)[tc.code], tc.says, plan.Blockers)
		assert.True(t, plan.Blockers[0].Acceptable, tc.code)

		r.owner.Delete(collections.Patches, patch)
	}

	assert.Empty(t, r.mutations())
}

func TestPreflightLetsAnAcceptedDangerThroughAndShowsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{talosVersion: "v1.13.9"})
	r.storePatch("pull", "", unfilledPatch)

	blocked := r.request(intent.ApplyConfig, nil, harness.Fields{"accept": []intent.Code{intent.NoAddress}})
	_, err := r.try(blocked)
	require.Error(t, err, "accepting one danger accepts no other")
	require.Empty(t, r.mutations())
	r.act(blocked, "cancel")

	plan := r.run(r.request(intent.ApplyConfig, nil, harness.Fields{"accept": []intent.Code{intent.UnfilledPlaceholder}})).Plan

	assert.Contains(t, strings.Join(plan.Warnings, "\n"), "Accepted (unfilled_placeholder): ")
	assert.Contains(t, string(r.sim.Nodes()[0].MachineConfig()), "${PULL_TOKEN}")
}

func TestPreflightRefusesToLoseASecretWhateverIsAccepted(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	r.storePatch("erase", "controlplane", "cluster:\n  secretboxEncryptionSecret:\n    $patch: delete\n")
	id := r.request(intent.ApplyConfig, nil, harness.Fields{"accept": intent.AcceptableCodes()})

	plan := r.draft(id)
	_, err := r.try(id)

	require.Contains(t, objectionsIn(plan)[intent.SecretsChanged], "cluster.secretboxEncryptionSecret", plan.Blockers)
	assert.False(t, plan.Blockers[0].Acceptable)
	require.Error(t, err)
	assert.Empty(t, r.mutations())
}

func TestPreflightLetsADiskKeyChangeOnlyByWayOfABoot(t *testing.T) {
	t.Parallel()

	const oldPhrase, newPhrase = "the-old-passphrase", "the-new-passphrase"

	r := newRig(t, rigSpec{talosVersion: "v1.13.9"})
	node := r.sim.Nodes()[0]
	require.NoError(t, node.SetMachineConfig(append(node.MachineConfig(), "---\n"+stateKeysPatch(map[int]string{0: oldPhrase})...)))
	node.Reboot()

	patch := r.storePatch("keys", "", stateKeysPatch(map[int]string{0: newPhrase}))
	setPatch := func(body string) { r.owner.Update(collections.Patches, patch, harness.Fields{"body": body}) }

	replaced := r.draftOnce(intent.ApplyConfig, nil, nil)
	require.Contains(t, objectionsIn(replaced)[intent.DiskKeyLost], "no key of the volume STATE stays", replaced.Blockers)

	shown, err := json.Marshal(replaced)
	require.NoError(t, err)
	assert.NotContains(t, string(shown), oldPhrase)

	setPatch(stateKeysPatch(map[int]string{1: newPhrase}))
	r.run(r.request(intent.ApplyConfig, nil, nil))

	setPatch("apiVersion: v1alpha1\nkind: VolumeConfig\nname: STATE\nencryption:\n  keys:\n    - {slot: 0, $patch: delete}\n")
	early := r.draftOnce(intent.ApplyConfig, nil, nil)
	require.Contains(t, objectionsIn(early)[intent.DiskKeyLost], "may not be on the disk yet", early.Blockers)

	r.run(r.request(intent.Reboot, node, nil))
	r.run(r.request(intent.ApplyConfig, nil, nil))
	r.run(r.request(intent.Reboot, node, nil))
	assert.NotContains(t, string(node.MachineConfig()), oldPhrase)
}

func TestPreflightComparesWithMembersThatDoNotChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2, blank: 1, talosVersion: "v1.13.9"})
	changed, bystander := r.sim.Workers()[0], r.sim.Workers()[1]
	r.storePatch("address", "worker", "apiVersion: v1alpha1\nkind: LinkConfig\nname: eth0\naddresses:\n  - address: "+bystander.Address()+"/24\n")

	joining := r.draftOnce(intent.AddNode, r.blank[0], intent.NewNode{Role: "worker"})
	assert.Contains(t, objectionsIn(joining)[intent.SharedIdentity], bystander.Hostname(), joining.Blockers)

	bystander.SetFault(talossim.Fault{Down: true})

	plan := r.draftOnce(intent.ApplyConfig, changed, nil)
	assert.Contains(t, objectionsIn(plan)[intent.SharedIdentity], bystander.Hostname(), plan.Blockers)
	assert.Contains(t, plan.Notices, intent.Notice{
		Code: intent.NotChecked, Message: bystander.Hostname() + ": its config was not compared with the new ones: it does not answer.",
	})
}

func TestPreflightFindsWhatTheNextKubernetesRemoves(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{cluster: func(spec *talossim.ClusterSpec) { spec.TalosVersion, spec.KubernetesVersion = "v1.12.6", "v1.31.4" }})
	upgrade := harness.Fields{"version": "v1.32.4"}
	require.Empty(t, r.draftOnce(intent.UpgradeKubernetes, nil, upgrade).Blockers, "a resource that is not served has no objects")

	r.storePatch("gate", "", "cluster:\n  controllerManager:\n    extraArgs:\n      feature-gates: HPAContainerMetrics=true\n")
	r.run(r.request(intent.ApplyConfig, nil, nil))
	r.sim.Kubernetes().PutObject("podschedulingcontexts", map[string]any{
		"apiVersion": "resource.k8s.io/v1alpha3", "kind": "PodSchedulingContext", "metadata": map[string]any{"name": "a", "namespace": "default"},
	})

	objections := objectionsIn(r.draftOnce(intent.UpgradeKubernetes, nil, upgrade))

	assert.Contains(t, objections[intent.RemovedFlag], "the feature gate HPAContainerMetrics")
	assert.Contains(t, objections[intent.RemovedAPI], "podschedulingcontexts")
}
