package talossim_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/talossim"
)

var (
	storageSchematic = strings.Repeat("1", 64)
	iscsi            = talossim.Extension{Name: "iscsi-tools", Version: "v0.2.0"}
	systemImages     = &common.ContainerdInstance{Driver: common.ContainerDriver_CRI, Namespace: common.ContainerdNamespace_NS_SYSTEM}
)

func factoryImage(version string) string {
	return "factory.talos.dev/metal-installer/" + storageSchematic + ":" + version
}

// upgrade uses the older API.
//
//nolint:staticcheck // nodes before 1.13 have no other
func (l *lab) upgrade(address, image string, force bool) error {
	return errOf(l.admin(address).MachineClient.Upgrade(l.t.Context(), &machine.UpgradeRequest{Image: image, Force: force}))
}

func (l *lab) pullInstaller(address, image string) (name string, _ error) {
	stream, err := l.admin(address).ImageClient.Pull(l.t.Context(), &machine.ImageServicePullRequest{Containerd: systemImages, ImageRef: image})
	for err == nil && name == "" {
		var reply *machine.ImageServicePullResponse
		reply, err = stream.Recv()
		name = reply.GetName()
	}

	return name, err
}

func (l *lab) startInstaller(address, name string) machine.LifecycleService_UpgradeClient {
	stream, err := l.admin(address).LifecycleClient.Upgrade(l.t.Context(),
		&machine.LifecycleServiceUpgradeRequest{Containerd: systemImages, Source: &machine.InstallArtifactsSource{ImageName: name}})
	require.NoError(l.t, err)

	return stream
}

// install returns the exit code of a stream that ends well.
func (l *lab) install(address, image string) (exitCode int32) {
	name, err := l.pullInstaller(address, image)
	require.NoError(l.t, err)
	for stream := l.startInstaller(address, name); ; {
		reply, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return exitCode
		}
		require.NoError(l.t, err)
		exitCode = reply.GetProgress().GetExitCode()
	}
}

// restartBy waits until the node is Ready again after call.
func (l *lab) restartBy(n *talossim.Node, call func() error) {
	l.t.Helper()
	before := l.bootID(n.Address())
	require.NoError(l.t, call())
	l.awaitReboot(n.Address(), before)
	l.eventually("Ready", func() bool { return l.kubernetesNode(n).Ready })
}

func (l *lab) restart(n *talossim.Node) {
	l.t.Helper()
	l.restartBy(n, func() error { return l.admin(n.Address()).Reboot(l.t.Context()) })
}

func (l *lab) kubernetesNode(n *talossim.Node) (found kubesim.Node) {
	for _, node := range l.cluster.Kubernetes().Nodes() {
		if node.Name == n.KubernetesName() {
			found = node
		}
	}

	return found
}

func TestTheOlderAPIDrainsInstallsAndReboots(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "v1.12.6")
	l.DefineSchematic(storageSchematic, iscsi)
	api, name := l.cluster.Kubernetes(), l.worker.KubernetesName()
	api.PutPod(kubesim.Pod{Name: "web", Node: name, Controller: "ReplicaSet"})
	api.PutPod(kubesim.Pod{Namespace: "db", Name: "primary", Node: name, Controller: "StatefulSet"})
	api.PutBudget(kubesim.Budget{Namespace: "db", Name: "primary"})
	l.worker.SetFault(talossim.Fault{NeverReturns: true})

	l.restartBy(l.worker, func() error {
		err := l.upgrade(worker1, factoryImage("v1.13.9"), false)
		l.eventually("down", func() bool { return !l.kubernetesNode(l.worker).Ready })
		assert.True(t, l.kubernetesNode(l.worker).Cordoned)
		assert.Never(t, func() bool { return l.answers(worker1 + ":50000") }, 100*time.Millisecond, 10*time.Millisecond)
		l.worker.SetFault(talossim.Fault{})

		return err
	})

	assert.Equal(t, "v1.13.9", l.kubernetesNode(l.worker).TalosVersion)
	assert.Equal(t, storageSchematic, l.worker.Schematic())
	assert.Equal(t, []talossim.Extension{iscsi}, l.worker.Extensions())
	assert.False(t, l.kubernetesNode(l.worker).Cordoned)
	assert.Equal(t, []string{"evict default/web"}, api.Writes(), "a budget saves its pod from eviction, and not from the reboot")
	assert.Contains(t, string(l.worker.MachineConfig()), "image: ghcr.io/siderolabs/installer:v1.12.6")
	assert.Equal(t, 1, l.cluster.MostDown())
}

func TestAFailedUpgradeComesBackOnTheOldVersion(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		version string
		fault   talossim.Fault
		hang    bool
	}{
		"the installer fails":   {"v1.12.6", talossim.Fault{InstallerExitCode: 1}, false},
		"it does not boot":      {"v1.12.6", talossim.Fault{ReturnsOnOldVersion: true}, false},
		"the jump is too large": {"v1.14.0", talossim.Fault{}, false},
		"Kubernetes hangs":      {"v1.12.6", talossim.Fault{}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, talossim.ClusterSpec{TalosVersion: "v1.11.5"})
			l.worker.SetFault(tc.fault)
			l.cluster.Kubernetes().SetHang(tc.hang)
			l.worker.EditKubernetesNode(func(node *kubesim.Node) { node.Cordoned = true })
			l.restartBy(l.worker, func() error { return l.upgrade(worker1, factoryImage(tc.version), false) })
			assert.Equal(t, "v1.11.5", l.worker.Version())
			assert.True(t, l.kubernetesNode(l.worker).Cordoned, "the cordon is not Talos's own")
		})
	}
}

func TestOnlyTheOlderAPIChecksEtcd(t *testing.T) {
	t.Parallel()
	pair, image := newLab(t, talossim.ClusterSpec{}), factoryImage("v1.14.0")
	require.ErrorContains(t, pair.upgrade(cp1, image, false), "etcd member count(2) is insufficient")
	require.NoError(t, pair.upgrade(cp1, image, true))
	assert.Contains(t, pair.Violations()[0], "Force")

	l := newTrio(t, "")
	l.cp2.SetFault(talossim.Fault{Down: true})
	require.ErrorContains(t, l.upgrade(cp1, image, false), "all members must be healthy")
	assert.Zero(t, l.install(cp1, image))
	assert.True(t, l.cluster.QuorumHeld())
	l.restart(l.cp1)
	assert.False(t, l.cluster.QuorumHeld())
	assert.Equal(t, 2, l.cluster.MostDown())
}

func TestTheLifecycleAPIOnlyInstallsWhatWasPulled(t *testing.T) {
	t.Parallel()
	l, image := newLab(t, talossim.ClusterSpec{}), factoryImage("v1.14.0")
	assertStatus(t, errOf(l.startInstaller(worker1, "").Recv()), codes.InvalidArgument, "installer image name is required")
	require.ErrorContains(t, errOf(l.startInstaller(worker1, image).Recv()), "not found in containerd store")

	l.worker.SetFault(talossim.Fault{InstallerExitCode: 3})
	assert.EqualValues(t, 3, l.install(worker1, image))
	assert.Empty(t, l.Mutations())

	l.worker.SetFault(talossim.Fault{})
	assert.Zero(t, l.install(worker1, image))
	assert.Equal(t, []talossim.Mutation{{Node: l.worker, Method: "Upgrade", Detail: image}}, l.Mutations())
	assert.Equal(t, "v1.13.9", l.worker.Version())
	assert.Zero(t, l.cluster.MostDown())
	l.restart(l.worker)
	assert.Equal(t, "v1.14.0", l.worker.Version())
}

func TestOneInstallerRunsAtATime(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{Pace: time.Hour})
	l.cluster = l.addCluster(talossim.ClusterSpec{Name: "lab", ControlPlanes: []talossim.NodeSpec{{Address: cp1}}})
	name, err := l.pullInstaller(cp1, installer)
	require.NoError(t, err)
	assert.Regexp(t, `^ghcr.io/siderolabs/installer@sha256:[0-9a-f]{64}$`, name)
	require.NoError(t, errOf(l.startInstaller(cp1, name).Recv()))
	assertStatus(t, errOf(l.startInstaller(cp1, name).Recv()), codes.FailedPrecondition, "another installation/upgrade is already in progress")
}

func TestAMissingImageCannotBePulled(t *testing.T) {
	t.Parallel()
	l, image := newLab(t, talossim.ClusterSpec{}), factoryImage("v1.14.0")
	l.RemoveImage(storageSchematic)
	for _, missing := range []string{image, "ghcr.io/siderolabs/installer:v1.14.0", "ghcr.io/siderolabs/installer:v1.99.0"} {
		assert.Equal(t, codes.NotFound, status.Code(errOf(l.pullInstaller(worker1, missing))), missing)
		require.ErrorContains(t, l.upgrade(worker1, missing, false), "error validating installer image")
	}
	l.RestoreImages()
	require.NoError(t, errOf(l.pullInstaller(worker1, image)))

	require.NoError(t, l.cp1.SetVersion("v1.12.6"))
	assertStatus(t, errOf(l.pullInstaller(cp1, image)), codes.Unimplemented, "unknown service machine.ImageService")
	assertStatus(t, errOf(l.startInstaller(cp1, image).Recv()), codes.Unimplemented, "unknown service machine.LifecycleService")
	require.NoError(t, l.admin(cp1).ImagePull(t.Context(), common.ContainerdNamespace_NS_SYSTEM, image)) //nolint:staticcheck // it has no other
}

func TestASecondRollbackSwitchesBack(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	rollBack := func() error { return l.admin(worker1).Rollback(t.Context()) }
	require.ErrorContains(t, rollBack(), `cannot rollback to "", label does not exist`)
	require.Zero(t, l.install(worker1, factoryImage("v1.14.0")))
	l.restart(l.worker)

	l.restartBy(l.worker, rollBack)
	assert.Equal(t, "v1.13.9", l.worker.Version())
	assert.Empty(t, l.worker.Schematic())
	l.restartBy(l.worker, rollBack)
	assert.Equal(t, "v1.14.0", l.worker.Version())
	assert.Equal(t, storageSchematic, l.worker.Schematic())
}

func TestSecureBootStartsOnlyASignedImage(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{})
	l.cluster = l.addCluster(talossim.ClusterSpec{Name: "lab", ControlPlanes: []talossim.NodeSpec{{Address: cp1, Platform: "aws", SecureBoot: true}}})
	n := l.cluster.Nodes()[0]
	for _, tc := range [][3]string{
		{"aws-installer", "v1.13.9", "aws"}, {"installer-secureboot", "v1.14.0", "aws"}, {"metal-installer-secureboot", "v1.14.0", "metal"},
	} {
		require.Zero(t, l.install(cp1, "factory.talos.dev/"+tc[0]+"/"+storageSchematic+":v1.14.0"))
		l.restart(n)
		reply, err := l.admin(cp1).Version(t.Context())
		require.NoError(t, err)
		assert.Equal(t, tc, [3]string{tc[0], reply.Messages[0].Version.Tag, reply.Messages[0].Platform.Name})
	}
	assert.True(t, l.cluster.QuorumHeld(), "a lone member has to go down")
}

func TestAPowerCycleGetsThroughToANodeThatHangs(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	l.worker.SetFault(talossim.Fault{HangsOnReboot: true})
	require.NoError(t, l.admin(worker1).Reboot(t.Context()))
	time.Sleep(200 * time.Millisecond) // ten paces, in which nothing is to happen
	assert.Equal(t, "rebooting", l.stage(worker1))

	l.restartBy(l.worker, func() error {
		return errOf(l.admin(worker1).MachineClient.Reboot(t.Context(), &machine.RebootRequest{Mode: machine.RebootRequest_POWERCYCLE}))
	})
}
