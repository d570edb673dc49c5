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

// ImportedAsOther reports whether the record was imported with another serial than hardware has, and that host has not been seen yet.
func (m *Machine) ImportedAsOther(hardware Hardware) bool {
	return m.Imported.Contradicts(hardware.Serial) && !m.Hardware.Known() && !Overlap(m.importedKeys(), hardware.Keys())
}

// ImportMatcher counts how many hosts report, and how many records were imported with, each serial, UUID and MAC.
type ImportMatcher struct{ hosts, records map[string]int }

// NewImportMatcher takes the hosts of one run, and the machines that they might be.
func NewImportMatcher(hosts []Hardware, machines []*Machine) ImportMatcher {
	matcher := ImportMatcher{hosts: map[string]int{}, records: map[string]int{}}

	for _, host := range hosts {
		for _, key := range host.Keys() {
			matcher.hosts[key]++
		}
	}

	for _, machine := range machines {
		for _, key := range slices.Compact(slices.Sorted(slices.Values(machine.importedKeys()))) {
			matcher.records[key]++
		}
	}

	return matcher
}

// Identify reports whether machine was imported as this host. A value that several hosts
// or records share, such as the serial of a chassis, does not count.
func (n ImportMatcher) Identify(host Hardware, machine *Machine) bool {
	return slices.ContainsFunc(machine.importedKeys(), func(key string) bool {
		return n.hosts[key] == 1 && n.records[key] == 1 && slices.Contains(host.Keys(), key)
	})
}

// SerialWarning is for a run's report on a host whose serial is not the one that machine was imported with.
func SerialWarning(serial string, machine *Machine) string {
	return fmt.Sprintf("its serial is %s, but %s was imported with %s", serial, machine.Label(), machine.Imported.Serial)
}

// ResetToImported undoes a scan's guess that the provisioned host at its address was this imported machine.
func (m *Machine) ResetToImported() {
	m.ForgetCertificate()
	m.Lifecycle, m.Addresses = collections.Unknown, nil
}
