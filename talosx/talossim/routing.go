package talossim

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// forwardTimeout is how long an endpoint tries to connect to a silent node.
const forwardTimeout = 20 * time.Second

// routing says whom a request is for. The target "" is the endpoint itself.
type routing struct {
	targets   []string
	aggregate bool // replies are labelled by target, and failures travel inside them
}

// route reads the "node" and "nodes" metadata.
func (s session) route(ctx context.Context, method string) (routing, error) {
	local := routing{targets: []string{""}}
	node, nodes := metadata.ValueFromIncomingContext(ctx, "node"), metadata.ValueFromIncomingContext(ctx, "nodes")
	if s.cluster == nil || len(node)+len(nodes) == 0 {
		return local, nil
	}
	if len(node) > 1 {
		return routing{}, status.Error(codes.InvalidArgument, "node metadata must be single-valued")
	}
	r := routing{targets: node}
	if len(nodes) > 0 {
		r = routing{targets: nodes, aggregate: true}
	}

	n := s.endpoint
	n.fleet.mu.RLock()
	defer n.fleet.mu.RUnlock()

	if n.role == Worker && len(r.targets) == 1 && n.answersTo(r.targets[0]) {
		return local, nil
	}

	return r, n.checkForwarding(r, method)
}

func (n *Node) checkForwarding(r routing, method string) error {
	if r.aggregate {
		if err := n.checkAggregation(method); err != nil {
			return err
		}
	}
	if n.role == Worker {
		return status.Error(codes.PermissionDenied, "no request forwarding")
	}
	for _, target := range r.targets {
		if _, err := netip.ParseAddr(target); err != nil && (target == "" || strings.Contains(target, ":")) {
			return status.Errorf(codes.Internal, "invalid target %q", target)
		}
	}

	return nil
}

func (n *Node) checkAggregation(method string) error {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(method, prefix) }
	switch {
	case n.release.minor < minorUnifiedAPI && hasPrefix("/cosi."):
		return status.Error(codes.InvalidArgument, "one-2-many proxying is not supported for COSI methods")
	case slices.ContainsFunc([]string{"/cosi.", "/machine.ImageService/", "/machine.LifecycleService/"}, hasPrefix):
		return status.Errorf(codes.InvalidArgument, "one-2-many proxying is not supported for method %s", method)
	default:
		return nil
	}
}

func (n *Node) answersTo(target string) bool {
	return n.isNamed(target) || slices.ContainsFunc(n.ownAddresses(), func(a netip.Addr) bool { return a.String() == target })
}

func (n *Node) isNamed(name string) bool {
	return name != "" && (strings.EqualFold(name, n.hostname) || strings.EqualFold(name, n.shortName()))
}

// forward finds the node that the endpoint reaches at target. The hop is a function call, but
// fails as the endpoint's own connection would.
func (s session) forward(ctx context.Context, target string) (*Node, error) {
	if target == "" {
		return s.endpoint, nil
	}
	// A connection that was open when its peer died is not dialled again, so nothing but the caller's deadline ends the call.
	from, connecting := s.endpoint, ctx
	last, _ := from.proxied.Load(target)
	open := read(from.fleet, func() bool { hop, ok := last.(hop); return ok && hop == from.hopTo(hop.peer) })
	if !open {
		var cancel context.CancelFunc
		connecting, cancel = context.WithTimeout(ctx, forwardTimeout)
		defer cancel()
	}

	var (
		n   *Node
		err error
	)
	if waitErr := from.waitFor(connecting, func() bool {
		if n, err = s.connect(target); n == nil || n == from {
			return true
		}
		if n.fault.Silent || n.drops(from.addresses[0], apiPort, open) {
			return false
		}
		from.proxied.Store(target, from.hopTo(n))

		return true
	}); waitErr != nil {
		if ctx.Err() != nil {
			return nil, waitErr
		}

		return nil, dialFailure(target, "i/o timeout")
	}

	return n, err
}

// hop is an endpoint's connection to a member, which lasts until either of them boots.
type hop struct {
	peer           *Node
	boot, peerBoot int
}

func (n *Node) hopTo(peer *Node) hop { return hop{peer: peer, boot: n.boots, peerBoot: peer.boots} }

func (s session) connect(target string) (*Node, error) {
	f := s.endpoint.fleet
	addr, ok := s.resolve(target)
	if !ok {
		return nil, status.Errorf(codes.Unavailable, "dns: A record lookup error: lookup %s on 127.0.0.53:53: server misbehaving", target)
	}
	if addr == loopback4 {
		return s.endpoint, nil
	}
	if _, ok := f.foreign[addr]; ok {
		return nil, handshakeFailure("tls: first record does not look like a TLS handshake")
	}

	const unknownAuthority = "tls: failed to verify certificate: x509: certificate signed by unknown authority"
	switch n := f.holder(addr); {
	case n == nil || n.phase == phaseDark || n.addressless:
		return nil, dialFailure(addr.String(), "connect: no route to host")
	case n.fault.Silent:
		return n, nil
	case n.fault.Down || n.phase == phaseOff:
		return nil, dialFailure(addr.String(), "connect: connection refused")
	case n.authority() == nil:
		return nil, handshakeFailure(unknownAuthority)
	case !sameAuthority(n.authority().pki.talos.pem, s.cluster.pki.talos.pem):
		return nil, handshakeFailure(unknownAuthority + ` (possibly because of "x509: Ed25519 verification failure"` +
			` while trying to verify candidate authority certificate "talos")`)
	default:
		return n, nil
	}
}

// resolve knows the fleet's names and, while discovery is on, those of the cluster's members.
func (s session) resolve(target string) (netip.Addr, bool) {
	if addr, err := netip.ParseAddr(target); err == nil {
		return addr.Unmap(), true
	}
	if s.endpoint.isNamed(target) {
		return loopback4, true
	}
	if addrs := s.endpoint.fleet.names[strings.ToLower(target)]; len(addrs) > 0 {
		return addrs[0], true
	}
	for _, m := range s.endpoint.discovered() {
		if strings.EqualFold(target, m.Hostname) || strings.EqualFold(target, m.Nodename) {
			return m.Addresses[0], true
		}
	}

	return netip.Addr{}, false
}

func dialFailure(host, reason string) error {
	return status.Errorf(codes.Unavailable, "connection error: desc = %q", "transport: Error while dialing: dial tcp "+host+":50000: "+reason)
}

func handshakeFailure(reason string) error {
	return status.Errorf(codes.Unavailable, "connection error: desc = %q", "transport: authentication handshake failed: "+reason)
}
