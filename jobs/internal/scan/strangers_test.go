package scan

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"net"
	"net/http"
	"net/netip"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
	"talos-manager/talosx/talossim"
)

// blankDisguise passes for a node in maintenance mode, so that a probe goes on to make calls.
func blankDisguise(t *testing.T) *tls.Config {
	t.Helper()

	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)

	claims := &x509.Certificate{Subject: pkix.Name{CommonName: "maintenance-service.talos.dev"}}
	der, err := x509.CreateCertificate(rand.Reader, claims, claims, public, private)
	require.NoError(t, err)

	return &tls.Config{NextProtos: []string{"h2"}, Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
}

// recite sends first, and then rest over and over, until the client leaves.
func recite(to io.Writer, first, rest string, pause time.Duration) {
	_, err := io.WriteString(to, first)
	for ; err == nil && rest != ""; _, err = io.WriteString(to, rest) {
		if flusher, ok := to.(http.Flusher); ok {
			flusher.Flush()
		}

		time.Sleep(pause)
	}
}

// A stranger plays its part on a listener, until that is closed.
type stranger func(net.Listener)

// raw recites on each connection, inside TLS if there is a config.
func raw(config *tls.Config, first, rest string, pause time.Duration) stranger {
	return func(listener net.Listener) {
		if config != nil {
			listener = tls.NewListener(listener, config)
		}

		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func(conn net.Conn) {
				defer conn.Close()

				recite(conn, first, rest, pause)
				_, _ = io.Copy(io.Discard, conn)
			}(conn)
		}
	}
}

// replying recites in answer to each gRPC call.
func replying(config *tls.Config, first, rest string, pause time.Duration) stranger {
	return func(listener net.Listener) {
		server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
			recite(w, first, rest, pause)
		})}
		_ = server.Serve(tls.NewListener(listener, config))
	}
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c countedConn) Close() error {
	c.closed()

	return c.Conn.Close()
}

func TestStrangersOnThePortHideNoNodeAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()

	const (
		drip     = 50 * time.Millisecond
		settings = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	)

	disguise, filler := blankDisguise(t), strings.Repeat("\x00", 1<<14)
	strangers := []struct {
		name, reason string
		play         stranger
	}{
		{"SSH", "does not answer like a Talos API", raw(nil, "SSH-2.0-OpenSSH\r\n", "", 0)},
		{"endless noise", "does not answer like a Talos API", raw(nil, "", filler, 0)},
		{"mute", "in time", raw(nil, "", "", 0)},
		{"drips its handshake", "in time", raw(nil, "\x16\x03\x03\x10\x00", "\x00", drip)},
		{"mute after the handshake", "in time", raw(disguise, "", "", 0)},
		{"HTTP/1 after the handshake", "unavailable", raw(disguise, "HTTP/1.1 400 Bad Request\r\n\r\n", "", 0)},
		{"endless unknown frames", "unavailable", raw(disguise, settings, "\x00\x40\x00\xee\x00\x00\x00\x00\x00"+filler, 0)},
		{"drips its replies", "in time", replying(disguise, "\x00\x00\x01\x00\x00", "\x00", drip)},
		{"huge replies", "too large", replying(disguise, "\x00\x7f\xff\xff\xff", filler, drip)},
		{"malformed replies", "unmarshal", replying(disguise, "\x00\x00\x00\x00\x02\xff\xff", "", 0)},
	}

	fleet := talossim.New(talossim.Config{})
	t.Cleanup(fleet.Close)

	node, err := fleet.AddNode(talossim.NodeSpec{Address: "127.0.1.15"})
	require.NoError(t, err)

	// The strangers have taken the addresses of known machines, whose silence a run explains.
	request := Request{Prefix: netip.MustParsePrefix("127.0.1.0/28"), Port: talosx.DefaultPort, Snapshots: true}
	listeners := map[string]string{}

	for i, s := range strangers {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })

		go s.play(listener)

		address := netip.AddrFrom4([4]byte{127, 0, 1, byte(i)})
		request.Expected = append(request.Expected, address)
		listeners[netip.AddrPortFrom(address, request.Port).String()] = listener.Addr().String()
	}

	var open atomic.Int64

	request.Options = talosx.Options{CallTimeout: 4 * time.Second, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		dial := fleet.Dial
		if listener, ok := listeners[address]; ok {
			dial, address = new(net.Dialer).DialContext, listener
		}

		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}

		open.Add(1)

		return countedConn{conn, sync.OnceFunc(func() { open.Add(-1) })}, nil
	}}

	// Goroutines inherit the label, which tells the scan's from the strangers'.
	scanning := func() bool {
		var profile bytes.Buffer

		return pprof.Lookup("goroutine").WriteTo(&profile, 1) != nil || strings.Contains(profile.String(), t.Name()+`":"`)
	}

	var observation Observation

	pprof.Do(t.Context(), pprof.Labels(t.Name(), "scan"), func(ctx context.Context) {
		require.True(t, scanning())

		observation, err = Observe(ctx, request)
	})
	require.NoError(t, err)

	require.Len(t, observation.Sightings, 1)
	assert.Equal(t, node.UUID(), observation.Sightings[0].Node.UUID)

	for i, s := range strangers {
		assert.Contains(t, observation.Silence[request.Expected[i]], s.reason, s.name)
	}

	assert.Zero(t, open.Load(), "connections left")
	assert.Eventually(t, func() bool { return !scanning() }, time.Minute, 20*time.Millisecond, "goroutines left")
}
