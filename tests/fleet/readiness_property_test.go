package fleet_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const readinessSteps = 40

// weather plays outages on one cluster, and looks at it in every way that there is.
type weather struct {
	*testing.T
	rack
	random  *rand.Rand
	cluster string
	// talosconfig is a file, and is set if the cluster is at a site.
	talosconfig string

	nodes         []*talossim.Node
	dead, unready map[*talossim.Node]bool
}

func TestNoTwoViewsOfAMachinesReadinessDisagree(t *testing.T) {
	t.Parallel()

	for seed := range *fleetSeeds / 2 { // each step asks for seven views
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWeather(t, seed)
			events := []func(){w.outage, w.outage, w.blackout, w.sicken, w.mend, w.mend, w.look, w.look, w.read, w.reread, w.reread, w.audit}

			for step := range readinessSteps {
				events[w.random.IntN(len(events))]()
				if step == readinessSteps*3/4 && seed%2 == 0 {
					w.wipe()
				}
				w.compareViews()
			}
		})
	}
}

func newWeather(t *testing.T, seed uint64) *weather {
	w := &weather{
		T: t, rack: newRack(t), random: rand.New(rand.NewPCG(seed, 1)),
		dead: map[*talossim.Node]bool{}, unready: map[*talossim.Node]bool{},
	}
	simulated, id := w.onboard(trio(worker1, worker2))
	w.cluster, w.nodes = id, simulated.Nodes()
	w.sync(id)
	w.scan()

	if seed%4 == 3 {
		w.talosconfig = w.File(w.Talosconfig(simulated))
		w.Member.Update(collections.Networks, w.network, atEdge)
		w.Member.Update(collections.Clusters, id, atEdge)
	}

	return w
}

func (w *weather) someNode() *talossim.Node { return w.nodes[w.random.IntN(len(w.nodes))] }

func (w *weather) setDead(node *talossim.Node, dead bool) {
	w.Log("dead", node.Address(), dead)
	w.dead[node] = dead
	node.SetFault(talossim.Fault{Down: dead})
}

func (w *weather) outage() {
	node := w.someNode()
	w.setDead(node, !w.dead[node])
}

func (w *weather) blackout() {
	for _, node := range w.nodes {
		w.setDead(node, true)
	}
}

func (w *weather) sicken() {
	node := w.someNode()
	w.Log("not ready", node.Address())
	w.unready[node] = true
	node.SetReady(false)
}

func (w *weather) mend() {
	for _, node := range w.nodes {
		w.setDead(node, false)
		w.unready[node] = node.Cluster() == nil
		node.SetReady(true)
	}
}

func (w *weather) wipe() {
	worker := w.nodes[len(w.nodes)-1]
	w.Log("reset", worker.Address())
	w.unready[worker] = true
	worker.Reset()
}

func (w *weather) look() {
	w.Log("scan")
	if w.talosconfig == "" {
		w.scan()
	} else {
		w.Member.Command("scan", "--site", "edge").Into(nil)
	}
	for _, node := range w.nodes {
		if w.dead[node] || node.Cluster() == nil {
			require.Equal(w, "not_ready", w.Member.MachineAt(node.Address()).Status, "%s after a scan", node.Address())
		}
	}
}

// read syncs, which fails while no control plane is up.
func (w *weather) read() {
	args := []string{"sync", w.cluster}
	if w.talosconfig != "" {
		args = append(args, "--site", "edge", "--talosconfig", w.talosconfig)
	}
	err := w.Member.Command(args...).Err()
	w.Log("sync", err)
	if err == nil {
		w.requireTruth(w.nodes...)
	}
}

func (w *weather) reread() {
	node := w.someNode()
	answer := w.Member.Do(http.MethodPost, snapshotPath(w.Member.MachineAt(node.Address()).ID), nil)
	w.Log("refresh", node.Address(), answer.Status)
	if answer.Status == http.StatusOK {
		w.requireTruth(node)
	}
}

// requireTruth keeps the views from agreeing on something false. While any node is dead, it may take others' readiness with it.
func (w *weather) requireTruth(nodes ...*talossim.Node) {
	calm := !slices.ContainsFunc(w.nodes, func(node *talossim.Node) bool { return w.dead[node] })
	for _, node := range nodes {
		if status := w.Member.MachineAt(node.Address()).Status; w.dead[node] || w.unready[node] {
			require.Equal(w, "not_ready", status, node.Address())
		} else if calm {
			require.Equal(w, "ready", status, node.Address())
		}
	}
}

// audit is an event and not a view, since check syncs first.
func (w *weather) audit() {
	var report struct {
		OK       bool
		Clusters []struct {
			Synced bool
			Status string
		}
		Findings []collections.Finding
	}
	command := w.Member.Command("check", "-o", "json")
	w.Log("check", command.Err())
	require.NoError(w, json.Unmarshal([]byte(command.Stdout()), &report))

	if !report.Clusters[0].Synced {
		require.False(w, report.OK)

		return
	}
	var home []collections.Finding
	for _, concern := range overviewOf(w.Member).Attention {
		if concern.Code != "machine_unreachable" {
			home = append(home, concern.Finding)
		}
	}
	require.ElementsMatch(w, home, report.Findings)
	require.Equal(w, w.Member.Cluster(w.cluster).Status, report.Clusters[0].Status)
	require.Equal(w, !slices.ContainsFunc(w.Member.Machines(), func(m harness.Machine) bool { return m.Status != "ready" }), report.OK)
}

// compareViews holds after every event. Each view is reduced to the ids of the machines that it calls ready.
func (w *weather) compareViews() {
	machines := w.Member.Machines()
	require.Len(w, machines, len(w.nodes))

	var all, ready, silent []string
	idAt := map[string]string{}
	for _, machine := range machines {
		all, idAt[machine.Address] = append(all, machine.ID), machine.ID
		if machine.Status == "ready" {
			ready = append(ready, machine.ID)
			require.Equal(w, "provisioned", machine.Lifecycle, "%s is ready", machine.Address)
		}
		if machine.Lifecycle == "unreachable" {
			silent = append(silent, machine.ID)
		}
	}

	cluster := harness.Get[struct {
		Status   string
		Findings []collections.Finding
		Members  []struct {
			Machine         string
			Ready, Answered bool
		}
	}](w.Member, collections.Clusters, w.cluster)
	home := overviewOf(w.Member)

	views := map[string][]string{"members": nil, "findings": slices.Clone(all), "Home": slices.Clone(all)}
	for _, member := range cluster.Members {
		require.False(w, member.Answered && slices.Contains(silent, member.Machine), "an unreachable member answers")
		if member.Ready {
			views["members"] = append(views["members"], member.Machine)
		}
	}
	blame := func(view string, finding collections.Finding) {
		if finding.Severity != collections.SeverityInfo && finding.Code != "node_unread" {
			views[view] = slices.DeleteFunc(views[view], func(id string) bool { return id == finding.Machine })
		}
	}
	for _, finding := range cluster.Findings {
		blame("findings", finding)
	}
	for _, concern := range home.Attention {
		blame("Home", concern.Finding)
	}
	views["filter"], views["get"], views["export"] = w.filtered(), w.listed(), w.exported(idAt)

	for name, view := range views {
		require.ElementsMatch(w, ready, view, "the ready machines by their records, and by %s: %+v", name, cluster)
	}
	require.Equal(w, len(silent), home.Counts.ByLifecycle["unreachable"])
	if len(ready) < len(all) {
		require.Equal(w, "degraded", cluster.Status)
	}
	if cluster.Status == "degraded" {
		require.NotEmpty(w, home.Attention)
	}
}

func (w *weather) filtered() (ids []string) {
	var page struct{ Items []harness.Machine }
	w.Member.Do(http.MethodGet, harness.Records(collections.Machines)+"?filter=status='ready'", nil).Into(&page)
	for _, machine := range page.Items {
		ids = append(ids, machine.ID)
	}

	return ids
}

func (w *weather) listed() (ids []string) {
	var listing struct{ Machines []harness.Machine }
	w.Member.Command("get", "machines", "--status", "ready", "-o", "json").Into(&listing)
	for _, machine := range listing.Machines {
		ids = append(ids, machine.ID)
	}

	return ids
}

func (w *weather) exported(idAt map[string]string) (ids []string) {
	command := w.Member.Command("export", "--machines")
	require.NoError(w, command.Err())
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(command.Stdout(), "\ufeff"))).ReadAll()
	require.NoError(w, err)

	address, status := slices.Index(rows[0], "address"), slices.Index(rows[0], "status")
	for _, row := range rows[1:] {
		if row[status] == "ready" {
			ids = append(ids, idAt[row[address]])
		}
	}

	return ids
}
