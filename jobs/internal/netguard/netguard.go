// Package netguard limits where the server may connect. Users choose the
// addresses that get scanned and synced, so without it they could reach the
// server's own loopback services or a cloud's link-local metadata service.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"
)

// ErrForbidden is wrapped by every refusal.
var ErrForbidden = errors.New("not an allowed target")

// Guard dials only allowed addresses. It is safe for concurrent use.
type Guard struct {
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	lookup func(ctx context.Context, host string) ([]netip.Addr, error)
	allow  []netip.Prefix
}

// New returns a guard over dial and lookup; nil means the system's. An empty
// allow list admits every unicast address outside loopback and link-local.
func New(
	dial func(ctx context.Context, network, address string) (net.Conn, error),
	allow []netip.Prefix,
	lookup func(ctx context.Context, host string) ([]netip.Addr, error),
) *Guard {
	g := &Guard{dial: dial, lookup: lookup}
	if dial == nil {
		g.dial = new(net.Dialer).DialContext
	}
	if lookup == nil {
		g.lookup = systemLookup
	}
	for _, prefix := range allow {
		g.allow = append(g.allow, unmapPrefix(prefix))
	}
	return g
}

// Check returns an error that wraps ErrForbidden unless addr may be dialled.
func (g *Guard) Check(addr netip.Addr) error {
	// Neither a zone nor the IPv4-mapped form may disguise an address.
	addr = addr.Unmap().WithZone("")
	if reason := g.refusalReason(addr); reason != "" {
		return fmt.Errorf("%s is %w: %s", addr, ErrForbidden, reason)
	}
	return nil
}

func (g *Guard) refusalReason(addr netip.Addr) string {
	local := addr.IsLoopback() || addr.IsLinkLocalUnicast()
	switch {
	case !local && !addr.IsGlobalUnicast():
		return "it is not a unicast address"
	case slices.ContainsFunc(g.allow, func(p netip.Prefix) bool { return p.Contains(addr) }):
		return ""
	case len(g.allow) > 0:
		return "it is outside the server's --allow-targets"
	case local:
		return "loopback and link-local addresses must be listed in the server's --allow-targets"
	}
	return ""
}

// Dial connects to the first allowed address of the host that answers. It
// passes on the address that it checked, never the name, so a second DNS answer
// cannot redirect the connection.
func (g *Guard) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" && network != "tcp4" && network != "tcp6" {
		return nil, fmt.Errorf("%s is %w: only TCP is dialled", network, ErrForbidden)
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	targets, err := g.targets(ctx, host)
	if err != nil {
		return nil, err
	}

	var first error
	for i, target := range targets {
		conn, err := g.attempt(ctx, network, net.JoinHostPort(target.String(), port), len(targets)-i)
		if err == nil {
			return conn, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// attempt gives one of several remaining addresses an equal share of the time
// left, so that a silent one does not hide the rest.
func (g *Guard) attempt(ctx context.Context, network, address string, remaining int) (net.Conn, error) {
	if deadline, ok := ctx.Deadline(); ok && remaining > 1 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/time.Duration(remaining))
		defer cancel()
	}
	return g.dial(ctx, network, address)
}

// targets returns the allowed addresses of host: at least one, or an error.
func (g *Guard) targets(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr.Unmap()}, g.Check(addr)
	}
	if host == "" {
		return nil, fmt.Errorf("an empty host is %w", ErrForbidden)
	}
	resolved, err := g.lookup(ctx, host)
	if err != nil {
		return nil, err
	}
	if len(resolved) == 0 {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}

	var allowed []netip.Addr
	for _, addr := range resolved {
		if g.Check(addr) == nil {
			allowed = append(allowed, addr.Unmap())
		}
	}
	if len(allowed) == 0 {
		return nil, fmt.Errorf("%s: %w", host, g.Check(resolved[0]))
	}
	return allowed, nil
}

func systemLookup(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

func unmapPrefix(prefix netip.Prefix) netip.Prefix {
	const mappedBits = 96
	if prefix.Addr().Is4In6() && prefix.Bits() >= mappedBits {
		return netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedBits)
	}
	return prefix
}
