// Package kubex reads a Kubernetes cluster and answers in plain Go types.
//
// It connects only through the dial function that it is given, uses no proxy, follows no
// redirect and logs nothing.
package kubex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

const defaultTimeout = 10 * time.Second

// Options says how to reach a cluster.
type Options struct {
	// Dial opens every connection, and receives names unresolved. It is required.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Timeout bounds each method of Client, with all its requests. Zero means ten seconds.
	Timeout time.Duration
}

// Client reads one API server. It is safe for concurrent use.
type Client struct {
	server    string
	timeout   time.Duration
	core      *corev1client.CoreV1Client
	transport *transport
}

// Connect prepares a client for server, an https URL that need not be the credential's own.
// It does not dial.
func Connect(opts Options, credential *Credential, server string) (*Client, error) {
	switch {
	case opts.Dial == nil:
		return nil, errors.New("kubex: Options.Dial is required")
	case credential == nil || credential.tlsConfig == nil:
		return nil, errors.New("kubex: the credential must come from ParseCredential")
	case !isServerURL(server):
		return nil, errors.New("the Kubernetes endpoint must be a plain https URL, such as https://192.0.2.10:6443")
	}

	transport := newTransport(opts, credential)
	core, err := corev1client.NewForConfigAndClient(&rest.Config{
		Host:           server,
		ContentConfig:  rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
		WarningHandler: rest.NoWarnings{},
		QPS:            -1, // a client makes few requests, and throttling would only spend its deadline
	}, &http.Client{
		Transport: transport,
		CheckRedirect: func(*http.Request, []*http.Request) error {
			return errors.New("the server answered with a redirect, which is not followed")
		},
	})
	if err != nil {
		return nil, fmt.Errorf("prepare a client for %s: %w", server, err)
	}

	return &Client{server: server, timeout: cmp.Or(opts.Timeout, defaultTimeout), core: core, transport: transport}, nil
}

// Close ends the client's connections, and any attempt to open one.
func (c *Client) Close() {
	c.transport.close()
}

// Version returns the API server's version, such as "v1.34.3".
func (c *Client) Version(ctx context.Context) (string, error) {
	const action = "read the Kubernetes version"
	ctx, cancel := c.callContext(ctx)
	defer cancel()

	result := c.core.RESTClient().Get().AbsPath("/version").Do(ctx)
	if err := result.Error(); err != nil {
		return "", c.failed(action, err)
	}
	body, _ := result.Raw() // the same error as above
	var info version.Info
	if err := json.Unmarshal(body, &info); err != nil || info.GitVersion == "" {
		return "", c.failed(action, errors.New("the answer is not a Kubernetes API server's"))
	}

	return info.GitVersion, nil
}

// callContext adds the deadline, and the logger that client-go uses in place of klog.
func (c *Client) callContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(logr.NewContext(ctx, logr.Discard()), c.timeout)
}

func (c *Client) failed(action string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s at %s: no answer in time: %w", action, c.server, context.DeadlineExceeded)
	}

	return fmt.Errorf("%s at %s: %w", action, c.server, err)
}
