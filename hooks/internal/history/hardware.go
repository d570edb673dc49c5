package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// memoryTolerance is the fraction by which a total may differ between kernels, which reserve some of it.
const memoryTolerance = 0.05

// hardwareChanges compares two snapshots. A section that fails keeps its data,
// so a change during an outage shows at the next good read.
func hardwareChanges(txApp core.App, before, after *core.Record) ([]entry, error) {
	old, fresh := collections.AsSnapshot(before).Sections(), collections.AsSnapshot(after).Sections()
	entries := slices.Concat(
		compareSection(old, fresh, collections.SectionHardware, compareCPUAndMemory),
		compareSection(old, fresh, collections.SectionDisks, compareDisks),
		compareSection(old, fresh, collections.SectionNetwork, compareLinks),
	)
	if len(entries) == 0 {
		return nil, nil
	}
	machine, err := collections.FindMachine(txApp, after.GetString(collections.FieldMachine))
	if err != nil {
		return nil, err
	}
	for i := range entries {
		entries[i].subject, entries[i].action = machine.Record, collections.ActionMachineHardware
		// The event reveals both snapshots, so it needs access to the cluster of either.
		entries[i].onlyFor = cmp.Or(before.GetString(collections.FieldCluster), after.GetString(collections.FieldCluster))
	}
	return entries, nil
}

func compareSection[T any](old, fresh map[string]collections.Section, name string, compare func(before, after T) []entry) []entry {
	a, b := old[name], fresh[name]
	if !a.HasData() || !b.HasData() || bytes.Equal(a.Data, b.Data) {
		return nil
	}
	var before, after T
	if json.Unmarshal(a.Data, &before) != nil || json.Unmarshal(b.Data, &after) != nil {
		return nil // data of another shape proves no change
	}
	return compare(before, after)
}

// compareCPUAndMemory compares the totals if the firmware lists no parts.
func compareCPUAndMemory(before, after talosx.Hardware) []entry {
	var processors, memory []entry
	if len(before.CPUs) > 0 && len(after.CPUs) > 0 {
		processors = compareParts("CPU", before.CPUs, after.CPUs, func(cpu talosx.CPU) part {
			return part{Name: cpu.Socket, Detail: details(cpu.Model, fmt.Sprintf("%d threads", cpu.Threads))}
		})
	} else if a, b := before.CPUThreads, after.CPUThreads; a != b && a > 0 && b > 0 {
		processors = totalChanged("CPU count", fmt.Sprintf("%d threads", a), fmt.Sprintf("%d threads", b))
	}

	if len(before.Memory) > 0 && len(after.Memory) > 0 {
		memory = compareParts("memory module", before.Memory, after.Memory, func(module talosx.MemoryModule) part {
			return part{Name: module.Slot, Identity: module.Serial, Detail: details(module.Product, humanize.IBytes(module.Size))}
		})
	} else if a, b := float64(before.MemorySize), float64(after.MemorySize); before.FromOS == after.FromOS && a > 0 && b > 0 && math.Abs(a-b) > a*memoryTolerance {
		memory = totalChanged("memory", humanize.IBytes(before.MemorySize), humanize.IBytes(after.MemorySize))
	}
	return append(processors, memory...)
}

func totalChanged(noun, from, to string) []entry {
	return []entry{{message: describeChange(noun, from, to), before: part{Name: noun, Detail: from}, after: part{Name: noun, Detail: to}}}
}

// compareDisks leaves out media and network volumes, which come and go with installs and pods.
func compareDisks(before, after talosx.Disks) []entry {
	transient := func(disk talosx.Disk) bool {
		return disk.CDROM || disk.Transport == "iscsi" || strings.HasPrefix(disk.Name, "rbd") || strings.HasPrefix(disk.Name, "nbd")
	}
	return compareParts("disk", slices.DeleteFunc(before.Disks, transient), slices.DeleteFunc(after.Disks, transient), func(disk talosx.Disk) part {
		return part{Name: disk.Name, Identity: cmp.Or(disk.Serial, disk.WWID), Detail: details(disk.Model, humanize.Bytes(disk.Size))}
	})
}

func compareLinks(before, after talosx.Network) []entry {
	return compareParts("link", physicalLinks(before), physicalLinks(after), func(link talosx.Link) part {
		return part{Name: link.Name, Identity: link.MAC}
	})
}

// physicalLinks lists the physical links. A bond gives its members its own MAC, which then identifies none.
func physicalLinks(network talosx.Network) (cards []talosx.Link) {
	for _, link := range network.Links {
		if !link.Physical {
			continue
		}
		if slices.ContainsFunc(network.Links, func(other talosx.Link) bool { return other.Kind == "bond" && other.MAC == link.MAC }) {
			link.MAC = ""
		}
		cards = append(cards, link)
	}
	return cards
}

func details(model, size string) string { return strings.TrimPrefix(model+", "+size, ", ") }
