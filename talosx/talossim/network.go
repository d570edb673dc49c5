package talossim

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

var (
	loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	simulated = netip.PrefixFrom(loopback4, 8).Masked()
)

// destination is what answers at an address and port: a node's Talos or Kubernetes API, or a
// foreign program.
type destination struct {
	node       *Node
	boot       int
	cluster    *Cluster
	kubernetes bool
	foreign    Foreign
}

// Dial connects to a simulated machine and to nothing else. It fails as a network does: "no route
// to host" at a vacant address, "network is unreachable" outside 127.0.0.0/8, "connection refused"
// at a closed port, and only when ctx ends at a silent machine. Names are those of Lookup.
func (f *Fleet) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	to, err := f.resolve(ctx, network, address)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	if err := f.reach(ctx, to); err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Addr: net.TCPAddrFromAddrPort(to), Err: err}
	}
	if f.listen {
		return new(net.Dialer).DialContext(ctx, "tcp", to.String())
	}

	return f.dialGateway(ctx, to)
}

// SetName gives a DNS name its addresses. With none, the name is forgotten.
func (f *Fleet) SetName(name string, addresses ...string) error {
	addrs, err := parseAddresses(addresses)
	if err != nil {
		return err
	}

	return f.change(func() error {
		f.names[strings.ToLower(name)] = addrs

		return nil
	})
}

// Lookup resolves the names given to SetName. It never asks a real resolver.
func (f *Fleet) Lookup(_ context.Context, host string) ([]netip.Addr, error) {
	addrs := read(f, func() []netip.Addr { return slices.Clone(f.names[strings.ToLower(host)]) })
	if len(addrs) == 0 {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}

	return addrs, nil
}

func (f *Fleet) resolve(ctx context.Context, network, address string) (netip.AddrPort, error) {
	if !strings.HasPrefix(network, "tcp") {
		return netip.AddrPort{}, net.UnknownNetworkError(network)
	}
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return netip.AddrPort{}, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return netip.AddrPort{}, &net.AddrError{Err: "invalid port", Addr: address}
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return netip.AddrPortFrom(addr.Unmap(), uint16(port)), nil
	}
	addrs, err := f.Lookup(ctx, host)
	if err != nil {
		return netip.AddrPort{}, err
	}

	return netip.AddrPortFrom(addrs[0], uint16(port)), nil
}

// reach returns nil if something listens at to. It waits while packets are being dropped.
func (f *Fleet) reach(ctx context.Context, to netip.AddrPort) error {
	var errno syscall.Errno
	if err := f.await(ctx, func() bool {
		_, errno = f.route(to)

		return errno != syscall.ETIMEDOUT
	}); err != nil {
		return err
	}
	if errno != 0 {
		return os.NewSyscallError("connect", errno)
	}

	return nil
}

// await blocks until ready, which runs under the read lock, reports true.
func (f *Fleet) await(ctx context.Context, ready func() bool) error {
	for ctx.Err() == nil {
		f.mu.RLock()
		ok, changed := ready(), f.changed
		f.mu.RUnlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-f.done:
			return errClosed
		}
	}

	return ctx.Err()
}

// route says what a client outside the clusters finds at to. ETIMEDOUT stands for dropped packets.
func (f *Fleet) route(to netip.AddrPort) (destination, syscall.Errno) {
	addr := to.Addr()
	if f.closed || !simulated.Contains(addr) {
		return destination{}, syscall.ENETUNREACH
	}
	if kind, ok := f.foreign[addr]; ok {
		if to.Port() != apiPort {
			return destination{}, syscall.ECONNREFUSED
		}

		return destination{foreign: kind}, 0
	}
	n := f.holder(addr)
	if n == nil || n.phase == phaseDark {
		return destination{}, syscall.EHOSTUNREACH
	}

	found := destination{node: n, boot: n.boots, cluster: n.authority(), kubernetes: to.Port() == kubernetesPort}
	switch {
	case n.fault.Silent || n.fault.Firewalled:
		return found, syscall.ETIMEDOUT
	case n.fault.Down || n.phase == phaseOff:
		return destination{}, syscall.ECONNREFUSED
	case n.addressless: // open connections are not told
		return found, syscall.EHOSTUNREACH
	case to.Port() == n.port && n.drops(loopback4, apiPort, false), found.kubernetes && n.drops(loopback4, kubernetesPort, false):
		return found, syscall.ETIMEDOUT
	case to.Port() == n.port, found.kubernetes && n.apiServerListens():
		return found, 0
	default:
		return destination{}, syscall.ECONNREFUSED
	}
}

// holder is the node that has addr now, as its own or as a VIP.
func (f *Fleet) holder(addr netip.Addr) *Node {
	if c := f.vips[addr]; c != nil {
		return c.vipHolder
	}

	return f.owners[addr]
}

func (f *Fleet) checkVacant(addr netip.Addr) error {
	if f.closed {
		return errClosed
	}
	if _, foreign := f.foreign[addr]; foreign || f.owners[addr] != nil || f.vips[addr] != nil {
		return fmt.Errorf("address %s is already in use in the simulated fleet", addr)
	}

	return nil
}

// spareAddress picks a vacant address from 127.200.0.1 upwards.
func (f *Fleet) spareAddress() netip.Addr {
	for {
		f.spare = f.spare.Next()
		if last := f.spare.As4()[3]; last != 0 && last != 255 && (f.closed || f.checkVacant(f.spare) == nil) {
			return f.spare
		}
	}
}

func parseAddress(text string) (netip.Addr, error) {
	addr, err := netip.ParseAddr(text)
	if err != nil || !simulated.Contains(addr) || addr == loopback4 {
		return netip.Addr{}, fmt.Errorf("%q cannot be simulated: use an address in 127.0.0.0/8 other than 127.0.0.1", text)
	}

	return addr, nil
}

func parseAddresses(texts []string) ([]netip.Addr, error) {
	addrs := make([]netip.Addr, len(texts))
	for i, text := range texts {
		var err error
		if addrs[i], err = parseAddress(text); err != nil {
			return nil, err
		}
	}

	return addrs, nil
}
