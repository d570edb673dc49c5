package talosx

import (
	"cmp"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"

	"talos-manager/talosx/internal/apid"
)

// virtualDisks, by the start of their names, are made of files, memory or other disks.
var virtualDisks = []string{"dm-", "loop", "ram", "zram"}

func (in inspection) readHardware() (*Hardware, error) {
	processors := list[*hardware.Processor](in.reading, hardware.NamespaceName, hardware.ProcessorType)
	modules := list[*hardware.MemoryModule](in.reading, hardware.NamespaceName, hardware.MemoryModuleType)
	if err := firstFailure(in.system, processors, modules); err != nil {
		return nil, err
	}

	h := in.board()
	h.CPUs, h.Memory = cpusOf(processors.wait()), memoryOf(modules.wait())
	for _, cpu := range h.CPUs {
		h.CPUThreads += cpu.Threads
	}
	for _, module := range h.Memory {
		h.MemorySize += module.Size
	}
	if err := in.fillFromOS(&h); err != nil {
		return nil, err
	}
	return &h, nil
}

// fillFromOS asks the kernel for the totals that the firmware left out. Before 1.13, maintenance mode does not answer.
func (in inspection) fillFromOS(h *Hardware) error {
	cpus, memory := nothing[*machineapi.CPUInfoResponse](), nothing[*machineapi.MemoryResponse]()
	if h.CPUThreads == 0 {
		cpus = call(in.reading, machineapi.MachineServiceClient.CPUInfo)
	}
	if h.MemorySize == 0 {
		memory = call(in.reading, machineapi.MachineServiceClient.Memory)
	}
	for _, err := range []error{cpus.failure(), memory.failure()} {
		if err != nil && FailureOf(err) != Unsupported {
			return err
		}
	}

	threads := len(first(cpus.wait().GetMessages()).GetCpuInfo())
	size := first(memory.wait().GetMessages()).GetMeminfo().GetMemtotal() << 10
	h.CPUThreads, h.MemorySize, h.FromOS = h.CPUThreads+threads, h.MemorySize+size, threads > 0 || size > 0
	return nil
}

func cpusOf(processors []*hardware.Processor) []CPU {
	cpus := []CPU{}
	for _, processor := range processors {
		spec := processor.TypedSpec()
		if spec.CoreCount == 0 && spec.ProductName == "" {
			continue
		}
		cpus = append(cpus, CPU{
			Socket: apid.Clean(cmp.Or(spec.Socket, processor.Metadata().ID())), Manufacturer: apid.Clean(spec.Manufacturer),
			Model: apid.Clean(spec.ProductName), Cores: int(spec.CoreCount), Threads: int(spec.ThreadCount),
			// The maximum is often the socket's, not the processor's.
			SpeedMHz: int(cmp.Or(spec.BootSpeed, spec.MaxSpeed)),
		})
	}
	sortByName(cpus, func(c CPU) string { return c.Socket })
	return cpus
}

func memoryOf(modules []*hardware.MemoryModule) []MemoryModule {
	// Some boards call a slot of every bank "DIMM 0".
	named := map[string]int{}
	for _, module := range modules {
		named[module.TypedSpec().DeviceLocator]++
	}

	memory := []MemoryModule{}
	for _, module := range modules {
		spec := module.TypedSpec()
		if spec.Size == 0 {
			continue
		}
		slot := spec.DeviceLocator
		if slot == "" || named[slot] > 1 {
			slot = module.Metadata().ID()
		}
		memory = append(memory, MemoryModule{
			Slot: apid.Clean(slot), Manufacturer: apid.Clean(spec.Manufacturer), Product: apid.Clean(spec.ProductName),
			Serial: apid.Clean(spec.SerialNumber), Size: uint64(spec.Size) << 20, SpeedMHz: int(spec.Speed),
		})
	}
	sortByName(memory, func(m MemoryModule) string { return m.Slot })
	return memory
}

func (in inspection) readDisks() (*Disks, error) {
	devices := list[*block.Disk](in.reading, block.NamespaceName, block.DiskType)
	system := get[*block.SystemDisk](in.reading, block.NamespaceName, block.SystemDiskType, block.SystemDiskID)
	volumes := list[*block.VolumeStatus](in.reading, block.NamespaceName, block.VolumeStatusType)
	if err := firstFailure(devices, system, volumes); err != nil {
		return nil, err
	}
	disks := disksOf(devices.wait(), system.wait())
	return &Disks{Disks: disks, Volumes: volumesOf(volumes.wait(), disks)}, nil
}

func disksOf(devices []*block.Disk, system *block.SystemDisk) []Disk {
	disks := []Disk{}
	for _, device := range devices {
		name, spec := device.Metadata().ID(), device.TypedSpec()
		holdsTalos := system != nil && system.TypedSpec().DiskID == name
		if hasAnyPrefix(name, virtualDisks) && !holdsTalos {
			continue
		}
		disks = append(disks, Disk{
			Name: apid.Clean(name), Path: apid.Clean(spec.DevPath), Size: spec.Size, Model: apid.Clean(spec.Model),
			Serial: apid.Clean(spec.Serial), WWID: apid.Clean(spec.WWID), Transport: apid.Clean(spec.Transport),
			Rotational: spec.Rotational, ReadOnly: spec.Readonly, CDROM: spec.CDROM, System: holdsTalos,
		})
	}
	sortByName(disks, func(d Disk) string { return d.Name })
	return disks
}

// volumesOf sorts by location, which is the order on each disk.
func volumesOf(statuses []*block.VolumeStatus, disks []Disk) []Volume {
	names := map[string]string{}
	for _, disk := range disks {
		names[disk.Path] = disk.Name
	}

	volumes := []Volume{}
	for _, status := range statuses {
		spec := status.TypedSpec()
		plumbing := spec.Type == block.VolumeTypeDirectory || spec.Type == block.VolumeTypeSymlink || spec.Type == block.VolumeTypeOverlay
		if plumbing && spec.Phase != block.VolumePhaseFailed {
			continue
		}
		volume := Volume{
			ID: apid.Clean(status.Metadata().ID()), Type: spec.Type.String(), Phase: spec.Phase.String(),
			Location: apid.Clean(spec.Location), Size: spec.Size, KeySlot: spec.EncryptionSlot,
			Encrypted: spec.EncryptionProvider != block.EncryptionProviderNone, Error: apid.CleanMessage(spec.ErrorMessage),
		}
		if spec.Location != "" {
			volume.Disk = names[cmp.Or(spec.ParentLocation, spec.Location)]
		}
		volume.Filesystem = filesystemName(spec.Filesystem)
		volumes = append(volumes, volume)
	}
	sortByName(volumes, func(v Volume) string { return v.ID })
	sortByName(volumes, func(v Volume) string { return v.Location })
	return volumes
}

func filesystemName(filesystem block.FilesystemType) string {
	const btrfs = 7 // new in Talos 1.14, and so without a name in machinery
	switch filesystem {
	case block.FilesystemTypeNone:
		return ""
	case btrfs:
		return "btrfs"
	default:
		return filesystem.String()
	}
}
