package machineconfig

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"go.yaml.in/yaml/v3"
)

const (
	dataDisksPath      = "machine.disks"
	volumeSelectorPath = "provisioning.diskSelector.match"
	userVolumeKind     = "UserVolumeConfig"
	userVolumeRoot     = "/var/mnt/"
)

var (
	volumeKinds = []string{"VolumeConfig", userVolumeKind, "RawVolumeConfig", "SwapVolumeConfig"}
	// oneDisk finds a selector that names a single disk.
	oneDisk = regexp.MustCompile(`disk\.(serial|wwid|uuid|dev_path|bus_path|symlinks)`)
)

func diskLabel(disk *block.DiskSpec) string {
	return fmt.Sprintf("%s (%s, %s)", disk.DevPath, cmp.Or(disk.Model, "unknown model"), humanize.Bytes(disk.Size))
}

// followDisks puts the data disks and volumes on the disks that stand for the pattern's.
func (c *copier) followDisks() {
	pairs := &diskPairs{from: c.from, to: c.to, counterpart: map[*block.DiskSpec]*block.DiskSpec{}}

	var astray []*patternVolume

	// The selectors that do as they are come first, so that their disks are given to nothing else.
	for _, doc := range c.docs.ofKind(volumeKinds...) {
		match := text(doc.root, volumeSelectorPath)
		had, _ := c.from.Devices.disksMatching(match, c.from.SystemDisk) // without a selector there is nothing to follow

		if len(had) == 0 && (c.from.Devices != nil || !oneDisk.MatchString(match)) {
			continue
		}

		v := &patternVolume{doc: doc, had: had, onSystemDisk: slices.Contains(had, c.from.Devices.diskAt(c.from.SystemDisk))}
		if has := v.disksOn(c.to, doc.root, false); len(has) == 0 {
			astray = append(astray, v)
		} else if len(has) == 1 && len(had) == 1 {
			pairs.counterpart[had[0]] = has[0]
		}

		c.checkVolume(v)
	}

	for _, v := range astray {
		c.moveVolume(pairs, v)
	}

	for _, entry := range items(c.docs.main(), dataDisksPath) {
		c.followDataDisk(pairs, entry)
	}

	remove(c.docs.main(), dataDisksPath)
	c.dropDocuments("ExistingVolumeConfig", StorageArea, "mounts data that is on the pattern's own disk")
}

// patternVolume is a volume with the disks that its selector chose on the pattern.
type patternVolume struct {
	doc          *document
	had          []*block.DiskSpec
	onSystemDisk bool
}

// disksOn returns the disks of a machine that could hold the volume as root has it.
func (v *patternVolume) disksOn(host Host, root *yaml.Node, anyDisk bool) []*block.DiskSpec {
	disks, _ := host.Devices.disksMatching(text(root, volumeSelectorPath), host.SystemDisk) // validation reports a bad one
	least, _ := humanize.ParseBytes(text(root, "provisioning.minSize"))                     // a percentage fits any disk

	return slices.DeleteFunc(disks, func(disk *block.DiskSpec) bool {
		return !isWritable(disk) || disk.Size < least || disk.DevPath == host.SystemDisk && !v.onSystemDisk && !anyDisk
	})
}

func (v *patternVolume) in(docs documents) *yaml.Node {
	if doc := docs.find(v.doc.kind(), v.doc.name()); doc != nil {
		return doc.root
	}

	return nil
}

func (c *copier) moveVolume(pairs *diskPairs, v *patternVolume) {
	if len(v.had) != 1 || !oneDisk.MatchString(text(v.doc.root, volumeSelectorPath)) {
		return
	}

	disk := pairs.of(v.had[0])
	if disk == nil {
		return
	}

	match := fmt.Sprintf("disk.dev_path == %q", disk.DevPath)

	switch {
	case disk.DevPath == c.to.SystemDisk:
		match = "system_disk"
	case disk.WWID != "":
		match = fmt.Sprintf("disk.wwid == %q", disk.WWID)
	case disk.Serial != "":
		match = fmt.Sprintf("disk.serial == %q", disk.Serial)
	}

	set(v.doc.root, volumeSelectorPath, scalar(match))
	c.gaps = append(c.gaps, gap{
		Gap:    Gap{Area: StorageArea, Settled: true, Message: fmt.Sprintf("%s selects a disk of the pattern, and goes on %s instead.", v.doc.title(), diskLabel(disk))},
		filled: func(_, final documents) bool { return text(v.in(final), volumeSelectorPath) != match },
	})
}

// checkVolume asks for a disk unless the volume ends with one.
func (c *copier) checkVolume(v *patternVolume) {
	c.gaps = append(c.gaps, gap{
		Gap: Gap{Area: StorageArea, Message: fmt.Sprintf("no disk of this machine clearly stands for the one that holds %s. "+
			"Set its %s in a machine patch, or delete the document there.%s", v.doc.title(), volumeSelectorPath, c.spareDisks())},
		place: v.doc.id(),
		filled: func(base, final documents) bool {
			before, after := text(v.in(base), volumeSelectorPath), text(v.in(final), volumeSelectorPath)

			return before != "" && after == "" || len(v.disksOn(c.to, v.in(final), before != after)) > 0
		},
		fallback: func(docs *documents) {
			// A system volume keeps its encryption. Its sizes were meant for the other disk.
			remove(v.in(*docs), "provisioning")
			docs.drop(func(doc *document) bool {
				return doc.id() == v.doc.id() && (doc.kind() != "VolumeConfig" || onlyIdentity(doc.root))
			})

			if v.doc.kind() == userVolumeKind {
				docs.dropMountsOf(userVolumeRoot + v.doc.name())
			}
		},
	})
}

func (c *copier) spareDisks() string {
	var labels []string

	for _, disk := range c.to.Devices.disksWhere(func(disk *block.DiskSpec) bool {
		return isWritable(disk) && disk.Transport != "" && disk.DevPath != c.to.SystemDisk
	}) {
		labels = append(labels, diskLabel(disk))
	}

	if len(labels) == 0 {
		return " It has no disk but the one for Talos."
	}

	return " Its other disks are " + strings.Join(labels, ", ") + "."
}

// dropMountsOf keeps the kubelet from filling the system disk with what was meant for another.
func (docs documents) dropMountsOf(mountpoints ...string) {
	removeItems(docs.main(), "machine.kubelet.extraMounts", func(mount *yaml.Node) bool {
		return slices.ContainsFunc(mountpoints, func(mountpoint string) bool { return isBelow(text(mount, "source"), mountpoint) })
	})
}

func isBelow(path, folder string) bool {
	return folder != "" && strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

func mountpointsOf(disks ...*yaml.Node) []string {
	var mountpoints []string

	for _, disk := range disks {
		for _, partition := range items(disk, "partitions") {
			mountpoints = append(mountpoints, text(partition, "mountpoint"))
		}
	}

	return mountpoints
}

// followDataDisk adds the entry only as a fallback, or a patch that names another device would have two disks formatted.
func (c *copier) followDataDisk(pairs *diskPairs, entry *yaml.Node) {
	mountpoints := mountpointsOf(entry)
	what := "the disk for " + strings.Join(mountpoints, " and ")

	g := gap{
		Gap: Gap{Area: StorageArea, Message: fmt.Sprintf("no disk of this machine clearly stands for %s. Name one under %s in a machine patch.%s",
			what, dataDisksPath, c.spareDisks())},
		place: what,
		filled: func(_, final documents) bool {
			mounted := mountpointsOf(items(final.main(), dataDisksPath)...)
			for _, volume := range final.ofKind(userVolumeKind) {
				mounted = append(mounted, userVolumeRoot+volume.name())
			}

			return !slices.ContainsFunc(mountpoints, func(mountpoint string) bool { return !slices.Contains(mounted, mountpoint) })
		},
		fallback: func(docs *documents) { docs.dropMountsOf(mountpoints...) },
	}

	if disk := pairs.of(c.from.Devices.diskAt(text(entry, "device"))); disk != nil && disk.DevPath != c.to.SystemDisk {
		if c.to.Devices.diskAt(text(entry, "device")) != disk {
			set(entry, "device", scalar(stableName(disk)))
		}

		g.Settled, g.Message = true, fmt.Sprintf("%s will be %s, which Talos will partition.", what, diskLabel(disk))
		g.fallback = func(docs *documents) {
			disks := append(slices.Clone(items(docs.main(), dataDisksPath)), clone(entry))
			set(docs.main(), dataDisksPath, &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq", Content: disks})
		}
	}

	c.gaps = append(c.gaps, g)
}

// stableName is one that the disk keeps after a restart, if it has such a name.
func stableName(disk *block.DiskSpec) string {
	for _, folder := range []string{"/dev/disk/by-id", "/dev/disk/by-path"} {
		if i := slices.IndexFunc(disk.Symlinks, func(link string) bool { return isBelow(link, folder) }); i >= 0 {
			return disk.Symlinks[i]
		}
	}

	return disk.DevPath
}
