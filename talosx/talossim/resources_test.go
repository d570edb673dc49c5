package talossim_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/resource/protobuf"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"talos-manager/talosx/talossim"
)

// The file lists the types that a real v1.13.9 node served, with namespace and sensitivity.
func TestEveryRecordedTypeIsServedOrDenied(t *testing.T) {
	t.Parallel()
	recorded, err := os.ReadFile("testdata/resource-types.tsv")
	require.NoError(t, err)
	rows := slices.Collect(strings.Lines(string(recorded)))[1:]
	l := newLab(t, talossim.ClusterSpec{VIP: vip})

	for _, c := range []*client.Client{l.insecure(blank), l.as("os:reader", cp1)} {
		for _, row := range rows {
			cells := strings.Fields(row)
			_, err := c.COSI.List(t.Context(), resource.NewMetadata(cells[1], cells[0], "", resource.VersionUndefined))
			if cells[2] == "sensitive" {
				assertStatus(t, err, codes.PermissionDenied, "not authorized")
			} else {
				require.NoError(t, err, cells[0])
			}
		}
		definitions, err := safe.StateListAll[*meta.ResourceDefinition](t.Context(), c.COSI)
		require.NoError(t, err)
		assert.Equal(t, len(rows), definitions.Len())
	}
}

func TestResourceErrorsAreTheRecordedOnes(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t, talossim.ClusterSpec{}), t.Context()
	c := l.insecure(blank)
	assertStatus(t, errOf(ids(ctx, c, "bogus", "Disks.block")), codes.PermissionDenied, `namespace "bogus" is not supported`)
	assertStatus(t, errOf(ids(ctx, c, "runtime", "Nopes")), codes.PermissionDenied, `resource type "Nopes.talos.dev" is not supported`)
	assert.Empty(t, l.ids(c, "network", "Disks.block"))

	_, err := safe.StateGetByID[*runtime.MachineStatus](ctx, c.COSI, "nope")
	assert.True(t, state.IsNotFoundError(err))
	require.ErrorContains(t, err, "resource MachineStatuses.runtime.talos.dev(runtime/nope@undefined) doesn't exist")
}

func TestABlankMachineHasHardwareButNoName(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{})
	n := l.addNode(talossim.NodeSpec{
		Disks: []talossim.Disk{{Name: "sda", Size: 50 << 30}}, Extensions: []talossim.Extension{{Name: "iscsi-tools", Version: "v0.2.0"}},
	})
	c := l.insecure(n.Address())

	info, err := safe.StateGetByID[*hardware.SystemInformation](t.Context(), c.COSI, hardware.SystemInformationID)
	require.NoError(t, err)
	assert.Equal(t, n.UUID(), info.TypedSpec().UUID)
	assert.Equal(t, n.Serial(), info.TypedSpec().SerialNumber)
	assert.Equal(t, []string{"loop0", "sda"}, l.ids(c, "runtime", "Disks.block"))
	assert.Equal(t, []string{"0", "1"}, l.ids(c, "runtime", "ExtensionStatuses.runtime"), "the extension and the schematic")
	assert.Equal(t, []string{"accumulative", "current", "default", "routed"}, l.ids(c, "network", "NodeAddresses.net"))
	for kind, namespace := range map[string]string{
		"HostnameStatuses.net": "network", "Nodenames.kubernetes": "k8s", "SystemDisks.block": "runtime",
		"Identities.cluster": "cluster", "Infos.cluster": "cluster", "Members.cluster": "cluster",
	} {
		assert.Empty(t, l.ids(c, namespace, kind), kind)
	}
}

func TestHardwareIsRepeatableAndDistinct(t *testing.T) {
	t.Parallel()
	identities := func() (all []string) {
		l := emptyLab(t, talossim.Config{})
		for range 1000 {
			n := l.addNode(talossim.NodeSpec{})
			all = append(append(all, n.UUID(), n.Serial()), n.MACs()...)
		}

		return all
	}
	first := identities()
	assert.Equal(t, first, identities())
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(first))), len(first))
}

func TestABoardWithoutSMBIOSStillReportsMemory(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{})
	c := l.insecure(l.addNode(talossim.NodeSpec{NoSMBIOS: true}).Address())
	for _, kind := range []string{"SystemInformations.hardware", "Processors.hardware", "MemoryModules.hardware"} {
		assert.Empty(t, l.ids(c, "hardware", kind))
	}
	memory, err := c.Memory(t.Context())
	require.NoError(t, err)
	assert.InEpsilon(t, 8<<20, memory.Messages[0].Meminfo.Memtotal, 0.1)
	cpus, err := c.MachineClient.CPUInfo(t.Context(), empty)
	require.NoError(t, err)
	assert.Len(t, cpus.Messages[0].CpuInfo, 4)
}

func TestOnlyNetworkCardsArePhysical(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	require.NoError(t, l.cp1.AddAddress("127.2.0.11"))
	require.NoError(t, l.cp1.AddOverlay(talossim.KubeSpan, "127.3.0.11"))
	require.NoError(t, l.cp1.AddOverlay(talossim.SideroLink, "127.4.0.11"))

	links, err := safe.StateListAll[*network.LinkStatus](t.Context(), l.admin("127.2.0.11").COSI)
	require.NoError(t, err)
	var macs, virtual []string
	for link := range links.All() {
		if link.TypedSpec().Physical() {
			macs = append(macs, link.TypedSpec().PermanentAddr.String())
		} else {
			virtual = append(virtual, link.Metadata().ID())
		}
	}
	assert.Equal(t, l.cp1.MACs(), macs)
	assert.Subset(t, virtual, []string{"lo", "cni0", "flannel.1", "kubespan", "siderolink"})
	assert.Equal(t, []string{cp1, "127.2.0.11", "127.3.0.11"}, l.members(cp2)["lab-cp-1"], "without SideroLink and pod addresses")
}

func TestANewerNodeServesATypeThatTheClientLacks(t *testing.T) {
	t.Parallel()
	c := newLab(t, talossim.ClusterSpec{TalosVersion: "v1.14.0-rc.1"}).admin(cp1)
	r, err := c.COSI.Get(t.Context(), resource.NewMetadata("runtime", "BootIDs.runtime.talos.dev", "boot-id", resource.VersionUndefined))
	require.NoError(t, err)
	assert.IsType(t, &protobuf.Resource{}, r)
}

func TestTheMachineConfigHoldsTheClustersSecrets(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	c := l.admin(cp1)
	r, err := safe.StateGetByID[*config.MachineConfig](t.Context(), c.COSI, config.ActiveID)
	require.NoError(t, err)
	bundle := secrets.NewBundleFromConfig(secrets.NewClock(), r.Config())
	require.NoError(t, bundle.Validate())

	ca, err := bundle.Certs.OS.GetCert()
	require.NoError(t, err)
	require.NoError(t, l.certificate(worker1).CheckSignatureFrom(ca))
	info, err := safe.StateGetByID[*cluster.Info](t.Context(), c.COSI, cluster.InfoID)
	require.NoError(t, err)
	assert.Equal(t, bundle.Cluster.ID, info.TypedSpec().ClusterID)
	file, err := l.cluster.Secrets()
	require.NoError(t, err)
	assert.Contains(t, string(file), bundle.TrustdInfo.Token)
}

func TestAWatchFollowsTheMachineStatus(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	events := make(chan state.Event)
	require.NoError(t, l.admin(cp1).COSI.WatchKind(t.Context(), runtime.NewMachineStatus().Metadata(), events, state.WithBootstrapContents(true)))
	require.Equal(t, state.Created, (<-events).Type)
	require.Equal(t, state.Bootstrapped, (<-events).Type)

	l.cp1.SetFault(talossim.Fault{UnhealthyServices: []string{"kubelet"}})
	updated, ok := (<-events).Resource.(*runtime.MachineStatus)
	require.True(t, ok)
	assert.Equal(t, runtime.MachineStatusStatus{
		UnmetConditions: []runtime.UnmetCondition{{Name: "services", Reason: "kubelet not healthy"}},
	}, updated.TypedSpec().Status)
}
