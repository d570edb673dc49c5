package runbooks_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const (
	storageSchematic = "1111111111111111111111111111111111111111111111111111111111111111"
	gpuSchematic     = "2222222222222222222222222222222222222222222222222222222222222222"

	mirrorPatch = "machine:\n  registries:\n    mirrors:\n      docker.io:\n        endpoints: [https://mirror.example.com]\n"
)

// assign requests that the first blank machine joins.
func (r *rig) assign(wish intent.NewNode) string {
	r.t.Helper()

	return r.request(intent.AddNode, r.blank[0], wish)
}

// savePatch stores a patch for the whole cluster, or for one machine of it.
func (r *rig) savePatch(name, body string, only *talossim.Node) string {
	r.t.Helper()

	fields := harness.Fields{"cluster": r.cluster, "name": name, "body": body}
	if only != nil {
		fields["machine"] = r.machine(only)
	}

	return r.owner.Create(collections.Patches, fields)
}

// patchByHand changes a member's config behind the server's back.
func (r *rig) patchByHand(node *talossim.Node, patch string) {
	r.t.Helper()

	config, err := machineconfig.Patch(node.MachineConfig(), patch)
	require.NoError(r.t, err)
	require.NoError(r.t, r.talosctl(node).Apply(r.t.Context(), config, talosops.NoReboot))
}

// showsNoSecretOf checks all that the server has of an intent against a node's config.
func (r *rig) showsNoSecretOf(node *talossim.Node, id string) {
	r.t.Helper()

	record, err := json.Marshal(r.intent(id))
	require.NoError(r.t, err)
	secrets := machineconfig.Secrets(node.MachineConfig())
	require.NotEmpty(r.t, secrets)
	for _, secret := range secrets {
		assert.NotContains(r.t, string(record), secret)
	}
}

func onlyBlocker(t *testing.T, plan intent.Plan) intent.Blocker {
	t.Helper()
	require.Len(t, plan.Blockers, 1)

	return plan.Blockers[0]
}

func answersTo(blocker intent.Blocker) []string {
	var values []string
	for _, choice := range blocker.Choices {
		values = append(values, choice.Value)
	}

	return values
}

func allWarnings(plan intent.Plan) string { return strings.Join(plan.Warnings, "\n") }

func TestAWorkerJoinsLikeTheOthersOnEveryTalos(t *testing.T) {
	t.Parallel()

	for _, version := range []string{"v1.8.4", talossim.DefaultTalosVersion, "v1.14.0"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()

			r := newRig(t, rigSpec{workers: 1, blank: 1, talosVersion: version, cluster: func(spec *talossim.ClusterSpec) {
				spec.Workers[0].Schematic = storageSchematic
			}})
			node, pattern := r.blank[0], r.sim.Workers()[0]
			r.patchByHand(pattern, mirrorPatch)
			id := r.assign(intent.NewNode{Role: "worker", Hostname: "fresh"})
			r.savePatch("rack", "machine:\n  nodeLabels:\n    rack: seven\n", node)

			plan := r.plan(id)
			require.Empty(t, plan.Blockers)
			assert.Equal(t, plan.Hash, r.draft(id).Hash)
			assert.Contains(t, plan.Images[0].Image, storageSchematic+":"+version)
			assert.Contains(t, plan.Diffs[0].Against, pattern.Hostname())
			assert.Regexp(t, `(?m)^\+ +rack: seven`, plan.Diffs[0].Text)
			assert.NotRegexp(t, `(?m)^[-+].*mirror.example.com`, plan.Diffs[0].Text)
			assert.Len(t, r.mutations(), 1, "planning changes nothing")

			r.run(id)
			assert.Equal(t, []string{"ApplyConfiguration " + node.Serial()}, r.mutations()[1:])
			assert.Same(t, r.sim, node.Cluster())
			assert.Equal(t, version, node.Version())

			config := string(node.MachineConfig())
			assert.Contains(t, config, "mirror.example.com")
			assert.Contains(t, config, "rack: seven")
			assert.Contains(t, config, "kubelet:"+r.owner.Cluster(r.cluster).KubernetesVersion)
			assert.NotContains(t, config, pattern.Hostname())

			machine := r.owner.MachineAt(node.Address())
			assert.Equal(t, []string{"fresh", "provisioned", "worker", "ready"}, []string{machine.Hostname, machine.Lifecycle, machine.Role, machine.Status})
			r.showsNoSecretOf(pattern, id)
		})
	}
}

func TestTheFirstWorkerIsGeneratedFromAControlPlane(t *testing.T) {
	t.Parallel()

	for _, version := range []string{"v1.8.4", talossim.DefaultTalosVersion} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()

			r := newRig(t, rigSpec{blank: 1, talosVersion: version})
			r.patchByHand(r.sim.ControlPlanes()[0], mirrorPatch)
			id := r.assign(intent.NewNode{Role: "worker", Schematic: gpuSchematic})

			record := r.run(id)
			assert.Contains(t, allWarnings(*record.Plan), "generated")
			assert.Contains(t, record.Plan.Images[0].Image, gpuSchematic)
			assert.Equal(t, talossim.Worker, r.blank[0].Role())
			assert.Same(t, r.sim, r.blank[0].Cluster())
			assert.Contains(t, string(r.blank[0].MachineConfig()), "mirror.example.com")
			r.showsNoSecretOf(r.sim.ControlPlanes()[0], id)
		})
	}
}

func TestANewControlPlaneVotesAndBecomesAnEndpoint(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{blank: 2})
	second := r.run(r.assign(intent.NewNode{Role: "controlplane"}))
	assert.Contains(t, allWarnings(*second.Plan), "etcd will have 2 members")
	assert.True(t, second.IsDone("vote:"+second.Machine))

	third := r.run(r.request(intent.AddNode, r.blank[1], intent.NewNode{Role: "controlplane"}))
	assert.NotContains(t, allWarnings(*third.Plan), "etcd")
	assert.Len(t, r.sim.ControlPlanes(), 3)
	assert.Subset(t, r.owner.Cluster(r.cluster).Endpoints, []string{r.blank[0].Address(), r.blank[1].Address()})
	r.showsNoSecretOf(r.blank[1], third.ID)
}

func TestAControlPlaneThatGetsNoVoteIsNotDone(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{blank: 1})
	r.blank[0].SetFault(talossim.Fault{EtcdLearner: true})
	id := r.assign(intent.NewNode{Role: "controlplane"})

	command := r.start(r.owner, "run", id, "--yes")
	r.awaitOutput(command, "is a learner in etcd")
	r.blank[0].SetFault(talossim.Fault{})
	require.NoError(t, command.Err())
}

func TestWorkersThatDifferRaiseTheQuestionOfThePattern(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 2, blank: 1})
	plain, mirrored := r.sim.Workers()[0], r.sim.Workers()[1]
	id := r.assign(intent.NewNode{Role: "worker"})
	require.Empty(t, r.draft(id).Blockers, "what is a node's own is no difference")

	r.patchByHand(mirrored, mirrorPatch)
	question := onlyBlocker(t, r.draft(id))
	assert.Equal(t, "like", question.Param)
	assert.Equal(t, []string{plain.Hostname(), mirrored.Hostname()}, answersTo(question))
	r.act(id, "cancel")

	for like, refusal := range map[string]string{"nobody": "no member with that id, hostname or address answers", r.sim.ControlPlanes()[0].Address(): "is a control plane"} {
		id = r.assign(intent.NewNode{Role: "worker", Like: like})
		assert.Contains(t, onlyBlocker(t, r.draft(id)).Message, refusal)
		r.act(id, "cancel")
	}

	r.run(r.assign(intent.NewNode{Role: "worker", Like: r.machine(mirrored)}))
	assert.Contains(t, string(r.blank[0].MachineConfig()), "mirror.example.com")
}

func TestANewNodeInstallsTheRunningVersionAndNotTheConfiguredOne(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1, talosVersion: "v1.13.2"})
	r.patchByHand(r.sim.Workers()[0], "machine:\n  install:\n    image: registry.example.com:5000/talos/installer:v1.13.2\n")
	require.NoError(t, r.sim.Workers()[0].SetVersion("v1.13.9"))

	record := r.run(r.assign(intent.NewNode{Role: "worker"}))
	assert.Equal(t, "registry.example.com:5000/talos/installer:v1.13.9", record.Plan.Images[0].Image)
	assert.Equal(t, "v1.13.9", r.blank[0].Version())
}

func TestAddingANodeIsRefused(t *testing.T) {
	t.Parallel()

	controlPlane := intent.NewNode{Role: "controlplane"}
	fault := func(fault talossim.Fault) func(*rig) {
		return func(r *rig) { r.sim.ControlPlanes()[2].SetFault(fault) }
	}

	for name, tc := range map[string]struct {
		wish  intent.NewNode
		spoil func(*rig)
		want  string
	}{
		"with a hostname that is taken": {intent.NewNode{Role: "worker", Hostname: "prod-cp-2.example.com"}, func(*rig) {}, "is taken"},
		"while Kubernetes is down":      {intent.NewNode{Role: "worker"}, func(r *rig) { r.sim.SetKubernetesDown(true) }, "Kubernetes version cannot be read"},
		"while an etcd member is dead":  {controlPlane, fault(talossim.Fault{Down: true}), "etcd is unhealthy: prod-cp-3"},
		"while etcd has a learner":      {controlPlane, fault(talossim.Fault{EtcdLearner: true}), "is a learner"},
		"while etcd is full":            {controlPlane, fault(talossim.Fault{EtcdNoSpace: true}), "NOSPACE"},
		"with a patch that takes a hostname": {
			controlPlane, func(r *rig) {
				r.savePatch("name", "apiVersion: v1alpha1\nkind: HostnameConfig\nauto: 'off'\nhostname: prod-cp-1\n", nil)
			}, "is taken",
		},
		"with a patch that picks another disk": {
			controlPlane, func(r *rig) { r.savePatch("disk", "machine:\n  install:\n    disk: /dev/sdb\n", nil) }, "only the intent may choose",
		},
		"with a patch that spoils the config": {
			controlPlane, func(r *rig) {
				r.savePatch("old", "machine:\n  kubelet:\n    image: ghcr.io/siderolabs/kubelet:v1.20.0\n", nil)
			}, "not valid",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			r := newRig(t, rigSpec{controlPlanes: 3, blank: 1})
			id := r.assign(tc.wish)
			tc.spoil(r)

			record, err := r.try(id)
			require.Error(t, err)
			assert.Contains(t, onlyBlocker(t, *record.Plan).Message, tc.want)
			assert.Empty(t, r.mutations())
		})
	}
}

func TestAddingANodeSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()

	killedAtEveryStep(t, func(t *testing.T) (*rig, string) {
		r := newRig(t, rigSpec{blank: 1})

		return r, r.assign(intent.NewNode{Role: "controlplane", Hostname: "second"})
	})
}

func TestAWorkerJoinsWhileTheOneThatItReplacesIsDead(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2, blank: 1})
	r.sim.Workers()[1].SetFault(talossim.Fault{Down: true})

	r.run(r.assign(intent.NewNode{Role: collections.Worker}))

	assert.Len(t, r.sim.Workers(), 3)
}
