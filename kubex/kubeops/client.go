// Package kubeops cordons, drains and deletes Kubernetes nodes, lists and applies objects, and runs Jobs.
// Only runners import it.
//
// A Node that does not exist is no error for any method. A change is asked for again only after
// the server has refused it. Like kubex, the package uses only the given dial function and logs nothing.
package kubeops

import (
	"k8s.io/client-go/kubernetes"

	"talos-manager/kubex"
	"talos-manager/kubex/internal/apiconn"
)

// Client changes one cluster. It is safe for concurrent use.
// Options.Timeout bounds each method, except Drain, RunJob, List and Apply, of which it bounds each request.
type Client struct {
	conn *apiconn.Conn
	api  kubernetes.Interface
}

// Connect prepares a client for server, as kubex.Connect does. It does not dial.
func Connect(opts kubex.Options, credential *kubex.Credential, server string) (*Client, error) {
	reader, err := kubex.Connect(opts, credential, server)
	if err != nil {
		return nil, err
	}
	conn := (*apiconn.Handle)(reader).Conn()
	api, err := kubernetes.NewForConfigAndClient(conn.Config, conn.HTTP)
	if err != nil {
		conn.Close()

		return nil, conn.Failed("prepare a client", err)
	}

	return &Client{conn: conn, api: api}, nil
}

// Reader reads the same cluster over the same connections.
func (c *Client) Reader() *kubex.Client { return (*kubex.Client)(apiconn.NewHandle(c.conn)) }

// Close ends the connections, the reader's too.
func (c *Client) Close() { c.conn.Close() }
