package talossim_test

import (
	"context"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	machinetype "github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"talos-manager/talosx/talossim"
)

func (l *lab) machinedLog(address string) string {
	stream, err := l.admin(address).Logs(l.t.Context(), "system", common.ContainerDriver_CONTAINERD, "machined", false, 10)
	require.NoError(l.t, err)
	r, err := client.ReadStream(stream)
	require.NoError(l.t, err)
	text, err := io.ReadAll(r)
	require.NoError(l.t, err)

	return string(text)
}

func (l *lab) service(address, id string) *machine.ServiceInfo {
	found, err := l.admin(address).ServiceInfo(l.t.Context(), id)
	require.NoError(l.t, err)
	require.Len(l.t, found, 1)

	return found[0].Service
}

func (l *lab) alone(spec talossim.NodeSpec) *talossim.Node {
	spec.Address = cp1
	l.cluster = l.addCluster(talossim.ClusterSpec{Name: "lab", TalosVersion: spec.Version, ControlPlanes: []talossim.NodeSpec{spec}})

	return l.cluster.Nodes()[0]
}

func TestANamedNodeServesItsClusterWhileItInstalls(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	l.RemoveImage(installer)
	l.blank.SetFault(talossim.Fault{HoldsInstaller: true})
	l.apply(l.blank, auto, l.generate(l.bundle(), machinetype.TypeControlPlane, named("new")))
	l.eventually("installing", func() bool { return l.certificateName(blank) == "new" })

	assert.Equal(t, "installing", l.stage(blank))
	require.Error(t, errOf(l.insecure(blank).Version(t.Context())), "it demands a certificate")
	require.NoError(t, errOf(l.admin(cp1).Version(client.WithNode(t.Context(), blank))))
	assertStatus(t, l.admin(blank).Bootstrap(t.Context(), &machine.BootstrapRequest{}), codes.FailedPrecondition, "bootstrap is not available yet")

	l.blank.SetFault(talossim.Fault{})
	l.eventually("in maintenance", func() bool { return errOf(l.insecure(blank).Version(t.Context())) == nil })
	assert.Empty(t, l.blank.Hostname())
	assert.Nil(t, l.blank.MachineConfig())
}

// certificateName is "" unless the node serves the cluster's clients.
func (l *lab) certificateName(address string) string {
	c := l.admin(address)
	defer c.Close()
	reply, err := c.MachineClient.Hostname(l.t.Context(), nil)
	if err != nil {
		return ""
	}

	return reply.Messages[0].Hostname
}

func TestANodeWithoutANameIsSilentWhileItInstalls(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	l.blank.SetFault(talossim.Fault{HoldsInstaller: true})
	l.apply(l.blank, auto, l.generate(l.bundle(), machinetype.TypeWorker))
	l.eventually("closed", func() bool { return !l.answers(blank + ":50000") })
	l.blank.SetFault(talossim.Fault{})
	l.eventually("joined", func() bool { return l.stage(blank) == "running" })
}

func TestTheInstallerOutlivesItsCallerAndLogsAsItsReleaseDoes(t *testing.T) {
	t.Parallel()
	// From internal/app/lifecycle/lifecycle.go of each release.
	for version, lines := range map[string][2]string{
		"v1.13.9": {"[talos] starting upgrade: installer_image=IMAGE, disk=/dev/sda\n", "[talos] upgrade completed successfully: exit_code=0\n"},
		"v1.14.0": {
			` starting upgrade {"service": "lifecycle", "installer_image": "IMAGE", "disk": "/dev/sda"}`,
			` upgrade completed {"service": "lifecycle", "exit_code": 0}`,
		},
	} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			l := emptyLab(t, talossim.Config{})
			n := l.alone(talossim.NodeSpec{Version: version, Disks: oneDisk})
			n.SetFault(talossim.Fault{HoldsInstaller: true})
			name, err := l.pullInstaller(cp1, factoryImage("v1.14.1"))
			require.NoError(t, err)
			ctx, kill := context.WithCancel(t.Context())
			stream, err := l.admin(cp1).LifecycleClient.Upgrade(ctx,
				&machine.LifecycleServiceUpgradeRequest{Containerd: systemImages, Source: &machine.InstallArtifactsSource{ImageName: name}})
			require.NoError(t, err)
			require.NoError(t, errOf(stream.Recv()))
			piece, err := stream.Recv()
			require.NoError(t, err)
			assert.Len(t, regexp.MustCompile(`(?m)^\d{4}/\d\d/\d\d \d\d:\d\d:\d\d \w`).FindAllString(piece.GetProgress().GetMessage(), -1), 3)
			kill()

			assert.Contains(t, l.machinedLog(cp1), strings.Replace(lines[0], "IMAGE", name, 1))
			assert.Equal(t, []string{"installer"}, l.ids(l.admin(cp1), "runtime", "ServicePIDs.runtime"))
			n.SetFault(talossim.Fault{})
			l.eventually("finished", func() bool { return strings.Contains(l.machinedLog(cp1), lines[1]) })
			assert.Empty(t, l.ids(l.admin(cp1), "runtime", "ServicePIDs.runtime"))
			l.restart(n)
			assert.Equal(t, "v1.14.1", n.Version())
		})
	}
}

func TestASecondInstallInOneBootLeavesNothingToRollBackTo(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	require.Zero(t, l.install(worker1, factoryImage("v1.13.10")))
	require.Empty(t, l.Violations())
	require.Zero(t, l.install(worker1, factoryImage("v1.13.10")))
	assert.Equal(t, []string{"both boot entries of lab-worker-1 were overwritten, by a second install in one boot"}, l.Violations())
	l.restart(l.worker)
	l.restartBy(l.worker, func() error { return l.admin(worker1).Rollback(t.Context()) })
	assert.Equal(t, "v1.13.10", l.worker.Version())
}

func TestOnlyTheOlderAPIPassesKernelArguments(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	legacy := strings.Replace(string(l.worker.MachineConfig()), "grubUseUKICmdline: true", "extraKernelArgs: [intel_iommu=on, net.ifnames=0]", 1)
	require.NoError(t, l.worker.SetMachineConfig([]byte(legacy)))
	cmdline := func() string {
		found, err := safe.StateGetByID[*runtime.KernelCmdline](t.Context(), l.admin(worker1).COSI, runtime.KernelCmdlineID)
		require.NoError(t, err)

		return found.TypedSpec().Cmdline
	}
	assert.Contains(t, cmdline(), "intel_iommu=on")

	require.Zero(t, l.install(worker1, factoryImage("v1.13.10")))
	l.restart(l.worker)
	assert.NotContains(t, cmdline(), "intel_iommu=on")
	assert.Contains(t, cmdline(), "net.ifnames=0", "a few are kept")

	l.restartBy(l.worker, func() error { return l.upgrade(worker1, factoryImage("v1.13.11"), false) })
	assert.Contains(t, cmdline(), "intel_iommu=on")
}

func TestAFactoryRenamesExtensionsNamesItselfAndSignsWithItsOwnKeys(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{})
	n := l.alone(talossim.NodeSpec{
		SecureBoot: true, Factory: "factory.example", Schematic: storageSchematic, Extensions: []talossim.Extension{{Name: "i915-ucode"}},
	})
	schematic, err := safe.StateGetByID[*runtime.ExtensionStatus](t.Context(), l.admin(cp1).COSI, "1")
	require.NoError(t, err)
	assert.Equal(t, "Image Factory (https://factory.example)", schematic.TypedSpec().Metadata.Author)

	image := "/metal-installer-secureboot/" + storageSchematic + ":v1.13.10"
	require.Zero(t, l.install(cp1, "factory.example"+image))
	l.restart(n)
	assert.Equal(t, []talossim.Extension{{Name: "i915"}}, n.Extensions())

	require.Zero(t, l.install(cp1, "factory.talos.dev"+image))
	require.NoError(t, l.admin(cp1).Reboot(t.Context()))
	l.eventually("refused", n.Dark)
	assert.Contains(t, l.Violations()[0], "Secure Boot refuses")
}

func TestAnOlderEtcdStartsOnlyIfItsDataIsAsOld(t *testing.T) {
	t.Parallel()
	version := func(l *lab) string {
		reply, err := l.admin(cp1).EtcdStatus(t.Context())
		require.NoError(t, err)

		return reply.Messages[0].MemberStatus.ProtocolVersion
	}
	upgrade := func(l *lab, n *talossim.Node) {
		assert.Equal(t, "3.6.12", version(l))
		require.Zero(t, l.install(cp1, factoryImage("v1.14.0")))
		l.restart(n)
		assert.Equal(t, "3.7.1", version(l))
	}

	trio := newTrio(t, "")
	upgrade(trio, trio.cp1)
	trio.restartBy(trio.cp1, func() error { return trio.admin(cp1).Rollback(t.Context()) })
	assert.Equal(t, "3.6.12", version(trio), "the others never ran the later one")

	lone := emptyLab(t, talossim.Config{})
	upgrade(lone, lone.alone(talossim.NodeSpec{}))
	require.NoError(t, lone.admin(cp1).Rollback(t.Context()))
	lone.eventually("back", func() bool { return lone.cluster.Nodes()[0].Version() == "v1.13.9" && lone.stage(cp1) == "booting" })
	assert.Equal(t, "Waiting", lone.service(cp1, "etcd").State)
	assert.Equal(t, "etcd not running", lone.unmet(cp1)["services"])
}

func TestUpgradingTalosBeforeOneEightWipesEphemeral(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "v1.7.5")
	l.restartBy(l.cp1, func() error { return l.upgrade(cp1, factoryImage("v1.7.7"), false) })
	assert.Equal(t, []string{
		"lab-cp-1 left etcd for its upgrade from Talos v1.7.5", "EPHEMERAL of lab-cp-1 was wiped by its upgrade from Talos v1.7.5",
	}, l.Violations())

	lone := emptyLab(t, talossim.Config{})
	lone.alone(talossim.NodeSpec{Version: "v1.7.5"})
	require.ErrorContains(t, lone.upgrade(cp1, factoryImage("v1.8.4"), false), "only 1 etcd member found")
}

func TestEtcdThatGaveUpWaitingCanStillBeBootstrapped(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{NotBootstrapped: true})
	l.cp1.TimeOutEtcdJoin()
	l.cp2.TimeOutEtcdJoin()
	assert.Equal(t, "Failed", l.service(cp1, "etcd").State)
	require.NoError(t, l.admin(cp1).Bootstrap(t.Context(), &machine.BootstrapRequest{}))
	l.eventually("serving", l.cp1.APIServerReady)
	assert.Equal(t, "Failed", l.service(cp2, "etcd").State)
	l.cp2.Reboot()
	l.eventually("joined", l.cp2.APIServerReady)
}
