package steps_test

import (
	"context"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
	"talos-manager/talosx/talossim"
)

const (
	apiServerFlag = "cluster: {apiServer: {extraArgs: {event-ttl: 2h}}}"
	schedulerFlag = "cluster: {scheduler: {extraArgs: {v: '2'}}}"
)

// quietJournal keeps nothing, since an Execution holds its notes too.
type quietJournal struct{ steps.Journal }

func (quietJournal) Say(context.Context, string)                   {}
func (quietJournal) SayWaiting(context.Context, string)            {}
func (quietJournal) SetNote(context.Context, string, string) error { return nil }

// bench is an Execution on two simulated control planes, of which it changes the second.
type bench struct {
	t    *testing.T
	exec *steps.Execution
	sim  *talossim.Node
	node intent.Node
}

func newBench(t *testing.T) *bench {
	t.Helper()
	t.Parallel()

	fleet := talossim.New(talossim.Config{})
	t.Cleanup(fleet.Close)
	cluster, err := fleet.AddCluster(talossim.ClusterSpec{Name: "prod", ControlPlanes: make([]talossim.NodeSpec, 2)})
	require.NoError(t, err)
	file, err := cluster.Talosconfig(talossim.TalosconfigSpec{})
	require.NoError(t, err)
	talosconfig, err := talosx.ParseTalosconfig(file)
	require.NoError(t, err)

	b := &bench{t: t, sim: cluster.ControlPlanes()[1], exec: &steps.Execution{
		Plan: &intent.Plan{}, Journal: quietJournal{}, Options: talosx.Options{Dial: fleet.Dial, CallTimeout: time.Minute},
		Timing: steps.Timing{Poll: 5 * time.Millisecond, Reboot: time.Minute, Gate: time.Minute},
	}}
	b.exec.Credential, err = talosconfig.Credential("")
	require.NoError(t, err)

	for _, node := range cluster.ControlPlanes() {
		machine := intent.Machine{
			ID: node.Serial(), Address: netip.MustParseAddr(node.Address()), Hostname: node.Hostname(), UUID: node.UUID(), Role: collections.ControlPlane,
		}
		b.exec.Machines, b.node = append(b.exec.Machines, machine), steps.RecordedNode(machine)
	}

	return b
}

func (b *bench) change(patch string) {
	require.NoError(b.t, b.exec.BeforeChange(b.t.Context(), b.node, "change"))

	config, err := machineconfig.Patch(b.sim.MachineConfig(), patch)
	require.NoError(b.t, err)
	client, _, err := b.exec.Open(b.t.Context(), b.node)
	require.NoError(b.t, err)
	defer client.Close()
	require.NoError(b.t, client.Apply(b.t.Context(), config, talosops.NoReboot))
}

func (b *bench) await(timeout time.Duration, components ...machineconfig.Component) error {
	b.exec.Timing.Reboot = timeout

	return b.exec.AfterChange(b.t.Context(), b.node, "change", components...)
}

func TestAChangeIsOverOnceTheAPIServerHasBeenReplacedAndServes(t *testing.T) {
	for name, tc := range map[string]struct {
		patch string
		named []machineconfig.Component
	}{
		"its own flag":       {apiServerFlag, []machineconfig.Component{machineconfig.APIServer}},
		"a scheduler's flag": {schedulerFlag, []machineconfig.Component{machineconfig.Scheduler}},
		"a kubelet's image":  {"machine: {kubelet: {image: 'mirror.example/kubelet:v1.35.2'}}", []machineconfig.Component{machineconfig.Kubelet}},
		"a change not named": {apiServerFlag, nil},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			starts := b.sim.PodStarts("kube-apiserver")

			b.change(tc.patch)
			require.NoError(t, b.await(time.Minute, tc.named...))

			assert.Greater(t, b.sim.PodStarts("kube-apiserver"), starts)
			assert.True(t, b.sim.APIServerReady())
		})
	}
}

func TestAnOldPodThatStaysReadyProvesNothingEvenToALaterTry(t *testing.T) {
	b := newBench(t)
	b.sim.SetFault(talossim.Fault{KeepsOldPods: true})
	b.change(apiServerFlag)

	for range 2 {
		assert.ErrorContains(t, b.await(time.Millisecond, machineconfig.APIServer), b.node.Label()+" still runs the kube-apiserver from before the change")
		require.NoError(t, b.exec.BeforeChange(t.Context(), b.node, "change"))
	}

	b.sim.SetFault(talossim.Fault{})
	assert.NoError(t, b.await(time.Minute, machineconfig.APIServer))
}

func TestARestartThatNeverComesIsNotWaitedForEver(t *testing.T) {
	b := newBench(t)
	b.change("machine: {sysctls: {vm.swappiness: '7'}}")

	assert.NoError(t, b.await(time.Minute, machineconfig.Kubelet, machineconfig.APIServer))
}

func TestAChangeThatBreaksAPodNamesTheNodeAndTheCondition(t *testing.T) {
	b := newBench(t)
	b.change("cluster: {scheduler: {extraArgs: {no-such-flag: '1'}}}")

	err := b.await(2*time.Second, machineconfig.Scheduler)

	assert.ErrorIs(t, err, steps.ErrTimeout)
	assert.ErrorContains(t, err, b.node.Label()+" has kube-scheduler not ready: CrashLoopBackOff")
}

func TestAnAcceptedChangeMayLeaveANodeAsUnwellAsItWasAndNoWorse(t *testing.T) {
	b := newBench(t)
	b.exec.Intent.Params = []byte(`{"accept": ["cluster_unwell"]}`)
	b.sim.SetFault(talossim.Fault{CrashingPods: []string{"kube-scheduler"}})

	b.change(apiServerFlag)
	require.NoError(t, b.await(time.Minute, machineconfig.APIServer))

	b.sim.SetFault(talossim.Fault{CrashingPods: []string{"kube-scheduler", "kube-controller-manager"}})
	assert.ErrorContains(t, b.await(time.Millisecond), "has kube-controller-manager not ready")
}

func TestAChangeThatHidesTheAPIServerStopsOnceAndARetryGoesOn(t *testing.T) {
	b := newBench(t)

	var apiUnreachable atomic.Bool

	dial := b.exec.Options.Dial
	b.exec.Options.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if apiUnreachable.Load() && address == b.sim.Address()+":6443" {
			return nil, syscall.ETIMEDOUT
		}

		return dial(ctx, network, address)
	}

	b.change("machine: {sysctls: {vm.swappiness: '7'}}")
	apiUnreachable.Store(true)

	assert.ErrorContains(t, b.await(time.Millisecond), "answered at its own address before the change, and does not now")
	assert.NoError(t, b.await(time.Minute))
}

func TestALiveGatePassesTwoControlPlanesAndACordonThatStopARestart(t *testing.T) {
	b := newBench(t)
	b.exec.Timing.Gate = time.Millisecond
	pass := func(step intent.Step) error {
		return steps.WithRollingActions(nil)[step.Action](t.Context(), b.exec, step, b.node)
	}

	assert.ErrorContains(t, pass(steps.GateStep(b.node)), "etcd would lose its quorum")
	b.sim.EditKubernetesNode(func(node *kubesim.Node) { node.Cordoned = true })
	assert.ErrorContains(t, pass(steps.GateStep(b.node)), "is cordoned")
	assert.NoError(t, pass(steps.LiveGateStep(b.node)))

	b.sim.SetFault(talossim.Fault{APIServerNotReady: true})
	assert.ErrorContains(t, pass(steps.LiveGateStep(b.node)), "has an API server that does not serve")
}

func TestTheGateWithoutACNIPassesNothingButNodesThatAreNotReady(t *testing.T) {
	b := newBench(t)
	b.exec.Timing.Gate = time.Millisecond

	b.sim.SetReady(false)
	assert.NoError(t, b.exec.GateWithoutCNI(t.Context()))

	b.sim.SetFault(talossim.Fault{APIServerNotReady: true})
	assert.ErrorContains(t, b.exec.GateWithoutCNI(t.Context()), "has an API server that does not serve")
}

func TestADisabledComponentIsNotWaitedFor(t *testing.T) {
	b := newBench(t)
	b.change("machine: {controlPlane: {scheduler: {disabled: true}}}")

	require.NoError(t, b.await(time.Minute, machineconfig.Scheduler))
	_, err := b.exec.Gate(t.Context(), "")
	assert.NoError(t, err)
}

func TestAnAddedControlPlaneIsReadyOnlyWithItsLabel(t *testing.T) {
	b := newBench(t)
	b.exec.Intent.Kind, b.exec.Timing.Reboot = intent.AddNode, time.Millisecond
	require.NoError(t, b.exec.AwaitReady(t.Context(), b.node))

	b.sim.EditKubernetesNode(func(node *kubesim.Node) { node.ControlPlane = false })
	assert.ErrorContains(t, b.exec.AwaitReady(t.Context(), b.node), "yet to label")
}

func TestRestartsAreDescribedByRole(t *testing.T) {
	t.Parallel()

	for _, tc := range []struct {
		role    string
		changed machineconfig.Component
		want    string
	}{
		{collections.ControlPlane, machineconfig.ControllerManager, "kube-controller-manager"},
		{collections.ControlPlane, machineconfig.Scheduler, "kube-apiserver and kube-scheduler"},
		{collections.ControlPlane, machineconfig.Kubelet, "kubelet, and perhaps kube-apiserver, kube-controller-manager and kube-scheduler"},
		{collections.ControlPlane, machineconfig.Proxy, ""},
		{collections.Worker, machineconfig.Kubelet, "kubelet"},
		{collections.Worker, machineconfig.APIServer, ""},
	} {
		assert.Equal(t, tc.want, steps.DescribeRestarts(tc.role, tc.changed))
	}
}
