package scan

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/talosx"
)

const (
	uuidA = "4c4c4544-0042-3510-8056-b4c04f4b3732"
	uuidB = "4c4c4544-0042-3510-8056-b4c04f4b3733"
	macA  = "b4:96:d8:05:d8:6a"
	macB  = "b4:96:d8:05:d8:6b"
)

var (
	rack      = network{ID: "rack", Prefix: netip.MustParsePrefix("127.0.1.0/27"), Port: 50000}
	elsewhere = inventory.Place{Network: "annex", Address: netip.MustParseAddr("127.0.2.1"), Port: rack.Port}
)

// spot is the nth address of the rack.
func spot(n byte) netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 1, n}) }

// A testHost returns the sightings of one node that has these addresses, and answers at each.
type testHost func(addresses ...netip.Addr) []Sighting

func sightings(host talosx.Host, addresses []netip.Addr) (seen []Sighting) {
	for _, address := range addresses {
		seen = append(seen, Sighting{Address: address, Host: host})
	}

	return seen
}

func blank(uuid, mac, serial string) testHost {
	return func(addresses ...netip.Addr) []Sighting {
		node := &talosx.Node{UUID: uuid, MACs: []string{mac}, Serial: serial, Addresses: addresses}

		return sightings(talosx.Host{Mode: talosx.Maintenance, Node: node}, addresses)
	}
}

func provisioned(issuer, name string) testHost {
	return func(addresses ...netip.Addr) []Sighting {
		certificate := talosx.Certificate{IssuerKeyID: issuer, CommonName: name, Addresses: addresses}

		return sightings(talosx.Host{Mode: talosx.Provisioned, Certificate: certificate}, addresses)
	}
}

// fakeStore keeps machines between scans, and names new ones m1, m2 and so on.
type fakeStore struct{ records }

func newStore() *fakeStore {
	s, created := &fakeStore{records{Network: rack}}, 0
	s.NewID = func() string {
		created++

		return fmt.Sprint("m", created)
	}

	return s
}

// scan decides, applies the changes, and returns the report as lines like "m1 moved 127.0.1.2".
func (s *fakeStore) scan(hosts ...[]Sighting) (report []string) {
	observation := Observation{Port: rack.Port}
	for _, seen := range hosts {
		observation.Sightings = append(observation.Sightings, seen...)
	}

	s.Sequence++
	changes, results := decide(s.records, observation)

	for _, change := range changes {
		machine := change.After
		machine.Probed = machine.Probed || change.Contact == inventory.Direct

		if change.Before == nil {
			s.Machines = append(s.Machines, &machine)
		} else {
			*change.Before = machine
		}
	}

	for _, result := range results {
		report = append(report, fmt.Sprint(result.Machine, " ", result.Outcome, " ", result.Address))
	}

	return report
}

// hostPairs are the ways in which a scan can tell two hosts apart.
var hostPairs = map[string][2]testHost{
	"a UUID":                             {blank(uuidA, macA, ""), blank(uuidB, macB, "")},
	"a certificate's name":               {provisioned("aa", "cp-1"), provisioned("aa", "cp-2")},
	"a certificate's issuer":             {provisioned("aa", "cp"), provisioned("bb", "cp")},
	"MACs, with a UUID of zeros":         withUUID("00000000-0000-0000-0000-000000000000"),
	"MACs, with a UUID of ones":          withUUID("ffffffff-ffff-ffff-ffff-ffffffffffff"),
	"MACs, with a vendor's default UUID": withUUID("03000200-0400-0500-0006-000700080009"),
	"MACs, with no UUID":                 withUUID(""),
	sharedUUID:                           withUUID(uuidA),
}

const sharedUUID = "MACs, with a shared UUID"

func withUUID(uuid string) [2]testHost {
	return [2]testHost{blank(uuid, macA, ""), blank(uuid, macB, "")}
}

func TestAKnownIdentityKeepsItsRecordAtAnyAddress(t *testing.T) {
	t.Parallel()

	for kind, pair := range hostPairs {
		a, b, s := pair[0], pair[1], newStore()

		assert.Equal(t, []string{"m1 new 127.0.1.1", "m2 new 127.0.1.2"}, s.scan(a(spot(1)), b(spot(2))), kind)
		assert.Equal(t, []string{"m1 unchanged 127.0.1.1", "m2 unchanged 127.0.1.2"}, s.scan(a(spot(1)), b(spot(2))), kind)
		assert.Equal(t, []string{"m2 moved 127.0.1.1", "m1 moved 127.0.1.2"}, s.scan(b(spot(1)), a(spot(2))), kind)
		assert.Equal(t, []string{"m2 unchanged 127.0.1.1", "m1 moved 127.0.1.30"}, s.scan(b(spot(1)), a(spot(30))), kind)
	}
}

func TestAnotherIdentityAtAKnownAddressDisplacesTheMachine(t *testing.T) {
	t.Parallel()

	pairs := map[string][2]testHost{"an overridden UUID": {blank(uuidA, macA, ""), blank(uuidB, macA, "")}}
	for kind, pair := range hostPairs {
		if kind != sharedUUID { // one UUID at one address is one machine with a new network card
			pairs[kind] = pair
		}
	}

	for kind, pair := range pairs {
		s, fresh := newStore(), newStore()
		s.scan(pair[0](spot(1)))
		fresh.scan(pair[1](spot(1)))
		old := *s.Machines[0]

		require.Equal(t, []string{"m2 new 127.0.1.1", "m1 unreachable 127.0.1.1"}, s.scan(pair[1](spot(1))), kind)
		assert.Equal(t, old.Lifecycle, s.Machines[1].Lifecycle, kind)
		assert.Equal(t, fresh.Machines[0].Facts, s.Machines[1].Facts, "%s: the new machine inherits nothing", kind)

		old.Lifecycle = collections.Unreachable
		assert.Equal(t, old, *s.Machines[0], kind)
	}
}

func TestANodeOnSeveralLinksIsOneMachineAndKeepsItsAddress(t *testing.T) {
	t.Parallel()

	for kind, pair := range hostPairs {
		a, b, s := pair[0], pair[1], newStore()
		s.scan(a(spot(1)), b(spot(30)))

		outcome, addresses := "changed", []netip.Addr{spot(2), spot(30)}
		if s.Machines[1].Certificate.Known() { // only a blank node tells a scan which addresses are its own
			outcome, addresses = "unchanged", addresses[1:]
		}

		assert.Equal(t, []string{"m1 unchanged 127.0.1.1", "m2 " + outcome + " 127.0.1.30"}, s.scan(a(spot(1)), b(spot(2), spot(30))), kind)
		assert.Equal(t, addresses, s.Machines[1].Addresses, kind)
	}
}

func TestAnUnreachableMachineComesBackAsItself(t *testing.T) {
	t.Parallel()

	for kind, pair := range hostPairs {
		s := newStore()
		s.scan(pair[0](spot(1)))
		before := *s.Machines[0]

		assert.Equal(t, []string{"m1 unreachable 127.0.1.1"}, s.scan(), kind)
		assert.Equal(t, []string{"m1 changed 127.0.1.1"}, s.scan(pair[0](spot(1))), kind)
		assert.Equal(t, before, *s.Machines[0], kind)
	}
}

func TestWhichRecordAHostGets(t *testing.T) {
	t.Parallel()

	type machine = inventory.Machine

	host := blank(uuidA, macA, "CZ7777")
	handAdded := func(m *machine) { m.Facts, m.Probed = inventory.Facts{Lifecycle: collections.Unknown}, false }
	importedAs := func(serial string, at byte) func(*machine) {
		return func(m *machine) {
			handAdded(m)
			m.Imported.Serial, m.Address = serial, spot(at)
		}
	}

	// Each case edits m1, the record of host at spot 1, and then scans.
	for name, tc := range map[string]struct {
		edit   func(*machine)
		posted bool
		seen   []Sighting
		want   []string
		alters bool // m1
	}{
		"a hand-added record is left alone while silent": {edit: handAdded},
		"a hand-added record is taken by address":        {edit: handAdded, seen: host(spot(1)), want: []string{"m1 changed 127.0.1.1"}, alters: true},
		"a hand-added record on another port is not": {
			edit: func(m *machine) { handAdded(m); m.Port++ }, seen: host(spot(1)), want: []string{"m2 new 127.0.1.1"},
		},
		"silence says nothing of another port":              {edit: func(m *machine) { m.Port++ }},
		"silence says nothing of a machine never probed":    {edit: func(m *machine) { m.Probed = false }},
		"silence says nothing of what a later run has seen": {edit: func(m *machine) { m.LastRun = 9 }},
		"silence posted by an outsider says nothing":        {edit: func(m *machine) { m.Cluster = "prod" }, posted: true},
		"silence says nothing of a member at another site":  {edit: func(m *machine) { m.Cluster, m.ClusterSite = "prod", "edge" }},
		"a later run's address is kept": {
			edit: func(m *machine) { m.LastRun = 9 }, seen: host(spot(2)), want: []string{"m1 unchanged 127.0.1.1"},
		},
		"a new network card keeps the record": {
			edit: func(m *machine) { m.Hardware.MACs = []string{macB} }, seen: host(spot(1)), want: []string{"m1 changed 127.0.1.1"}, alters: true,
		},
		"an imported serial finds the record at another address": {
			edit: importedAs("cz7777", 9), seen: host(spot(1)), want: []string{"m1 moved 127.0.1.1"}, alters: true,
		},
		"another serial at an imported address is another machine": {
			edit: importedAs("CZ2041", 1), seen: host(spot(1)), want: []string{"m2 new 127.0.1.1"},
		},
		"a machine moves in from a network that the owner may edit": {
			edit: func(m *machine) { m.Place, m.Editable = elsewhere, true }, seen: host(spot(1)), want: []string{"m1 moved 127.0.1.1"}, alters: true,
		},
		"a machine stays in a network that the owner may not edit": {
			edit: func(m *machine) { m.Place = elsewhere }, seen: host(spot(1)), want: []string{"m2 new 127.0.1.1"},
		},
		"a machine stays in a network in which it still has its address": {
			edit: func(m *machine) { m.Place, m.Editable = elsewhere, true },
			seen: host(spot(1), elsewhere.Address)[:1], want: []string{"m1 unchanged 127.0.1.1"},
		},
		"an outsider's scan does not move a member": {
			edit: func(m *machine) { m.Cluster = "prod" }, seen: host(spot(2)), want: []string{"m1 unchanged 127.0.1.2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore()
			s.scan(host(spot(1)))
			tc.edit(s.Machines[0])
			s.Posted = tc.posted
			before := *s.Machines[0]

			assert.Equal(t, tc.want, s.scan(tc.seen))
			assert.Equal(t, tc.alters, s.Machines[0].Differs(&before))
		})
	}
}

func TestAKnownVIPIsNoMachinesAddress(t *testing.T) {
	t.Parallel()

	host, s := provisioned("aa", "cp"), newStore()
	s.VIPs = map[string][]netip.Addr{"aa": {spot(8)}}

	assert.Empty(t, s.scan(host(spot(8))))
	assert.Equal(t, []string{"m1 new 127.0.1.11"}, s.scan(host(spot(8), spot(11))))
	assert.Equal(t, []string{"m1 unchanged "}, s.scan(host(spot(8))))
	assert.Equal(t, spot(11), s.Machines[0].Address)
}
