package talossim_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	machinetype "github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"talos-manager/talosx/talossim"
)

const harmlessFlag = "cluster: {apiServer: {extraArgs: {event-ttl: 2h}}}"

var controlPlanePods = []string{k8s.APIServerID, k8s.ControllerManagerID, k8s.SchedulerID}

func (l *lab) change(n *talossim.Node, patches ...string) {
	l.t.Helper()
	l.apply(n, noReboot, l.patch(n.MachineConfig(), patches...))
}

// machineStatus is the zero value while the member does not answer.
func (l *lab) machineStatus(address string) (spec runtime.MachineStatusSpec) {
	c := l.admin(address)
	defer c.Close()
	if status, err := safe.StateGetByID[*runtime.MachineStatus](l.t.Context(), c.COSI, runtime.MachineStatusID); err == nil {
		spec = *status.TypedSpec()
	}

	return spec
}

func (l *lab) unmet(address string) map[string]string {
	unmet := map[string]string{}
	for _, condition := range l.machineStatus(address).Status.UnmetConditions {
		unmet[condition.Name] = condition.Reason
	}

	return unmet
}

func (l *lab) rawPod(n *talossim.Node, component string) map[string]any {
	found, err := safe.StateGetByID[*k8s.StaticPodStatus](l.t.Context(), l.admin(n.Address()).COSI, "kube-system/"+component+"-"+n.KubernetesName())
	require.NoError(l.t, err)

	return found.TypedSpec().PodStatus
}

func (l *lab) pod(n *talossim.Node, component string) (status corev1.PodStatus) {
	raw, err := json.Marshal(l.rawPod(n, component))
	require.NoError(l.t, err)
	require.NoError(l.t, json.Unmarshal(raw, &status))

	return status
}

func (l *lab) awaitCrash(n *talossim.Node, component string) {
	l.t.Helper()
	l.eventually("crashing", func() bool {
		waiting := l.pod(n, component).ContainerStatuses[0].State.Waiting

		return waiting != nil && waiting.Reason == "CrashLoopBackOff"
	})
}

// ask is the status code of a request to the API server at one address, or 0 if it does not answer.
func (l *lab) ask(ctx context.Context, address, path string) int {
	kubeconfig, err := l.cluster.Kubeconfig()
	require.NoError(l.t, err)
	cfg, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	require.NoError(l.t, err)
	cfg.Dial, cfg.Proxy = l.Dial, http.ProxyURL(nil)
	c, err := rest.HTTPClientFor(cfg)
	require.NoError(l.t, err)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+":6443"+path, nil)
	require.NoError(l.t, err)
	reply, err := c.Do(req)
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body)

	return reply.StatusCode
}

func TestTheNodeIsReadyBeforeItsAPIServerListens(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	l.cp1.SetFault(talossim.Fault{PendingPods: controlPlanePods})
	l.restart(l.cp1)

	assert.Equal(t, map[string]string{"staticPods": "kube-system/kube-apiserver-lab-cp-1 pending, " +
		"kube-system/kube-controller-manager-lab-cp-1 pending, kube-system/kube-scheduler-lab-cp-1 pending"}, l.unmet(cp1))
	assert.False(t, l.answers(cp1+":6443"))
	assert.Equal(t, http.StatusOK, l.ask(t.Context(), cp2, "/readyz"))

	l.cp1.SetFault(talossim.Fault{APIServerNotReady: true})
	l.eventually("ready", func() bool { return l.machineStatus(cp1).Status.Ready })
	assert.Equal(t, http.StatusOK, l.ask(t.Context(), cp1, "/version"))
	assert.Equal(t, http.StatusInternalServerError, l.ask(t.Context(), cp1, "/readyz"))
	l.cp1.SetFault(talossim.Fault{})
	assert.Equal(t, http.StatusOK, l.ask(t.Context(), cp1, "/readyz"))
	assert.Empty(t, l.Violations())
}

func TestWhatRestartsWhat(t *testing.T) {
	t.Parallel()
	for patch, want := range map[string][3]int{
		addLabel:     {1, 1, 1},
		harmlessFlag: {2, 1, 1},
		"cluster: {scheduler: {image: 'registry.k8s.io/kube-scheduler:v1.35.3'}}":                  {2, 1, 2},
		"cluster: {scheduler: {extraArgs: {v: '2'}}}":                                              {2, 1, 2},
		"cluster: {controllerManager: {image: 'registry.k8s.io/kube-controller-manager:v1.35.3'}}": {1, 2, 1},
		"cluster: {apiServer: {certSANs: [k8s.example]}}":                                          {2, 2, 2},
		"machine: {kubelet: {image: 'ghcr.io/siderolabs/kubelet:v1.35.3'}}":                        {2, 2, 2},
	} {
		t.Run(patch, func(t *testing.T) {
			t.Parallel()
			l := newTrio(t, "")
			starts := func() (starts [3]int) {
				for i, component := range controlPlanePods {
					starts[i] = l.cp1.PodStarts(component)
				}

				return starts
			}
			l.change(l.cp1, patch)
			l.eventually("replaced", func() bool { return starts() == want && l.cp1.APIServerReady() })
			assert.Never(t, func() bool { return starts() != want }, 100*time.Millisecond, 10*time.Millisecond)
			assert.Empty(t, l.Violations())
		})
	}
}

func TestTheOldPodOutlivesTheReplyAndTheVIPStays(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{VIP: vip})
	old := l.pod(l.cp1, k8s.APIServerID)
	l.cp1.SetFault(talossim.Fault{KeepsOldPods: true})
	l.change(l.cp1, harmlessFlag)
	assert.Equal(t, old, l.pod(l.cp1, k8s.APIServerID))
	assert.True(t, l.machineStatus(cp1).Status.Ready)
	wanted, err := safe.StateGetByID[*k8s.StaticPod](t.Context(), l.admin(cp1).COSI, k8s.APIServerID)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(wanted.TypedSpec().Pod), "talos.dev/config-version:2")
	listening := func() int {
		reply, err := l.admin(cp1).Netstat(t.Context(), &machine.NetstatRequest{L4Proto: &machine.NetstatRequest_L4Proto{Tcp6: true}})
		require.NoError(t, err)

		return len(reply.Messages[0].Connectrecord)
	}
	assert.Equal(t, 2, listening())

	l.cp1.SetFault(talossim.Fault{PendingPods: controlPlanePods})
	l.eventually("stopped", func() bool { return !l.answers(cp1 + ":6443") })
	assert.Same(t, l.cp1, l.cluster.VIPHolder())
	assert.False(t, l.answers(vip+":6443"))
	assert.Equal(t, 1, listening())

	l.cp1.SetFault(talossim.Fault{})
	l.eventually("back", l.cp1.APIServerReady)
	next := l.pod(l.cp1, k8s.APIServerID)
	assert.Equal(t, old.StartTime, next.StartTime)
	assert.NotEqual(t, old.ContainerStatuses[0].ContainerID, next.ContainerStatuses[0].ContainerID)
	assert.True(t, old.ContainerStatuses[0].State.Running.StartedAt.Before(&next.ContainerStatuses[0].State.Running.StartedAt))
}

func TestRestartingEveryAPIServerAtOnceIsAViolation(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	l.cluster.SetKubernetesDown(true)
	l.cluster.SetKubernetesDown(false)
	require.Empty(t, l.Violations(), "a switch is not to blame")

	for _, n := range l.cluster.ControlPlanes() {
		n.SetFault(talossim.Fault{PendingPods: controlPlanePods})
		l.change(n, harmlessFlag)
	}
	l.eventually("noticed", func() bool { return len(l.Violations()) == 1 })
	assert.Contains(t, l.Violations()[0], `no API server of "lab" was ready`)
}

func TestAFlagThatIsUnknownOrRemovedCrashesItsComponent(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{KubernetesVersion: "v1.32.4"})
	l.change(l.cp1, "cluster: {apiServer: {extraArgs: {cloud-config: /etc/cloud}}}")
	l.eventually("replaced", func() bool { return l.cp1.PodStarts(k8s.APIServerID) == 2 && l.cp1.APIServerReady() })
	l.change(l.cp1, "cluster: {apiServer: {image: 'registry.k8s.io/kube-apiserver:v1.33.2'}}")
	l.awaitCrash(l.cp1, k8s.APIServerID)
	assert.False(t, l.answers(cp1+":6443"))

	sound := l.worker.MachineConfig()
	l.change(l.worker, "machine: {kubelet: {extraArgs: {no-such-flag: '1'}}}")
	l.eventually("NotReady", func() bool { return !l.kubernetesNode(l.worker).Ready })
	assert.Equal(t, "kubelet not running", l.unmet(worker1)["services"])
	l.apply(l.worker, noReboot, sound)
	l.eventually("Ready", func() bool { return l.kubernetesNode(l.worker).Ready })
}

func TestAPodThatRecoversKeepsItsRestartCount(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	l.cp1.SetFault(talossim.Fault{CrashingPods: []string{k8s.ControllerManagerID}})
	assert.True(t, strings.HasSuffix(l.unmet(cp1)["staticPods"], "kube-controller-manager-lab-cp-1 not ready"))
	l.cp1.SetFault(talossim.Fault{})
	container := l.pod(l.cp1, k8s.ControllerManagerID).ContainerStatuses[0]
	assert.True(t, container.Ready)
	assert.Positive(t, container.RestartCount)
}

func TestANewControlPlaneIsReadyBeforeItIsLabelled(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	l.blank.SetFault(talossim.Fault{Unlabelled: true})
	l.apply(l.blank, auto, l.generate(l.bundle(), machinetype.TypeControlPlane, named("new")))
	l.eventually("Ready", func() bool { return l.readiness()["new"] })
	assert.False(t, l.kubernetesNode(l.blank).ControlPlane)
	l.blank.SetFault(talossim.Fault{})
	l.eventually("labelled", func() bool { return l.kubernetesNode(l.blank).ControlPlane })
}

func TestWithoutQuorumTheVIPGoesAndListsHang(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{VIP: vip})
	l.cp2.SetFault(talossim.Fault{Down: true})
	assert.Nil(t, l.cluster.VIPHolder())
	assert.Equal(t, http.StatusOK, l.ask(t.Context(), cp1, "/version"))
	assert.Equal(t, http.StatusInternalServerError, l.ask(t.Context(), cp1, "/readyz"))
	ctx := briefly(t)
	assert.Zero(t, l.ask(ctx, cp1, "/api/v1/nodes"))
	require.Error(t, ctx.Err(), "only the deadline ends it")
}

func TestTheVIPMovesLateAfterAPowerCutAndIsListedTwice(t *testing.T) {
	t.Parallel()
	withVIP := func(pace time.Duration) *lab {
		l := emptyLab(t, talossim.Config{Pace: pace})
		l.cluster = l.addCluster(talossim.ClusterSpec{
			Name: "lab", VIP: vip, ControlPlanes: []talossim.NodeSpec{{Address: cp1}, {Address: cp2}, {Address: cp3}},
		})
		l.cluster.VIPHolder().SetFault(talossim.Fault{Down: true})

		return l
	}
	assert.Nil(t, withVIP(time.Hour).cluster.VIPHolder())

	l := withVIP(0)
	l.eventually("moved", func() bool { return l.cluster.VIPHolder() != nil })
	assert.Equal(t, map[string][]string{"lab-cp-1": {vip, cp1}, "lab-cp-2": {vip, cp2}, "lab-cp-3": {cp3}}, l.members(cp3))
}
