package kubex_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/klog/v2"

	"talos-manager/kubex"
	"talos-manager/kubex/kubesim"
	"talos-manager/kubex/kubetest"
)

const emptyList = `{"kind":"NodeList","apiVersion":"v1","items":[]}`

// serveJSON answers every request with a JSON content type and whatever answer writes.
func serveJSON(t *testing.T, answer http.HandlerFunc) *kubetest.Server {
	return kubetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer(w, r)
	}))
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func TestEveryCallHasADeadline(t *testing.T) {
	t.Parallel()

	server := serveJSON(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	client := connectWith(t, server.Kubeconfig, server.URL, kubex.Options{Dial: dial, Timeout: 100 * time.Millisecond})

	_, err := client.Version(t.Context())
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = client.Nodes(t.Context())
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorContains(t, err, server.URL+": no answer in time")
}

func TestCloseEndsAHandshakeThatHangs(t *testing.T) {
	t.Parallel()

	server := serveJSON(t, text(emptyList))
	ours, theirs := net.Pipe()
	client := connectWith(t, server.Kubeconfig, server.URL, kubex.Options{
		Timeout: 200 * time.Millisecond,
		Dial:    func(context.Context, string, string) (net.Conn, error) { return ours, nil },
	})
	_, err := client.Version(t.Context())
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, theirs.SetDeadline(time.Now().Add(patience)))

	client.Close()
	_, err = io.Copy(io.Discard, theirs)
	assert.NoError(t, err, "the connection stayed open")
}

func TestErrorsWrapTheDialFunctionsOwn(t *testing.T) {
	t.Parallel()

	server, forbidden := serveJSON(t, text(emptyList)), errors.New("forbidden")
	client := connectWith(t, server.Kubeconfig, server.URL, kubex.Options{
		Dial: func(context.Context, string, string) (net.Conn, error) { return nil, forbidden },
	})

	_, err := client.Nodes(t.Context())
	assert.ErrorIs(t, err, forbidden)
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()

	var requests atomic.Int32
	server := serveJSON(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	})

	_, err := connect(t, server).Nodes(t.Context())
	assert.ErrorContains(t, err, "redirect")
	assert.EqualValues(t, 1, requests.Load())
}

func TestAnswersThatNeverEndOrMakeNoSenseAreErrors(t *testing.T) {
	t.Parallel()

	for want, answer := range map[string]http.HandlerFunc{
		"does not end": text(`{"kind":"NodeList","apiVersion":"v1","metadata":{"continue":"more"},"items":[{}]}`),
		"too large": func(w http.ResponseWriter, _ *http.Request) {
			for spaces := bytes.Repeat([]byte(" "), 1<<16); ; {
				if _, err := w.Write(spaces); err != nil {
					return
				}
			}
		},
		"list the Kubernetes nodes": text("<html>"),
	} {
		nodes, err := connect(t, serveJSON(t, answer)).Nodes(t.Context())
		assert.ErrorContains(t, err, want)
		assert.Nil(t, nodes)
	}

	_, err := connect(t, serveJSON(t, text("{}"))).Version(t.Context())
	assert.ErrorContains(t, err, "not a Kubernetes API server")
}

func TestAddressesAreSplitAndOrderedAndUnknownIsNotReady(t *testing.T) {
	t.Parallel()

	server := serveJSON(t, text(`{"kind":"NodeList","apiVersion":"v1","items":[{"status":{
		"conditions":[{"type":"MemoryPressure","status":"True"},{"type":"Ready","status":"Unknown"}],
		"addresses":[
			{"type":"ExternalIP","address":"198.51.100.5"},
			{"type":"Hostname","address":"192.0.2.99"},
			{"type":"InternalIP","address":"192.0.2.5, 2001:DB8:0::5"},
			{"type":"InternalIP","address":"::ffff:192.0.2.5"},
			{"type":"InternalIP","address":"nonsense"}]}}]}`))

	nodes, err := connect(t, server).Nodes(t.Context())
	require.NoError(t, err)
	require.Len(t, nodes, 1)
	assert.False(t, nodes[0].Ready)
	assert.Equal(t, []netip.Addr{
		netip.MustParseAddr("192.0.2.5"), netip.MustParseAddr("2001:db8::5"), netip.MustParseAddr("198.51.100.5"),
	}, nodes[0].Addresses)
}

// Not parallel: klog's logger is the process's.
func TestNothingIsLogged(t *testing.T) {
	var lines atomic.Int32
	klog.SetLogger(funcr.New(func(_, _ string) { lines.Add(1) }, funcr.Options{}))
	t.Cleanup(klog.ClearLogger)
	server := serveJSON(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Warning", `299 - "deprecated"`)
		if r.URL.Path != "/version" {
			w.Header().Set("Content-Length", "1000") // cut short, which client-go logs as an error
		}
		text(`{"gitVersion":"v1.34.3"}`)(w, r)
	})
	client := connect(t, server)

	_, err := client.Version(t.Context())
	require.NoError(t, err)
	_, err = client.Nodes(t.Context())
	require.Error(t, err)
	assert.Zero(t, lines.Load())
}

func TestConnectRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()

	server := kubetest.Serve(t, kubesim.New("v1.34.3"))
	credential, err := kubex.ParseCredential(server.Kubeconfig)
	require.NoError(t, err)

	_, err = kubex.Connect(kubex.Options{}, credential, server.URL)
	assert.ErrorContains(t, err, "Dial is required")
	_, err = kubex.Connect(patient, &kubex.Credential{}, server.URL)
	assert.ErrorContains(t, err, "ParseCredential")
	for _, url := range []string{"", "127.0.0.1:6443", "http://127.0.0.1:6443", "https://", "https://me:secret@127.0.0.1"} {
		_, err = kubex.Connect(patient, credential, url)
		assert.ErrorContains(t, err, "https URL", url)
	}
}
