// Package talosops changes Talos Linux nodes, versions 1.8 to 1.14. Only runners import it.
//
// A request that changes a node is sent at most once, and OutcomeUnknown tells whether one that failed may have arrived.
// Every call has a deadline. Errors have the kinds of talosx.FailureOf, and quote no config, diff or secret.
package talosops

import (
	"context"
	"net/netip"

	"talos-manager/talosx"
	"talos-manager/talosx/internal/apid"
)

// Client changes one node. It is safe for concurrent use.
// Each request takes at most Options.CallTimeout, or three times that where it waits for etcd.
type Client struct {
	conn *apid.Conn
}

// Connect returns a client for one endpoint, as talosx.Connect does. Most calls need os:admin.
func Connect(opts talosx.Options, credential *talosx.Credential, endpoint string) (*Client, error) {
	reader, err := talosx.Connect(opts, credential, endpoint)
	if err != nil {
		return nil, err
	}
	return &Client{conn: (*apid.Handle)(reader).Conn()}, nil
}

// ConnectBlank connects to a node in maintenance mode, and returns what it says of itself, snapshot included.
// The client never dials again, so what it sends can reach only the host that was described.
func ConnectBlank(ctx context.Context, opts talosx.Options, address netip.AddrPort) (*Client, *talosx.Host, error) {
	dialer, err := apid.Dialer(opts).Complete()
	if err != nil {
		return nil, nil, err
	}
	peer, err := dialer.Greet(ctx, address.String())
	if err != nil {
		return nil, nil, err
	}
	conn, err := blankConn(peer, address)
	if err != nil {
		peer.Close()
		return nil, nil, err
	}

	client := &Client{conn: conn}
	host := &talosx.Host{Mode: talosx.Maintenance, Certificate: talosx.Certificate(peer.Certificate())}
	if host.Node, host.Snapshot, err = client.Reader().Inspect(ctx); err != nil {
		_ = client.Close()
		return nil, nil, err
	}
	return client, host, nil
}

func blankConn(peer *apid.Peer, address netip.AddrPort) (*apid.Conn, error) {
	blank, err := peer.InMaintenance()
	if err != nil {
		return nil, err
	}
	if !blank {
		return nil, apid.Errorf(apid.Other, nil, "%s is not in maintenance mode: it already has a config", address)
	}
	return peer.Conn()
}

// Via returns a client on the same connection whose calls the endpoint, a control plane, forwards to node.
func (c *Client) Via(node string) *Client { return &Client{conn: c.conn.Via(node)} }

// Reader reads the same node over the same connection.
func (c *Client) Reader() *talosx.Client { return (*talosx.Client)(apid.NewHandle(c.conn)) }

// Close ends the connection, for every client that shares it.
func (c *Client) Close() error { return c.conn.Close() }
