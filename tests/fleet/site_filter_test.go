package fleet_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/tests/internal/harness"
)

func TestGetAndExportFindTheMachinesOfALargeSite(t *testing.T) {
	r := newRack(t)
	networks := make([]string, 150) // their ids would not fit in a filter
	for i := range networks {
		networks[i] = r.Member.AddNetwork(fmt.Sprintf("127.9.%d.0/24", i), fields{"site": "oslo"})
	}
	bergen := r.Member.AddNetwork("127.8.0.0/24", fields{"site": "bergen"})
	hidden := r.Admin.AddNetwork("127.7.0.0/24", fields{"site": "oslo"})
	shared := r.Member.Create(collections.Clusters, fields{"name": "shared", "site": "oslo"})
	secret := r.Admin.Create(collections.Clusters, fields{"name": "secret", "site": "oslo"})
	for _, m := range []struct{ network, address, cluster string }{
		{r.network, spot1, ""},
		{hidden, "127.7.0.1", shared},
		{hidden, "127.7.0.2", secret},
		{bergen, "127.8.0.1", secret},
		{networks[0], "127.9.0.1", secret},
		{networks[1], "127.9.1.1", shared},
		{networks[149], "127.9.149.1", ""},
	} {
		machine, err := collections.FindMachine(r.App, r.Admin.AddMachine(m.network, m.address))
		require.NoError(t, err)
		machine.Set(collections.FieldCluster, m.cluster)
		require.NoError(t, r.App.Save(machine))
	}

	addresses := func(machines []harness.Machine) (all []string) {
		for _, machine := range machines {
			all = append(all, machine.Address)
		}

		return all
	}
	for _, tc := range []struct{ flags, want []string }{
		{[]string{"--site", "oslo"}, []string{"127.7.0.1", "127.9.0.1", "127.9.1.1", "127.9.149.1"}},
		{[]string{"--site", "oslo", "--site", "bergen", "--search", ".0.1"}, []string{"127.7.0.1", "127.8.0.1", "127.9.0.1"}},
		{[]string{"--site", "nowhere"}, nil},
	} {
		var listed struct{ Machines []harness.Machine }
		r.Member.Command(append([]string{"get", "machines", "-o", "json"}, tc.flags...)...).Into(&listed)
		assert.Equal(t, tc.want, addresses(listed.Machines), tc.flags)

		var exported []harness.Machine
		r.Member.Command(append([]string{"export", "--machines", "-o", "json"}, tc.flags...)...).Into(&exported)
		assert.Equal(t, tc.want, addresses(exported), tc.flags)
	}

	intent := r.Member.Create(collections.Intents, fields{"kind": "etcd_snapshot", "cluster": shared})
	assert.Contains(t, r.Member.Command("get", "intents", "--site", "oslo").Stdout(), intent)
	assert.Contains(t, r.Member.Command("get", "intents", "--site", "bergen").Stderr(), "No intent matches.")
}
