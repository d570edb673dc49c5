package scan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
)

// network is the scanned network as it was when the scan began.
type network struct {
	ID     string
	Prefix netip.Prefix
	Port   uint16
	Site   string
}

// records is the stored data that a scan needs.
type records struct {
	Network  network
	Sequence int64
	Posted   bool // a remote command made the observation
	Machines []*inventory.Machine
	VIPs     map[string][]netip.Addr // by the issuer key id of their cluster
	Vacated  map[string]bool         // machines that no longer answer at their address in another network
	NewID    func() string
}

type decision struct {
	records
	taken map[*inventory.Machine]bool
	// certificatesListing counts the hosts whose certificate lists an address.
	certificatesListing map[netip.Addr]int

	changes []inventory.Change
	results []collections.Result
}

// newDecision matches the hosts to records, and decides nothing yet.
func newDecision(known records, observation Observation) (*decision, []*host) {
	d := &decision{records: known, taken: map[*inventory.Machine]bool{}, certificatesListing: map[netip.Addr]int{}}

	hosts := groupSightings(observation.Sightings, known.VIPs)
	d.match(hosts)

	return d, hosts
}

// decide returns the changes to the inventory that an observation calls for, and the report.
func decide(known records, observation Observation) ([]inventory.Change, []collections.Result) {
	d, hosts := newDecision(known, observation)
	answered := map[netip.Addr]bool{}

	for _, h := range hosts {
		for _, address := range h.Certificate.Addresses {
			d.certificatesListing[address]++
		}

		for _, address := range h.answering {
			answered[address] = true
		}
	}

	for _, h := range hosts {
		if h.machine != nil {
			d.update(h)
		} else if len(h.answering) > 0 {
			d.create(h)
		}
	}

	for _, machine := range d.Machines {
		if !d.taken[machine] && d.Network.expects(machine) && machine.LastRun < d.Sequence && d.mayAffect(machine) {
			reason := cmp.Or(observation.Silence[machine.Address], "no answer")
			if answered[machine.Address] {
				reason = "another machine answers at its address"
			}

			d.markUnreachable(machine, reason)
		}
	}

	return d.changes, d.results
}

// expects reports whether machine has answered a scan before, at an address and port that this network covers.
func (n network) expects(machine *inventory.Machine) bool {
	return machine.Probed && machine.Network == n.ID && machine.Port == n.Port && n.Prefix.Contains(machine.Address)
}

// mayAffect reports whether this scan may change machine at all. For a cluster member, the scan's user
// must be able to edit the cluster, or else the server itself must have scanned, at the cluster's site.
func (d *decision) mayAffect(machine *inventory.Machine) bool {
	return machine.Cluster == "" || machine.ClusterEditable || !d.Posted && machine.ClusterSite == d.Network.Site
}

// mayUpdate is mayAffect for a host that answered. A user who may not edit the cluster must not be
// able to move one of its members, by running a host that claims the member's identity.
func (d *decision) mayUpdate(h *host, machine *inventory.Machine) bool {
	return machine.Cluster == "" || machine.ClusterEditable || d.mayAffect(machine) && d.answersAt(h, machine)
}

// match pairs hosts with machines, the strongest evidence first across all
// hosts, so that two machines that swapped addresses are not taken for each other.
func (d *decision) match(hosts []*host) {
	index := inventory.NewIndex(d.Machines, nil)
	hardware := make([]inventory.Hardware, len(hosts))

	for i, h := range hosts {
		h.candidates = index.Find(h.hardware.Keys(), h.certificate.Keys(), inventory.AddressTexts(h.answering))
		hardware[i] = h.hardware
	}

	imported := inventory.NewImportMatcher(hardware, d.Machines)

	same := func(h *host, m *inventory.Machine) bool { return h.likeness(m) == inventory.Same }
	byAddress := func(h *host, m *inventory.Machine) bool {
		return h.likeness(m) == inventory.Undecided && d.answersAt(h, m) && !m.ImportedAsOther(h.hardware)
	}

	// The rules, strongest first.
	for _, fits := range []func(*host, *inventory.Machine) bool{
		func(h *host, m *inventory.Machine) bool { return same(h, m) && d.answersAt(h, m) },
		func(h *host, m *inventory.Machine) bool { return same(h, m) && d.keepsRecordedPlace(h, m) },
		func(h *host, m *inventory.Machine) bool { return same(h, m) && d.mayMove(h, m) },
		func(h *host, m *inventory.Machine) bool { return h.likeness(m) == inventory.Twin && d.answersAt(h, m) },
		func(h *host, m *inventory.Machine) bool { return imported.Identify(h.hardware, m) && d.mayMove(h, m) },
		func(h *host, m *inventory.Machine) bool {
			return byAddress(h, m) && m.Lifecycle != collections.Unreachable
		},
		byAddress,
	} {
		for _, h := range hosts {
			for _, machine := range h.candidates {
				if h.machine == nil && !d.taken[machine] && fits(h, machine) {
					h.machine, d.taken[machine] = machine, true
				}
			}
		}
	}
}

// answersAt reports whether the host answered where machine is recorded.
func (d *decision) answersAt(h *host, machine *inventory.Machine) bool {
	return d.isLocal(machine) && machine.Port == d.Network.Port && slices.Contains(h.answering, machine.Address)
}

func (d *decision) isLocal(machine *inventory.Machine) bool {
	return machine.Network == d.Network.ID || machine.Network == "" && machine.Site == d.Network.Site
}

// keepsRecordedPlace reports whether machine should stay where it is recorded: the host answered only
// at a VIP, or as far as is known it still answers at machine's address in another network.
func (d *decision) keepsRecordedPlace(h *host, machine *inventory.Machine) bool {
	if len(h.answering) == 0 {
		return true // a VIP says nothing of where its holder is
	}

	return machine.Network != "" && machine.Network != d.Network.ID && machine.Probed &&
		machine.Lifecycle != collections.Unreachable && h.claims(machine.Address) && !d.Vacated[machine.ID]
}

// mayMove keeps a host that merely claims an identity from pulling someone
// else's machine into this network. A member that is in no network yet joins
// the one that holds an address which its cluster reported.
func (d *decision) mayMove(h *host, machine *inventory.Machine) bool {
	if machine.Network == d.Network.ID || machine.Editable {
		return true
	}

	return d.isLocal(machine) && inventory.Overlap(h.answering, append([]netip.Addr{machine.Address}, machine.Addresses...))
}

func (d *decision) create(h *host) {
	machine := inventory.Machine{
		ID:         d.NewID(),
		Place:      d.placeOf(h),
		Membership: inventory.Membership{Status: collections.Unassigned},
	}
	h.learn(&machine.Facts, false)

	detail := string(machine.Lifecycle)

	for _, expected := range h.candidates {
		if d.answersAt(h, expected) && expected.ImportedAsOther(h.hardware) {
			detail = inventory.SerialWarning(h.hardware.Serial, expected)
		}
	}

	d.record(inventory.Change{After: machine, Contact: inventory.Direct, Reading: h.reading()}, collections.OutcomeNew, detail)
}

// placeOf prefers an address that no other host's certificate lists: one that
// several have held is a VIP, though no sync has said so yet.
func (d *decision) placeOf(h *host) inventory.Place {
	address := slices.MinFunc(h.answering, func(a, b netip.Addr) int {
		return cmp.Or(cmp.Compare(max(d.certificatesListing[a], 1), max(d.certificatesListing[b], 1)), a.Compare(b))
	})

	return inventory.Place{Network: d.Network.ID, Address: address, Port: d.Network.Port}
}

func (d *decision) update(h *host) {
	before := h.machine

	if d.keepsRecordedPlace(h, before) {
		d.skip(h, "recorded at another of its addresses")

		return
	}

	if !d.mayUpdate(h, before) {
		d.skip(h, "left to its cluster's sync: changing a member needs editor access to its cluster")

		return
	}

	if before.LastRun > d.Sequence {
		d.record(inventory.Change{Before: before, After: *before, Contact: inventory.Direct}, collections.OutcomeUnchanged, "a later run has seen it")

		return
	}

	after := *before
	after.Network = d.Network.ID

	if !d.answersAt(h, before) {
		after.Place = d.placeOf(h)
	}

	h.learn(&after.Facts, after.Address != before.Address)

	change := inventory.Change{Before: before, After: after, Contact: inventory.Direct, Reading: h.reading()}

	switch {
	case after.Address != before.Address || before.Network != "" && before.Network != after.Network:
		d.record(change, collections.OutcomeMoved, "was at "+inventory.AddressText(before.Address))
	case after.Differs(before):
		d.record(change, collections.OutcomeChanged, describeChange(before, &after))
	default:
		d.record(change, collections.OutcomeUnchanged, "")
	}
}

// skip reports a host without changing its record.
func (d *decision) skip(h *host, reason string) {
	result := collections.Result{Outcome: collections.OutcomeUnchanged, Hostname: h.certificate.CommonName, Detail: reason}
	if len(h.answering) > 0 {
		result.Address = h.answering[0].String()
	}

	if h.machine.Editable || h.machine.Network == d.Network.ID {
		result.Machine = h.machine.ID
	}

	d.results = append(d.results, result)
}

func (d *decision) markUnreachable(machine *inventory.Machine, reason string) {
	after := *machine
	after.Lifecycle = collections.Unreachable

	d.record(inventory.Change{Before: machine, After: after}, collections.OutcomeUnreachable, reason)
}

func (d *decision) record(change inventory.Change, outcome collections.Outcome, detail string) {
	d.changes = append(d.changes, change)
	d.results = append(d.results, change.After.Result(outcome, detail))
}

func describeChange(before, after *inventory.Machine) string {
	var parts []string

	for _, field := range []struct{ name, before, after string }{
		{"lifecycle", string(before.Lifecycle), string(after.Lifecycle)},
		{"hostname", before.Hostname, after.Hostname},
		{"Talos", before.TalosVersion, after.TalosVersion},
	} {
		if field.before != field.after {
			parts = append(parts, fmt.Sprintf("%s %s → %s", field.name, cmp.Or(field.before, "none"), cmp.Or(field.after, "none")))
		}
	}

	if before.Network != after.Network {
		parts = append(parts, "placed in this network")
	}

	return cmp.Or(strings.Join(parts, ", "), "its addresses or hardware changed")
}
