package runbooks_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/kubex"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talossim"
)

// sharedSecrets spare most tests the seconds that a new RSA key takes.
var sharedSecrets = sync.OnceValues(func() ([]byte, error) { return machineconfig.NewSecrets(talossim.DefaultTalosVersion) })

func (r *rig) secretsPath(name string) string { return filepath.Join(r.secretsDir, r.cluster, name) }

func (r *rig) bringSecrets() {
	r.t.Helper()

	secrets, err := sharedSecrets()
	require.NoError(r.t, err)
	require.NoError(r.t, os.MkdirAll(r.secretsPath(""), 0o700))
	require.NoError(r.t, os.WriteFile(r.secretsPath("secrets.yaml"), secrets, 0o600))
}

// found requests a cluster of all the blank machines, the first of which are its control planes.
func (r *rig) found(controlPlanes int, params intent.CreateClusterParams) string {
	r.t.Helper()

	for i, node := range r.blank {
		member := intent.NewMember{Machine: r.machine(node), NewNode: intent.NewNode{Role: "worker", Hostname: "node-" + string(rune('a'+i))}}
		if i < controlPlanes {
			member.Role = "controlplane"
		}
		params.Machines = append(params.Machines, member)
	}

	return r.request(intent.CreateCluster, nil, params)
}

func (r *rig) bootstraps() []string {
	return slices.DeleteFunc(r.mutations(), func(mutation string) bool { return !strings.HasPrefix(mutation, "Bootstrap ") })
}

func TestAClusterIsCreatedFromBlankMachines(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 4})
	id := r.found(3, intent.CreateClusterParams{})
	r.savePatch("mirror", mirrorPatch, nil)

	plan := r.plan(id)
	require.Empty(t, plan.Blockers)
	assert.Regexp(t, `(?m)^\+.*mirror.example.com`, plan.Diffs[0].Text)
	assert.NoDirExists(t, r.secretsPath(""), "planning writes nothing")

	var first []byte
	r.Fleet.OnMutation(func(talossim.Mutation) talossim.Reply {
		if first == nil {
			first, _ = os.ReadFile(r.secretsPath("secrets.yaml"))
			assert.NotEmpty(t, first, "a node was touched before the secrets were written")
		}

		return talossim.Deliver
	})

	record := r.run(id)
	assert.Equal(t, plan.Hash, record.ApprovedHash)
	assert.Equal(t, []string{"Bootstrap " + r.blank[0].Serial()}, r.bootstraps())
	assert.Len(t, r.mutations(), 5)
	assert.Len(t, r.blank[0].Cluster().ControlPlanes(), 3)
	assert.Contains(t, string(r.blank[3].MachineConfig()), "mirror.example.com")

	cluster := r.owner.Cluster(r.cluster)
	assert.True(t, cluster.HasTalosconfig)
	assert.Equal(t, []string{r.blank[0].Address(), r.blank[1].Address(), r.blank[2].Address()}, cluster.Endpoints)
	for _, node := range r.blank {
		assert.Equal(t, "ready", r.owner.MachineAt(node.Address()).Status)
	}

	for name, mode := range map[string]fs.FileMode{"": 0o700, "secrets.yaml": 0o600, "talosconfig": 0o600, "kubeconfig": 0o600} {
		info, err := os.Stat(r.secretsPath(name))
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm(), name)
	}
	kubeconfig, err := os.ReadFile(r.secretsPath("kubeconfig"))
	require.NoError(t, err)
	credential, err := kubex.ParseCredential(kubeconfig)
	require.NoError(t, err)
	assert.Equal(t, "https://"+r.blank[0].Address()+":6443", credential.Server)

	for _, step := range record.Steps {
		if step.ID == "store" || step == record.Steps[len(record.Steps)-1] {
			assert.Contains(t, step.Message, r.secretsPath(""))
			assert.Contains(t, step.Message, "Back up")
		}
	}
	r.showsNoSecretOf(r.blank[0], id)
}

func TestThePlanOfANewClusterShowsNothingOfAnySecrets(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 1})
	id := r.found(1, intent.CreateClusterParams{})
	// These lines land next to certificates, keys and ids, which so become the diff's context.
	r.savePatch("near", "machine:\n  certSANs: [talos.example.com]\ncluster:\n  clusterName: renamed\n  etcd:\n    extraArgs: {quota-backend-bytes: '8000000000'}\n", nil)

	plan := r.draft(id)
	require.Empty(t, plan.Blockers)
	assert.Contains(t, plan.Diffs[0].Text, "crt:")
	assert.NotRegexp(t, `[A-Za-z0-9+/_=-]{40}`, plan.Diffs[0].Text)

	r.bringSecrets()
	assert.Equal(t, plan.Hash, r.draft(id).Hash)
}

func TestClustersAreCreatedOnOldAndNewTalos(t *testing.T) {
	t.Parallel()

	for version, kubernetes := range map[string]string{"v1.8.4": "v1.31.", "v1.14.0": "v1.36."} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()

			r := newRig(t, rigSpec{noCluster: true, blank: 2, talosVersion: version})
			r.bringSecrets()
			r.run(r.found(1, intent.CreateClusterParams{TalosVersion: version}))

			cluster := r.owner.Cluster(r.cluster)
			assert.Equal(t, version, cluster.TalosVersion)
			assert.Contains(t, cluster.KubernetesVersion, kubernetes)
		})
	}
}

func TestWithoutACNITheNodesNeedOnlyRegister(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 2})
	r.bringSecrets()
	id := r.found(1, intent.CreateClusterParams{})
	r.savePatch("cni", "cluster:\n  network:\n    cni:\n      name: none\n", nil)

	assert.Contains(t, allWarnings(*r.run(id).Plan), "will not be Ready")
	nodes := r.blank[0].Cluster().Kubernetes().Nodes()
	require.Len(t, nodes, 2)
	assert.False(t, nodes[0].Ready)
}

func TestAControlPlaneOfANewClusterMayMove(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 2})
	r.bringSecrets()
	require.NoError(t, r.blank[1].MoveOnConfigure(rigAddress(29)))
	r.Fleet.OnMutation(func(talossim.Mutation) talossim.Reply { return talossim.Lose })

	record := r.run(r.found(2, intent.CreateClusterParams{}))
	assert.Contains(t, allWarnings(*record.Plan), "etcd will have 2 members")
	assert.Len(t, r.mutations(), 3)
	assert.Equal(t, []string{r.blank[0].Address(), rigAddress(29)}, r.owner.Cluster(r.cluster).Endpoints)
}

func TestNobodyIsBootstrappedOnceAnyControlPlaneHasEtcd(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 3})
	r.bringSecrets()
	id := r.found(3, intent.CreateClusterParams{})
	r.runUntil(id, "before bootstrap 1")
	r.blank[2].Cluster().Bootstrap()

	r.run(id)
	assert.Zero(t, r.Fleet.Calls()["/machine.MachineService/Bootstrap"])
}

func TestNobodyIsBootstrappedWhileAControlPlaneIsSilent(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 2})
	r.bringSecrets()
	id := r.found(2, intent.CreateClusterParams{})
	r.runUntil(id, "before bootstrap 1")
	r.blank[1].SetFault(talossim.Fault{Down: true})

	record, err := r.try(id, "--reboot-timeout", "200ms")
	require.Error(t, err)
	assert.Contains(t, record.Error, "node-b does not report whether it has etcd")
	assert.Empty(t, r.bootstraps())
}

func TestLostSecretsAreNeverMadeAnew(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 2})
	r.bringSecrets()
	id := r.found(1, intent.CreateClusterParams{})
	r.runUntil(id, "before configure 2")
	require.NoError(t, os.RemoveAll(r.secretsPath("")))

	record, err := r.try(id)
	require.Error(t, err)
	assert.Contains(t, record.Error, "are missing, but this intent has made some before")
	assert.NoFileExists(t, r.secretsPath("secrets.yaml"))
	assert.Len(t, r.mutations(), 1)

	r.bringSecrets()
	r.run(id)
}

func TestNoSecretsAreMadeWhileAMachineHasAConfig(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 2})
	id := r.found(1, intent.CreateClusterParams{})
	r.runUntil(id, "before secrets 1")
	require.NoError(t, r.BootCluster(talossim.ClusterSpec{Name: "other"}).Join(r.blank[1], talossim.Worker, ""))

	record, err := r.try(id)
	require.Error(t, err)
	assert.Contains(t, record.Error, "already has a config")
	assert.NoDirExists(t, r.secretsPath(""))
	assert.Empty(t, r.mutations())
}

func TestCreatingAClusterIsRefused(t *testing.T) {
	t.Parallel()

	for name, tc := range map[string]struct {
		booted  string
		params  intent.CreateClusterParams
		flags   []string
		secrets string
		want    string
	}{
		"with nowhere to keep secrets":    {flags: []string{"--secrets-dir", ""}, want: "--secrets-dir"},
		"with a spoilt secrets file":      {secrets: "cluster: [", want: "never replaced"},
		"with an unknown Talos version":   {booted: "v1.9.5", want: "Name the version"},
		"with a Kubernetes that is unfit": {params: intent.CreateClusterParams{KubernetesVersion: "1.25.0"}, want: "not supported by Talos"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			r := newRig(t, rigSpec{noCluster: true, blank: 1, talosVersion: tc.booted})
			if tc.secrets != "" {
				r.bringSecrets()
				require.NoError(t, os.WriteFile(r.secretsPath("secrets.yaml"), []byte(tc.secrets), 0o600))
			}

			assert.Contains(t, onlyBlocker(t, r.draft(r.found(1, tc.params), tc.flags...)).Message, tc.want)
		})
	}
}

func TestCreatingAClusterSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()

	killedAtEveryStep(t, func(t *testing.T) (*rig, string) {
		r := newRig(t, rigSpec{noCluster: true, blank: 2})
		r.bringSecrets()

		return r, r.found(2, intent.CreateClusterParams{})
	})
}

func TestAClusterIsBootstrappedAfterEtcdHasStoppedWaiting(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{noCluster: true, blank: 2})
	r.bringSecrets()
	id := r.found(2, intent.CreateClusterParams{})
	r.runUntil(id, "before bootstrap 1")
	for _, node := range r.blank {
		node.TimeOutEtcdJoin()
	}

	r.run(id, "--reboot-timeout", "20s")
	assert.Equal(t, []string{"Bootstrap " + r.blank[0].Serial(), "Reboot " + r.blank[1].Serial()}, r.mutations()[2:])
}
