package talosx

import (
	"context"
	"errors"

	"talos-manager/talosx/internal/apid"
)

// Client reads one node with a cluster's credential. It is safe for concurrent use.
// Each method takes at most Options.CallTimeout, connecting included.
type Client apid.Handle

func newClient(conn *apid.Conn) *Client { return (*Client)(apid.NewHandle(conn)) }

func (c *Client) conn() *apid.Conn { return (*apid.Handle)(c).Conn() }

func (c *Client) mode() Mode {
	if c.conn().Anonymous() {
		return Maintenance
	}
	return Provisioned
}

// Connect returns a client for one endpoint. It does not dial: the first call does.
// A name goes to Options.Dial unresolved, and proxies in the environment are ignored.
func Connect(opts Options, credential *Credential, endpoint string) (*Client, error) {
	dialer, err := opts.dialer()
	if err != nil {
		return nil, err
	}
	if !credential.hasKeys() {
		return nil, errNoCredential
	}
	endpoints, err := NormalizeEndpoints([]string{endpoint})
	if err != nil {
		return nil, err
	}
	if len(endpoints) != 1 {
		return nil, errors.New("talosx: Connect takes exactly one endpoint")
	}
	conn, err := dialer.Connect(EndpointAddress(endpoints[0]), &credential.keys().Keys)
	if err != nil {
		return nil, err
	}
	return newClient(conn), nil
}

// Via returns a client on the same connection whose calls the endpoint forwards to node, a bare address or name.
// Only control planes forward.
func (c *Client) Via(node string) *Client { return newClient(c.conn().Via(node)) }

// Close ends the connection, for every client that shares it.
func (c *Client) Close() error { return c.conn().Close() }

// Node reads the node's identity and state, all in one round trip. It needs os:reader.
// A resource type that the node lacks or denies leaves its fields empty.
func (c *Client) Node(ctx context.Context) (*Node, error) { return readNode(ctx, c.conn(), c.mode()) }
