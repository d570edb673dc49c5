package talossim

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blang/semver/v4"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
)

// Role is a node's part in its cluster.
type Role string

// The roles. A node in maintenance has none.
const (
	ControlPlane Role = "controlplane"
	Worker       Role = "worker"
)

// Placeholders that real firmware reports for a UUID.
const (
	ZeroUUID = "00000000-0000-0000-0000-000000000000"
	OnesUUID = "ffffffff-ffff-ffff-ffff-ffffffffffff"
)

// OverlayKind is the name of an overlay network's link.
type OverlayKind string

// The overlay networks.
const (
	KubeSpan   OverlayKind = "kubespan"
	SideroLink OverlayKind = "siderolink"
	Tailscale  OverlayKind = "tailscale0"
	WireGuard  OverlayKind = "wg0"
)

const metalPlatform = "metal"

// Extension is an installed system extension.
type Extension struct {
	Name, Version string
	// NeedsConfig gives it a service that waits for the ExtensionServiceConfig of its name.
	NeedsConfig bool
}

// NodeSpec describes a machine. Every field is optional. What is left out is made up, and is the
// same whenever the same machines are added in the same order.
type NodeSpec struct {
	// Address is in 127.0.0.0/8; the default is a vacant one from 127.200.0.1 upwards.
	Address string
	// ExtraAddresses each get a network card of their own.
	ExtraAddresses []string
	// Links replace the made-up network cards. The first has Address, and the next ones ExtraAddresses.
	Links []Link
	// Overlays are addresses on tunnel links.
	Overlays map[OverlayKind]string
	// Port is where clients find the Talos API, as behind a port forward; the default is 50000.
	// Other nodes reach it regardless.
	Port uint16
	// Version is a Talos version from v1.7 to v1.14; the default is the cluster's.
	Version string
	// Hostname may have a domain. A blank machine has none by default, and a member one like "prod-cp-1".
	Hostname string
	// UUID and Serial are reported as given, so they may be duplicates or placeholders.
	UUID, Serial string
	// NoSMBIOS makes an ARM board without system information, processors or memory modules.
	NoSMBIOS bool
	// Disks replaces the made-up disks. Talos is installed on the first.
	Disks []Disk
	// Extensions are installed from the start, and Schematic is the Image Factory schematic. With
	// extensions and no schematic one is made up; with neither, the image is not from the factory.
	Extensions []Extension
	Schematic  string
	// Platform defaults to "metal". With SecureBoot, the machine boots only the Image Factory's images for it.
	Platform   string
	SecureBoot bool
	// Factory is the host of the Image Factory that the machine's image is from, and whose keys Secure Boot trusts.
	// The default is "factory.talos.dev".
	Factory string
	// UKI boots with systemd-boot, as SecureBoot does too. Other machines boot with GRUB.
	UKI bool
}

// Node is one simulated machine.
type Node struct {
	fleet                  *Fleet
	certs, kubernetesCerts certificateCache
	proxied                sync.Map // its last hop to each target

	// The rest is guarded by the fleet's lock.
	hardware      hardware
	secureBoot    bool
	uki           bool
	firstFactory  string
	installsFor   *Cluster      // whose clients it serves during its first install
	installer     *installerRun // of the lifecycle API
	etcdVersion   semver.Version
	extensionsUp  bool // their services have all run since boot
	etcdGaveUp    bool // on joining, since boot
	installed     bool
	installedOn   string // the name of a disk; "" is the first
	strayEtcdData bool   // a reset spared the data of a member that is no more

	port      uint16
	addresses []netip.Addr // by network card; the first is the primary address
	overlays  map[OverlayKind]netip.Addr
	hostname  string
	dhcpName  string // the hostname that it has without a configuration

	boots     int
	bootedAt  time.Time
	everHeld  []netip.Prefix      // since boot
	extraLog  map[string][]string // by service, since boot
	unplugged bool
	fault     Fault

	phase            phase
	stopping         runtime.MachineStage // the stage that it shows while it is about to go down
	sequences, tries int                  // counted so that a timer can tell that it is out of date
	bootsContinued   int                  // departures from maintenance mode that needed no reboot
	lease, nextLease netip.Addr           // DHCP's address while a static one replaces it; see MoveOnConfigure

	uplink
	system
	bootloader
	configuration
	membership
	workloads
}

// membership is what a node has from its cluster, and loses in a reset.
type membership struct {
	cluster      *Cluster
	role         Role
	ordinal      int // of joining
	discoveryID  string
	undiscovered bool
	diedWithVIP  bool // and so discovery still lists it there
	nameTaken    bool // by another member, whose Kubernetes Node it cannot have
	volumes      map[string]*volume
	notReady     bool
	joinedWith   release
	joinedAtBoot int          // 0 if a switch made it a member
	registered   bool         // its kubelet has reached Kubernetes since boot
	etcd         *etcdCluster // whose data it has
	seat         *etcdMember
	leftEtcd     bool                   // since boot
	images       map[storedImage]string // the name that each was pulled by
}

// AddNode boots a blank machine into maintenance mode.
func (f *Fleet) AddNode(spec NodeSpec) (*Node, error) {
	var n *Node
	err := f.change(func() (err error) {
		if n, err = f.build(spec); err != nil {
			return err
		}
		n.dhcpName, n.hostname = spec.Hostname, spec.Hostname
		n.boot()
		if err = f.syncSockets(); err != nil {
			n.unplug()
		}

		return err
	})
	if err != nil {
		return nil, err
	}

	return n, nil
}

// build makes a machine and claims its addresses.
func (f *Fleet) build(spec NodeSpec) (*Node, error) {
	if spec.Address == "" {
		spec.Address = f.spareAddress().String()
	}
	n := &Node{fleet: f, port: cmp.Or(spec.Port, apiPort), secureBoot: spec.SecureBoot}
	n.uki, n.firstFactory = spec.UKI || spec.SecureBoot, cmp.Or(spec.Factory, publicFactory)
	n.system = system{
		factory:    n.firstFactory,
		extensions: slices.Clone(spec.Extensions), schematic: spec.Schematic, platform: cmp.Or(spec.Platform, metalPlatform), signed: spec.SecureBoot,
	}

	var versionErr, addressErr, overlayErr error
	n.release, versionErr = parseRelease(spec.Version)
	n.addresses, addressErr = parseAddresses(append([]string{spec.Address}, spec.ExtraAddresses...))
	n.overlays, overlayErr = parseOverlays(spec.Overlays)
	if err := errors.Join(versionErr, addressErr, overlayErr, checkDisks(spec.Disks), checkLinks(spec.Links)); err != nil {
		return nil, err
	}
	if n.port == kubernetesPort {
		return nil, fmt.Errorf("port %d belongs to Kubernetes", n.port)
	}
	own := n.ownAddresses()
	for i, addr := range own {
		if slices.Contains(own[:i], addr) {
			return nil, fmt.Errorf("address %s is given twice", addr)
		}
		if err := f.checkVacant(addr); err != nil {
			return nil, err
		}
	}

	for _, addr := range own {
		f.owners[addr] = n
	}
	n.hardware = newHardware(f.built, spec)
	f.built++
	if n.schematic == "" && len(n.extensions) > 0 {
		n.schematic = seed(n.extensionNames()).hex("schematic", 32)
	}
	if len(n.extensions) > 0 {
		f.schematics[n.schematic] = n.extensions
	}

	return n, nil
}

func (n *Node) extensionNames() string {
	var names []struct{ name, version string }
	for _, e := range n.extensions {
		names = append(names, struct{ name, version string }{e.Name, e.Version})
	}

	return fmt.Sprint(names)
}

func parseOverlays(texts map[OverlayKind]string) (map[OverlayKind]netip.Addr, error) {
	overlays := make(map[OverlayKind]netip.Addr, len(texts))
	for kind, text := range texts {
		if !slices.Contains(overlayKinds, kind) {
			return nil, fmt.Errorf("unknown kind of overlay %q", kind)
		}
		addr, err := parseAddress(text)
		if err != nil {
			return nil, err
		}
		overlays[kind] = addr
	}

	return overlays, nil
}

// Address is the node's primary address.
func (n *Node) Address() string { return n.AddrPort().Addr().String() }

// AddrPort is where clients find the node's Talos API.
func (n *Node) AddrPort() netip.AddrPort {
	return read(n.fleet, func() netip.AddrPort { return netip.AddrPortFrom(n.addresses[0], n.port) })
}

// Hostname is the node's name with its domain, or "" if it has none.
func (n *Node) Hostname() string { return read(n.fleet, func() string { return n.hostname }) }

// KubernetesName is the name of the node's Kubernetes Node, or "" in maintenance.
func (n *Node) KubernetesName() string { return read(n.fleet, n.nodename) }

// UUID is what the node reports as its UUID, or "" without SMBIOS.
func (n *Node) UUID() string { return read(n.fleet, func() string { return n.hardware.uuid }) }

// Serial is what the node reports as its serial number, or "" without SMBIOS.
func (n *Node) Serial() string { return read(n.fleet, func() string { return n.hardware.serial }) }

// MACs are the addresses of the node's network cards, sorted.
func (n *Node) MACs() []string {
	return read(n.fleet, func() []string {
		macs := make([]string, n.cards())
		for i := range macs {
			macs[i] = n.hardware.mac(i).String()
		}

		return macs
	})
}

// Version is the Talos version that the node runs.
func (n *Node) Version() string { return read(n.fleet, func() string { return n.release.tag }) }

// Role is the node's role, or "" in maintenance.
func (n *Node) Role() Role { return read(n.fleet, func() Role { return n.role }) }

// Cluster is the node's cluster, or nil in maintenance.
func (n *Node) Cluster() *Cluster { return read(n.fleet, func() *Cluster { return n.cluster }) }

func (n *Node) alive() bool {
	return !n.unplugged && !n.addressless && !n.fault.Down && !n.fault.Silent && (n.phase == phaseUp || n.phase == phaseBooting)
}

// label names the node in a violation.
func (n *Node) label() string { return cmp.Or(n.hostname, n.addresses[0].String()) }

func (n *Node) cards() int {
	return max(cmp.Or(len(n.hardware.links), n.hardware.cards), len(n.addresses))
}

func (n *Node) bootID() string {
	return n.hardware.seed.uuid(fmt.Sprint("boot", n.boots-n.bootsContinued))
}

func (n *Node) shortName() string {
	short, _, _ := strings.Cut(n.hostname, ".")

	return short
}

func (n *Node) nodename() string {
	if n.cluster == nil {
		return ""
	}
	name := n.shortName()
	if n.cluster.registerWithFQDN {
		name = n.hostname
	}

	return strings.ReplaceAll(strings.ToLower(name), "_", "-")
}

func (n *Node) machineType() machine.Type {
	if n.installsFor != nil {
		return n.config.Machine().Type()
	}

	return map[Role]machine.Type{ControlPlane: machine.TypeControlPlane, Worker: machine.TypeWorker}[n.role]
}

// ownAddresses leaves out a VIP and the pod network.
func (n *Node) ownAddresses() []netip.Addr {
	own := slices.Clone(n.addresses)
	for _, kind := range overlayKinds {
		if addr, ok := n.overlays[kind]; ok {
			own = append(own, addr)
		}
	}

	return own
}
