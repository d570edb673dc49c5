package harness

import (
	"maps"
	"net/http"
	"slices"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
)

func (u *User) createWith(collection string, fields Fields, more []Fields) string {
	u.h.t.Helper()

	for _, extra := range more {
		maps.Copy(fields, extra)
	}

	return u.Create(collection, fields)
}

// AddNetwork defines a network and returns its id.
func (u *User) AddNetwork(cidr string, more ...Fields) string {
	u.h.t.Helper()

	return u.createWith(collections.Networks, Fields{
		collections.FieldName: "network-" + core.GenerateDefaultRandomId(), collections.FieldCIDR: cidr,
	}, more)
}

// AddMachine adds a machine by hand and returns its id.
func (u *User) AddMachine(network, address string, more ...Fields) string {
	u.h.t.Helper()

	return u.createWith(collections.Machines, Fields{collections.FieldNetwork: network, collections.FieldAddress: address}, more)
}

// Onboard saves a talosconfig as a new cluster and returns its id. It does not sync.
func (u *User) Onboard(talosconfig []byte, more ...Fields) string {
	u.h.t.Helper()

	return u.createWith(collections.Clusters, Fields{
		collections.FieldName: "cluster-" + core.GenerateDefaultRandomId(), collections.FieldTalosconfig: string(talosconfig),
	}, more)
}

// Share gives another user a level of access. The field is collections.FieldNetwork or FieldCluster.
func (u *User) Share(field, id string, with *User, level string) string {
	u.h.t.Helper()

	return u.Create(collections.Shares, Fields{field: id, collections.FieldUser: with.ID, collections.FieldLevel: level})
}

// Release takes a machine out of its cluster.
func (u *User) Release(machine string) {
	u.h.t.Helper()
	u.Do(http.MethodPost, "/api/talos/machines/"+machine+"/release", nil).Into(nil)
}

// ScanPath is the route that scans a network.
func ScanPath(network string) string { return "/api/talos/networks/" + network + "/scan" }

// SyncPath is the route that syncs a cluster.
func SyncPath(cluster string) string { return "/api/talos/clusters/" + cluster + "/sync" }

// Begin starts or joins the run of a route, and returns it at once.
func (u *User) Begin(path string) Run {
	u.h.t.Helper()

	var run Run
	u.Do(http.MethodPost, path, nil).Into(&run)

	return run
}

// Finish starts or joins the run of a route, and returns it once it is done or has failed.
func (u *User) Finish(path string) Run {
	u.h.t.Helper()

	return u.Begin(path + "?wait=true")
}

// Await returns a run once it is done or has failed.
func (u *User) Await(run string) Run {
	u.h.t.Helper()
	u.h.Eventually("the run ends", func() bool { return u.Run(run).State != string(collections.RunRunning) })

	return u.Run(run)
}

// Scan scans a network, and requires that the run succeeds.
func (u *User) Scan(network string) Run {
	u.h.t.Helper()

	return u.succeed(ScanPath(network))
}

// Sync syncs a cluster, and requires that the run succeeds.
func (u *User) Sync(cluster string) Run {
	u.h.t.Helper()

	return u.succeed(SyncPath(cluster))
}

func (u *User) succeed(path string) Run {
	u.h.t.Helper()

	run := u.Finish(path)
	require.EqualValues(u.h.t, collections.RunDone, run.State, "%s: %s", path, run.Error)

	return run
}

// Network reads a network.
func (u *User) Network(id string) Network { return Get[Network](u, collections.Networks, id) }

// Cluster reads a cluster.
func (u *User) Cluster(id string) Cluster { return Get[Cluster](u, collections.Clusters, id) }

// Machine reads a machine.
func (u *User) Machine(id string) Machine { return Get[Machine](u, collections.Machines, id) }

// Run reads a run.
func (u *User) Run(id string) Run { return Get[Run](u, collections.Runs, id) }

// Machines lists the machines that the user may see, oldest first.
func (u *User) Machines() []Machine { return List[Machine](u, collections.Machines) }

// Runs lists the runs that the user may see, oldest first.
func (u *User) Runs() []Run { return List[Run](u, collections.Runs) }

// MachineAt returns the machine with that address, and requires that there is exactly one.
func (u *User) MachineAt(address string) Machine {
	u.h.t.Helper()

	found := slices.DeleteFunc(u.Machines(), func(m Machine) bool { return m.Address != address })
	require.Len(u.h.t, found, 1, "machines at %s", address)

	return found[0]
}
