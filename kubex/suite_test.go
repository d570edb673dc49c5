package kubex_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"talos-manager/kubex"
	"talos-manager/kubex/kubesim"
	"talos-manager/kubex/kubetest"
)

// backend is an API server and a way to change its nodes. Running one suite on the simulator
// and on a real server is what keeps the simulator honest.
type backend struct {
	*kubetest.Server
	put    func(*testing.T, kubesim.Node)
	remove func(*testing.T, string)
}

func TestAgainstTheSimulator(t *testing.T) {
	t.Parallel()

	api := kubesim.New("v1.34.3")
	runSuite(t, backend{
		Server: kubetest.Serve(t, api),
		put:    func(_ *testing.T, node kubesim.Node) { api.PutNode(node) },
		remove: func(_ *testing.T, name string) { api.DeleteNode(name) },
	})
}

// runSuite's steps share the server, and run in order.
func runSuite(t *testing.T, b backend) {
	t.Run("reads the version", b.readsTheVersion)
	t.Run("a running server is ready", b.isReady)
	t.Run("a new cluster has no nodes", b.startsEmpty)
	t.Run("reads identity, role and status", b.readsNodes)
	t.Run("reads every page of a long list", b.readsEveryPage)
	t.Run("dials the given server by its name", b.dialsTheGivenServer)
	t.Run("refuses a server of another CA", b.refusesAnotherCA)
	t.Run("errors are Status objects", b.answersWithStatus)
}

func (b backend) add(t *testing.T, node kubesim.Node) {
	b.put(t, node)
	t.Cleanup(func() { b.remove(t, node.Name) })
}

func (b backend) readsTheVersion(t *testing.T) {
	version, err := connect(t, b.Server).Version(t.Context())
	require.NoError(t, err)
	assert.Regexp(t, `^v1\.\d+\.\d+`, version)
}

func (b backend) isReady(t *testing.T) {
	client := connect(t, b.Server)
	require.Eventually(t, func() bool { return client.Ready(t.Context()) == nil }, time.Minute, 50*time.Millisecond)
}

func (b backend) startsEmpty(t *testing.T) {
	nodes, err := connect(t, b.Server).Nodes(t.Context())
	require.NoError(t, err)
	assert.Empty(t, nodes)
}

func (b backend) readsNodes(t *testing.T) {
	dualStack := []netip.Addr{netip.MustParseAddr("127.0.1.11"), netip.MustParseAddr("::1")}
	since := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	b.add(t, kubesim.Node{Name: "worker-1", KubeletVersion: "v1.33.1", Cordoned: true})
	b.add(t, kubesim.Node{
		Name: "cp-1", UUID: "4C4C4544-0042-3510-8056-B4C04F4B3732", KubeletVersion: "v1.34.3", TalosVersion: "v1.13.9",
		Addresses: dualStack, ControlPlane: true, Ready: true, Since: since, Labels: map[string]string{"rack": "a"},
		Architecture: "arm64", KernelVersion: "6.18.9-talos", ContainerRuntime: "containerd://2.2.4", CPUMillis: 3950, Memory: 7 << 30,
		Taints:     []kubesim.Taint{{Key: "gpu", Value: "yes", Effect: "NoExecute"}, {Key: "arm", Effect: "NoSchedule"}},
		Conditions: []kubesim.Condition{{Type: "DiskPressure", Status: "True", Reason: "KubeletHasDiskPressure", Message: "full"}},
	})

	nodes, err := connect(t, b.Server).Nodes(t.Context())
	require.NoError(t, err)
	require.Len(t, nodes, 2)
	assert.Equal(t, kubex.Node{
		Name: "cp-1", UUID: "4c4c4544-0042-3510-8056-b4c04f4b3732", KubeletVersion: "v1.34.3",
		Addresses: dualStack, ControlPlane: true, Ready: true,
		OSImage: "Talos (v1.13.9)", KernelVersion: "6.18.9-talos", ContainerRuntime: "containerd://2.2.4", Architecture: "arm64",
		Conditions: []kubex.Condition{
			{Type: "DiskPressure", Status: "True", Reason: "KubeletHasDiskPressure", Message: "full", Since: since},
			{Type: "MemoryPressure", Status: "False", Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available", Since: since},
			{Type: "PIDPressure", Status: "False", Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available", Since: since},
			{Type: "Ready", Status: "True", Reason: "KubeletReady", Message: "kubelet is posting ready status", Since: since},
		},
		Taints: []kubex.Taint{{Key: "arm", Effect: "NoSchedule"}, {Key: "gpu", Value: "yes", Effect: "NoExecute"}},
		Labels: map[string]string{
			"kubernetes.io/arch": "arm64", "kubernetes.io/hostname": "cp-1", "kubernetes.io/os": "linux",
			"node-role.kubernetes.io/control-plane": "", "rack": "a",
		},
		Allocatable: kubex.Allocatable{CPUMillis: 3950, Memory: 7 << 30, Pods: 110},
	}, nodes[0])

	worker := nodes[1]
	assert.Equal(t, "worker-1", worker.Name)
	assert.Equal(t, "v1.33.1", worker.KubeletVersion)
	assert.Empty(t, worker.UUID)
	assert.Empty(t, worker.Addresses)
	assert.True(t, worker.Cordoned)
	assert.False(t, worker.Ready)
	assert.False(t, worker.ControlPlane)
	assert.Contains(t, worker.Taints, kubex.Taint{Key: "node.kubernetes.io/unschedulable", Effect: "NoSchedule"})
}

func (b backend) readsEveryPage(t *testing.T) {
	var want, got []string
	for i := range 260 {
		want = append(want, fmt.Sprintf("node-%03d", i))
		b.add(t, kubesim.Node{Name: want[i]})
	}
	_, body := b.Do(t, http.MethodGet, "/api/v1/nodes?limit=250", nil)
	var page metav1.List
	require.NoError(t, json.Unmarshal(body, &page))
	require.Len(t, page.Items, 250, "the server must page for this test to mean anything")

	nodes, err := connect(t, b.Server).Nodes(t.Context())
	require.NoError(t, err)
	for _, node := range nodes {
		got = append(got, node.Name)
	}
	assert.Equal(t, want, got)
}

func (b backend) dialsTheGivenServer(t *testing.T) {
	dialled := make(chan string, 8)
	client := connectWith(t, b.Kubeconfig, "https://localhost:6443", kubex.Options{
		Timeout: patience,
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			dialled <- address

			return dial(ctx, network, strings.TrimPrefix(b.URL, "https://"))
		},
	})

	_, err := client.Version(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "localhost:6443", <-dialled)
}

func (b backend) refusesAnotherCA(t *testing.T) {
	other := kubetest.Serve(t, http.NotFoundHandler())

	_, err := connectWith(t, other.Kubeconfig, b.URL, patient).Nodes(t.Context())
	var refusal *tls.CertificateVerificationError
	assert.ErrorAs(t, err, &refusal)
}

func (b backend) answersWithStatus(t *testing.T) {
	for path, want := range map[string]metav1.StatusReason{
		"/api/v1/nodes/absent":             metav1.StatusReasonNotFound,
		"/api/v1/nodes?limit=1&continue=!": metav1.StatusReasonBadRequest,
		"/api/v1/nodes?limit=many":         metav1.StatusReasonBadRequest,
	} {
		code, body := b.Do(t, http.MethodGet, path, nil)
		var status metav1.Status
		require.NoError(t, json.Unmarshal(body, &status), path)
		assert.Equal(t, want, status.Reason, path)
		assert.EqualValues(t, code, status.Code, path)
	}
}

const patience = time.Minute

var (
	dial    = new(net.Dialer).DialContext
	patient = kubex.Options{Dial: dial, Timeout: patience}
)

func connect(t *testing.T, server *kubetest.Server) *kubex.Client {
	t.Helper()

	return connectWith(t, server.Kubeconfig, server.URL, patient)
}

func connectWith(t *testing.T, kubeconfig []byte, url string, opts kubex.Options) *kubex.Client {
	t.Helper()

	credential, err := kubex.ParseCredential(kubeconfig)
	require.NoError(t, err)
	client, err := kubex.Connect(opts, credential, url)
	require.NoError(t, err)
	t.Cleanup(client.Close)

	return client
}
