package talosops_test

import (
	"bytes"
	"context"
	"net"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
	"talos-manager/talosx/talossim"
)

// lab is a simulated cluster with one worker, and an administrator's client for its first control plane.
type lab struct {
	fleet   *talossim.Fleet
	cluster *talossim.Cluster
	worker  *talossim.Node
	opts    talosx.Options
	client  *talosops.Client
}

func newLab(t *testing.T, spec talossim.ClusterSpec) *lab {
	t.Helper()
	fleet := talossim.New(talossim.Config{})
	t.Cleanup(fleet.Close)
	spec.Name, spec.Workers = "lab", make([]talossim.NodeSpec, 1)
	cluster, err := fleet.AddCluster(spec)
	require.NoError(t, err)

	l := &lab{fleet: fleet, cluster: cluster, worker: cluster.Workers()[0], opts: talosx.Options{Dial: fleet.Dial, CallTimeout: 30 * time.Second}}
	l.client = l.connect(t, cluster.ControlPlanes()[0])
	return l
}

func (l *lab) connect(t *testing.T, node *talossim.Node) *talosops.Client {
	t.Helper()
	file, err := l.cluster.Talosconfig(talossim.TalosconfigSpec{})
	require.NoError(t, err)
	parsed, err := talosx.ParseTalosconfig(file)
	require.NoError(t, err)
	credential, err := parsed.Credential("")
	require.NoError(t, err)
	client, err := talosops.Connect(l.opts, credential, node.Address())
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 10*time.Millisecond)
}

// withMachine adds a line to the machine section of a config.
func withMachine(config []byte, line string) []byte {
	return regexp.MustCompile(`(?m)^machine:\n( +)`).ReplaceAll(config, []byte("machine:\n${1}"+line+"\n${1}"))
}

const (
	liveChange   = "sysctls: {vm.swappiness: '7'}"
	rebootChange = "env: {PASSWORD: hunter2-hunter2}"
)

func TestConfigsAreAppliedNowOrStaged(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	client := l.client.Via(l.worker.Address())
	first, err := client.Config(t.Context())
	require.NoError(t, err)
	assert.Equal(t, talosops.Configs{Running: l.worker.MachineConfig()}, first)
	live := withMachine(first.Running, liveChange)
	later := withMachine(live, rebootChange)

	for want, config := range map[talosops.Reboot][]byte{talosops.RebootNo: live, talosops.RebootYes: later} {
		got, err := client.DryRun(t.Context(), config)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	err = client.Apply(t.Context(), later, talosops.NoReboot)
	require.ErrorIs(t, err, talosops.ErrNeedsReboot)
	assert.NotContains(t, err.Error(), "hunter2")
	assert.Empty(t, l.fleet.Mutations())

	require.NoError(t, client.Apply(t.Context(), live, talosops.NoReboot))
	now, err := client.Config(t.Context())
	require.NoError(t, err)
	assert.Equal(t, talosops.Configs{Running: live, Saved: live}, now)

	require.NoError(t, client.Apply(t.Context(), later, talosops.Staged))
	now, err = client.Config(t.Context())
	require.NoError(t, err)
	assert.Equal(t, talosops.Configs{Running: live, Staged: later, Saved: later}, now)
}

func TestTheNewestTalosCannotTellOfAReboot(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{TalosVersion: "v1.14.0"})
	configs, err := l.client.Config(t.Context())
	require.NoError(t, err)

	reboot, err := l.client.DryRun(t.Context(), withMachine(configs.Running, rebootChange))
	require.NoError(t, err)
	assert.Equal(t, talosops.RebootUnknown, reboot)
}

func TestARejectedConfigIsExplainedWithoutItsValues(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})

	for line, cause := range map[string]string{"pasword: hunter2-hunter2": "pasword", "sysctls: hunter2-hunter2": "line "} {
		err := l.client.Apply(t.Context(), withMachine(l.cluster.ControlPlanes()[0].MachineConfig(), line), talosops.Auto)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.False(t, talosops.OutcomeUnknown(err))
	}
}

func TestEveryVersionResetsToMaintenanceAndJoinsAgain(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"v1.8.4", "v1.9.6", "v1.10.9", "v1.11.6", "v1.12.6", "v1.13.9", "v1.14.0"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, talossim.ClusterSpec{TalosVersion: version})
			configs, err := l.client.Via(l.worker.Address()).Config(t.Context())
			require.NoError(t, err)
			require.NoError(t, l.client.Via(l.worker.Address()).Reset(t.Context()))

			var blank *talosops.Client
			var host *talosx.Host
			eventually(t, func() bool {
				blank, host, err = talosops.ConnectBlank(t.Context(), l.opts, l.worker.AddrPort())
				return err == nil
			})
			defer blank.Close()
			assert.Equal(t, l.worker.UUID(), host.Node.UUID)
			assert.NotNil(t, host.Snapshot.Disks.Data)
			assert.Empty(t, l.fleet.Violations())

			require.NoError(t, blank.Apply(t.Context(), configs.Running, talosops.Auto))
			eventually(t, func() bool {
				return l.worker.Cluster() == l.cluster && bytes.Equal(configs.Running, l.worker.MachineConfig())
			})
		})
	}
}

func TestABlankClientReachesOnlyTheHostThatItDescribed(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	_, _, err := talosops.ConnectBlank(t.Context(), l.opts, l.worker.AddrPort())
	require.ErrorContains(t, err, "not in maintenance mode")

	node, err := l.fleet.AddNode(talossim.NodeSpec{})
	require.NoError(t, err)
	var dials atomic.Int32
	l.opts.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return l.fleet.Dial(ctx, network, address)
	}
	client, _, err := talosops.ConnectBlank(t.Context(), l.opts, node.AddrPort())
	require.NoError(t, err)
	defer client.Close()

	node.Reboot()
	for range 2 {
		require.Error(t, client.Apply(t.Context(), l.worker.MachineConfig(), talosops.Auto))
	}
	assert.EqualValues(t, 1, dials.Load())
	assert.Empty(t, l.fleet.Mutations())
}

func TestARebootWhoseReplyIsLostHappensOnce(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	before, err := l.client.Via(l.worker.Address()).BootID(t.Context())
	require.NoError(t, err)
	l.fleet.OnMutation(func(talossim.Mutation) talossim.Reply { return talossim.Lose })

	err = l.connect(t, l.worker).Reboot(t.Context(), false)
	assert.True(t, talosops.OutcomeUnknown(err), "%v", err)
	eventually(t, func() bool {
		after, err := l.client.Via(l.worker.Address()).BootID(t.Context())
		return err == nil && after != before
	})
	assert.Len(t, l.fleet.Mutations(), 1)
}

func TestAChangeThatNeverLeftHasAKnownOutcome(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	l.worker.SetFault(talossim.Fault{Down: true})

	for _, client := range []*talosops.Client{l.connect(t, l.worker), l.client.Via(l.worker.Address())} {
		err := client.Reboot(t.Context(), false)
		assert.Equal(t, talosx.Refused, talosx.FailureOf(err))
		assert.False(t, talosops.OutcomeUnknown(err), "%v", err)
	}
}

func TestASecondBootstrapSaysSo(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{NotBootstrapped: true})

	require.NoError(t, l.client.Bootstrap(t.Context()))
	assert.ErrorIs(t, l.client.Bootstrap(t.Context()), talosops.ErrAlreadyBootstrapped)
}

func TestEtcdMembersLeaveOrAreRemoved(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{ControlPlanes: make([]talossim.NodeSpec, 4)})
	planes := l.cluster.ControlPlanes()
	etcdOf := func(node *talossim.Node) *talosx.Etcd {
		_, snapshot, err := l.client.Via(node.Address()).Reader().Inspect(t.Context())
		require.NoError(t, err)
		require.NotNil(t, snapshot.Etcd.Data, snapshot.Etcd.Error)
		return snapshot.Etcd.Data
	}

	require.NoError(t, l.client.ForfeitLeadership(t.Context()))
	assert.NotEqual(t, etcdOf(planes[0]).MemberID, etcdOf(planes[0]).LeaderID)

	require.NoError(t, l.client.Via(planes[3].Address()).LeaveEtcd(t.Context()))
	assert.Len(t, etcdOf(planes[0]).Members, 3)

	dead := etcdOf(planes[2]).MemberID
	planes[2].Unplug()
	for range 2 {
		require.NoError(t, l.client.RemoveEtcdMember(t.Context(), dead))
		assert.Len(t, etcdOf(planes[0]).Members, 2)
	}
}
