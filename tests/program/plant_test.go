//go:build linux

package program_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

const plantMembers, plantBlanks = 3, 6

// plant is a server process, and a fleet in this process that a test can change.
type plant struct {
	server
	dir, cidr        string
	user             client
	network, cluster string

	fleet           *talossim.Fleet
	members, blanks []*talossim.Node
	stirs           int
}

// newPlant has onboarded its cluster, and neither scanned nor synced.
func newPlant(t *testing.T, dir string) *plant {
	t.Helper()
	// Labs choose addresses from 127.64.0.0 on.
	subnet := fmt.Sprintf("127.%d.%d.", 40+rand.IntN(16), rand.IntN(256))
	p := &plant{dir: dir, cidr: subnet + "0/28", fleet: talossim.New(talossim.Config{Listen: true})}
	t.Cleanup(p.fleet.Close)

	specs := make([]talossim.NodeSpec, plantMembers+plantBlanks)
	for i := range specs {
		specs[i].Address = fmt.Sprint(subnet, i+1)
	}
	cluster, err := p.fleet.AddCluster(talossim.ClusterSpec{Name: "prod", ControlPlanes: specs[:1], Workers: specs[1:plantMembers]})
	require.NoError(t, err)
	p.members = cluster.Nodes()
	for _, spec := range specs[plantMembers:] {
		node, err := p.fleet.AddNode(spec)
		require.NoError(t, err)
		p.blanks = append(p.blanks, node)
	}
	talosconfig, err := talossim.Talosconfig(cluster)
	require.NoError(t, err)

	p.serve(t)
	p.user = p.setUp()
	p.network = p.user.create("networks", record{"name": "rack", "cidr": p.cidr})
	p.cluster = p.user.create("clusters", record{"name": "prod", "talosconfig": string(talosconfig)})
	return p
}

func (p *plant) serve(t *testing.T) {
	t.Helper()
	p.server = startServer(t, p.dir, "--allow-targets", p.cidr, "--rate-limits=false", "--call-timeout", "2m")
	p.user.url = p.url
}

func (p *plant) dataDir() string  { return filepath.Join(p.dir, "pb_data") }
func (p *plant) scanPath() string { return "networks/" + p.network + "/scan" }
func (p *plant) syncPath() string { return "clusters/" + p.cluster + "/sync" }

// stir gives the next scan and the next sync something to write.
func (p *plant) stir() {
	p.t.Helper()
	p.stirs++
	order := rand.Perm(plantBlanks)
	for i := 0; i < plantBlanks; i += 2 {
		require.NoError(p.t, p.fleet.Swap(p.blanks[order[i]], p.blanks[order[i+1]]))
	}
	for _, node := range p.members {
		require.NoError(p.t, node.SetVersion(fmt.Sprintf("v1.13.%d", p.stirs%10)))
	}
}

func (p *plant) describeNetwork(text string) (int, []byte) {
	p.t.Helper()
	return p.user.request(http.MethodPatch, "/api/collections/networks/records/"+p.network, record{"description": text})
}

// requireCaughtUp scans and syncs, and requires one true record of each node.
func (p *plant) requireCaughtUp() {
	p.t.Helper()
	p.user.finish(p.scanPath())
	p.user.finish(p.syncPath())

	var want, got []string
	for _, node := range p.nodes() {
		want = append(want, node.UUID()+" "+node.Address()+" "+node.Version())
	}
	for _, machine := range p.user.list("machines") {
		got = append(got, machine.text("uuid")+" "+machine.text("address")+" "+machine.text("talos_version"))
	}
	require.ElementsMatch(p.t, want, got)
	require.Equal(p.t, []string{"ready"}, column(p.user.list("clusters"), "status"))
}

// holdNodes keeps every call waiting until release.
func (p *plant) holdNodes() (release func()) {
	set := func(fault talossim.Fault) {
		for _, node := range p.nodes() {
			node.SetFault(fault)
		}
	}
	set(talossim.Fault{Hang: true})
	return func() { set(talossim.Fault{}) }
}

func (p *plant) nodes() []*talossim.Node { return slices.Concat(p.members, p.blanks) }
