package talossim

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/big"
	"net"
	"slices"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	hardwareres "github.com/siderolabs/talos/pkg/machinery/resources/hardware"
)

// seed derives made-up values that are always the same for the same purpose.
type seed string

func (s seed) bytes(purpose string) []byte {
	sum := sha256.Sum256([]byte(string(s) + "/" + purpose))

	return sum[:]
}

func (s seed) number(purpose string) uint64 { return binary.BigEndian.Uint64(s.bytes(purpose)) }

func (s seed) hex(purpose string, size int) string {
	return hex.EncodeToString(s.bytes(purpose)[:size])
}

func (s seed) base62(purpose string) string { return new(big.Int).SetBytes(s.bytes(purpose)).Text(62) }

func (s seed) uuid(purpose string) string {
	h := s.hex(purpose, 16)

	return h[:8] + "-" + h[8:12] + "-4" + h[13:16] + "-8" + h[17:20] + "-" + h[20:]
}

// model is a kind of machine.
type model struct {
	manufacturer, product, arch string

	cpuMaker, cpuVendorID, cpu      string
	sockets                         int // all but the first are empty
	cores, threads, megahertz       uint32
	slots, modules, moduleMiB       uint32
	cards                           int // those without an address have no carrier
	macPrefix                       [2]byte
	cardDriver, cardMaker, cardName string
	megabits                        int
	standardDisks                   []Disk
	cdrom                           bool
}

var (
	models = []*model{
		{
			manufacturer: "QEMU", product: "Standard PC (Q35 + ICH9, 2009)", arch: "amd64",
			cpuMaker: "QEMU", cpuVendorID: "AuthenticAMD", cpu: "AMD EPYC-Milan Processor", sockets: 1, cores: 4, threads: 4, megahertz: 2000,
			slots: 1, modules: 1, moduleMiB: 8192,
			cards: 1, macPrefix: [2]byte{0x52, 0x54}, cardDriver: "virtio_net", cardMaker: "Red Hat, Inc.", cardName: "Virtio network device",
			megabits:      -1,
			standardDisks: []Disk{{Name: "vda", Size: 64 << 30, Rotational: true}}, cdrom: true,
		},
		{
			manufacturer: "Dell Inc.", product: "PowerEdge R650", arch: "amd64",
			cpuMaker: "Intel", cpuVendorID: "GenuineIntel", cpu: "Intel(R) Xeon(R) Silver 4314 CPU @ 2.40GHz", sockets: 2, cores: 16, threads: 32, megahertz: 2400,
			slots: 8, modules: 4, moduleMiB: 32768,
			cards: 2, macPrefix: [2]byte{0xb4, 0x96}, cardDriver: "ice", cardMaker: "Intel Corporation", cardName: "Ethernet Controller E810-XXV for SFP",
			megabits: 25000,
			standardDisks: []Disk{
				{Name: "sda", Size: 480103981056, Model: "MZ7L3480HCHQ"},
				{Name: "nvme0n1", Size: 1920383410176, Model: "SAMSUNG MZQL21T9HCJR"},
			},
		},
		{
			manufacturer: "Supermicro", product: "AS -1115S-WTRT", arch: "amd64",
			cpuMaker: "Advanced Micro Devices, Inc.", cpuVendorID: "AuthenticAMD", cpu: "AMD EPYC 8224P 24-Core Processor", sockets: 1, cores: 24, threads: 48, megahertz: 2550,
			slots: 6, modules: 6, moduleMiB: 16384,
			cards: 2, macPrefix: [2]byte{0x3c, 0xec}, cardDriver: "bnxt_en", cardMaker: "Broadcom Inc.", cardName: "BCM57416 NetXtreme-E 10G",
			megabits: 10000,
			standardDisks: []Disk{
				{Name: "nvme0n1", Size: 960197124096, Model: "Micron_7450_MTFDKBA960TFR"},
				{Name: "sda", Size: 8001563222016, Model: "ST8000NM017B", Rotational: true},
			},
		},
		{
			manufacturer: "LENOVO", product: "ThinkCentre M70q Gen 3", arch: "amd64",
			cpuMaker: "Intel(R) Corporation", cpuVendorID: "GenuineIntel", cpu: "12th Gen Intel(R) Core(TM) i5-12400T", sockets: 1, cores: 6, threads: 12, megahertz: 1800,
			slots: 2, modules: 1, moduleMiB: 16384,
			cards: 1, macPrefix: [2]byte{0x6c, 0x4b}, cardDriver: "e1000e", cardMaker: "Intel Corporation", cardName: "Ethernet Connection I219-V",
			megabits:      1000,
			standardDisks: []Disk{{Name: "nvme0n1", Size: 512110190592, Model: "WD PC SN740"}},
		},
	}
	armBoard = &model{
		arch: "arm64", cores: 4, threads: 4, modules: 1, moduleMiB: 8192,
		cards: 1, macPrefix: [2]byte{0xdc, 0xa6}, cardDriver: "bcmgenet", megabits: 1000,
		standardDisks: []Disk{{Name: "mmcblk0", Size: 63864569856}},
	}
)

// hardware is one machine's.
type hardware struct {
	*model
	seed         seed
	uuid, serial string
	noSMBIOS     bool
	disks        []Disk
	customDisks  bool
	links        []Link
}

// newHardware is seeded by index too, so that a machine differs from its predecessor at an address.
func newHardware(index int, spec NodeSpec) hardware {
	h := hardware{model: armBoard, seed: seed(fmt.Sprint(spec.Address, "#", index)), noSMBIOS: spec.NoSMBIOS}
	if !spec.NoSMBIOS {
		h.model = models[h.seed.number("model")%uint64(len(models))]
		h.uuid = cmp.Or(spec.UUID, h.seed.uuid("machine"))
		h.serial = cmp.Or(spec.Serial, h.serialOf("machine"))
	}
	h.disks, h.links = h.standardDisks, slices.Clone(spec.Links)
	if len(spec.Disks) > 0 {
		h.disks, h.customDisks = slices.Clone(spec.Disks), true
	}

	return h
}

// usableKiB is less than what is fitted, of which firmware and the kernel keep some.
func (h hardware) usableKiB() uint64 {
	return uint64(h.modules) * uint64(h.moduleMiB) * 1024 / 100 * 96
}

func (h hardware) serialOf(part string) string { return strings.ToUpper(h.seed.hex("serial "+part, 5)) }

// mac counts up from card to card. Three bytes would collide in a fleet of thousands, so the
// vendor's prefix gives up its last byte.
func (h hardware) mac(card int) net.HardwareAddr {
	b := h.seed.bytes("mac")

	return net.HardwareAddr{h.macPrefix[0], h.macPrefix[1], b[0], b[1], b[2], b[3]&0x7f + byte(card&0x7f)}
}

func systemInformation(n *Node) []resource.Resource {
	h := n.hardware
	if h.noSMBIOS {
		return nil
	}

	return one(hardwareres.NewSystemInformation(hardwareres.SystemInformationID), hardwareres.SystemInformationSpec{
		Manufacturer: h.manufacturer, ProductName: h.product, Version: "1.0", SerialNumber: h.serial, UUID: h.uuid, WakeUpType: "Power Switch",
	})
}

func processors(n *Node) (items []resource.Resource) {
	h := n.hardware
	for i := range h.sockets {
		var spec hardwareres.ProcessorSpec // an empty socket
		if i == 0 {
			spec = hardwareres.ProcessorSpec{
				Socket: "CPU 0", Manufacturer: h.cpuMaker, ProductName: h.cpu, MaxSpeed: h.megahertz, BootSpeed: h.megahertz,
				Status: 65, CoreCount: h.cores, CoreEnabled: h.cores, ThreadCount: h.threads,
			}
		}
		items = append(items, with(hardwareres.NewProcessorInfo(fmt.Sprint("CPU-", i)), spec))
	}

	return items
}

func memoryModules(n *Node) (items []resource.Resource) {
	h := n.hardware
	for i := range h.slots {
		var spec hardwareres.MemoryModuleSpec // an empty slot
		if i < h.modules {
			spec = hardwareres.MemoryModuleSpec{
				Size: h.moduleMiB, DeviceLocator: fmt.Sprint("DIMM ", i), BankLocator: "Bank0", Speed: 3200,
				Manufacturer: "Samsung", SerialNumber: h.serialOf(fmt.Sprint("memory", i)), ProductName: "M393A4K40EB3",
			}
		}
		items = append(items, with(hardwareres.NewMemoryModuleInfo(fmt.Sprintf("DIMM-%d-Bank0", i)), spec))
	}

	return items
}
