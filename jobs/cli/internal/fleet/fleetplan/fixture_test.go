package fleetplan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
)

const tierBody = "machine:\n  nodeLabels:\n    tier: gold\n"

// Fragments of fleet files.
const (
	tierPatch = "patches: [{name: tier, body: {machine: {nodeLabels: {tier: gold}}}}]"
	cp1       = "{hostname: cp-1, role: controlplane}"
	w1        = "{hostname: w-1, role: worker}"
	w2        = "{hostname: w-2, role: worker}"
	blank1    = "{address: 192.0.2.21, role: worker}"
	blank2    = "{address: 192.0.2.22, role: worker}"
)

func prod(keys ...string) string       { return "clusters: [{name: prod, " + strings.Join(keys, ", ") + "}]" }
func members(entries ...string) string { return "members: [" + strings.Join(entries, ", ") + "]" }

// nameAndID gives a record its name as its id.
func nameAndID(name string) client.Named {
	return client.Named{Record: client.Record{ID: name}, Name: name}
}

func mine(name string) owned {
	return owned{Named: nameAndID(name), Owner: "owner", Access: collections.LevelOwner}
}

// newFleet is what its owner sees of the network rack and the protected cluster prod.
// The machines are prod's cp-1, w-1 and w-2, and two blank ones that share a serial.
func newFleet() *Fleet {
	f := &Fleet{
		users: []user{
			{Named: nameAndID("owner"), Email: "owner@example.com", Role: collections.RoleMember},
			{Named: nameAndID("admin"), Email: "admin@example.com", Role: collections.RoleAdmin},
			{Named: nameAndID("viewer"), Email: "viewer@example.com", Role: collections.RoleViewer},
		},
		networks: []network{{owned: mine("rack"), CIDR: "192.0.2.0/24", Port: 50000}},
		clusters: []cluster{{owned: mine("prod"), Protected: true, CAFingerprint: "ca", KubernetesVersion: "v1.33.2", LastSynced: "1"}},
	}
	f.me = f.users[0]

	for i, hostname := range []string{"cp-1", "w-1", "w-2"} {
		f.machines = append(f.machines, machine{
			Record: client.Record{ID: hostname}, Network: "rack", Cluster: "prod", Address: fmt.Sprint("192.0.2.", i+1), Hostname: hostname,
			Role: collections.Worker, Status: collections.Ready, Lifecycle: collections.Provisioned, TalosVersion: "v1.11.5",
		})
	}
	f.machines[0].Role = collections.ControlPlane
	for i, id := range []string{"blank-1", "blank-2"} {
		f.machines = append(f.machines, machine{
			Record: client.Record{ID: id}, Network: "rack", Address: fmt.Sprint("192.0.2.", i+21), Serial: "twin",
			Lifecycle: collections.Maintenance, TalosVersion: "v1.11.5",
		})
	}

	return f
}

func (f *Fleet) machine(id string) *machine {
	return &f.machines[slices.IndexFunc(f.machines, func(m machine) bool { return m.ID == id })]
}

func (f *Fleet) addIntent(id string, kind intent.Kind, state intent.State, machineIDs ...string) *intentRecord {
	f.intents = append(f.intents, intentRecord{Record: client.Record{ID: id}, Kind: kind, State: state, Cluster: "prod", Machines: machineIDs})

	return &f.intents[len(f.intents)-1]
}

func (f *Fleet) addTierPatch() {
	f.patches = append(f.patches, patch{Named: nameAndID("tier"), Cluster: "prod", Body: tierBody, Updated: "5"})
}

// given returns a new fleet after setup, which may be nil.
func given(setup func(*Fleet)) *Fleet {
	f := newFleet()
	if setup != nil {
		setup(f)
	}

	return f
}

func decideText(f *Fleet, text string, options Options) (*Plan, error) {
	file, err := fleetfile.ReadFrom(strings.NewReader(text), "file", ".")
	if err != nil {
		return nil, err
	}

	return Decide(f, file, options)
}

func mustDecide(t *testing.T, f *Fleet, text string, options Options) *Plan {
	t.Helper()
	plan, err := decideText(f, text, options)
	require.NoError(t, err)

	return plan
}

func titles(plan *Plan) (lines []string) {
	for _, change := range plan.Changes {
		lines = append(lines, fmt.Sprint(change.Action, " ", change.Kind, " ", change.Name))
	}

	return lines
}

// sent returns a field of a change as the server would get it.
func sent(t *testing.T, change *Change, field string) string {
	t.Helper()
	raw, err := json.Marshal(change.fields[field])
	require.NoError(t, err)

	return string(raw)
}

// store writes a plan's changes into the fleet, with the effects that a new intent has on the server.
// A new record's id is "new" and its index in the plan.
func (f *Fleet) store(t *testing.T, plan *Plan) {
	t.Helper()
	for i, change := range plan.Changes {
		if change.ID == "" {
			change.ID = fmt.Sprint("new", i)
		}
		switch change.collection {
		case collections.Teams:
			storeIn(t, &f.teams, change, team{owned: mine(change.ID)}, func(r team) string { return r.ID })
		case collections.Networks:
			storeIn(t, &f.networks, change, network{owned: mine(change.ID), Port: 50000}, func(r network) string { return r.ID })
		case collections.Clusters:
			storeIn(t, &f.clusters, change, cluster{owned: mine(change.ID), Protected: true}, func(r cluster) string { return r.ID })
		case collections.Shares:
			storeIn(t, &f.shares, change, share{Record: client.Record{ID: change.ID}}, func(r share) string { return r.ID })
		case collections.Patches:
			storeIn(t, &f.patches, change, patch{Named: nameAndID(change.ID)}, func(r patch) string { return r.ID })
		case collections.Intents:
			f.storeIntent(t, change)
		}
	}
}

func (f *Fleet) storeIntent(t *testing.T, change *Change) {
	t.Helper()
	r := f.addIntent(change.ID, "", intent.Pending)
	require.NoError(t, json.Unmarshal(marshalFields(t, change), r))

	var joining []intent.NewMember
	switch params := change.fields[collections.FieldParams].(type) {
	case intent.CreateClusterParams:
		joining = params.Machines
	case intent.NewNode:
		joining = []intent.NewMember{{Machine: r.Machine, NewNode: params}}
	case intent.RemoveNodeParams:
		r.Machines, f.machine(r.Machine).Status = []string{r.Machine}, collections.Leaving
	}
	for _, member := range joining {
		m := f.machine(member.Machine)
		r.Machines, m.Cluster, m.Role, m.Status = append(r.Machines, m.ID), r.Cluster, member.Role, collections.Pending
	}
}

func storeIn[T any](t *testing.T, records *[]T, change *Change, defaults T, id func(T) string) {
	t.Helper()
	if change.Action == Create {
		*records = append(*records, defaults)
	}
	i := slices.IndexFunc(*records, func(record T) bool { return id(record) == change.ID })
	if change.Action == Delete {
		*records = slices.Delete(*records, i, i+1)
	} else {
		require.NoError(t, json.Unmarshal(marshalFields(t, change), &(*records)[i]))
	}
}

func marshalFields(t *testing.T, change *Change) []byte {
	t.Helper()
	raw, err := json.Marshal(change.fields)
	require.NoError(t, err)

	return raw
}
