// Package fleet_test holds scans and syncs to their rules, from outside: through the REST API
// on one side and the simulated fleet's sockets on the other.
package fleet_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const (
	rackCIDR  = "127.0.1.0/27"
	annexCIDR = "127.0.2.0/27"

	// Addresses in the rack. The VIP sorts first, which is when it gets mistaken for a node.
	vip                    = "127.0.1.8"
	cp1, cp2, cp3          = "127.0.1.11", "127.0.1.12", "127.0.1.13"
	worker1, worker2       = "127.0.1.21", "127.0.1.22"
	spot1, spot2, lastSpot = "127.0.1.1", "127.0.1.2", "127.0.1.30"

	annexSpot = "127.0.2.1"
	talosPort = ":50000"

	someUUID = "4c4c4544-0042-3510-8056-b4c04f4b3732"
	note     = "rack 4, ask before rebooting"
)

var (
	talosVersions = []string{"v1.8.4", "v1.9.6", "v1.10.9", "v1.11.6", "v1.12.6", "v1.13.9", "v1.14.0"}
	down          = talossim.Fault{Down: true}
	healthy       = talossim.Fault{}
)

type (
	counts = harness.Counts
	fields = harness.Fields
)

// rack is a server on which a member has defined one network.
type rack struct {
	*harness.Harness
	network string
}

func newRack(t *testing.T, options ...func(*jobs.Config)) rack {
	t.Helper()
	t.Parallel()

	h := harness.New(t, options...)

	return rack{Harness: h, network: h.Member.AddNetwork(rackCIDR)}
}

func (r rack) scan() counts { return r.Member.Scan(r.network).Outcomes() }

func (r rack) sync(cluster string) counts { return r.Member.Sync(cluster).Outcomes() }

// annotate writes a note and a label on the machine at an address, and returns it.
func (r rack) annotate(address string) harness.Machine {
	r.Admin.Update(collections.Machines, r.Admin.MachineAt(address).ID, fields{
		collections.FieldNotes: note, collections.FieldLabels: map[string]string{"rack": "4"},
	})

	return r.Admin.MachineAt(address)
}

// onboard boots a cluster and has the member save its talosconfig.
func (r rack) onboard(spec talossim.ClusterSpec, talosconfig ...talossim.TalosconfigSpec) (*talossim.Cluster, string) {
	cluster := r.BootCluster(spec)

	return cluster, r.Member.Onboard(r.Talosconfig(cluster, talosconfig...))
}

// pair is a control plane and a worker.
func pair() talossim.ClusterSpec {
	return talossim.ClusterSpec{Name: "prod", ControlPlanes: harness.Nodes(cp1), Workers: harness.Nodes(worker1)}
}

// trio is three control planes, and workers if given.
func trio(workers ...string) talossim.ClusterSpec {
	return talossim.ClusterSpec{Name: "prod", ControlPlanes: harness.Nodes(cp1, cp2, cp3), Workers: harness.Nodes(workers...)}
}

// byAddress gives one field of every machine. Machines at one address show joined by "+".
func (r rack) byAddress(field func(harness.Machine) string) map[string]string {
	values := map[string]string{}
	for _, machine := range r.Admin.Machines() {
		if _, taken := values[machine.Address]; taken {
			values[machine.Address] += "+"
		}
		values[machine.Address] += field(machine)
	}

	return values
}

func idOf(m harness.Machine) string        { return m.ID }
func lifecycleOf(m harness.Machine) string { return m.Lifecycle }
func statusOf(m harness.Machine) string    { return m.Status }
func roleOf(m harness.Machine) string      { return m.Role }

// undated leaves out the times that every sighting moves.
func undated(m harness.Machine) harness.Machine {
	m.Updated, m.LastSeen = "", ""

	return m
}

// assertFinding checks that some finding's message matches a pattern, ignoring case.
func assertFinding(t *testing.T, cluster harness.Cluster, pattern string) {
	t.Helper()

	var messages []string
	for _, finding := range cluster.Findings {
		assert.NotEmpty(t, finding.Code)
		assert.NotEmpty(t, finding.Remedy, finding.Code)
		messages = append(messages, finding.Message)
	}
	assert.Regexp(t, "(?i)"+pattern, strings.Join(messages, "\n"))
}
