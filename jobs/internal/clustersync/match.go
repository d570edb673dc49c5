package clustersync

import (
	"net/netip"
	"slices"

	"talos-manager/jobs/internal/inventory"
)

// matchRule reports whether a record is this member, given the records that it has matched so far.
type matchRule func(m *member, machine *inventory.Machine) bool

// match pairs records with members. It tries each rule on all members before the next, weaker
// one. A member may match several records, which are then merged.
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

	imported := inventory.NewImportMatcher(hardware, d.Machines)
	byImport := func(m *member, machine *inventory.Machine) bool {
		return imported.Identify(m.hardware(), machine) && (machine.Cluster == d.Cluster.ID || machine.Cluster == "" && machine.Editable)
	}

	answering := func(fits matchRule) matchRule {
		return func(m *member, machine *inventory.Machine) bool {
			return m.node != nil && !d.isForAnother(m, machine) && fits(m, machine)
		}
	}
	silent := func(fits matchRule) matchRule {
		return func(m *member, machine *inventory.Machine) bool {
			return m.node == nil && len(m.matched) == 0 && fits(m, machine)
		}
	}

	for _, fits := range []matchRule{
		answering(d.byHardwareAtAddress),
		answering(d.byHardware),
		answering(d.byUUIDAtAddress),
		answering(byImport),
		answering(d.byCertificateAtAddress),
		answering(d.byCertificate),
		silent(d.byName),
		silent(d.byListedHardware),
		answering(d.byAddress),
		silent(d.byAddressAlone),
	} {
		for _, m := range d.members {
			for _, machine := range m.candidates {
				if !d.taken[machine] && fits(m, machine) {
					m.matched, d.taken[machine] = append(m.matched, machine), true
				}
			}
		}
	}
}

// isForAnother reports whether the record was imported with another serial. If a scan has already
// matched it to this member, it still matches, and is flagged, unless the member has a better record.
func (d *decision) isForAnother(m *member, machine *inventory.Machine) bool {
	return machine.ImportedAsOther(m.hardware()) && machine.Cluster != d.Cluster.ID && (len(m.matched) > 0 || !machine.Certificate.Known())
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
	return m.hardware().Compare(machine.Hardware) == inventory.Same && (len(m.matched) == 0 || m.hardware().SharesMAC(machine.Hardware))
}

// byUUIDAtAddress recognises a machine whose network card was replaced.
func (d *decision) byUUIDAtAddress(m *member, machine *inventory.Machine) bool {
	return len(m.matched) == 0 && d.isAt(m, machine) && m.hardware().Compare(machine.Hardware) == inventory.Twin
}

func (d *decision) byCertificateAtAddress(m *member, machine *inventory.Machine) bool {
	return d.isAt(m, machine) && d.byCertificate(m, machine)
}

func (d *decision) byCertificate(m *member, machine *inventory.Machine) bool {
	return d.certificateOf(m).Compare(machine.Certificate) == inventory.Same && !m.hardware().Compare(machine.Hardware).Conflicts()
}

// byName matches a member that did not answer to a record with its name in this cluster.
func (d *decision) byName(m *member, machine *inventory.Machine) bool {
	if d.certificateOf(m).Compare(machine.Certificate) == inventory.Same {
		return true
	}

	recorded := entry{names: normalNames(machine.Hostname), addresses: append([]netip.Addr{machine.Address}, machine.Addresses...)}

	return machine.Cluster == d.Cluster.ID && len(recorded.names) > 0 && (inventory.Overlap(m.names, recorded.names) || m.isAt(recorded))
}

// byListedHardware matches a member that did not answer by the hardware that a list, or a blank node at its address, reports.
func (d *decision) byListedHardware(m *member, machine *inventory.Machine) bool {
	return m.hardware().Compare(machine.Hardware) == inventory.Same
}

// byAddress matches records that have no identity to compare: one added by hand, or
// one that a scan knows under an earlier hostname in this cluster.
func (d *decision) byAddress(m *member, machine *inventory.Machine) bool {
	if !d.isAt(m, machine) || m.hardware().Compare(machine.Hardware) != inventory.Undecided {
		return false
	}

	if !machine.Certificate.Known() {
		return len(m.matched) == 0 || !machine.Hardware.Known()
	}

	return len(m.matched) == 0 && machine.Certificate.IssuerKeyID == d.Cluster.IssuerKeyID
}

// byAddressAlone matches a member that did not answer, but never to another host that has since taken its address.
func (d *decision) byAddressAlone(m *member, machine *inventory.Machine) bool {
	return d.isAt(m, machine) && (machine.Cluster == d.Cluster.ID || !machine.Hardware.Known() && !machine.Certificate.Known())
}

// wantedProofs lists the recorded addresses whose certificate must be checked, to learn whether
// a machine may be assigned to this cluster, or is still where a scan saw it.
func (d *decision) wantedProofs() []netip.AddrPort {
	var wanted []netip.AddrPort

	for _, m := range d.members {
		for _, machine := range m.matched {
			inDoubt := !d.mayTake(machine) || m.node != nil && machine.Probed && !d.isAt(m, machine)
			if inDoubt && machine.Site == d.Cluster.Site && machine.Address.IsValid() {
				wanted = append(wanted, machine.AddrPort())
			}
		}
	}

	return wanted
}

// mayTake reports whether the machine may be assigned to this cluster. A cluster can list any node it likes,
// so its owner must be able to edit the machine, or the machine must show a certificate of the cluster's CA.
func (d *decision) mayTake(machine *inventory.Machine) bool {
	_, proven := d.Proofs[machine.AddrPort()]

	return machine.Cluster == d.Cluster.ID || machine.Editable || proven && machine.Site == d.Cluster.Site
}
