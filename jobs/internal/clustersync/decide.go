package clustersync

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
)

// cluster is the synced cluster as it was when the sync began.
type cluster struct {
	ID          string
	Site        string
	Owner       string
	IssuerKeyID string

	Endpoints         []string
	CredentialExpires time.Time
}

// network is a network of the cluster's site.
type network struct {
	ID     string
	Prefix netip.Prefix
	Port   uint16
	// Trusted means that its owner can edit the cluster, and so its machines.
	Trusted bool
}

// records is what a sync needs from the database.
type records struct {
	Cluster  cluster
	Sequence int64
	Networks []network
	Machines []*inventory.Machine
	// Proofs holds the hostname at each recorded address that was checked and
	// showed a certificate of the cluster's CA.
	Proofs map[netip.AddrPort]string
	NewID  func() string
}

// decision works out what an observation means for the records. It uses no network, database or clock.
type decision struct {
	records
	*memberList
	observation Observation
	taken       map[*inventory.Machine]bool
	// hadMachines is false in the first sync of a cluster.
	hadMachines bool

	missing []*inventory.Machine
	changes []inventory.Change
	results []collections.Result
}

// newDecision matches the members to records, and decides nothing yet.
func newDecision(known records, members *memberList, observation Observation) *decision {
	d := &decision{records: known, memberList: members, observation: observation, taken: map[*inventory.Machine]bool{}}
	d.hadMachines = slices.ContainsFunc(known.Machines, func(machine *inventory.Machine) bool { return machine.Cluster == known.Cluster.ID })
	d.match()

	return d
}

// decide works out what the observation means for the inventory.
func (d *decision) decide() {
	for _, m := range d.members {
		d.decideMember(m)
	}

	answering := map[inventory.Certificate]bool{}

	for _, m := range d.members {
		if m.node != nil && m.machine != nil {
			answering[d.certificateOf(m)] = true
		}
	}

	for _, machine := range d.Machines {
		if !d.taken[machine] {
			d.decideNonMember(machine, answering[machine.Certificate])
		}
	}
}

func (d *decision) decideMember(m *member) {
	if d.hasDeparted(m) {
		d.report(m, "", collections.OutcomeStale, "only discovery still lists it")

		return
	}

	if m.node == nil && d.isStale(m) {
		d.decideStale(m)

		return
	}

	isHere := func(machine *inventory.Machine) bool { return machine.Cluster == d.Cluster.ID }
	isElsewhere := func(machine *inventory.Machine) bool { return machine.Cluster != "" && !isHere(machine) }

	own := slices.DeleteFunc(slices.Clone(m.matched), func(machine *inventory.Machine) bool { return isElsewhere(machine) || !d.mayTake(machine) })
	knownHere := slices.ContainsFunc(own, func(machine *inventory.Machine) bool { return isHere(machine) && machine.Hardware.Known() })

	if i := slices.IndexFunc(m.matched, isElsewhere); i >= 0 && !knownHere {
		d.report(m, m.matched[i].ID, collections.OutcomeElsewhere, "recorded in another cluster; release it from that cluster, and sync again")

		return
	}

	identified := func(machine *inventory.Machine) bool { return machine.Hardware.Known() || machine.Certificate.Known() }

	switch {
	case len(own) > 0:
		d.adopt(m, own)
	case slices.ContainsFunc(m.matched, identified):
		d.report(m, "", collections.OutcomeElsewhere,
			"recorded as a machine that the cluster's owner cannot edit, and whose address shows no certificate of this cluster")
	case m.node == nil && len(m.addresses) == 0:
		d.report(m, "", collections.OutcomeStale, "listed, but "+m.failure)
	default:
		d.create(m)
	}
}

// hasDeparted reports whether a dead member has been removed from Kubernetes, etcd and the records, and only
// discovery still lists it. If Kubernetes could not be read the records decide, except in a cluster's first sync.
func (d *decision) hasDeparted(m *member) bool {
	onlyDiscovery := m.node == nil && m.blank == nil && m.kubernetes == nil && m.etcd == nil

	return onlyDiscovery && (d.observation.Kubernetes.Read || d.hadMachines) &&
		!slices.ContainsFunc(m.matched, func(machine *inventory.Machine) bool { return machine.Cluster != "" })
}

// isStale reports whether a list still names a node that has been reset.
func (d *decision) isStale(m *member) bool {
	if len(m.matched) == 0 {
		return m.blank != nil
	}

	machine := m.matched[0]
	if m.blank != nil && !m.hardware().Compare(machine.Hardware).Conflicts() {
		return true
	}

	rejoined := machine.Cluster == "" && machine.Certificate.Known() && machine.Certificate.IssuerKeyID != d.Cluster.IssuerKeyID

	return machine.Lifecycle == collections.Maintenance || rejoined
}

func (d *decision) decideStale(m *member) {
	const detail = "still listed, but it has been reset"

	if len(m.matched) == 0 || m.matched[0].Cluster != d.Cluster.ID {
		d.report(m, "", collections.OutcomeStale, detail)

		return
	}

	change := inventory.Change{Before: m.matched[0], After: *m.matched[0]}
	setReadiness(&change.After, false)

	if m.blank != nil && change.Before.LastRun < d.Sequence && !m.hardware().Compare(change.Before.Hardware).Conflicts() {
		change.After.LearnBlank(m.blank)
		change.Contact = inventory.ThroughCluster
	}

	d.record(m, change, collections.OutcomeStale, detail)
}

func (d *decision) create(m *member) {
	change := inventory.Change{After: inventory.Machine{ID: d.NewID()}}
	change.After.Place = d.placeOf(m, nil)

	detail := m.failure

	for _, expected := range m.candidates {
		if expected.Editable && d.isAt(m, expected) && expected.ImportedAsOther(m.hardware()) {
			detail = inventory.SerialWarning(m.hardware().Serial, expected)
		}
	}

	d.assign(m, &change, true)
	d.record(m, change, collections.OutcomeCreated, detail)
}

// adopt assigns the member's records to the cluster, and merges them into the oldest.
func (d *decision) adopt(m *member, own []*inventory.Machine) {
	outcome, detail, newest := collections.OutcomeAssigned, m.failure, true

	if i := slices.IndexFunc(own, func(machine *inventory.Machine) bool { return machine.Cluster == d.Cluster.ID }); i >= 0 {
		here, all := own[i], len(own)
		if own = slices.DeleteFunc(own, func(other *inventory.Machine) bool { return !here.MayAbsorb(other) }); len(own) < all {
			detail = "not merged with its other record, because some editors of that record's network may not edit this cluster"
		}
	}

	slices.SortFunc(own, inventory.OldestFirst)

	change := inventory.Change{Before: own[0], After: *own[0]}

	for i, machine := range own {
		if machine.Cluster == d.Cluster.ID && (outcome != collections.OutcomeAlreadyHere || awaitsIntent(machine)) {
			outcome, change.After.Membership = collections.OutcomeAlreadyHere, machine.Membership
		}

		if i > 0 {
			change.Absorbs, detail = append(change.Absorbs, machine.ID), "merged with another record of the same host"
		}

		newest = newest && machine.LastRun < d.Sequence
	}

	// If a later run has seen the machine, its address and state are kept, unless
	// the records must be merged, or that run was a scan, which learns less than a sync.
	current := newest || len(own) > 1 || m.node != nil && own[0].Lifecycle == collections.Provisioned && d.byCertificateAtAddress(m, own[0])

	if current && m.node != nil {
		change.After.Place = d.placeOf(m, own)
	}

	d.assign(m, &change, current)
	d.record(m, change, outcome, detail)
}

// assign puts the machine in this cluster and, if the observation is current, writes what was seen of it.
func (d *decision) assign(m *member, change *inventory.Change, current bool) {
	machine := &change.After
	machine.Cluster = d.Cluster.ID

	if m.node != nil || machine.Role == "" {
		machine.Role = m.role()
	}

	setReadiness(machine, m.ready())

	if current {
		change.Reading = m.reading(d.Cluster.ID, machine.Role, d.observation.Kubernetes)
	}

	switch {
	case !current:
	case m.node != nil:
		machine.Learn(m.node)
		machine.Capacity.Learn(m.snapshot)
		machine.Lifecycle, machine.Certificate = collections.Provisioned, d.certificateOf(m)
		change.Contact = inventory.ThroughCluster
	default:
		machine.Lifecycle = collections.Unreachable

		if !machine.Hardware.Known() && !machine.Certificate.Known() {
			machine.Hostname, machine.Certificate, machine.Addresses = m.hostname(), d.certificateOf(m), m.addresses
		}
	}
}

// decideNonMember reports the cluster's machines that no source lists. It also
// corrects a record that a scan, going by address or name, took for a member
// that has now shown other hardware.
func (d *decision) decideNonMember(machine *inventory.Machine, mistaken bool) {
	change := inventory.Change{Before: machine, After: *machine}

	// Any CA can claim another's key id, so a matching certificate never changes another cluster's member.
	switch {
	case !mistaken || machine.LastRun >= d.Sequence || machine.Cluster != "" && machine.Cluster != d.Cluster.ID:
	case machine.Hardware.Known():
		change.After.ForgetCertificate()
		change.After.Lifecycle = collections.Unreachable
	case machine.Cluster == "" && machine.Imported.Serial != "" && machine.Editable:
		change.After.ResetToImported()
	}

	if machine.Cluster == d.Cluster.ID && machine.Status != collections.Pending {
		setReadiness(&change.After, false)

		d.missing = append(d.missing, machine)
		d.results = append(d.results, machine.Result(collections.OutcomeMissing, "no longer a member; release it if it has left"))
	}

	if change.After.Differs(machine) {
		d.changes = append(d.changes, change)
	}
}

func awaitsIntent(machine *inventory.Machine) bool {
	return machine.Status == collections.Pending || machine.Status == collections.Leaving
}

func setReadiness(machine *inventory.Machine, ready bool) {
	switch {
	case awaitsIntent(machine):
	case ready:
		machine.Status = collections.Ready
	default:
		machine.Status = collections.NotReady
	}
}

// record notes a member's outcome, and the change to its machine.
func (d *decision) record(m *member, change inventory.Change, outcome collections.Outcome, detail string) {
	m.machine, m.outcome = &change.After, outcome

	result := change.After.Result(outcome, detail)
	result.Hostname = cmp.Or(m.hostname(), result.Hostname)

	d.changes = append(d.changes, change)
	d.results = append(d.results, result)
}

// report notes a member for which no record is written.
func (d *decision) report(m *member, machineID string, outcome collections.Outcome, detail string) {
	m.outcome = outcome
	address := bestAddress(m.addresses, nil, func(netip.Addr) bool { return true })

	d.results = append(d.results, collections.Result{
		Outcome: outcome, Machine: machineID, Address: inventory.AddressText(address), Hostname: m.hostname(), Detail: detail,
	})
}
