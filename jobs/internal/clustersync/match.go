package clustersync

import (
	"net/netip"
	"slices"

	"talos-manager/jobs/internal/inventory"
)

// evidence says whether a record is a member, given what the member has claimed so far.
type evidence func(m *member, machine *inventory.Machine) bool

// match hands each record to the member that it is, the strongest evidence
// first across all members. A member may turn out to have several.
func (d *decision) match() {
	index := inventory.NewIndex(d.Machines, func(machine *inventory.Machine) []string {
		if machine.Cluster != d.Cluster.ID {
			return nil
		}

		return shortNames(normalNames(machine.Hostname))
	})

	hardware := make([]inventory.Hardware, len(d.members))

	for i, m := range d.members {
		hardware[i] = m.hardware()
		m.candidates = index.Find(m.hardware().Keys(), d.certificateOf(m).Keys(), shortNames(m.names),
			inventory.AddressTexts(m.addresses), inventory.AddressTexts(m.reachedAt))
	}

	imported := inventory.NewNames(hardware, d.Machines)
	byImport := func(m *member, machine *inventory.Machine) bool {
		return imported.Identify(m.hardware(), machine) && (machine.Cluster == d.Cluster.ID || machine.Cluster == "" && machine.Editable)
	}

	answering := func(fits evidence) evidence {
		return func(m *member, machine *inventory.Machine) bool {
			return m.node != nil && !d.isForAnother(m, machine) && fits(m, machine)
		}
	}
	silent := func(fits evidence) evidence {
		return func(m *member, machine *inventory.Machine) bool {
			return m.node == nil && len(m.claimed) == 0 && fits(m, machine)
		}
	}

	for _, fits := range []evidence{
		answering(d.byHardwareAtAddress),
		answering(d.byHardware),
		answering(d.byUUIDAtAddress),
		answering(byImport),
		answering(d.byCertificateAtAddress),
		answering(d.byCertificate),
		silent(d.byName),
		silent(d.byLastWord),
		answering(d.byAddress),
		silent(d.byAddressAlone),
	} {
		for _, m := range d.members {
			for _, machine := range m.candidates {
				if !d.taken[machine] && fits(m, machine) {
					m.claimed, d.taken[machine] = append(m.claimed, machine), true
				}
			}
		}
	}
}

// isForAnother reports whether the record was imported with another serial. One that a scan
// has given to the member stays its own, flagged, unless the member has a better one.
func (d *decision) isForAnother(m *member, machine *inventory.Machine) bool {
	return machine.Disowns(m.hardware()) && machine.Cluster != d.Cluster.ID && (len(m.claimed) > 0 || !machine.Certificate.Known())
}

// certificateOf is what a scan sees of the member.
func (d *decision) certificateOf(m *member) inventory.Certificate {
	if m.hostname() == "" {
		return inventory.Certificate{}
	}

	return inventory.Certificate{IssuerKeyID: d.Cluster.IssuerKeyID, CommonName: m.hostname()}
}

// isAt reports whether machine is recorded at one of the member's addresses.
func (d *decision) isAt(m *member, machine *inventory.Machine) bool {
	return machine.Site == d.Cluster.Site && (slices.Contains(m.addresses, machine.Address) || slices.Contains(m.reachedAt, machine.Address))
}

func (d *decision) byHardwareAtAddress(m *member, machine *inventory.Machine) bool {
	return d.isAt(m, machine) && m.hardware().Compare(machine.Hardware) == inventory.Same
}

// byHardware takes a UUID alone as proof for a first record, not for a merge.
func (d *decision) byHardware(m *member, machine *inventory.Machine) bool {
	return m.hardware().Compare(machine.Hardware) == inventory.Same && (len(m.claimed) == 0 || m.hardware().SharesMAC(machine.Hardware))
}

// byUUIDAtAddress recognises a machine whose network card was replaced.
func (d *decision) byUUIDAtAddress(m *member, machine *inventory.Machine) bool {
	return len(m.claimed) == 0 && d.isAt(m, machine) && m.hardware().Compare(machine.Hardware) == inventory.Twin
}

func (d *decision) byCertificateAtAddress(m *member, machine *inventory.Machine) bool {
	return d.isAt(m, machine) && d.byCertificate(m, machine)
}

func (d *decision) byCertificate(m *member, machine *inventory.Machine) bool {
	return d.certificateOf(m).Compare(machine.Certificate) == inventory.Same && !m.hardware().Compare(machine.Hardware).Conflicts()
}

// byName finds a silent member among the records that bear its name in this cluster.
func (d *decision) byName(m *member, machine *inventory.Machine) bool {
	if d.certificateOf(m).Compare(machine.Certificate) == inventory.Same {
		return true
	}

	recorded := entry{names: normalNames(machine.Hostname), addresses: append([]netip.Addr{machine.Address}, machine.Addresses...)}

	return machine.Cluster == d.Cluster.ID && len(recorded.names) > 0 && (inventory.Overlap(m.names, recorded.names) || m.isAt(recorded))
}

// byLastWord finds a silent member by the hardware that a list, or a blank node at its address, names.
func (d *decision) byLastWord(m *member, machine *inventory.Machine) bool {
	return m.hardware().Compare(machine.Hardware) == inventory.Same
}

// byAddress is for records that say too little to tell: one added by hand, or
// one that a scan knows under an earlier hostname in this cluster.
func (d *decision) byAddress(m *member, machine *inventory.Machine) bool {
	if !d.isAt(m, machine) || m.hardware().Compare(machine.Hardware) != inventory.Undecided {
		return false
	}

	if !machine.Certificate.Known() {
		return len(m.claimed) == 0 || !machine.Hardware.Known()
	}

	return len(m.claimed) == 0 && machine.Certificate.IssuerKeyID == d.Cluster.IssuerKeyID
}

// byAddressAlone never lets a silent member claim a stranger that has since taken its address.
func (d *decision) byAddressAlone(m *member, machine *inventory.Machine) bool {
	return d.isAt(m, machine) && (machine.Cluster == d.Cluster.ID || !machine.Hardware.Known() && !machine.Certificate.Known())
}
