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

// member is one node of the cluster, as all sources together have it.
type member struct {
	entry

	node     *talosx.Node // nil unless it answered as a member
	snapshot *talosx.Snapshot
	plane    *ControlPlane // nil for a worker, and in what an older command observed
	blank    *talosx.Node  // what answered at its address in maintenance mode
	silence  string        // why it did not answer
	// reachedAt are addresses at which it answered without listing them, as behind NAT.
	reachedAt []netip.Addr

	discovery  *talosx.Member
	etcd       *talosx.EtcdMember
	kubernetes *kubex.Node
	ailments   []Ailment

	candidates []*inventory.Machine
	claimed    []*inventory.Machine // the records that are this host
	machine    *inventory.Machine   // its record after this sync, if it is this cluster's
	outcome    collections.Outcome
}

// roster is the union of the sources.
type roster struct {
	members []*member
	vips    []netip.Addr
	byKey   map[string][]*member // by name and by address
}

// assemble joins answers and lists into members. knownVIPs are those of earlier
// syncs, which stay VIPs while nobody holds them.
func assemble(observation Observation, knownVIPs []netip.Addr) *roster {
	r := &roster{vips: slices.Clone(knownVIPs), byKey: map[string][]*member{}}

	r.addAnswers(observation.Answers)

	for i, item := range observation.Discovery.Items {
		r.place(discoveryEntry(item)).discovery = &observation.Discovery.Items[i]
	}

	for i, item := range observation.Kubernetes.Items {
		r.place(kubernetesEntry(item)).kubernetes = &observation.Kubernetes.Items[i]
	}

	for i, item := range observation.Etcd.Items {
		r.place(etcdEntry(item)).etcd = &observation.Etcd.Items[i]
	}

	r.explainSilence(observation.Answers)

	for _, m := range r.members {
		m.ailments = m.judge(observation)
	}

	slices.SortStableFunc(r.members, func(a, b *member) int { return strings.Compare(a.hostname(), b.hostname()) })

	return r
}

func (r *roster) addAnswers(answers []Answer) {
	byNode := map[string]*member{}

	for _, answer := range answers {
		if answer.Node == nil {
			continue
		}

		m := byNode[nodeKey(answer.Node)]
		if m == nil {
			m = &member{node: answer.Node, snapshot: answer.Snapshot}
			byNode[nodeKey(answer.Node)] = m
			r.members = append(r.members, m)
			r.extend(m, nodeEntry(answer.Node))
			r.vips = append(r.vips, answer.Node.VIPs...)
		}

		m.plane = cmp.Or(m.plane, answer.ControlPlane)

		if address := answer.address(); address.IsValid() && !slices.Contains(m.addresses, address) {
			m.reachedAt = append(m.reachedAt, address)
		}
	}

	// A former VIP that a node now has as its own is a VIP no more.
	r.vips = slices.DeleteFunc(r.vips, func(vip netip.Addr) bool { return len(r.byKey[vip.String()]) > 0 })
	slices.SortFunc(r.vips, netip.Addr.Compare)
	r.vips = slices.Compact(r.vips)

	for _, m := range r.members {
		m.reachedAt = r.withoutVIPs(m.reachedAt)
	}
}

func (r *roster) withoutVIPs(addresses []netip.Addr) []netip.Addr {
	return slices.DeleteFunc(slices.Clone(addresses), func(address netip.Addr) bool { return slices.Contains(r.vips, address) })
}

// place returns the member that a list's entry stands for, adding a silent one if need be.
func (r *roster) place(listed entry) *member {
	listed.addresses = r.withoutVIPs(listed.addresses)

	m := r.find(listed)
	if m == nil {
		m = &member{}
		r.members = append(r.members, m)
	}

	if m.node == nil {
		r.extend(m, listed)
	}

	return m
}

func (r *roster) find(listed entry) *member {
	for _, address := range listed.addresses {
		for _, m := range r.byKey[address.String()] {
			if listed.isAt(m.entry) {
				return m
			}
		}
	}

	for _, name := range listed.names {
		if named := r.byKey[name]; len(named) > 0 {
			return named[0]
		}
	}

	return nil
}

func (r *roster) extend(m *member, more entry) {
	for _, name := range more.names {
		if !slices.Contains(m.names, name) {
			m.names = append(m.names, name)
			r.byKey[name] = append(r.byKey[name], m)
		}
	}

	for _, address := range more.addresses {
		if !slices.Contains(m.addresses, address) {
			m.addresses = append(m.addresses, address)
			r.byKey[address.String()] = append(r.byKey[address.String()], m)
		}
	}
}

// explainSilence takes from silent members the addresses at which others
// answered, and notes what was found at the rest.
func (r *roster) explainSilence(answers []Answer) {
	byAddress := map[netip.Addr][]Answer{}
	for _, answer := range answers {
		byAddress[answer.address()] = append(byAddress[answer.address()], answer)
	}

	for _, m := range r.members {
		if m.node != nil {
			continue
		}

		m.addresses = slices.DeleteFunc(m.addresses, func(address netip.Addr) bool {
			return slices.ContainsFunc(r.byKey[address.String()], func(other *member) bool { return other.node != nil })
		})

		for _, address := range m.addresses {
			for _, answer := range byAddress[address] {
				m.blank = cmp.Or(m.blank, answer.Blank)
				m.silence = cmp.Or(m.silence, answer.Error)
			}
		}

		m.silence = cmp.Or(m.silence, "it is listed with no address of its own")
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

// hardware is the member's own word, else that of whatever is at its address,
// else the UUID that its kubelet once reported.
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
