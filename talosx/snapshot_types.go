package talosx

import "net/netip"

// Section is one part of a Snapshot: its data, or why there is none. With neither, it does not apply to the node.
type Section[T any] struct {
	Data  *T     `json:"data,omitempty"`
	Error string `json:"error,omitempty"`
}

// Snapshot is what a node says of its hardware and state. Sizes are in bytes, and lists are in a fixed order and not nil.
// It holds nothing that changes by itself, so two snapshots of an unchanged node are equal.
type Snapshot struct {
	Hardware   Section[Hardware]   `json:"hardware"`
	Status     Section[Status]     `json:"status"`
	Disks      Section[Disks]      `json:"disks"`
	Network    Section[Network]    `json:"network"`
	Services   Section[Services]   `json:"services"`
	Extensions Section[Extensions] `json:"extensions"`
	// Etcd applies to control planes only.
	Etcd Section[Etcd] `json:"etcd"`
}

// Hardware is the board, its processors and its memory.
type Hardware struct {
	Manufacturer string `json:"manufacturer"`
	Product      string `json:"product"`
	Serial       string `json:"serial"`
	UUID         string `json:"uuid"`
	// CPUs and Memory leave out empty sockets and slots.
	CPUs   []CPU          `json:"cpus"`
	Memory []MemoryModule `json:"memory"`
	// CPUThreads and MemorySize are totals, and 0 when the node cannot tell.
	CPUThreads int    `json:"cpu_threads"`
	MemorySize uint64 `json:"memory_size"`
	// FromOS is true when a total is the operating system's, because the firmware gave none.
	FromOS bool `json:"from_os"`
}

// CPU is a processor in a socket.
type CPU struct {
	Socket       string `json:"socket"`
	Manufacturer string `json:"manufacturer"`
	Model        string `json:"model"`
	Cores        int    `json:"cores"`
	Threads      int    `json:"threads"`
	SpeedMHz     int    `json:"speed_mhz"`
}

// MemoryModule is a module in a slot.
type MemoryModule struct {
	Slot         string `json:"slot"`
	Manufacturer string `json:"manufacturer"`
	Product      string `json:"product"`
	Serial       string `json:"serial"`
	Size         uint64 `json:"size"`
	SpeedMHz     int    `json:"speed_mhz"`
}

// Status is how far a node has come, and how it is set up.
type Status struct {
	Stage string           `json:"stage"`
	Ready bool             `json:"ready"`
	Unmet []UnmetCondition `json:"unmet"`
	// DNSServers and NTPServers are in the node's order of preference.
	DNSServers []string `json:"dns_servers"`
	NTPServers []string `json:"ntp_servers"`
	Platform   string   `json:"platform"`
	Arch       string   `json:"arch"`
	SecureBoot bool     `json:"secure_boot"`
	// ConfigStaged is whether a saved config differs from the running one, and so awaits a reboot.
	// It is nil when that cannot be told, which takes os:admin and Talos 1.10.
	ConfigStaged *bool `json:"config_staged"`
}

// UnmetCondition is one reason why a node is not ready.
type UnmetCondition struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Disks are a node's drives, less loop and other virtual devices, and the volumes that Talos manages on them.
type Disks struct {
	Disks   []Disk   `json:"disks"`
	Volumes []Volume `json:"volumes"`
}

// Disk is a drive.
type Disk struct {
	Name       string `json:"name"`
	Path       string `json:"path"`
	Size       uint64 `json:"size"`
	Model      string `json:"model"`
	Serial     string `json:"serial"`
	WWID       string `json:"wwid"`
	Transport  string `json:"transport"`
	Rotational bool   `json:"rotational"`
	ReadOnly   bool   `json:"read_only"`
	CDROM      bool   `json:"cdrom"`
	// System is true of the disk that holds Talos.
	System bool `json:"system"`
}

// Volume is storage that Talos manages. Its directories, symlinks and overlays count only when they have failed.
type Volume struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	Phase      string `json:"phase"`
	Filesystem string `json:"filesystem"`
	Location   string `json:"location"`
	// Disk is the Name of the disk that it is on, and "" while it is on none.
	Disk      string `json:"disk"`
	Size      uint64 `json:"size"`
	Encrypted bool   `json:"encrypted"`
	Error     string `json:"error"`
	// KeySlot is the slot of the key that opened an encrypted volume, and nil where Talos does not tell.
	KeySlot *int `json:"key_slot,omitempty"`
}

// Network is a node's links, and those of its routes that have a gateway.
type Network struct {
	Links  []Link  `json:"links"`
	Routes []Route `json:"routes"`
}

// Link is a network interface.
type Link struct {
	Name string `json:"name"`
	// Kind is like "bond" or "veth", and "" for a physical link.
	Kind  string `json:"kind"`
	MAC   string `json:"mac"`
	State string `json:"state"`
	// SpeedMbit is 0 when unknown.
	SpeedMbit int    `json:"speed_mbit"`
	MTU       int    `json:"mtu"`
	Driver    string `json:"driver"`
	// Model is a card's maker and product, and "" where Talos knows neither.
	Model    string `json:"model,omitempty"`
	Physical bool   `json:"physical"`
	// Pod is true of a pod network's links, and Overlay of KubeSpan's, SideroLink's, Tailscale's and WireGuard's.
	Pod       bool           `json:"pod"`
	Overlay   bool           `json:"overlay"`
	Addresses []netip.Prefix `json:"addresses"`
	// VIPs are those of Addresses that the cluster shares.
	VIPs []netip.Addr `json:"vips"`
}

// Route is a way through a gateway. A default route's destination is "0.0.0.0/0" or "::/0".
type Route struct {
	Destination string `json:"destination"`
	Gateway     string `json:"gateway"`
	Link        string `json:"link"`
	Metric      uint32 `json:"metric"`
	Table       string `json:"table"`
}

// Services are Talos's own services.
type Services struct {
	Services []Service `json:"services"`
}

// Health is the verdict of a service's health check.
type Health string

// The verdicts. A service without a check is HealthUnknown, which is no fault.
const (
	Healthy       Health = "healthy"
	Unhealthy     Health = "unhealthy"
	HealthUnknown Health = "unknown"
)

// Service is one of Talos's services.
type Service struct {
	ID string `json:"id"`
	// State is like "Running", "Preparing" or "Waiting".
	State  string `json:"state"`
	Health Health `json:"health"`
	// Message says why it is not running, or not healthy.
	Message string `json:"message"`
}

// Extensions are the system extensions in a node's image.
type Extensions struct {
	Extensions []Extension `json:"extensions"`
	// Schematic is the Image Factory's id for the image, and "" for an image from elsewhere.
	Schematic string `json:"schematic"`
	// SchematicAuthor names the factory that built the image. A recent factory puts its URL in it.
	SchematicAuthor string `json:"schematic_author,omitempty"`
}

// Extension is a system extension.
type Extension struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Author      string `json:"author"`
	Description string `json:"description"`
}

// Etcd is the etcd cluster as one control plane sees it. Ids are in hex.
type Etcd struct {
	// Members and Alarms are empty while there is no leader, without which etcd tells neither.
	Members []EtcdMember `json:"members"`
	// MemberID is this node's. It is "" when the role may not read etcd's status (os:reader on Talos 1.8),
	// and then LeaderID, Alarms and Errors say nothing.
	MemberID string `json:"member_id"`
	// LeaderID is "" when there is no leader.
	LeaderID string      `json:"leader_id"`
	Alarms   []EtcdAlarm `json:"alarms"`
	// Errors are etcd's own complaints, such as "etcdserver: no leader".
	Errors []string `json:"errors"`
}

// EtcdAlarm is an alarm that a member has raised: "NOSPACE" or "CORRUPT".
type EtcdAlarm struct {
	MemberID string `json:"member_id"`
	Alarm    string `json:"alarm"`
}
