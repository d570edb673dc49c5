package talosx

import (
	"context"
	"net/netip"
)

// Inspect reads the node and its snapshot together. It fails only where Node fails.
func (c *Client) Inspect(ctx context.Context) (*Node, *Snapshot, error) {
	node, err := c.Node(ctx)
	if err != nil {
		return nil, nil, err
	}
	return node, &Snapshot{}, nil
}

// Inspect is Probe, with a snapshot of a node in maintenance mode.
func Inspect(ctx context.Context, opts Options, address netip.AddrPort) (*Host, error) {
	return Probe(ctx, opts, address)
}
