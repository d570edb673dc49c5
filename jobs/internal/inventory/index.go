package inventory

import (
	"slices"
	"strings"
)

// Index finds the machines that a host might be without comparing it to all of them.
type Index map[string][]*Machine

// NewIndex indexes machines by identity, address and the extra keys, if any.
func NewIndex(machines []*Machine, extra func(*Machine) []string) Index {
	index := Index{}

	for _, machine := range machines {
		keys := slices.Concat(machine.Hardware.Keys(), machine.importedKeys(), machine.Certificate.Keys(), []string{AddressText(machine.Address)})
		if extra != nil {
			keys = append(keys, extra(machine)...)
		}

		for _, key := range keys {
			if key != "" {
				index[key] = append(index[key], machine)
			}
		}
	}

	return index
}

// Find returns the machines that have any of the keys, oldest first.
func (index Index) Find(keys ...[]string) []*Machine {
	var found []*Machine
	for _, key := range slices.Concat(keys...) {
		found = append(found, index[key]...)
	}

	slices.SortFunc(found, OldestFirst)

	return slices.Compact(found)
}

// OldestFirst orders machines by the age of their records.
func OldestFirst(a, b *Machine) int {
	if order := a.Created.Compare(b.Created); order != 0 {
		return order
	}

	return strings.Compare(a.ID, b.ID)
}
