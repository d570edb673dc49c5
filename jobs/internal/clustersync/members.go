package clustersync

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/kubex"
	"talos-manager/talosx"
)

// member is one node of the cluster, with what every source says of it.
type member struct {
	entry

	node     *talosx.Node // nil unless it answered as a member
	snapshot *talosx.Snapshot
	plane    *ControlPlane // nil for a worker, and in an observation from an older release
	blank    *talosx.Node  // what answered at its address in maintenance mode
	failure  string        // why it did not answer
	// reachedAt are addresses at which it answered but that it does not report as its own, as behind NAT.
	reachedAt []netip.Addr

	discovery  *talosx.Member
	etcd       *talosx.EtcdMember
	kubernetes *kubex.Node
	problems   []Problem

	candidates []*inventory.Machine // the records that might be this host
	matched    []*inventory.Machine // the records that are this host
	machine    *inventory.Machine   // its record after this sync, if it is this cluster's
	outcome    collections.Outcome
}

// memberList is the union of the members that the sources name.
type memberList struct {
	members []*member
	vips    []netip.Addr
	byKey   map[string][]*member // by name and by address
}

// joinMembers joins answers and lists into members. knownVIPs come from earlier
// syncs, and stay VIPs even while no node holds them.
func joinMembers(observation Observation, knownVIPs []netip.Addr) *memberList {
	l := &memberList{vips: slices.Clone(knownVIPs), byKey: map[string][]*member{}}

	l.addAnswers(observation.Answers)

	for i, item := range observation.Discovery.Items {
		l.findOrAdd(discoveryEntry(item)).discovery = &observation.Discovery.Items[i]
	}

	for i, item := range observation.Kubernetes.Items {
		l.findOrAdd(kubernetesEntry(item)).kubernetes = &observation.Kubernetes.Items[i]
	}

	for i, item := range observation.Etcd.Items {
		l.findOrAdd(etcdEntry(item)).etcd = &observation.Etcd.Items[i]
	}

	l.explainFailures(observation.Answers)

	for _, m := range l.members {
		m.problems = m.diagnose(observation)
	}

	slices.SortStableFunc(l.members, func(a, b *member) int { return strings.Compare(a.hostname(), b.hostname()) })

	return l
}

func (l *memberList) addAnswers(answers []Answer) {
	byNode := map[string]*member{}

	for _, answer := range answers {
		if answer.Node == nil {
			continue
		}

		m := byNode[nodeKey(answer.Node)]
		if m == nil {
			m = &member{node: answer.Node, snapshot: answer.Snapshot}
			byNode[nodeKey(answer.Node)] = m
			l.members = append(l.members, m)
			l.extend(m, nodeEntry(answer.Node))
			l.vips = append(l.vips, answer.Node.VIPs...)
		}

		m.plane = cmp.Or(m.plane, answer.ControlPlane)

		if address := answer.address(); address.IsValid() && !slices.Contains(m.addresses, address) {
			m.reachedAt = append(m.reachedAt, address)
		}
	}

	// A former VIP that a node now has as its own is no longer a VIP.
	l.vips = slices.DeleteFunc(l.vips, func(vip netip.Addr) bool { return len(l.byKey[vip.String()]) > 0 })
	slices.SortFunc(l.vips, netip.Addr.Compare)
	l.vips = slices.Compact(l.vips)

	for _, m := range l.members {
		m.reachedAt = l.withoutVIPs(m.reachedAt)
	}
}

func (l *memberList) withoutVIPs(addresses []netip.Addr) []netip.Addr {
	return slices.DeleteFunc(slices.Clone(addresses), func(address netip.Addr) bool { return slices.Contains(l.vips, address) })
}

// findOrAdd returns the member for a list's entry. If none matches, it adds one that did not answer.
func (l *memberList) findOrAdd(listed entry) *member {
	listed.addresses = l.withoutVIPs(listed.addresses)

	m := l.find(listed)
	if m == nil {
		m = &member{}
		l.members = append(l.members, m)
	}

	if m.node == nil {
		l.extend(m, listed)
	}

	return m
}

func (l *memberList) find(listed entry) *member {
	for _, address := range listed.addresses {
		for _, m := range l.byKey[address.String()] {
			if listed.isAt(m.entry) {
				return m
			}
		}
	}

	for _, name := range listed.names {
		if named := l.byKey[name]; len(named) > 0 {
			return named[0]
		}
	}

	return nil
}

func (l *memberList) extend(m *member, more entry) {
	for _, name := range more.names {
		if !slices.Contains(m.names, name) {
			m.names = append(m.names, name)
			l.byKey[name] = append(l.byKey[name], m)
		}
	}

	for _, address := range more.addresses {
		if !slices.Contains(m.addresses, address) {
			m.addresses = append(m.addresses, address)
			l.byKey[address.String()] = append(l.byKey[address.String()], m)
		}
	}
}

// explainFailures records why each member that did not answer failed to. It first drops
// those of its addresses at which another member answered.
func (l *memberList) explainFailures(answers []Answer) {
	byAddress := map[netip.Addr][]Answer{}
	for _, answer := range answers {
		byAddress[answer.address()] = append(byAddress[answer.address()], answer)
	}

	for _, m := range l.members {
		if m.node != nil {
			continue
		}

		m.addresses = slices.DeleteFunc(m.addresses, func(address netip.Addr) bool {
			return slices.ContainsFunc(l.byKey[address.String()], func(other *member) bool { return other.node != nil })
		})

		for _, address := range m.addresses {
			for _, answer := range byAddress[address] {
				m.blank = cmp.Or(m.blank, answer.Blank)
				m.failure = cmp.Or(m.failure, answer.Error)
			}
		}

		m.failure = cmp.Or(m.failure, "it is listed with no address of its own")
	}
}

// hostname is the fullest name that the sources give.
func (m *member) hostname() string {
	switch {
	case m.node != nil:
		return m.node.Hostname
	case m.discovery != nil:
		return cmp.Or(m.discovery.Hostname, m.discovery.Name)
	case m.kubernetes != nil:
		return m.kubernetes.Name
	default:
		return m.etcd.Hostname
	}
}

func (m *member) label() string {
	return cmp.Or(m.hostname(), strings.Join(inventory.AddressTexts(m.addresses), ", "), "a member with no name")
}

// role is what Talos reports, and otherwise what the lists imply.
func (m *member) role() string {
	switch {
	case m.node != nil && m.node.Role != "":
		return string(m.node.Role)
	case m.discovery != nil && m.discovery.Role != "":
		return string(m.discovery.Role)
	case m.etcd != nil, m.kubernetes != nil && m.kubernetes.ControlPlane:
		return collections.ControlPlane
	default:
		return collections.Worker
	}
}

// hardware is what the member reports, else what a blank node at its address reports,
// else the UUID in its Kubernetes Node.
func (m *member) hardware() inventory.Hardware {
	switch {
	case m.node != nil:
		return inventory.HardwareOf(m.node)
	case m.blank != nil:
		return inventory.HardwareOf(m.blank)
	case m.kubernetes != nil:
		return inventory.Hardware{UUID: strings.ToLower(m.kubernetes.UUID)}
	default:
		return inventory.Hardware{}
	}
}

// Member is one node of a cluster with what every source says of it, for runners, which keep no records.
type Member struct {
	Hostname string
	Role     string
	// Addresses are its own: no VIP is among them.
	Addresses []netip.Addr

	Node     *talosx.Node // nil unless it answered as a member
	Snapshot *talosx.Snapshot
	Blank    bool   // a node in maintenance mode answers at its address
	Silence  string // why it did not answer

	Kubernetes *kubex.Node
	Etcd       *talosx.EtcdMember
	// ControlPlane is nil unless it answered as one.
	ControlPlane *ControlPlane
	// Problems is all that is wrong with it.
	Problems []Problem
}

// Members joins an observation's answers and lists into members, sorted by hostname.
func Members(observation Observation, knownVIPs []netip.Addr) []Member {
	var members []Member

	for _, m := range joinMembers(observation, knownVIPs).members {
		members = append(members, Member{
			Hostname: m.hostname(), Role: m.role(), Addresses: m.addresses,
			Node: m.node, Snapshot: m.snapshot, Blank: m.blank != nil, Silence: m.failure,
			Kubernetes: m.kubernetes, Etcd: m.etcd, ControlPlane: m.plane, Problems: m.problems,
		})
	}

	return members
}
