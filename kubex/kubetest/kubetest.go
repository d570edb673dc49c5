// Package kubetest starts Kubernetes API servers for tests, on loopback and behind mutual TLS:
// either any handler, such as kubesim's, or a real kube-apiserver with etcd.
package kubetest

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Server is a running API server. It stops when its test ends.
type Server struct {
	// URL is the server's https address.
	URL string
	// Kubeconfig holds an administrator's credential, inline as Talos issues it.
	Kubeconfig []byte

	client *http.Client
}

// Serve serves a handler under a new CA, to clients that hold a certificate of that CA.
func Serve(t testing.TB, handler http.Handler) *Server {
	t.Helper()

	keys := newPKI(t)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // tests fail handshakes on purpose
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{keys.server.pair},
		ClientCAs:    keys.roots(),
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}
	server.StartTLS()
	t.Cleanup(server.Close)

	return newServer(t, server.URL, keys)
}

func newServer(t testing.TB, url string, keys pki) *Server {
	t.Helper()

	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: "admin@test",
		Contexts:       map[string]*clientcmdapi.Context{"admin@test": {Cluster: "test", AuthInfo: "admin@test"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: url, CertificateAuthorityData: keys.ca.certPEM}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			"admin@test": {ClientCertificateData: keys.admin.certPEM, ClientKeyData: keys.admin.keyPEM},
		},
	})
	require.NoError(t, err)

	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: keys.roots(), Certificates: []tls.Certificate{keys.admin.pair}},
	}}
	t.Cleanup(client.CloseIdleConnections)

	return &Server{URL: url, Kubeconfig: kubeconfig, client: client}
}

// Do sends a request as the administrator, with a JSON body or none, and returns the answer's
// status and body.
func (s *Server) Do(t testing.TB, method, path string, body []byte) (int, []byte) {
	t.Helper()

	request, err := http.NewRequest(method, s.URL+path, bytes.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)

	return response.StatusCode, answer
}
