// Package scan finds the Talos hosts of a network and updates the inventory from them, in three steps.
// Observe probes the network without a database, in the server or in a command. decide is a pure
// function from an observation and the records to changes. Scanner, in the server, stores those.
package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"

	"github.com/sourcegraph/conc"
	"golang.org/x/sync/semaphore"

	"talos-manager/jobs/internal/sockets"
	"talos-manager/talosx"
)

// maxProbes is how many addresses one scan probes at once.
const maxProbes = 2048

// Request says what to probe.
type Request struct {
	Prefix  netip.Prefix   `json:"cidr"`
	Port    uint16         `json:"port"`
	Options talosx.Options `json:"-"`
	// Expected are addresses of known machines. They get a second try.
	Expected []netip.Addr `json:"expected"`
	// Snapshots asks blank nodes for a full snapshot, not only for their identity.
	Snapshots bool `json:"snapshots"`
	// Sockets and Neighbours are shared with the process's other runs. Where nil, the scan makes its own.
	Sockets    *sockets.Limiter `json:"-"`
	Neighbours *NeighbourGuard  `json:"-"`
	// Progress, if set, is called after each address, one call at a time.
	Progress func(done, total int) `json:"-"`
}

// Sighting is a Talos host that answered at an address.
type Sighting struct {
	Address netip.Addr `json:"address"`
	talosx.Host
}

// Observation is all that a scan saw.
type Observation struct {
	Port      uint16     `json:"port"`
	Sightings []Sighting `json:"sightings"`
	// Silence says why expected addresses gave no sighting.
	Silence map[netip.Addr]string `json:"silence,omitempty"`
	// Responses counts the addresses that reacted at all, if only by refusing.
	Responses int `json:"responses"`
}

// Observe probes every address of the prefix. It fails if the problem is on this side, such as
// a missing route, because a silent address would then prove nothing.
func Observe(ctx context.Context, request Request) (Observation, error) {
	s := &networkScan{Request: request, expected: map[netip.Addr]bool{}, total: Size(request.Prefix)}
	s.conversations = semaphore.NewWeighted(maxConversations)
	s.seen = Observation{Port: request.Port, Silence: map[netip.Addr]string{}}

	for _, address := range request.Expected {
		s.expected[address] = true
	}

	s.report()

	if err := s.run(ctx); err != nil {
		return Observation{}, err
	}

	slices.SortFunc(s.seen.Sightings, func(a, b Sighting) int { return a.Address.Compare(b.Address) })

	return s.seen, nil
}

// Size is the number of addresses in a network.
func Size(prefix netip.Prefix) int { return 1 << (prefix.Addr().BitLen() - prefix.Bits()) }

type networkScan struct {
	Request
	expected      map[netip.Addr]bool
	total         int
	conversations *semaphore.Weighted

	mu   sync.Mutex
	done int
	seen Observation
}

// run starts a probe only once it has a socket, so that waiting addresses cost no goroutines.
func (s *networkScan) run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	var probes conc.WaitGroup

	share := s.Sockets.Share(maxProbes)
	neighbours, local := cmp.Or(s.Neighbours, NewNeighbourGuard()), localSubnets()

	for address := s.Prefix.Masked().Addr(); s.Prefix.Contains(address) && ctx.Err() == nil; address = address.Next() {
		release, err := share.Acquire(ctx)
		if err != nil {
			break
		}

		if err := neighbours.awaitRoom(ctx, local, address); err != nil {
			release()
			fail(probeError(address, err))

			break
		}

		probes.Go(func() {
			defer release()

			if err := s.visit(ctx, address); err != nil {
				fail(err)
			}
		})
	}

	probes.Wait()

	return context.Cause(ctx)
}

func probeError(address netip.Addr, err error) error {
	return fmt.Errorf("could not look at %s, so nothing was changed: %w", address, err)
}

func (s *networkScan) visit(ctx context.Context, address netip.Addr) error {
	host, err := s.probe(ctx, address)
	if err != nil && (s.expected[address] || talosx.FailureOf(err) == talosx.Hung) {
		host, err = s.probe(ctx, address)
	}

	if ctx.Err() != nil {
		return ctx.Err()
	}

	failure := talosx.FailureOf(err)
	if err != nil && failure == talosx.CannotLook && !s.mayBeBroadcast(address, err) {
		return probeError(address, err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()

	if err == nil {
		s.seen.Sightings = append(s.seen.Sightings, Sighting{Address: address, Host: *host})
	} else if s.expected[address] {
		s.seen.Silence[address] = err.Error()
	}

	if err == nil || (failure != talosx.Silent && failure != talosx.CannotLook) {
		s.seen.Responses++
	}

	s.done++
	s.report()

	return nil
}

func (s *networkScan) probe(ctx context.Context, address netip.Addr) (*talosx.Host, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	endConversation := func() {}
	defer func() { endConversation() }()

	// The wait for a slot comes after the connect timeout, and before the call timeout starts.
	options := s.Options
	options.Dial = func(connecting context.Context, network, address string) (net.Conn, error) {
		conn, err := dialTwice(connecting, s.Options.Dial, network, address)
		if err != nil {
			return nil, err
		}

		end, err := startConversation(ctx, s.conversations)
		if err != nil {
			return nil, errors.Join(err, conn.Close())
		}

		endConversation = end

		return conn, nil
	}

	target := netip.AddrPortFrom(address, s.Port)
	if s.Snapshots {
		return talosx.Inspect(ctx, options, target)
	}

	return talosx.Probe(ctx, options, target)
}

// mayBeBroadcast reports whether address is one that the system may refuse to
// dial as if there were no route: the first or last of some subnet. A network
// may be a slice of a larger subnet, so such addresses are probed all the same.
func (s *networkScan) mayBeBroadcast(address netip.Addr, err error) bool {
	if s.total < 4 || s.expected[address] || !errors.Is(err, syscall.ENETUNREACH) && !errors.Is(err, syscall.EACCES) {
		return false
	}

	low := address.As16()[15] & 0b11

	return low == 0 || low == 0b11
}

func (s *networkScan) report() {
	if s.Progress != nil {
		s.Progress(s.done, s.total)
	}
}
