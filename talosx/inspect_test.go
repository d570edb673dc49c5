package talosx_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
	"talos-manager/talosx/talossim"
)

func sectionData[T any](t *testing.T, section talosx.Section[T]) T {
	t.Helper()
	require.Empty(t, section.Error)
	require.NotNil(t, section.Data)
	return *section.Data
}

func firstWhere[T any](t *testing.T, items []T, wanted func(T) bool) T {
	t.Helper()
	i := slices.IndexFunc(items, wanted)
	require.GreaterOrEqual(t, i, 0, "not among %+v", items)
	return items[i]
}

func TestInspectingTheRecordedControlPlane(t *testing.T) {
	t.Parallel()
	_, snapshot, err := serveMember(t, holding(t, recorded(t, "controlplane")...)).Inspect(t.Context())
	require.NoError(t, err)

	hardware := sectionData(t, snapshot.Hardware)
	assert.Equal(t, []talosx.CPU{{Socket: "CPU 0", Manufacturer: "ExampleCPU", Model: "ExampleCPU-2000", Cores: 1, Threads: 1, SpeedMHz: 2000}}, hardware.CPUs)
	assert.EqualValues(t, 3<<30, hardware.MemorySize)
	assert.False(t, hardware.FromOS)

	status := sectionData(t, snapshot.Status)
	assert.Equal(t, "running", status.Stage)
	assert.Equal(t, "nodeReady", status.Unmet[0].Name)
	assert.Equal(t, []string{"1.1.1.1", "8.8.8.8"}, status.DNSServers)
	assert.Equal(t, []string{"time.cloudflare.com"}, status.NTPServers)

	disks := sectionData(t, snapshot.Disks)
	assert.Len(t, disks.Disks, 3, "loop0 is no disk")
	assert.Equal(t, talosx.Disk{Name: "vda", Path: "/dev/vda", Size: 20 << 30, Serial: "SYS0001", Transport: "virtio", Rotational: true, System: true},
		firstWhere(t, disks.Disks, func(disk talosx.Disk) bool { return disk.System }))
	state := firstWhere(t, disks.Volumes, func(volume talosx.Volume) bool { return volume.ID == "STATE" })
	assert.Equal(t, []string{"vda", "ready", "xfs"}, []string{state.Disk, state.Phase, state.Filesystem})

	network := sectionData(t, snapshot.Network)
	link := firstWhere(t, network.Links, func(link talosx.Link) bool { return link.MAC == "52:54:00:77:00:01" })
	assert.Zero(t, link.SpeedMbit, "4294967295 means unknown")
	assert.Contains(t, link.Addresses, netip.MustParsePrefix("198.51.100.11/24"))
	require.NotEmpty(t, network.Routes)
	for _, route := range network.Routes {
		assert.NotEmpty(t, route.Gateway)
	}

	assert.Contains(t, sectionData(t, snapshot.Services).Services, talosx.Service{ID: "etcd", State: "Running", Health: talosx.Healthy})
	assert.NotEmpty(t, snapshot.Etcd.Error, "the recording holds resources, and answers no other call")
}

func TestInspectingTheRecordedBlankNode(t *testing.T) {
	t.Parallel()
	host, err := talosx.Inspect(t.Context(), serveGRPC(t, maintenanceTLS(t), holding(t, recorded(t, "maintenance")...)), someHost)
	require.NoError(t, err)

	disks := sectionData(t, host.Snapshot.Disks).Disks
	assert.Len(t, disks, 3)
	assert.False(t, slices.ContainsFunc(disks, func(disk talosx.Disk) bool { return disk.System }))
	assert.Equal(t, "example-tools", sectionData(t, host.Snapshot.Extensions).Extensions[0].Name)
	assert.Zero(t, host.Snapshot.Etcd, "etcd does not apply")
}

func TestInspectingABoardWithoutSMBIOSGivesTheSystemsTotals(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	host, err := talosx.Inspect(t.Context(), l.opts, l.blank(talossim.NodeSpec{NoSMBIOS: true}).AddrPort())
	require.NoError(t, err)

	hardware := sectionData(t, host.Snapshot.Hardware)
	assert.True(t, hardware.FromOS)
	assert.Positive(t, hardware.CPUThreads)
	assert.Greater(t, hardware.MemorySize, uint64(1<<30))
	assert.Empty(t, hardware.Memory)
}

func TestAResourceThatIsDeniedOrUnknownCostsOnlyItsSection(t *testing.T) {
	t.Parallel()
	disks := []string{"Disks.block.talos.dev"}
	for name, fault := range map[string]talossim.Fault{"denied": {DeniedResources: disks}, "unknown": {UnsupportedResources: disks}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			node := l.cluster(talossim.ClusterSpec{Name: "lab"}).ControlPlanes()[0]
			node.SetFault(fault)

			identity, snapshot, err := l.client(node, "os:admin").Inspect(t.Context())
			require.NoError(t, err)
			assert.Equal(t, node.UUID(), identity.UUID)
			assert.NotEmpty(t, snapshot.Disks.Error)
			assert.Nil(t, snapshot.Disks.Data)
			assert.NotEmpty(t, sectionData(t, snapshot.Network).Links)
		})
	}
}

func TestInspectingAnUnchangedMemberTwiceGivesTheSame(t *testing.T) {
	t.Parallel()
	for _, version := range everyMinor {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			client := l.client(l.cluster(talossim.ClusterSpec{Name: "lab", TalosVersion: version}).ControlPlanes()[0], "os:admin")

			_, first, err := client.Inspect(t.Context())
			require.NoError(t, err)
			_, second, err := client.Inspect(t.Context())
			require.NoError(t, err)

			assert.Equal(t, first, second)
			assert.NotEmpty(t, sectionData(t, first.Services).Services)
			assert.NotEmpty(t, sectionData(t, first.Etcd).LeaderID)
		})
	}
}
