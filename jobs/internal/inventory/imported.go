package inventory

import (
	"fmt"
	"slices"

	"talos-manager/collections"
)

// importedKeys returns the keys that a spreadsheet gave, or nil once the machine has reported its real hardware.
func (m *Machine) importedKeys() []string {
	if m.Hardware.Known() {
		return nil
	}

	return Hardware{UUID: m.Imported.UUID, MACs: m.Imported.MACs, Serial: m.Imported.Serial}.Keys()
}

// Disowns reports whether the record was imported with another serial than hardware has, and that host has not been seen yet.
func (m *Machine) Disowns(hardware Hardware) bool {
	return m.Imported.Contradicts(hardware.Serial) && !m.Hardware.Known() && !Overlap(m.importedKeys(), hardware.Keys())
}

// Names counts how many hosts report, and how many records were imported with, each serial, UUID and MAC.
type Names struct{ hosts, records map[string]int }

// NewNames takes the hosts of one run, and the machines that they might be.
func NewNames(hosts []Hardware, machines []*Machine) Names {
	names := Names{hosts: map[string]int{}, records: map[string]int{}}

	for _, host := range hosts {
		for _, key := range host.Keys() {
			names.hosts[key]++
		}
	}

	for _, machine := range machines {
		for _, key := range slices.Compact(slices.Sorted(slices.Values(machine.importedKeys()))) {
			names.records[key]++
		}
	}

	return names
}

// Identify reports whether machine was imported as this host. A value that several hosts
// or records share, such as the serial of a chassis, does not count.
func (n Names) Identify(host Hardware, machine *Machine) bool {
	return slices.ContainsFunc(machine.importedKeys(), func(key string) bool {
		return n.hosts[key] == 1 && n.records[key] == 1 && slices.Contains(host.Keys(), key)
	})
}

// SerialWarning is for a run's report on a host whose serial is not the one that machine was imported with.
func SerialWarning(serial string, machine *Machine) string {
	return fmt.Sprintf("its serial is %s, but %s was imported with %s", serial, machine.Label(), machine.Imported.Serial)
}

// Vacate undoes a scan's guess that the provisioned host at its address was this imported machine.
func (m *Machine) Vacate() {
	m.ForgetCertificate()
	m.Lifecycle, m.Addresses = collections.Unknown, nil
}
