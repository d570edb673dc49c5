package kubetest

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const startTimeout = 2 * time.Minute

// StartAPIServer runs the etcd and kube-apiserver on PATH, and fails the test if either is
// missing. No controller or kubelet runs, so objects stay as the test writes them. Both programs
// listen on, advertise and dial 127.0.0.1 only.
func StartAPIServer(t testing.TB) *Server {
	t.Helper()

	dir, keys := t.TempDir(), newPKI(t)
	file := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, content, 0o600))

		return path
	}
	ports := freePorts(t, 3)
	clientURL, peerURL := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	serverKey := file("server.key", keys.server.keyPEM)

	etcd := start(t, dir, "etcd",
		"--data-dir="+filepath.Join(dir, "etcd"),
		"--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
	)
	apiserver := start(t, dir, "kube-apiserver",
		"--etcd-servers="+clientURL,
		"--bind-address=127.0.0.1", "--secure-port="+ports[2],
		// Kubernetes refuses to publish a loopback address as its own endpoint.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		// Webhooks would make it dial addresses that a test's objects name, and no controller is there to lift a new node's taint.
		"--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,TaintNodesByCondition",
		"--service-cluster-ip-range=127.255.0.0/24",
		"--tls-cert-file="+file("server.crt", keys.server.certPEM), "--tls-private-key-file="+serverKey,
		"--client-ca-file="+file("ca.crt", keys.ca.certPEM), "--authorization-mode=RBAC",
		"--service-account-issuer=https://127.0.0.1:"+ports[2],
		"--service-account-key-file="+serverKey, "--service-account-signing-key-file="+serverKey,
	)

	server := newServer(t, "https://127.0.0.1:"+ports[2], keys)
	deadline := time.After(startTimeout)
	for !server.ready() {
		select {
		case <-etcd:
			t.Fatal("etcd exited")
		case <-apiserver:
			t.Fatal("kube-apiserver exited")
		case <-deadline:
			t.Fatalf("kube-apiserver is not ready after %s", startTimeout)
		case <-time.After(100 * time.Millisecond):
		}
	}

	return server
}

func (s *Server) ready() bool {
	response, err := s.client.Get(s.URL + "/readyz")
	if err != nil {
		return false
	}
	defer response.Body.Close()

	return response.StatusCode == http.StatusOK
}

// start runs a program until the test ends, and shows the end of its log if the test fails.
// The channel closes when the program exits.
func start(t testing.TB, dir, program string, args ...string) <-chan struct{} {
	t.Helper()

	log, err := os.Create(filepath.Join(dir, program+".log"))
	require.NoError(t, err)
	defer log.Close()

	cmd := exec.Command(program, args...)
	cmd.Env = []string{} // no proxy, and no ETCD_ variable that would override a flag
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start(), "this test needs %s on PATH; see docs/development.md", program)

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says why
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have exited
		<-exited
		if text, err := os.ReadFile(log.Name()); err == nil && t.Failed() {
			t.Logf("%s:\n%s", program, text[max(0, len(text)-4096):])
		}
	})

	return exited
}

// freePorts holds all the ports until it returns, so that they differ.
func freePorts(t testing.TB, count int) []string {
	t.Helper()

	var ports []string
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}

	return ports
}
