package talosx_test

import (
	"context"
	"net/netip"
	"slices"
	"testing"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"talos-manager/talosx"
)

// replacing returns base with the types of changed taken from there.
func replacing(base []resource.Resource, changed ...resource.Resource) []resource.Resource {
	return append(slices.DeleteFunc(base, func(old resource.Resource) bool {
		return slices.ContainsFunc(changed, func(r resource.Resource) bool { return r.Metadata().Type() == old.Metadata().Type() })
	}), changed...)
}

func snapshotOfBlank(t *testing.T, changed ...resource.Resource) *talosx.Snapshot {
	t.Helper()
	opts := serveGRPC(t, maintenanceTLS(t), holding(t, replacing(recorded(t, "maintenance"), changed...)...))
	host, err := talosx.Inspect(t.Context(), opts, someHost)
	require.NoError(t, err)
	return host.Snapshot
}

func snapshotOfMember(t *testing.T, changed ...resource.Resource) *talosx.Snapshot {
	t.Helper()
	return snapshotOf(t, serveMember(t, holding(t, replacing(recorded(t, "controlplane"), changed...)...)))
}

func prefixes(texts ...string) []netip.Prefix {
	parsed := []netip.Prefix{}
	for _, text := range texts {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

func recordedBoard() *talosx.Hardware {
	return &talosx.Hardware{
		Manufacturer: "ExampleCorp", Product: "LabServer-100", Serial: "SN-0001", UUID: recordedHardware().UUID,
		CPUs:       []talosx.CPU{{Socket: "CPU 0", Manufacturer: "ExampleCPU", Model: "ExampleCPU-2000", Cores: 1, Threads: 1, SpeedMHz: 2000}},
		Memory:     []talosx.MemoryModule{{Slot: "DIMM 0", Manufacturer: "ExampleRAM", Product: "RAM-PN-1", Serial: "RAM-SN-1", Size: 3 << 30, SpeedMHz: 3200}},
		CPUThreads: 1, MemorySize: 3 << 30,
	}
}

func recordedDisks(installed bool) []talosx.Disk {
	return []talosx.Disk{
		{
			Name: "nvme0n1", Path: "/dev/nvme0n1", Size: 100 << 30, Model: "QEMU NVMe Ctrl", Serial: "NVME0001", Transport: "nvme",
			WWID: "nvme.1b36-4e564d4530303031-51454d55204e564d65204374726c-00000001",
		},
		{Name: "sda", Path: "/dev/sda", Size: 50 << 30, Model: "QEMU HARDDISK", WWID: "naa.5000c500a0000001", Transport: "virtio", Rotational: true},
		{Name: "vda", Path: "/dev/vda", Size: 20 << 30, Serial: "SYS0001", Transport: "virtio", Rotational: true, System: installed},
	}
}

var (
	recordedMeta = talosx.Volume{ID: "META", Type: "partition", Phase: "ready", Location: "/dev/vda4", Disk: "vda", Size: 1 << 20}
	missingState = talosx.Volume{ID: "STATE", Type: "partition", Phase: "missing"}
)

func TestSnapshotOfARealMaintenanceNode(t *testing.T) {
	t.Parallel()
	got := snapshotOfBlank(t)

	assert.Equal(t, recordedBoard(), dataOf(t, got.Hardware))
	assert.Equal(t, &talosx.Status{
		Stage: "maintenance", Ready: true, Unmet: []talosx.UnmetCondition{}, Platform: "metal",
		DNSServers: []string{"1.1.1.1", "8.8.8.8"}, NTPServers: []string{"time.cloudflare.com"},
	}, dataOf(t, got.Status))
	assert.Equal(t, &talosx.Disks{
		Disks: recordedDisks(false), Volumes: []talosx.Volume{{ID: "META", Type: "partition", Phase: "missing"}, missingState},
	}, dataOf(t, got.Disks))
	assert.Len(t, dataOf(t, got.Network).Links, 4)
	assert.Len(t, dataOf(t, got.Services).Services, 6)
	assert.Equal(t, &talosx.Extensions{
		Extensions: []talosx.Extension{{Name: "example-tools", Version: "v0.1.0", Author: "Example Author", Description: "Made-up extension entry."}},
	}, dataOf(t, got.Extensions))
	assert.Zero(t, got.Etcd)
}

func TestSnapshotOfARealControlPlane(t *testing.T) {
	t.Parallel()
	got := snapshotOfMember(t)

	assert.Equal(t, recordedBoard(), dataOf(t, got.Hardware))
	assert.Equal(t, &talosx.Status{
		Stage: "running", Unmet: []talosx.UnmetCondition{{Name: "nodeReady", Reason: `node "talos-kfp-2dt" status is not available yet`}},
		DNSServers: []string{"1.1.1.1", "8.8.8.8"}, NTPServers: []string{"time.cloudflare.com"}, Platform: "metal", ConfigStaged: new(false),
	}, dataOf(t, got.Status))
	assert.Equal(t, &talosx.Disks{Disks: recordedDisks(true), Volumes: []talosx.Volume{
		recordedMeta,
		{ID: "STATE", Type: "partition", Phase: "ready", Filesystem: "xfs", Location: "/dev/vda5", Disk: "vda", Size: 100 << 20},
		{ID: "EPHEMERAL", Type: "partition", Phase: "ready", Filesystem: "xfs", Location: "/dev/vda6", Disk: "vda", Size: 20212350976},
	}}, dataOf(t, got.Disks))

	none := []netip.Addr{}
	card := func(name, mac string, addresses ...string) talosx.Link {
		return talosx.Link{
			Name: name, MAC: mac, State: "up", MTU: 1500, Driver: "virtio_net", Model: "Red Hat, Inc. Virtio network device",
			Physical: true, Addresses: prefixes(addresses...), VIPs: none,
		}
	}
	assert.Equal(t, &talosx.Network{
		Links: []talosx.Link{
			{Name: "dummy0", Kind: "dummy", MAC: "56:b7:44:45:49:31", State: "down", MTU: 1500, Driver: "dummy", Addresses: prefixes(), VIPs: none},
			card("eth0", "52:54:00:77:00:01", "198.51.100.11/24", "fe80::5054:ff:fe77:1/64"),
			card("eth1", "52:54:00:77:01:01", "192.0.2.11/24", "fe80::5054:ff:fe77:101/64"),
			{Name: "lo", State: "unknown", MTU: 65536, Addresses: prefixes("127.0.0.1/8", "169.254.116.108/32", "::1/128"), VIPs: none},
		},
		Routes: []talosx.Route{{Destination: "0.0.0.0/0", Gateway: "192.0.2.1", Link: "eth1", Metric: 1024, Table: "main"}},
	}, dataOf(t, got.Network))
	assert.Contains(t, dataOf(t, got.Services).Services, talosx.Service{ID: "etcd", State: "Running", Health: talosx.Healthy})
	assert.Equal(t, &talosx.Extensions{Extensions: []talosx.Extension{}}, dataOf(t, got.Extensions))
	assert.Contains(t, got.Etcd.Error, "does not support", "only resources were recorded")
}

func TestSnapshotsOfTheRealNodeAtOtherMoments(t *testing.T) {
	t.Parallel()
	assert.Equal(t, &talosx.Disks{Disks: recordedDisks(true), Volumes: []talosx.Volume{missingState, recordedMeta}},
		dataOf(t, snapshotOfBlank(t, recorded(t, "after-reset")...).Disks))
	assert.Zero(t, snapshotOfMember(t, recorded(t, "worker")...).Etcd)

	for folder, want := range map[string]talosx.UnmetCondition{
		"before-bootstrap": {Name: "services", Reason: "etcd not running"},
		"time-not-synced":  {Name: "time", Reason: "time is not synced"},
	} {
		got := dataOf(t, snapshotOfMember(t, recorded(t, folder)...).Status)
		assert.Equal(t, "booting", got.Stage)
		assert.Contains(t, got.Unmet, want)
	}
}

func TestSlotsOfOneNameAreToldApartAndSortedByNumber(t *testing.T) {
	t.Parallel()
	var modules []resource.Resource
	for id, slot := range map[string]string{"a": "A10", "b": "A2", "DIMM-0-Bank0": "DIMM 0", "DIMM-0-Bank1": "DIMM 0"} {
		module := hardware.NewMemoryModuleInfo(id)
		*module.TypedSpec() = hardware.MemoryModuleSpec{Size: 1024, DeviceLocator: slot}
		modules = append(modules, module)
	}
	got := dataOf(t, snapshotOfBlank(t, modules...).Hardware)
	assert.Equal(t, []string{"A2", "A10", "DIMM-0-Bank0", "DIMM-0-Bank1"}, each(got.Memory, func(m talosx.MemoryModule) string { return m.Slot }))
}

func TestWholeDiskAndFailedVolumesAreShown(t *testing.T) {
	t.Parallel()
	data, broken := block.NewVolumeStatus(block.NamespaceName, "u-data"), block.NewVolumeStatus(block.NamespaceName, "/opt")
	*data.TypedSpec() = block.VolumeStatusSpec{
		Type: block.VolumeTypeDisk, Phase: block.VolumePhaseReady, Location: "/dev/sda", Filesystem: 7, EncryptionProvider: block.EncryptionProviderLUKS2,
	}
	*broken.TypedSpec() = block.VolumeStatusSpec{Type: block.VolumeTypeOverlay, Phase: block.VolumePhaseFailed, ErrorMessage: "no space\nleft"}
	assert.Equal(t, []talosx.Volume{
		{ID: "/opt", Type: "overlay", Phase: "failed", Error: "no space left"},
		{ID: "u-data", Type: "disk", Phase: "ready", Filesystem: "btrfs", Location: "/dev/sda", Disk: "sda", Encrypted: true},
	}, dataOf(t, snapshotOfMember(t, data, broken).Disks).Volumes)
}

func TestOversizedSectionIsRefusedAlone(t *testing.T) {
	t.Parallel()
	routes := make([]resource.Resource, 6000)
	for i := range routes {
		destination := netip.PrefixFrom(netip.AddrFrom4([4]byte{127, byte(i >> 8), byte(i), 0}), 24)
		route := network.NewRouteStatus(network.NamespaceName, destination.String())
		*route.TypedSpec() = network.RouteStatusSpec{Destination: destination, Gateway: someHost.Addr(), OutLinkName: "enx525400770001"}
		routes[i] = route
	}
	got := snapshotOfMember(t, routes...)
	assert.Nil(t, got.Network.Data)
	assert.Contains(t, got.Network.Error, "too large")
	assert.Equal(t, recordedBoard(), dataOf(t, got.Hardware))
}

// configs is a Talos 1.14 node with nothing but configs, which the typed loader would reject.
type configs struct {
	cosi.UnimplementedStateServer
	byID map[string]string
}

func (c configs) Get(_ context.Context, request *cosi.GetRequest) (*cosi.GetResponse, error) {
	reply := padded(0)(request.GetType())
	switch request.GetType() {
	case config.MachineConfigType:
		reply.Spec.ProtoSpec = []byte(c.byID[request.GetId()])
	case runtime.VersionType:
		reply.Spec.ProtoSpec = []byte("\x0a\x07v1.14.0")
	default:
		return nil, status.Error(codes.NotFound, "no such resource")
	}
	return &cosi.GetResponse{Resource: reply}, nil
}

func TestSavedConfigIsComparedWithoutBeingParsed(t *testing.T) {
	t.Parallel()
	for saved, staged := range map[string]bool{"kind: Unheard": false, "kind: Other": true} {
		node := configs{byID: map[string]string{config.ActiveID: "kind: Unheard", config.PersistentID: saved}}
		got := snapshotOf(t, serveMember(t, func(s *grpc.Server) { cosi.RegisterStateServer(s, node) }))
		assert.Equal(t, &staged, dataOf(t, got.Status).ConfigStaged, saved)
	}
}
