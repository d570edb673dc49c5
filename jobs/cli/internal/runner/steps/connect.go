package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/jobs/internal/scan"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

// ErrWrongHost means that another host answers at a planned address. Nothing was sent to it.
var ErrWrongHost = errors.New("a different host answers")

func hardwareOf(node intent.Node) inventory.Hardware {
	return inventory.Hardware{UUID: node.UUID, MACs: node.MACs}
}

// IsNode reports whether host is the planned node. It compares hardware, or hostnames if that is inconclusive.
func IsNode(planned intent.Node, host *talosx.Node) bool {
	if planned.Serial != "" && host.Serial != "" && planned.Serial != host.Serial {
		return false
	}

	likeness := hardwareOf(planned).Compare(inventory.HardwareOf(host))

	return likeness == inventory.Same || likeness == inventory.Undecided && planned.Hostname != "" && planned.Hostname == host.Hostname
}

func wrongHost(planned intent.Node, address netip.Addr, host *talosx.Node) error {
	return fmt.Errorf("%w at %s: %s, and not the planned %s (UUID %s)", ErrWrongHost, address, Describe(host), planned.Label(), cmp.Or(planned.UUID, "none"))
}

// Address is where the node is: its planned address, unless this intent has found it at another.
func (e *Execution) Address(node intent.Node) netip.AddrPort {
	return e.addrPort(node.Machine, e.addressOf(node.Machine, node.Address))
}

func (e *Execution) addressOf(machineID string, otherwise netip.Addr) netip.Addr {
	if found, err := netip.ParseAddr(e.Note(intent.NoteAddress + machineID)); err == nil {
		return found
	}

	return otherwise
}

func (e *Execution) addrPort(machineID string, address netip.Addr) netip.AddrPort {
	machine, _ := e.Machine(machineID)

	return netip.AddrPortFrom(address, cmp.Or(machine.Port, talosx.DefaultPort))
}

// Open connects to a member, directly or else through a control plane, and
// checks that it is the planned host. The caller closes the client.
func (e *Execution) Open(ctx context.Context, node intent.Node) (*talosops.Client, *talosx.Node, error) {
	address := e.Address(node)

	client, host, err := e.open(ctx, node, address.String(), "")
	if !slices.Contains([]talosx.Failure{talosx.Silent, talosx.CannotLook, talosx.Refused}, talosx.FailureOf(err)) {
		return client, host, err
	}

	for _, endpoint := range e.endpoints() {
		if talosx.EndpointAddress(endpoint) == address.String() {
			continue
		}

		gateway, _, gatewayErr := e.open(ctx, intent.Node{}, endpoint, "")
		if gatewayErr != nil {
			continue
		}

		_ = gateway.Close()

		// The result through one working endpoint is final, unless that is a worker, which refuses to forward.
		if client, host, viaErr := e.open(ctx, node, endpoint, address.Addr().String()); talosx.FailureOf(viaErr) != talosx.Denied {
			return client, host, viaErr
		}
	}

	return nil, nil, err
}

// open connects to endpoint, optionally proxying to via, and checks that the host is node, unless node is zero.
func (e *Execution) open(ctx context.Context, node intent.Node, endpoint, via string) (*talosops.Client, *talosx.Node, error) {
	if e.Credential == nil {
		return nil, nil, errNoCredential
	}

	client, err := talosops.Connect(e.Options, e.Credential, endpoint)
	if err != nil {
		return nil, nil, err
	}

	if via != "" {
		client = client.Via(via)
	}

	host, err := client.Reader().Node(ctx)
	if err == nil && node.Address.IsValid() && !IsNode(node, host) {
		err = wrongHost(node, e.Address(node).Addr(), host)
	}

	if err != nil {
		_ = client.Close()

		return nil, nil, err
	}

	return client, host, nil
}

// OpenBlank connects to a node in maintenance mode, and checks on that very
// connection that it is the planned host. The caller closes the client.
func (e *Execution) OpenBlank(ctx context.Context, node intent.Node) (*talosops.Client, *talosx.Host, error) {
	address := e.Address(node)

	client, host, err := talosops.ConnectBlank(ctx, e.Options, address)
	if err != nil {
		return nil, nil, err
	}

	if !IsNode(node, host.Node) {
		_ = client.Close()

		return nil, nil, wrongHost(node, address.Addr(), host.Node)
	}

	return client, host, nil
}

// Locate looks for a node by its identity: at its address, at the extra ones,
// and then in its network. It returns the mode in which it answers, or "" if it
// was not found, and remembers a new address for Open and OpenBlank.
func (e *Execution) Locate(ctx context.Context, node intent.Node, extra ...netip.Addr) (talosx.Mode, error) {
	known := e.Address(node)

	for _, address := range append([]netip.Addr{known.Addr()}, extra...) {
		if host, err := talosx.Probe(ctx, e.Options, netip.AddrPortFrom(address, known.Port())); err == nil && e.isNodeAt(ctx, node, address, host) {
			return host.Mode, e.rememberAddress(ctx, node, address)
		}
	}

	machine, _ := e.Machine(node.Machine)
	if !machine.Network.IsValid() {
		return "", nil
	}

	// If the network cannot be scanned from here, the node is simply not found.
	observation, _ := scan.Observe(ctx, scan.Request{Prefix: machine.Network, Port: known.Port(), Options: e.Options})

	for _, sighting := range observation.Sightings {
		if e.isNodeAt(ctx, node, sighting.Address, &sighting.Host) {
			return sighting.Mode, e.rememberAddress(ctx, node, sighting.Address)
		}
	}

	return "", ctx.Err()
}

// isNodeAt reports whether the host that answered a probe at address is node, and owns that address.
func (e *Execution) isNodeAt(ctx context.Context, node intent.Node, address netip.Addr, host *talosx.Host) bool {
	if host.Mode == talosx.Maintenance {
		return IsNode(node, host.Node)
	}

	if e.Credential == nil || host.Certificate.IssuerKeyID != e.Credential.CAKeyID() {
		return false
	}

	client, member, err := e.open(ctx, node, e.addrPort(node.Machine, address).String(), "")
	if err != nil {
		return false
	}

	_ = client.Close()

	return !slices.Contains(member.VIPs, address)
}

func (e *Execution) rememberAddress(ctx context.Context, node intent.Node, address netip.Addr) error {
	if e.Journal == nil || address == e.Address(node).Addr() {
		return nil
	}

	return e.SetNote(ctx, intent.NoteAddress+node.Machine, address.String())
}

// OpenControlPlane connects to a control plane that answers and is not the
// machine with the id except. The caller closes the client.
func (e *Execution) OpenControlPlane(ctx context.Context, survey *Survey, except string) (*talosops.Client, *Member, error) {
	failure := errors.New("no control plane answers")
	if except != "" {
		failure = errors.New("no other control plane answers")
	}

	// Those whose etcd works come first.
	candidates := survey.Answering(collections.ControlPlane)
	slices.SortStableFunc(candidates, func(a, b *Member) int { return cmp.Compare(etcdRank(a), etcdRank(b)) })

	for _, member := range candidates {
		if member.Machine != nil && member.Machine.ID == except {
			continue
		}

		client, _, err := e.Open(ctx, member.PlanNode())
		if err == nil {
			return client, member, nil
		}

		failure = err
	}

	return nil, nil, failure
}

func etcdRank(member *Member) int {
	if member.EtcdHealthy() {
		return 0
	}

	return 1
}
