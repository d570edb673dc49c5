package talosx_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
	"talos-manager/talosx/talossim"
)

// stallTimeout is for tests in which one call hangs, and the others must finish even on a busy machine.
const stallTimeout = 3 * time.Second

func snapshotOf(t *testing.T, client *talosx.Client) *talosx.Snapshot {
	t.Helper()
	_, snapshot, err := client.Inspect(t.Context())
	require.NoError(t, err)
	return snapshot
}

func (l *lab) blankSnapshot(node *talossim.Node) *talosx.Snapshot {
	l.t.Helper()
	host, err := talosx.Inspect(l.t.Context(), l.opts, node.AddrPort())
	require.NoError(l.t, err)
	return host.Snapshot
}

func (l *lab) controlPlane() *talossim.Node {
	l.t.Helper()
	return l.cluster(talossim.ClusterSpec{Name: "lab"}).ControlPlanes()[0]
}

func dataOf[T any](t *testing.T, section talosx.Section[T]) *T {
	t.Helper()
	require.Empty(t, section.Error)
	require.NotNil(t, section.Data)
	return section.Data
}

func each[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		names = append(names, name(item))
	}
	return names
}

// outcomes returns the names of the sections that have data, and the errors of the others.
func outcomes(t *testing.T, snapshot *talosx.Snapshot) (filled []string, failed map[string]string) {
	t.Helper()
	encoded, err := json.Marshal(snapshot)
	require.NoError(t, err)
	var sections map[string]talosx.Section[any]
	require.NoError(t, json.Unmarshal(encoded, &sections))
	failed = map[string]string{}
	for name, section := range sections {
		if section.Data != nil {
			filled = append(filled, name)
		}
		if section.Error != "" {
			failed[name] = section.Error
		}
	}
	return filled, failed
}

func TestEveryVersionFillsEverySectionTheSameWayTwice(t *testing.T) {
	t.Parallel()
	for _, version := range everyMinor {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			cluster, blank := l.cluster(talossim.ClusterSpec{Name: "lab", TalosVersion: version}), l.blank(talossim.NodeSpec{Version: version})
			client := l.client(cluster.ControlPlanes()[0], "os:reader")
			common := []string{"hardware", "status", "disks", "network", "services", "extensions"}

			for name, tc := range map[string]struct {
				take func() *talosx.Snapshot
				want []string
			}{
				"control plane": {func() *talosx.Snapshot { return snapshotOf(t, client) }, slices.Concat(common, []string{"etcd"})},
				"worker":        {func() *talosx.Snapshot { return snapshotOf(t, client.Via(cluster.Workers()[0].Address())) }, common},
				"blank":         {func() *talosx.Snapshot { return l.blankSnapshot(blank) }, common},
			} {
				got := tc.take()
				filled, failed := outcomes(t, got)
				require.Empty(t, failed, name)
				require.ElementsMatch(t, tc.want, filled, name)
				assert.Equal(t, "metal", got.Status.Data.Platform, name)
				assert.Contains(t, got.Services.Data.Services, talosx.Service{ID: "apid", State: "Running", Health: talosx.Healthy}, name)
				assert.Equal(t, got, tc.take(), name)
			}
		})
	}
}

func TestInspectAgreesWithProbeAndNodeAndAsksNothingNeedless(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	worker, blank := l.cluster(talossim.ClusterSpec{Name: "lab"}).Workers()[0], l.blank(talossim.NodeSpec{})
	node, _, err := l.client(worker).Inspect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]int{
		"/machine.MachineService/Version": 1, "/machine.MachineService/ServiceList": 1, "/cosi.resource.State/Get": 11, "/cosi.resource.State/List": 9,
	}, l.Calls())
	alone, err := l.client(worker).Node(t.Context())
	require.NoError(t, err)
	assert.Equal(t, alone, node)

	for _, target := range []*talossim.Node{worker, blank} {
		var connections tally
		host, err := talosx.Inspect(t.Context(), connections.watch(l.opts), target.AddrPort())
		require.NoError(t, err)
		assert.Equal(t, target == blank, host.Snapshot != nil)
		assert.EqualValues(t, 1, connections.dialled.Load())
		assert.Zero(t, connections.open.Load())

		probed, err := talosx.Probe(t.Context(), l.opts, target.AddrPort())
		require.NoError(t, err)
		host.Snapshot = nil
		assert.Equal(t, probed, host)
	}
}

func TestBoardWithoutSMBIOSGivesTheOperatingSystemsTotals(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	want := talosx.Hardware{CPUs: []talosx.CPU{}, Memory: []talosx.MemoryModule{}}
	old := l.blankSnapshot(l.blank(talossim.NodeSpec{NoSMBIOS: true, Version: "v1.12.11"}))
	assert.Equal(t, &want, dataOf(t, old.Hardware), "nothing tells the totals in maintenance mode before 1.13")

	got := l.blankSnapshot(l.blank(talossim.NodeSpec{NoSMBIOS: true}))
	want.CPUThreads, want.MemorySize, want.FromOS = 4, dataOf(t, got.Hardware).MemorySize, true
	assert.Equal(t, &want, got.Hardware.Data)
	assert.InEpsilon(t, 8<<30, want.MemorySize, 0.05)
	assert.Equal(t, "arm64", dataOf(t, got.Status).Arch)
}

func TestEmptySocketsAndSlotsAreLeftOut(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	for range 40 {
		// This model has two sockets and eight slots, half of them empty.
		if got := dataOf(t, l.blankSnapshot(l.blank(talossim.NodeSpec{})).Hardware); got.Product == "PowerEdge R650" {
			assert.Len(t, got.CPUs, 1)
			assert.Len(t, got.Memory, 4)
			assert.EqualValues(t, 128<<30, got.MemorySize)
			assert.False(t, got.FromOS)
			return
		}
	}
	t.Fatal("the simulator made no such model")
}

func TestWithheldResourceTypeCostsOnlyItsSection(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	node := l.controlPlane()
	client := l.client(node)

	for kind, section := range map[string]string{
		hardware.SystemInformationType: "hardware", hardware.ProcessorType: "hardware", runtime.MachineStatusType: "status",
		block.DiskType: "disks", block.VolumeStatusType: "disks", network.LinkStatusType: "network", network.RouteStatusType: "network",
		runtime.ExtensionStatusType: "extensions", config.MachineTypeType: "etcd",
	} {
		for says, fault := range map[string]talossim.Fault{
			"denied": {DeniedResources: []string{kind}}, "does not support": {UnsupportedResources: []string{kind}},
		} {
			node.SetFault(fault)
			filled, failed := outcomes(t, snapshotOf(t, client))
			assert.Contains(t, failed[section], says, kind)
			assert.Len(t, filled, 6, kind)

			got, err := client.Node(t.Context())
			require.NoError(t, err, kind)
			assert.Equal(t, node.Hostname(), got.Hostname)
		}
		node.SetFault(talossim.Fault{MissingResources: []string{kind}})
		_, failed := outcomes(t, snapshotOf(t, client))
		assert.Empty(t, failed, "a node without any %s has nothing to explain", kind)
	}

	_, _, err := l.client(node, "os:etcd:backup").Inspect(t.Context())
	requireFailure(t, talosx.Denied, err)
}

func TestCallThatHangsCostsOnlyItsSection(t *testing.T) {
	t.Parallel()
	for method, section := range map[string]string{"ServiceList": "services", "EtcdMemberList": "etcd", "EtcdStatus": "etcd"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.opts.CallTimeout = stallTimeout
			node := l.controlPlane()
			node.SetFault(talossim.Fault{HangMethods: []string{method}})
			filled, failed := outcomes(t, snapshotOf(t, l.client(node)))
			assert.Contains(t, failed[section], "did not answer in time")
			assert.Len(t, filled, 6)
		})
	}
}

func TestEtcdIsNotAskedBeforeItRuns(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	got := snapshotOf(t, l.client(l.cluster(talossim.ClusterSpec{Name: "lab", NotBootstrapped: true}).ControlPlanes()[0]))

	assert.Equal(t, "etcd is not running: its service is Preparing (Running pre state)", got.Etcd.Error)
	assert.Zero(t, l.Calls()["/machine.MachineService/EtcdMemberList"])
	assert.Equal(t, "booting", dataOf(t, got.Status).Stage)
}

func TestEtcdShowsItsLeaderAndAlarms(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	cluster := l.cluster(talossim.ClusterSpec{Name: "lab", TalosVersion: "v1.8.4", ControlPlanes: make([]talossim.NodeSpec, 3)})
	planes := cluster.ControlPlanes()
	planes[2].SetFault(talossim.Fault{EtcdNoSpace: true})
	client := l.client(planes[1])

	got := dataOf(t, snapshotOf(t, client).Etcd)
	require.Equal(t, []string{"lab-cp-1", "lab-cp-2", "lab-cp-3"}, each(got.Members, func(m talosx.EtcdMember) string { return m.Hostname }))
	assert.Equal(t, got.Members[0].ID, got.LeaderID)
	assert.Equal(t, got.Members[1].ID, got.MemberID)
	assert.Equal(t, []talosx.EtcdAlarm{{MemberID: got.Members[2].ID, Alarm: "NOSPACE"}}, got.Alarms)

	assert.Equal(t, &talosx.Etcd{Members: got.Members, Alarms: []talosx.EtcdAlarm{}, Errors: []string{}},
		dataOf(t, snapshotOf(t, l.client(planes[1], "os:reader")).Etcd), "on 1.8 a reader is told only the members")

	planes[2].SetFault(talossim.Fault{})
	cluster.SetEtcdLeaderless(true)
	assert.Equal(t, &talosx.Etcd{
		MemberID: got.MemberID, Members: []talosx.EtcdMember{}, Alarms: []talosx.EtcdAlarm{}, Errors: []string{"etcdserver: no leader"},
	}, dataOf(t, snapshotOf(t, client).Etcd))
}

func TestStagedConfigShowsToAnAdministratorUntilTheReboot(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	cluster := l.cluster(talossim.ClusterSpec{Name: "lab", Workers: []talossim.NodeSpec{{Version: "v1.9.6"}}})
	plane, old := cluster.ControlPlanes()[0], cluster.Workers()[0]
	staged := func(node *talossim.Node, roles ...string) *bool {
		return dataOf(t, snapshotOf(t, l.client(node, roles...)).Status).ConfigStaged
	}

	assert.Equal(t, new(false), staged(plane))
	require.NoError(t, plane.StageConfig())
	require.NoError(t, old.StageConfig())
	assert.Equal(t, new(true), staged(plane))
	assert.Nil(t, staged(plane, "os:reader"))
	assert.Nil(t, staged(old))
	plane.Reboot()
	assert.Equal(t, new(false), staged(plane))
}

func TestDisksComeAndGo(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	node := l.blank(talossim.NodeSpec{Disks: []talossim.Disk{{Name: "sda", Size: 8 << 30}, {Name: "sdb", Size: 8 << 30}}})
	require.NoError(t, node.AddDisk(talossim.Disk{Name: "nvme0n1", Size: 8 << 30}))
	require.NoError(t, node.RemoveDisk("sdb"))
	require.ErrorContains(t, node.RemoveDisk("sdb"), "no disk")
	require.ErrorContains(t, node.RemoveDisk("sda"), "cannot be removed")
	require.ErrorContains(t, node.AddDisk(talossim.Disk{Name: "sda", Size: 8 << 30}), "twice")

	assert.Equal(t, []string{"nvme0n1", "sda"}, each(dataOf(t, l.blankSnapshot(node).Disks).Disks, func(d talosx.Disk) string { return d.Name }))
}

func TestLinksServicesAndExtensionsAreClassified(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	node := l.cluster(talossim.ClusterSpec{Name: "lab", VIP: "127.1.0.8", ControlPlanes: []talossim.NodeSpec{{
		Address: "127.1.0.11", Overlays: map[talossim.OverlayKind]string{talossim.WireGuard: "127.64.0.1"},
		Extensions: []talossim.Extension{{Name: "zfs", Version: "2.3"}, {Name: "iscsi-tools", Version: "v0.2.0"}}, Schematic: "abc123",
	}}}).ControlPlanes()[0]
	node.SetFault(talossim.Fault{UnhealthyServices: []string{"kubelet"}})
	got := snapshotOf(t, l.client(node))

	links := map[string]talosx.Link{}
	for _, link := range dataOf(t, got.Network).Links {
		links[link.Name] = link
	}
	assert.Equal(t, addrs("127.1.0.8"), links["eth0"].VIPs)
	for name, want := range map[string][3]bool{"eth0": {true, false, false}, "cni0": {false, true, false}, "wg0": {false, false, true}} {
		assert.Equal(t, want, [3]bool{links[name].Physical, links[name].Pod, links[name].Overlay}, name)
	}
	assert.Subset(t, dataOf(t, got.Services).Services, []talosx.Service{
		{ID: "dashboard", State: "Running", Health: talosx.HealthUnknown},
		{ID: "kubelet", State: "Running", Health: talosx.Unhealthy, Message: "context deadline exceeded"},
	})
	assert.Equal(t, "abc123", dataOf(t, got.Extensions).Schematic)
	assert.Equal(t, []string{"iscsi-tools", "zfs"}, each(got.Extensions.Data.Extensions, func(e talosx.Extension) string { return e.Name }))
}
