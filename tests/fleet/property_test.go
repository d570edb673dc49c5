package fleet_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

var fleetSeeds = flag.Uint64("fleet.seeds", 8, "how many seeded histories the property test plays")

// The addresses are few, so that machines often take each other's.
var worldNetworks = []string{"127.60.1.0/29", "127.60.2.0/29"}

const (
	worldSteps    = 60
	worldMaxNodes = 9
)

// world plays a random history on a simulated fleet, and remembers what must still be true.
type world struct {
	*testing.T
	h      *harness.Harness
	random *rand.Rand

	networks []string
	clusters map[*talossim.Cluster]string
	order    []*talossim.Cluster
	nodes    []*talossim.Node
	down     map[*talossim.Node]bool
	// notes maps each note to the MAC that its record had, if any, when it was written.
	notes map[string]string
}

func TestNoMachineIsLostOrDoubledAndNoNoteOverwritten(t *testing.T) {
	t.Parallel()

	for seed := range *fleetSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()

			w := newWorld(t, seed)
			events := []func(){w.boot, w.boot, w.move, w.swap, w.outage, w.join, w.note, w.scan, w.scan, w.scan, w.sync}

			for range worldSteps {
				pick(w, events)()
				w.checkRecords()
			}

			w.settle()
		})
	}
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		T: t, h: harness.New(t), random: rand.New(rand.NewPCG(seed, 0)),
		clusters: map[*talossim.Cluster]string{}, down: map[*talossim.Node]bool{}, notes: map[string]string{},
	}

	for _, cidr := range worldNetworks {
		w.networks = append(w.networks, w.h.Member.AddNetwork(cidr))
	}

	for _, name := range []string{"east", "west"} {
		cluster, err := w.h.Fleet.AddCluster(talossim.ClusterSpec{Name: name, ControlPlanes: []talossim.NodeSpec{{Address: w.vacantAddress()}}})
		require.NoError(t, err)

		talosconfig, err := talossim.Talosconfig(cluster)
		require.NoError(t, err)

		w.clusters[cluster] = w.h.Member.Onboard(talosconfig)
		w.order = append(w.order, cluster)
		w.nodes = append(w.nodes, cluster.Nodes()...)
	}

	return w
}

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

func (w *world) vacantAddress() string {
	for {
		address := fmt.Sprintf("127.60.%d.%d", 1+w.random.IntN(2), 1+w.random.IntN(6))
		if !slices.ContainsFunc(w.nodes, func(node *talossim.Node) bool { return node.Address() == address }) {
			return address
		}
	}
}

func (w *world) boot() {
	if len(w.nodes) == worldMaxNodes {
		return
	}

	uuid := pick(w, []string{"", "", "", talossim.ZeroUUID, "5a1e0c52-7d0b-4f6e-9c1a-2b8d4e6f7a90"})
	node, err := w.h.Fleet.AddNode(talossim.NodeSpec{Address: w.vacantAddress(), UUID: uuid})
	require.NoError(w, err)

	w.nodes = append(w.nodes, node)
	w.Log("boot", node.Address(), node.UUID(), node.MACs())
}

func (w *world) move() {
	node, address := pick(w, w.nodes), w.vacantAddress()
	w.Log("move", node.Address(), address)
	require.NoError(w, node.Move(address))
}

func (w *world) swap() {
	if a, b := pick(w, w.nodes), pick(w, w.nodes); a != b {
		w.Log("swap", a.Address(), b.Address())
		require.NoError(w, w.h.Fleet.Swap(a, b))
	}
}

func (w *world) outage() {
	node := pick(w, w.nodes)
	w.down[node] = !w.down[node]
	w.Log("down", node.Address(), w.down[node])
	node.SetFault(talossim.Fault{Down: w.down[node]})
}

func (w *world) join() {
	if node, cluster := pick(w, w.nodes), pick(w, w.order); node.Cluster() == nil && !w.down[node] {
		require.NoError(w, cluster.Join(node, pick(w, []talossim.Role{talossim.Worker, talossim.ControlPlane}), ""))
		w.Log("join", node.Address(), node.Hostname())
	}
}

func (w *world) note() {
	machines := w.h.Member.Machines()
	if len(machines) == 0 {
		return
	}

	machine, note := pick(w, machines), fmt.Sprintf("<note %d>", len(w.notes))
	w.h.Member.Update(collections.Machines, machine.ID, harness.Fields{collections.FieldNotes: machine.Notes + note})

	w.notes[note] = strings.Join(machine.MACs, " ")
	w.Log("note", machine.Address, note)
}

func (w *world) scan() {
	before := w.h.Member.Machines()
	w.Log("scan", w.h.Member.Scan(pick(w, w.networks)).Results)

	after := w.h.Member.Machines()
	for _, machine := range before {
		require.True(w, slices.ContainsFunc(after, func(m harness.Machine) bool { return m.ID == machine.ID }), "a scan deleted %+v", machine)
	}
}

// sync may fail, since the control planes may be down or have moved.
func (w *world) sync() {
	run := w.h.Member.Finish(harness.SyncPath(w.clusters[pick(w, w.order)]))
	w.Log("sync", run.Results, run.Error)
}

// checkRecords holds after every event.
func (w *world) checkRecords() {
	machines := w.h.Member.Machines()
	owners := map[string]string{}

	for _, machine := range machines {
		for _, mac := range machine.MACs {
			require.Empty(w, owners[mac], "two records have the MAC %s", mac)
			owners[mac] = machine.ID
		}
	}

	for note, macs := range w.notes {
		holders := slices.DeleteFunc(slices.Clone(machines), func(m harness.Machine) bool { return !strings.Contains(m.Notes, note) })
		require.Len(w, holders, 1, "records with %s", note)

		if macs != "" {
			require.Equal(w, macs, strings.Join(holders[0].MACs, " "), "%s passed to other hardware", note)
		}
	}
}

// settle brings everything up, and requires that a round of runs finds the truth.
func (w *world) settle() {
	for _, node := range w.nodes {
		node.SetFault(talossim.Fault{})
	}

	for cluster, id := range w.clusters {
		w.h.Member.Update(collections.Clusters, id, harness.Fields{collections.FieldEndpoints: []string{cluster.ControlPlanes()[0].Address()}})
	}

	// A certificate keeps old addresses, so a move between networks may take a scan of each, then another.
	for range 2 {
		for _, network := range w.networks {
			w.Log("last scan", w.h.Member.Scan(network).Results)
		}

		for _, cluster := range w.order {
			w.Log("last sync", w.h.Member.Sync(w.clusters[cluster]).Results)
		}
	}

	w.checkRecords()
	require.Len(w, w.h.Member.Machines(), len(w.nodes))

	for _, node := range w.nodes {
		machine := w.h.Member.MachineAt(node.Address())
		require.Equal(w, node.MACs(), machine.MACs)
		require.Equal(w, node.Hostname(), machine.Hostname)
		require.Equal(w, w.clusters[node.Cluster()], machine.Cluster, "the cluster of %s", node.Address())
		require.NotEqual(w, "unreachable", machine.Lifecycle)
	}
}
