package preflight

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/dustin/go-humanize"
	blockpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/block"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

// checkDisks compares machine.disks and the volumes' selectors with the node's real disks.
func checkDisks(s *parsedNode, _ cluster) []issue {
	disks := s.writableDisks()
	if len(disks) == 0 {
		return nil
	}

	return s.introduced(func(c config) []issue {
		var issues []issue

		for _, entry := range c.all("machine.disks") {
			issues = append(issues, s.checkUserDisk(entry, disks)...)
		}

		for _, doc := range c {
			if prefix, isVolume := volumePrefixes[doc.kind()]; isVolume && doc.has("provisioning") {
				issues = append(issues, s.checkVolume(prefix+doc.text("name"), doc, disks)...)
			}
		}

		return issues
	})
}

func (s *parsedNode) writableDisks() []*blockpb.DiskSpec {
	var disks []*blockpb.DiskSpec

	for _, name := range slices.Sorted(maps.Keys(s.Makeup.Disks)) {
		if disk := new(blockpb.DiskSpec); disk.UnmarshalVT(s.Makeup.Disks[name]) == nil && !disk.GetReadonly() && !disk.GetCdrom() {
			disks = append(disks, disk)
		}
	}

	return disks
}

func isNamed(disk *blockpb.DiskSpec, name string) bool {
	return disk.GetDevPath() == name || slices.Contains(disk.GetSymlinks(), name)
}

// checkUserDisk checks an entry of machine.disks, for whose partitions the boot waits.
func (s *parsedNode) checkUserDisk(entry value, disks []*blockpb.DiskSpec) []issue {
	device := entry.text("device")

	var needed uint64
	for _, size := range entry.texts("partitions.size") {
		needed += bytesIn(size)
	}

	i := slices.IndexFunc(disks, func(disk *blockpb.DiskSpec) bool { return isNamed(disk, device) })
	// Older releases do not report the links under /dev/disk.
	tellsLinks := slices.ContainsFunc(disks, func(disk *blockpb.DiskSpec) bool { return len(disk.GetSymlinks()) > 0 })

	switch {
	case i < 0 && !tellsLinks && path.Dir(device) != "/dev":
		return []issue{warn(intent.NotChecked, "whether it has %s was not checked. machine.disks needs it, or the boot stops.", device)}
	case i < 0:
		return []issue{block(intent.FailsAtBoot, "machine.disks names %s, which the machine does not have, so the boot would stop.", device)}
	case isNamed(disks[i], s.Disk):
		return []issue{block(intent.FailsAtBoot, "machine.disks names %s, which holds Talos itself, so the boot would stop.", device)}
	case needed > disks[i].GetSize():
		return []issue{block(intent.FailsAtBoot, "machine.disks wants %s of %s, which is smaller, so the boot would stop.", humanize.Bytes(needed), device)}
	default:
		return nil
	}
}

// checkVolume checks a volume that Talos has yet to make. The boot waits for EPHEMERAL, and for no volume of a user.
func (s *parsedNode) checkVolume(id string, doc value, disks []*blockpb.DiskSpec) []issue {
	if _, exists := s.openVolume(id, false); exists && (id == ephemeralVolume || s.hasVolume(id)) {
		return nil
	}

	selects, err := machineconfig.DiskMatcher(cmp.Or(doc.text("provisioning.diskSelector.match"), "system_disk"))
	if err != nil {
		return []issue{warn(intent.NotChecked, "whether a disk fits the volume %s was not checked: it %s.", doc.text("name"), unreadableSelector)}
	}

	problem, least := "matches none of its disks", bytesIn(doc.text("provisioning.minSize"))

	for _, disk := range disks {
		encoded, _ := disk.MarshalVT() // it was decoded from the same form

		// Without a planned disk, any may be the system's.
		isSystem := []bool{isNamed(disk, s.Disk), s.Disk == "" || isNamed(disk, s.Disk)}
		if !slices.ContainsFunc(isSystem, func(system bool) bool {
			matches, err := selects(encoded, system)

			return matches || err != nil
		}) {
			continue
		}

		if disk.GetSize() >= least {
			return nil
		}

		problem = "matches no disk as large as its minSize, " + humanize.Bytes(least)
	}

	if id == ephemeralVolume {
		return []issue{block(intent.FailsAtBoot, "the selector of the volume %s %s, so the boot would stop.", id, problem)}
	}

	return []issue{warn(intent.ConfigWarning, "the selector of the volume %s %s, so Talos will not make it.", doc.text("name"), problem)}
}

func (s *parsedNode) hasVolume(id string) bool {
	return slices.ContainsFunc(valueOf(s.snapshot().Disks.Data).Volumes, func(volume talosx.Volume) bool { return volume.ID == id })
}

// bytesIn is 0 for a size that depends on the disk, such as a percentage.
func bytesIn(size string) uint64 {
	count, _ := humanize.ParseBytes(size)

	return count
}
