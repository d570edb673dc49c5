package talossim

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
)

type partition struct {
	label, content string
	size           uint64
	offset         uint64
	index          int
	devPath        string
}

// partitions of the system disk. STATE and EPHEMERAL exist only while the node has a configuration.
func (n *Node) partitions() []partition {
	if !n.installed {
		return nil
	}
	parts := []partition{
		{label: "EFI", content: "vfat", size: 100 * mebibyte},
		{label: "BIOS", size: mebibyte},
		{label: "BOOT", content: "xfs", size: 1000 * mebibyte},
		{label: "META", content: "talosmeta", size: mebibyte},
	}
	if n.cluster != nil {
		parts = append(parts, partition{label: "STATE", content: "xfs", size: 100 * mebibyte}, partition{label: "EPHEMERAL", content: "xfs"})
	}

	disk := n.systemDisk()
	prefix := "/dev/" + disk.Name
	if unicode.IsDigit(rune(prefix[len(prefix)-1])) {
		prefix += "p"
	}
	offset := uint64(mebibyte)
	for i := range parts {
		p := &parts[i]
		p.index, p.offset, p.devPath = i+1, offset, fmt.Sprint(prefix, i+1)
		if p.size == 0 {
			p.size = (disk.Size - offset - mebibyte) / mebibyte * mebibyte
		}
		offset += p.size
	}

	return parts
}

func discoveredVolumes(n *Node) (items []resource.Resource) {
	add := func(spec block.DiscoveredVolumeSpec, size uint64) {
		spec.SectorSize, spec.IOSize = sectorSize, sectorSize
		spec.SetSize(size)
		items = append(items, with(block.NewDiscoveredVolume(block.NamespaceName, deviceName(spec.DevPath)), spec))
	}
	system := n.systemDisk().Name
	for _, d := range n.blockDevices() {
		spec := block.DiscoveredVolumeSpec{DevPath: d.DevPath, Type: "disk"}
		switch {
		case d.Readonly:
			spec.Name = "squashfs"
		case d.CDROM:
			spec.Name = "iso9660"
		case n.installed && deviceName(d.DevPath) == system:
			spec.Name = "gpt"
		}
		add(spec, d.Size)
	}
	for _, p := range n.partitions() {
		add(block.DiscoveredVolumeSpec{
			DevPath: p.devPath, Type: "partition", Parent: system, ParentDevPath: "/dev/" + system, Offset: p.offset, Name: p.content,
			PartitionUUID: n.hardware.seed.uuid(p.label), PartitionLabel: p.label, PartitionIndex: uint(p.index),
		}, p.size)
	}

	return items
}

func volumeStatuses(n *Node) (items []resource.Resource) {
	add := func(id string, spec block.VolumeStatusSpec) {
		n.describeEncryption(id, &spec)
		r, label := with(block.NewVolumeStatus(block.NamespaceName, id), spec), block.SystemVolumeLabel
		if strings.HasPrefix(id, constants.UserVolumePrefix) {
			label = block.UserVolumeLabel
		}
		r.Metadata().Labels().Set(label, "")
		items = append(items, r)
	}
	add("META", n.partitionVolume("META", ""))
	add("STATE", n.partitionVolume("STATE", "/system/state"))
	if n.cluster == nil {
		return items
	}
	add("EPHEMERAL", n.partitionVolume("EPHEMERAL", "/var"))
	if n.config != nil {
		for _, doc := range n.config.UserVolumeConfigs() {
			add(constants.UserVolumePrefix+doc.Name(), block.VolumeStatusSpec{
				Phase: block.VolumePhaseReady, Type: block.VolumeTypePartition, MountSpec: block.MountSpec{TargetPath: doc.Name()},
			})
		}
	}
	if n.release.minor < minorDirectoryVolumes {
		return items
	}
	for kind, paths := range map[block.VolumeType][]string{
		block.VolumeTypeOverlay:   {"/etc/cni", "/etc/kubernetes", "/opt", "/usr/libexec/kubernetes"},
		block.VolumeTypeDirectory: {"/var/lib", "/var/lib/containerd", "/var/lib/kubelet", "/var/log"},
		block.VolumeTypeSymlink:   {"/var/run"},
	} {
		for _, path := range paths {
			add(path, block.VolumeStatusSpec{Phase: block.VolumePhaseReady, Type: kind, MountSpec: block.MountSpec{TargetPath: path}})
		}
	}

	return items
}

func (n *Node) partitionVolume(label, mountPoint string) block.VolumeStatusSpec {
	spec := block.VolumeStatusSpec{Phase: block.VolumePhaseMissing, Type: block.VolumeTypePartition, MountSpec: block.MountSpec{TargetPath: mountPoint}}
	parts := n.partitions()
	i := slices.IndexFunc(parts, func(p partition) bool { return p.label == label })
	if i < 0 {
		return spec
	}
	p := parts[i]
	spec.Phase, spec.Location, spec.MountLocation = block.VolumePhaseReady, p.devPath, p.devPath
	spec.PartitionIndex, spec.ParentLocation, spec.PartitionUUID = p.index, "/dev/"+n.systemDisk().Name, n.hardware.seed.uuid(label)
	spec.SetSize(p.size)
	if p.content == "xfs" {
		spec.Filesystem = block.FilesystemTypeXFS
	}

	return spec
}
