package fleet_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

// findingCodes syncs a cluster and returns the codes of its findings, each of which must have a remedy.
func (r rack) findingCodes(t *testing.T, id string) []string {
	t.Helper()
	r.sync(id)

	var codes []string
	for _, finding := range r.Member.Cluster(id).Findings {
		assert.NotEmpty(t, finding.Message, finding.Code)
		assert.NotEmpty(t, finding.Remedy, finding.Code)
		codes = append(codes, finding.Code)
	}

	return codes
}

// These faults depend on what a sync reads or loads. The tables in clustersync have every finding.
func TestEachFaultHasItsFindingsAndAHealthyClusterNone(t *testing.T) {
	type scene struct {
		*testing.T
		rack
		cluster        *talossim.Cluster
		lastCP, worker *talossim.Node
	}

	for name, tc := range map[string]struct {
		fault func(scene)
		want  []string
	}{
		"no leader": {func(s scene) { s.cluster.SetEtcdLeaderless(true) }, []string{"etcd_no_leader", "etcd_unreadable"}},
		"alarm":     {func(s scene) { s.lastCP.SetFault(talossim.Fault{EtcdNoSpace: true}) }, []string{"etcd_alarm"}},
		"control plane reset without leaving etcd": {
			func(s scene) { s.lastCP.ResetWith(talossim.ResetSpec{StayInEtcd: true, DeleteKubernetesNode: true}) },
			[]string{"etcd_stale_member", "endpoint_dead"},
		},
		"blank twin": {
			func(s scene) { s.BootSpec(talossim.NodeSpec{Address: spot1, UUID: s.worker.UUID()}); s.scan() }, []string{"duplicate_uuid"},
		},
		"firewalled endpoint": {func(s scene) { s.Dialer.Fail(syscall.ECONNREFUSED, cp3+talosPort) }, []string{"endpoint_dead"}},
		"staged config":       {func(s scene) { require.NoError(s, s.worker.StageConfig()) }, []string{"config_staged"}},
		"config withheld": {
			func(s scene) {
				s.worker.SetFault(talossim.Fault{DeniedResources: []string{"MachineConfigs.config.talos.dev"}})
			},
			[]string{"node_unread"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			cluster, id := r.onboard(trio(worker1))
			require.Empty(t, r.findingCodes(t, id))

			tc.fault(scene{t, r, cluster, cluster.ControlPlanes()[2], cluster.Workers()[0]})

			assert.ElementsMatch(t, tc.want, r.findingCodes(t, id), "%+v", r.Member.Cluster(id).Findings)
		})
	}
}

func TestALargeHealthyClusterHasNoFinding(t *testing.T) {
	r := newRack(t)
	spec := trio()
	spec.Workers = make([]talossim.NodeSpec, 97)
	_, id := r.onboard(spec)

	assert.Empty(t, r.findingCodes(t, id))
}
