package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

func TestAReplacementTakesTheContextWithTheClustersCA(t *testing.T) {
	r := newRack(t)
	prod := r.BootCluster(pair())
	renamed := r.Member.Onboard(r.Talosconfig(prod))
	_, err := r.App.DB().NewQuery("UPDATE clusters SET context = 'staging'").Execute() // as another file named it
	require.NoError(t, err)
	file, err := talossim.Talosconfig(r.BootCluster(talossim.ClusterSpec{Name: "staging", ControlPlanes: harness.Nodes(spot1)}), prod)
	require.NoError(t, err)

	r.Member.Update(collections.Clusters, renamed, fields{"talosconfig": string(file)})

	assert.Equal(t, "prod", harness.Get[struct{ Context string }](r.Member, collections.Clusters, renamed).Context)
}

func TestPuttingTheRightTalosconfigBackLeavesNoStrangers(t *testing.T) {
	for name, forget := range map[string]bool{"remembered": false, "swapped by an earlier release": true} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			right := r.Talosconfig(r.BootCluster(trio(worker1)))
			wrong := r.Talosconfig(r.BootCluster(talossim.ClusterSpec{Name: "staging", ControlPlanes: harness.Nodes(spot1), Workers: harness.Nodes(annexSpot)}))
			cluster := r.Member.Onboard(right, fields{"endpoints": []string{cp2}})
			r.sync(cluster)
			before, worker := r.Member.Cluster(cluster), r.annotate(worker1)

			r.Member.Update(collections.Clusters, cluster, fields{"talosconfig": string(wrong)})
			require.Equal(t, counts{"created": 2, "missing": 4}, r.sync(cluster))
			if forget {
				_, err := r.App.DB().NewQuery("UPDATE clusters SET former_cas = NULL").Execute()
				require.NoError(t, err)
			}
			r.Member.Update(collections.Clusters, cluster, fields{"talosconfig": string(right)})

			assert.Equal(t, counts{"already_here": 4}, r.sync(cluster))
			after := r.Member.Cluster(cluster)
			assert.Equal(t, "ready", after.Status)
			assert.Equal(t, undated(worker), undated(r.Member.Machine(worker.ID)))
			assert.Equal(t, "unassigned", r.Member.MachineAt(spot1).Status)
			assert.Len(t, r.Admin.Machines(), 5, "the stranger in no network is gone")
			if !forget {
				assert.Equal(t, before.Endpoints, after.Endpoints)
			}
		})
	}
}
