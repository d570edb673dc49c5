// Package apiconn connects to a Kubernetes API server through a given dial function, with no proxy,
// no redirect and no logging. Code that reads clusters and code that changes them share it.
package apiconn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// DialFunc opens a TCP connection.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Conn holds the connections to one API server. It is safe for concurrent use.
type Conn struct {
	// Config and HTTP make clients for further API groups.
	Config *rest.Config
	HTTP   *http.Client
	Core   *corev1client.CoreV1Client

	timeout   time.Duration
	transport *transport
}

// Handle is what a kubex.Client is made of. Packages that may import this one convert between the two,
// and so share a connection that the public API does not expose.
type Handle struct{ conn *Conn }

// NewHandle wraps a connection.
func NewHandle(conn *Conn) *Handle { return &Handle{conn: conn} }

// Conn returns the connection.
func (h *Handle) Conn() *Conn { return h.conn }

// New prepares a connection to server. It does not dial.
func New(dial DialFunc, tlsConfig *tls.Config, server string, timeout time.Duration) (*Conn, error) {
	conn := &Conn{timeout: timeout, transport: newTransport(dial, tlsConfig)}
	conn.Config = &rest.Config{
		Host:           server,
		ContentConfig:  rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
		WarningHandler: rest.NoWarnings{},
		QPS:            -1, // a client makes few requests, and throttling would only spend its deadline
	}
	conn.HTTP = &http.Client{
		Transport: conn.transport,
		Timeout:   timeout, // for each request of a long task, such as a drain
		CheckRedirect: func(*http.Request, []*http.Request) error {
			return errors.New("the server answered with a redirect, which is not followed")
		},
	}

	var err error
	if conn.Core, err = corev1client.NewForConfigAndClient(conn.Config, conn.HTTP); err != nil {
		return nil, fmt.Errorf("prepare a client for %s: %w", server, err)
	}

	return conn, nil
}

// Close ends the connections, and any attempt to open one.
func (c *Conn) Close() { c.transport.close() }

// Quiet adds the logger that client-go uses in place of klog.
func Quiet(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }

// CallContext is Quiet, with the deadline of one call.
func (c *Conn) CallContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(Quiet(ctx), c.timeout)
}

// Failed says which action failed, and where.
func (c *Conn) Failed(action string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s at %s: no answer in time: %w", action, c.Config.Host, context.DeadlineExceeded)
	}

	return fmt.Errorf("%s at %s: %w", action, c.Config.Host, err)
}
