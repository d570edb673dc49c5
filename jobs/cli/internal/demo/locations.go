package demo

import (
	"fmt"
	"net/netip"
	"slices"

	"talos-manager/collections"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
)

// A location is one network of the demo, with a cluster and some blank machines.
type location struct {
	network, description string
	prefix               netip.Prefix
	cluster, purpose     string
	version              string

	controlPlanes, workers, blank int
	vip                           bool
	degraded                      bool // its last worker is not ready, and was left cordoned

	// extensions are on every node of the cluster, and workerExtensions on its workers too.
	extensions, workerExtensions []talossim.Extension
	// gpu gives its last worker a schematic of its own.
	gpu bool

	owner  string // the role of the user who added it
	shared bool   // with the team
}

// Where a location's hosts start in its network.
const (
	vipHost           = 10
	firstControlPlane = 11
	firstWorker       = 21
	firstBlank        = 101
)

var (
	storageExtensions = []talossim.Extension{{Name: "iscsi-tools", Version: "v0.2.0"}, {Name: "util-linux-tools", Version: "2.41.1"}}
	gpuExtensions     = []talossim.Extension{{Name: "amdgpu", Version: "20250812"}}
)

// preloaded are in the inventory when the demo starts.
var preloaded = []location{
	{
		network: "Frankfurt rack 4", description: "Simulated production rack", prefix: netip.MustParsePrefix("127.10.1.0/24"),
		cluster: "production", purpose: "Simulated: customer-facing services", version: "v1.13.9",
		controlPlanes: 3, workers: 3, blank: 2, vip: true,
		extensions:       []talossim.Extension{{Name: "intel-ucode", Version: "20250812"}},
		workerExtensions: storageExtensions,
		owner:            collections.RoleAdmin, shared: true,
	},
	{
		network: "Amsterdam lab", description: "Simulated test bench", prefix: netip.MustParsePrefix("127.10.2.0/24"),
		cluster: "staging", purpose: "Simulated: release candidates", version: "v1.12.6",
		controlPlanes: 1, workers: 2, blank: 1, degraded: true, gpu: true,
		extensions: []talossim.Extension{{Name: "qemu-guest-agent", Version: "10.1.0"}},
		owner:      collections.RoleMember,
	},
}

// spare is left for the newcomer to add.
var spare = location{
	prefix:  netip.MustParsePrefix("127.10.3.0/24"),
	cluster: "edge", version: "v1.11.5",
	controlPlanes: 1, workers: 2, blank: 1,
}

// boot adds the location's machines to fleet, and returns its cluster's talosconfig.
func (s location) boot(fleet *talossim.Fleet) ([]byte, error) {
	base := s.prefix.Addr()
	spec := talossim.ClusterSpec{
		Name:          s.cluster,
		TalosVersion:  s.version,
		ControlPlanes: nodesFrom(offset(base, firstControlPlane), s.controlPlanes, s.extensions...),
		Workers:       nodesFrom(offset(base, firstWorker), s.workers, slices.Concat(s.extensions, s.workerExtensions)...),
	}
	if s.gpu {
		addGPU(&spec.Workers[s.workers-1])
	}
	if s.vip {
		spec.VIP = offset(base, vipHost).String()
	}
	cluster, err := fleet.AddCluster(spec)
	if err != nil {
		return nil, fmt.Errorf("simulate %s: %w", s.cluster, err)
	}
	if s.degraded {
		worker := cluster.Workers()[s.workers-1]
		worker.SetReady(false)
		worker.EditKubernetesNode(func(node *kubesim.Node) { node.Cordoned = true })
	}
	for i, blank := range nodesFrom(offset(base, firstBlank), s.blank) {
		if i == 0 {
			blank.Disks = oneDisk() // so that a newcomer's first plan does not ask which disk to use
		}
		if _, err := fleet.AddNode(blank); err != nil {
			return nil, fmt.Errorf("simulate a blank machine: %w", err)
		}
	}
	return talossim.Talosconfig(cluster)
}

// nodesFrom describes n machines at consecutive addresses.
func nodesFrom(first netip.Addr, n int, extensions ...talossim.Extension) []talossim.NodeSpec {
	specs := make([]talossim.NodeSpec, n)
	for i := range specs {
		specs[i].Address = offset(first, i).String()
		specs[i].Extensions = extensions
	}
	return specs
}

func addGPU(node *talossim.NodeSpec) { node.Extensions = slices.Concat(node.Extensions, gpuExtensions) }

func oneDisk() []talossim.Disk {
	return []talossim.Disk{{Name: "sda", Size: 512 << 30, Model: "Simulated SSD"}}
}
