package harness

import (
	"net/http"
	"net/http/httptest"
)

// Receive starts an HTTP server on loopback, which the server under test may
// dial besides its fleet, and returns its URL.
func (h *Harness) Receive(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	h.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})

	h.Dialer.mu.Lock()
	defer h.Dialer.mu.Unlock()
	h.Dialer.receivers = append(h.Dialer.receivers, server.Listener.Addr().String())

	return server.URL
}
