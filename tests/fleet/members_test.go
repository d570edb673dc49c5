package fleet_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

func TestSyncReadsEverySupportedVersion(t *testing.T) {
	for _, version := range talosVersions {
		t.Run(version, func(t *testing.T) {
			r := newRack(t)
			spec := pair()
			spec.TalosVersion = version
			cluster, id := r.onboard(spec)
			require.Equal(t, "pending", r.Member.Cluster(id).Status)

			run := r.Member.Sync(id)

			assert.Equal(t, counts{"created": 2, "assigned": 0, "already_here": 0, "missing": 0, "elsewhere": 0, "stale": 0}, run.Counts)
			for _, node := range cluster.Nodes() {
				m := r.Member.MachineAt(node.Address())
				assert.Equal(t,
					[]string{node.Hostname(), node.UUID(), node.Serial(), string(node.Role()), version, "provisioned", "ready", id, r.network},
					[]string{m.Hostname, m.UUID, m.Serial, m.Role, m.TalosVersion, m.Lifecycle, m.Status, m.Cluster, m.Network})
			}
			synced := r.Member.Cluster(id)
			assert.Equal(t, "ready", synced.Status)
			assert.Equal(t, version, synced.TalosVersion)
			assert.Equal(t, cluster.Kubernetes().Nodes()[0].KubeletVersion, synced.KubernetesVersion)
			assert.NotEmpty(t, synced.LastSynced)
			assert.Empty(t, synced.Findings)
		})
	}
}

func TestKubernetesSuppliesTheMembersThatDiscoveryOmits(t *testing.T) {
	for name, discovery := range map[string]talossim.Discovery{
		"off": talossim.DiscoveryOff, "self only": talossim.DiscoverySelfOnly, "same role": talossim.DiscoverySameRole,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			spec := trio(worker1, worker2, lastSpot)
			spec.Discovery = discovery
			_, id := r.onboard(spec, talossim.TalosconfigSpec{Endpoints: []string{cp1}})

			assert.Equal(t, counts{"created": 6}, r.sync(id))
			assert.Equal(t, map[string]string{
				cp1: "controlplane", cp2: "controlplane", cp3: "controlplane", worker1: "worker", worker2: "worker", lastSpot: "worker",
			}, r.byAddress(roleOf))
			if discovery != talossim.DiscoverySameRole { // there, the two roles' lists add up to all six
				assertFinding(t, r.Member.Cluster(id), "discovery")
			}
		})
	}
}

func TestEtcdAndListedNodesSupplyMembersWhenAllElseIsOff(t *testing.T) {
	r := newRack(t)
	spec := trio(worker1, worker2)
	spec.Discovery = talossim.DiscoveryOff
	cluster, id := r.onboard(spec, talossim.TalosconfigSpec{Endpoints: []string{cp1}, Nodes: []string{worker1, lastSpot}})
	cluster.SetKubernetesDown(true)

	// Nothing lists the second worker, and nothing answers at the last address.
	assert.Equal(t, counts{"created": 4}, r.sync(id))
	assert.Equal(t, map[string]string{cp1: "controlplane", cp2: "controlplane", cp3: "controlplane", worker1: "worker"}, r.byAddress(roleOf))
	assertFinding(t, r.Member.Cluster(id), "incomplete")
}

func TestListingEveryNodeUnderEverySpellingDoublesNone(t *testing.T) {
	r := newRack(t)
	spec := trio()
	spec.CertSANs = []string{"talos.example.test"}
	require.NoError(t, r.Fleet.SetName("talos.example.test", cp2))
	_, id := r.onboard(spec, talossim.TalosconfigSpec{
		Endpoints: []string{cp1, cp1 + talosPort, "https://" + cp3 + talosPort, "talos.example.test"},
		Nodes:     []string{cp1, cp2, cp3, "prod-cp-1"},
	})

	assert.Equal(t, counts{"created": 3}, r.sync(id))
	assert.Equal(t, map[string]string{cp1: "ready", cp2: "ready", cp3: "ready"}, r.byAddress(statusOf))
}

func TestOnlyTheChosenContextIsContacted(t *testing.T) {
	r := newRack(t)
	current := r.BootCluster(talossim.ClusterSpec{Name: "other", ControlPlanes: harness.Nodes(annexSpot)})
	talosconfig, err := talossim.Talosconfig(current, r.BootCluster(pair()))
	require.NoError(t, err)

	assert.Equal(t, counts{"created": 2}, r.sync(r.Member.Onboard(talosconfig, fields{collections.FieldContext: "prod"})))
	assert.NotContains(t, r.Dialer.Take(), annexSpot+talosPort)
}

func TestAListedNodeOfAnotherClusterIsNoMember(t *testing.T) {
	r := newRack(t)
	r.BootCluster(talossim.ClusterSpec{Name: "other", ControlPlanes: harness.Nodes(spot1)})
	r.Boot(spot2)
	_, id := r.onboard(pair(), talossim.TalosconfigSpec{Endpoints: []string{spot1, cp1}, Nodes: []string{spot1, spot2}})

	assert.Equal(t, 2, r.sync(id)["created"])
	assert.Equal(t, map[string]string{cp1: "controlplane", worker1: "worker"}, r.byAddress(roleOf))
}

func TestKnownControlPlanesServeAsEndpoints(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(trio(worker1), talossim.TalosconfigSpec{Endpoints: []string{cp1}})
	r.sync(id)
	cluster.ControlPlanes()[0].SetFault(down)

	r.sync(id)

	assert.Equal(t, map[string]string{cp1: "not_ready", cp2: "ready", cp3: "ready", worker1: "ready"}, r.byAddress(statusOf))
}

func TestNodesAreAskedThroughTheEndpoints(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(pair())
	r.Dialer.Fail(syscall.EHOSTUNREACH, worker1+talosPort)

	r.sync(id)

	assert.Equal(t, cluster.Workers()[0].Serial(), r.Member.MachineAt(worker1).Serial)
	assert.Equal(t, "ready", r.Member.Cluster(id).Status)
}

func TestADeadNodeOrEndpointBecomesUnreachableAndHidesNoOther(t *testing.T) {
	for name, fault := range map[string]talossim.Fault{"refusing": down, "silent": {Silent: true}, "hanging": {Hang: true}} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			cluster, id := r.onboard(trio(worker1, worker2))
			r.sync(id)
			before := r.annotate(worker1)
			cluster.ControlPlanes()[0].SetFault(fault)
			cluster.Workers()[0].SetFault(fault)
			r.Dialer.Take()

			assert.Zero(t, r.sync(id)["missing"])
			assert.Equal(t, map[string]string{
				cp1: "unreachable", cp2: "provisioned", cp3: "provisioned", worker1: "unreachable", worker2: "provisioned",
			}, r.byAddress(lifecycleOf))
			assert.Equal(t, "degraded", r.Member.Cluster(id).Status)
			after := r.Member.Machine(before.ID)
			assert.Equal(t, []string{id, before.UUID, before.LastSeen, note}, []string{after.Cluster, after.UUID, after.LastSeen, after.Notes})
		})
	}
}

func TestDeadNodesAreAwaitedTogetherNotInTurn(t *testing.T) {
	r := newRack(t, harness.NoTimeouts)
	spec := pair()
	for i := range 5 {
		spec.Workers = append(spec.Workers, talossim.NodeSpec{Address: fmt.Sprintf("127.0.1.%d", 22+i)})
	}
	cluster, id := r.onboard(spec)
	for _, worker := range cluster.Workers() {
		worker.SetFault(talossim.Fault{HangMethods: []string{"Version"}})
	}
	const version = "/machine.MachineService/Version"
	before := r.Fleet.Calls()[version]

	run := r.Member.Begin(harness.SyncPath(id))

	r.Eventually("all hanging nodes are asked", func() bool { return r.Fleet.Calls()[version]-before > len(cluster.Workers()) })
	for _, worker := range cluster.Workers() {
		worker.SetFault(healthy)
	}
	assert.Equal(t, counts{"created": 7}, r.Member.Await(run.ID).Outcomes())
}

func TestAClusterThatIsNotBootstrappedSyncsThoughEtcdHangs(t *testing.T) {
	r := newRack(t)
	spec := pair()
	spec.NotBootstrapped = true
	cluster, id := r.onboard(spec)

	assert.Equal(t, counts{"created": 2}, r.sync(id))
	assert.Equal(t, "degraded", r.Member.Cluster(id).Status)
	assertFinding(t, r.Member.Cluster(id), "etcd")

	cluster.Bootstrap()
	assert.Equal(t, counts{"already_here": 2}, r.sync(id))
	assert.Equal(t, "ready", r.Member.Cluster(id).Status)
}

func TestNodesRegisteredWithOrWithoutTheirDomainAreMatched(t *testing.T) {
	for _, fqdn := range []bool{false, true} {
		t.Run(fmt.Sprint("with domain ", fqdn), func(t *testing.T) {
			r := newRack(t)
			spec := pair()
			spec.RegisterWithFQDN = fqdn
			spec.ControlPlanes[0].Hostname, spec.Workers[0].Hostname = "one.example.test", "two.example.test"
			_, id := r.onboard(spec)
			r.scan()

			assert.Equal(t, counts{"assigned": 2}, r.sync(id))
			assert.Equal(t, counts{"unchanged": 2}, r.scan())
			assert.Equal(t, "ready", r.Member.Cluster(id).Status)
		})
	}
}
