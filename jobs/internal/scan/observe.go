// Package scan finds the Talos hosts of a network and brings the inventory up
// to date with them. Observe touches no database, and decide no network.
package scan

import (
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

	"talos-manager/jobs/internal/runs"
	"talos-manager/talosx"
)

// Request says what to probe.
type Request struct {
	Prefix  netip.Prefix   `json:"cidr"`
	Port    uint16         `json:"port"`
	Options talosx.Options `json:"-"`
	// Expected are addresses of known machines. They get a second try.
	Expected []netip.Addr `json:"expected"`
	// Snapshots asks blank nodes for everything, not only for who they are.
	Snapshots bool `json:"snapshots"`
	// Slots, if set, bounds this scan's probes together with other scans'.
	Slots *semaphore.Weighted `json:"-"`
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

// Observe probes every address of the prefix. It fails when it could not look,
// since silence would then prove nothing.
func Observe(ctx context.Context, request Request) (Observation, error) {
	s := &sweep{Request: request, expected: map[netip.Addr]bool{}, total: Size(request.Prefix), turns: semaphore.NewWeighted(turnsPerScan)}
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

type sweep struct {
	Request
	expected map[netip.Addr]bool
	total    int
	turns    *semaphore.Weighted

	mu   sync.Mutex
	done int
	seen Observation
}

// run starts a probe only once it has a slot, so a scan that waits costs next to nothing.
func (s *sweep) run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	slots := openShare(s.Slots, runs.ProbeLimit())
	defer slots.close()

	var probes conc.WaitGroup

	local := localSubnets()

	for address := s.Prefix.Masked().Addr(); s.Prefix.Contains(address) && ctx.Err() == nil; address = address.Next() {
		if slots.take(ctx) != nil {
			break
		}

		if err := awaitNeighbourRoom(ctx, local, address); err != nil {
			slots.release()
			fail(couldNotLook(address, err))

			break
		}

		probes.Go(func() {
			defer slots.release()

			if err := s.visit(ctx, address); err != nil {
				fail(err)
			}
		})
	}

	probes.Wait()

	return context.Cause(ctx)
}

func couldNotLook(address netip.Addr, err error) error {
	return fmt.Errorf("could not look at %s, so nothing was changed: %w", address, err)
}

func (s *sweep) visit(ctx context.Context, address netip.Addr) error {
	host, err := s.probe(ctx, address)
	if err != nil && (s.expected[address] || talosx.FailureOf(err) == talosx.Hung) {
		host, err = s.probe(ctx, address)
	}

	if ctx.Err() != nil {
		return ctx.Err()
	}

	failure := talosx.FailureOf(err)
	if err != nil && failure == talosx.CannotLook && !s.mayBeBroadcast(address, err) {
		return couldNotLook(address, err)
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

func (s *sweep) probe(ctx context.Context, address netip.Addr) (*talosx.Host, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	endTurn := func() {}
	defer func() { endTurn() }()

	// The wait for a turn comes after the connect timeout, and before the call timeout starts.
	options := s.Options
	options.Dial = func(connecting context.Context, network, address string) (net.Conn, error) {
		conn, err := dialTwice(connecting, s.Options.Dial, network, address)
		if err != nil {
			return nil, err
		}

		end, err := takeTurn(ctx, s.turns)
		if err != nil {
			return nil, errors.Join(err, conn.Close())
		}

		endTurn = end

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
func (s *sweep) mayBeBroadcast(address netip.Addr, err error) bool {
	if s.total < 4 || s.expected[address] || !errors.Is(err, syscall.ENETUNREACH) && !errors.Is(err, syscall.EACCES) {
		return false
	}

	low := address.As16()[15] & 0b11

	return low == 0 || low == 0b11
}

func (s *sweep) report() {
	if s.Progress != nil {
		s.Progress(s.done, s.total)
	}
}
