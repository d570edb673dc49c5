package apiconn

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
)

const (
	maxResponseBytes = 32 << 20
	maxRefusalBytes  = 1 << 20
)

// transport replaces client-go's, which is cached for the life of the process with its
// credential, and takes a proxy from the environment.
type transport struct {
	base  *http.Transport
	close context.CancelFunc
}

func newTransport(dialTCP DialFunc, tlsConfig *tls.Config) *transport {
	open, cancel := context.WithCancel(context.Background())

	// net/http lets a dial and a handshake outlive their request, so both end with the transport.
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(open, cancel)()

		conn, err := dialTCP(ctx, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(open, func() { _ = conn.Close() })

		return conn, nil
	}

	return &transport{base: &http.Transport{DialContext: dial, TLSClientConfig: tlsConfig, MaxResponseHeaderBytes: maxRefusalBytes}, close: cancel}
}

// RoundTrip names the client and bounds the answer, which client-go reads into memory whole.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "talos-manager")

	response, err := t.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if request.Method != http.MethodGet {
		response.Header.Del("Retry-After") // on which client-go would send a change again
	}
	limit := int64(maxResponseBytes)
	if response.StatusCode >= http.StatusMultipleChoices {
		limit = maxRefusalBytes
	}
	response.Body = http.MaxBytesReader(nil, response.Body, limit)

	return response, nil
}
