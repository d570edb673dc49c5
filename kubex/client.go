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
	"net"
	"time"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"

	"talos-manager/kubex/internal/apiconn"
)

const defaultTimeout = 10 * time.Second

var errNotKubernetes = errors.New("the answer is not a Kubernetes API server's")

// Options says how to reach a cluster.
type Options struct {
	// Dial opens every connection, and receives names unresolved. It is required.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Timeout bounds each method of Client, with all its requests. Zero means ten seconds.
	Timeout time.Duration
}

// Client reads one API server. It is safe for concurrent use.
type Client apiconn.Handle

func (c *Client) conn() *apiconn.Conn { return (*apiconn.Handle)(c).Conn() }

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

	conn, err := apiconn.New(opts.Dial, credential.tlsConfig(), server, cmp.Or(opts.Timeout, defaultTimeout))
	if err != nil {
		return nil, err
	}

	return (*Client)(apiconn.NewHandle(conn)), nil
}

// Close ends the client's connections, and any attempt to open one.
func (c *Client) Close() {
	c.conn().Close()
}

// Version returns the API server's version, such as "v1.34.3".
func (c *Client) Version(ctx context.Context) (string, error) {
	const action = "read the Kubernetes version"
	ctx, cancel := c.conn().CallContext(ctx)
	defer cancel()

	body, err := bodyOf(c.conn().Core.RESTClient().Get().AbsPath("/version").Do(ctx))
	if err != nil {
		return "", c.conn().Failed(action, err)
	}
	var info version.Info
	if err := json.Unmarshal(body, &info); err != nil || info.GitVersion == "" || len(info.GitVersion) > maxName {
		return "", c.conn().Failed(action, errNotKubernetes)
	}

	return info.GitVersion, nil
}

// bodyOf is result.Raw, but with the server's own words for a refusal.
func bodyOf(result rest.Result) ([]byte, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}

	return result.Raw()
}
