package talossim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/api/storage"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"google.golang.org/protobuf/types/known/emptypb"
)

const (
	mebibyte     = 1 << 20
	smallestDisk = 4 << 30
	sectorSize   = 512
)

// Disk is a block device.
type Disk struct {
	// Name is the kernel's, such as "sda", "vda", "nvme0n1" or "mmcblk0". The transport follows from it.
	Name string
	// Size is in bytes, and at least 4 GiB unless the disk is CDROM or ReadOnly.
	Size       uint64
	Model      string
	Rotational bool
	// Serial and WWID are made up if the transport has them.
	Serial, WWID string
	// USB overrides the transport. Talos cannot be installed on a disk that is CDROM or ReadOnly.
	USB, CDROM, ReadOnly bool
}

func checkDisks(disks []Disk) error {
	for i, d := range disks {
		if d.Name == "" || (d.Size < smallestDisk && !d.CDROM && !d.ReadOnly) {
			return fmt.Errorf("disk %q needs a name and a size of at least 4 GiB, in bytes", d.Name)
		}
		if slices.ContainsFunc(disks[:i], func(other Disk) bool { return other.Name == d.Name }) {
			return fmt.Errorf("disk %q is given twice", d.Name)
		}
	}

	return nil
}

// AddDisk plugs a further disk into the running node.
func (n *Node) AddDisk(disk Disk) error {
	return n.fleet.change(func() error {
		disks := append(slices.Clone(n.hardware.disks), disk)
		if err := checkDisks(disks); err != nil {
			return err
		}
		n.hardware.disks = disks

		return nil
	})
}

// RemoveDisk pulls out any disk but Talos's.
func (n *Node) RemoveDisk(name string) error {
	return n.fleet.change(func() error {
		i := slices.IndexFunc(n.hardware.disks, func(d Disk) bool { return d.Name == name })
		switch {
		case i < 0:
			return fmt.Errorf("the node has no disk %q", name)
		case name == n.systemDisk().Name:
			return fmt.Errorf("disk %q is the one for Talos, and cannot be removed", name)
		}
		n.hardware.disks = slices.Delete(slices.Clone(n.hardware.disks), i, i+1)

		return nil
	})
}

// blockDevices has, besides the disks, the loop device of Talos's own image and any CD-ROM drive.
func (n *Node) blockDevices() []block.DiskSpec {
	device := func(name string, size uint64) block.DiskSpec {
		spec := block.DiskSpec{DevPath: "/dev/" + name, IOSize: sectorSize, SectorSize: sectorSize, SubSystem: "/sys/class/block"}
		spec.SetSize(size)

		return spec
	}
	loop := device("loop0", 77594624)
	loop.Readonly, loop.BusPath = true, "/virtual"
	devices := []block.DiskSpec{loop}

	for i, d := range n.hardware.disks {
		spec := device(d.Name, d.Size)
		spec.Model, spec.Rotational, spec.Serial = d.Model, d.Rotational, n.hardware.serialOf(d.Name)
		spec.BusPath = fmt.Sprintf("/pci0000:00/0000:00:%02x.0", 2+i)
		switch id := n.hardware.seed.hex(d.Name, 8); {
		case strings.HasPrefix(d.Name, "nvme"):
			spec.Transport, spec.WWID = "nvme", "eui."+id
		case strings.HasPrefix(d.Name, "vd"):
			spec.Transport, spec.Modalias = "virtio", "virtio:d00000002v00001AF4"
		case strings.HasPrefix(d.Name, "mmc"):
			spec.Transport = "mmc"
		default:
			spec.Transport, spec.WWID, spec.Modalias, spec.Serial = "sata", "naa."+id, "scsi:t-0x00", ""
		}
		spec.Serial, spec.WWID = cmp.Or(d.Serial, spec.Serial), cmp.Or(d.WWID, spec.WWID)
		spec.Symlinks = append(linksByID(spec), fmt.Sprintf("/dev/disk/by-path/pci-0000:00:%02x.0", 2+i))
		spec.CDROM, spec.Readonly = d.CDROM, d.ReadOnly
		if d.USB {
			spec.Transport = "usb"
		}
		devices = append(devices, spec)
	}
	if n.hardware.cdrom && !n.hardware.customDisks {
		cd := device("sr0", 314572800)
		cd.CDROM, cd.Model, cd.Transport, cd.SectorSize, cd.IOSize = true, "QEMU DVD-ROM", "sata", 2048, 2048
		devices = append(devices, cd)
	}

	return devices
}

// linksByID are udev's names for a disk, in order.
func linksByID(d block.DiskSpec) []string {
	const byID = "/dev/disk/by-id/"
	switch id, naa := strings.CutPrefix(d.WWID, "naa."); {
	case d.Transport == "nvme":
		return []string{byID + "nvme-" + strings.ReplaceAll(strings.TrimSpace(d.Model+" "+d.Serial), " ", "_"), byID + "nvme-" + d.WWID}
	case d.Transport == "virtio":
		return []string{byID + "virtio-" + d.Serial}
	case naa:
		return []string{byID + "scsi-3" + id, byID + "wwn-0x" + id}
	default:
		return nil
	}
}

func deviceName(devPath string) string { return strings.TrimPrefix(devPath, "/dev/") }

func disks(n *Node) (items []resource.Resource) {
	for _, spec := range n.blockDevices() {
		items = append(items, with(block.NewDisk(block.NamespaceName, deviceName(spec.DevPath)), spec))
	}

	return items
}

func systemDisks(n *Node) []resource.Resource {
	if !n.installed {
		return nil
	}
	name := n.systemDisk().Name

	return one(block.NewSystemDisk(block.NamespaceName, block.SystemDiskID), block.SystemDiskSpec{DiskID: name, DevPath: "/dev/" + name})
}

type storageService struct {
	storage.UnimplementedStorageServiceServer
}

func (storageService) Disks(ctx context.Context, _ *emptypb.Empty) (*storage.DisksResponse, error) {
	return &storage.DisksResponse{Messages: []*storage.Disks{answer(ctx, func(n *Node) *storage.Disks {
		reply := &storage.Disks{}
		for _, d := range n.blockDevices() {
			reply.Disks = append(reply.Disks, &storage.Disk{
				DeviceName: d.DevPath, Size: d.Size, Model: d.Model, Serial: d.Serial, Modalias: d.Modalias, Wwid: d.WWID,
				Type: diskType(d), BusPath: d.BusPath, Subsystem: d.SubSystem, Readonly: d.Readonly,
				SystemDisk: n.installed && deviceName(d.DevPath) == n.systemDisk().Name,
			})
		}

		return reply
	})}}, nil
}

func diskType(d block.DiskSpec) storage.Disk_DiskType {
	switch {
	case d.CDROM:
		return storage.Disk_CD
	case d.Transport == "nvme":
		return storage.Disk_NVME
	case d.Transport == "mmc":
		return storage.Disk_SD
	case d.Rotational:
		return storage.Disk_HDD
	case d.Transport != "":
		return storage.Disk_SSD
	default:
		return storage.Disk_UNKNOWN
	}
}
