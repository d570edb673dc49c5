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

func (b backend) startsEmpty(t *testing.T) {
	nodes, err := connect(t, b.Server).Nodes(t.Context())
	require.NoError(t, err)
	assert.Empty(t, nodes)
}

func (b backend) readsNodes(t *testing.T) {
	dualStack := []netip.Addr{netip.MustParseAddr("127.0.1.11"), netip.MustParseAddr("::1")}
	b.add(t, kubesim.Node{Name: "worker-1", KubeletVersion: "v1.33.1", Cordoned: true})
	b.add(t, kubesim.Node{
		Name: "cp-1", UUID: "4C4C4544-0042-3510-8056-B4C04F4B3732", KubeletVersion: "v1.34.3",
		Addresses: dualStack, ControlPlane: true, Ready: true,
	})

	nodes, err := connect(t, b.Server).Nodes(t.Context())
	require.NoError(t, err)
	require.Len(t, nodes, 2)
	controlPlane, worker := nodes[0], nodes[1]

	assert.Equal(t, []any{"cp-1", "4c4c4544-0042-3510-8056-b4c04f4b3732", "v1.34.3", dualStack, true, true, false}, summary(controlPlane))
	assert.Equal(t, []any{"worker-1", "", "v1.33.1", []netip.Addr(nil), false, false, true}, summary(worker))

	assert.Contains(t, worker.Taints, kubex.Taint{Key: "node.kubernetes.io/unschedulable", Effect: "NoSchedule"})
	assert.Equal(t, "worker-1", worker.Labels["kubernetes.io/hostname"])
	assert.EqualValues(t, 110, worker.Allocatable.Pods)
	assert.Greater(t, len(worker.Conditions), 1, "every condition, not only Ready")
}

func summary(node kubex.Node) []any {
	return []any{node.Name, node.UUID, node.KubeletVersion, node.Addresses, node.ControlPlane, node.Ready, node.Cordoned}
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
