package scan

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"talos-manager/jobs/internal/sockets"
	"talos-manager/talosx"
)

// These tests run on a fake clock.

const socketLimit = 2048

// switchboard is a network in which 127.1.x.x drops packets and every other address refuses after 10 ms.
type switchboard struct {
	limiter *sockets.Limiter

	mu         sync.Mutex
	open, most int
}

func newSwitchboard() *switchboard {
	return &switchboard{limiter: sockets.NewLimiter(socketLimit)}
}

func (s *switchboard) count(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.open += change
	s.most = max(s.most, s.open)
}

func (s *switchboard) dial(ctx context.Context, _, address string) (net.Conn, error) {
	s.count(1)
	defer s.count(-1)

	if strings.HasPrefix(address, "127.1.") {
		<-ctx.Done()

		return nil, ctx.Err()
	}

	time.Sleep(10 * time.Millisecond)

	return nil, syscall.ECONNREFUSED
}

func (s *switchboard) scan(ctx context.Context, cidr string) (time.Duration, error) {
	start := time.Now()
	_, err := Observe(ctx, Request{Prefix: netip.MustParsePrefix(cidr), Port: 1, Options: talosx.Options{Dial: s.dial}, Sockets: s.limiter})

	return time.Since(start), err
}

func TestSlowNetworksStayWithinTheLimitAndLeaveRoomForAQuickOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := newSwitchboard()
		ctx, cancel := context.WithCancel(t.Context())

		var slow sync.WaitGroup

		for _, cidr := range []string{"127.1.0.0/18", "127.1.64.0/18", "127.1.128.0/18"} {
			slow.Go(func() {
				_, err := board.scan(ctx, cidr)
				assert.ErrorIs(t, err, context.Canceled)
			})
			synctest.Wait()
		}

		first, err := board.scan(ctx, "127.2.0.0/26")
		require.NoError(t, err)
		assert.Less(t, first, time.Second, "it must not wait for a silent address to time out")

		large, err := board.scan(ctx, "127.2.0.0/20")
		require.NoError(t, err)
		assert.Less(t, large, 10*time.Second, "with a single slot it would take 40 s")

		cancel()
		slow.Wait()
		assert.LessOrEqual(t, board.most, socketLimit)
		assert.Greater(t, board.most, socketLimit*3/4)

		// One share cannot take every socket, so take one with each of many.
		ctx, cancel = context.WithTimeout(t.Context(), time.Second)
		defer cancel()

		for range socketLimit {
			_, err := board.limiter.Share(1).Acquire(ctx)
			require.NoError(t, err, "every socket is back")
		}
	})
}

func TestMoreScansThanSocketsAllFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := newSwitchboard()

		var scans sync.WaitGroup

		for range socketLimit + 10 {
			scans.Go(func() {
				_, err := board.scan(t.Context(), "127.1.0.0/31")
				assert.NoError(t, err)
			})
		}

		scans.Wait()
		assert.LessOrEqual(t, board.most, socketLimit)
	})
}

func TestASilentAddressIsDialledAfreshWithinTheConnectTimeout(t *testing.T) {
	for name, tc := range map[string]struct {
		timeout time.Duration
		failure error
		want    []time.Duration
	}{
		"silent":                      {3 * time.Second, os.ErrDeadlineExceeded, []time.Duration{0, 1500 * time.Millisecond}},
		"too short for a second SYN":  {2 * time.Second, os.ErrDeadlineExceeded, []time.Duration{0}},
		"reported to be out of reach": {3 * time.Second, syscall.EHOSTUNREACH, []time.Duration{0}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var dialled []time.Duration

				start := time.Now()
				dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
					dialled = append(dialled, time.Since(start))
					<-ctx.Done()

					return nil, tc.failure
				}

				_, err := Observe(t.Context(), Request{Prefix: netip.MustParsePrefix("127.1.0.1/32"), Options: talosx.Options{Dial: dial, ConnectTimeout: tc.timeout}})
				require.NoError(t, err)
				assert.Equal(t, tc.want, dialled)
				assert.LessOrEqual(t, time.Since(start), tc.timeout)
			})
		})
	}
}

func TestHostsThatHangGiveUpTheirSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		wait := func(slots *semaphore.Weighted, hosts int) time.Duration {
			for range hosts {
				_, err := startConversation(t.Context(), slots)
				require.NoError(t, err)
			}

			return time.Since(start)
		}
		hanging := semaphore.NewWeighted(maxConversations)

		assert.Zero(t, wait(hanging, maxConversations))
		assert.Equal(t, maxSlotTime, wait(hanging, 1))
		time.Sleep(2 * maxSlotTime)
	})
}

func TestProbesOfLiveNeighboursNeverFillTheKernelsTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const capacity, others, hosts = 1024, 100, 4096

		var entries []time.Time

		pinned := func() int {
			entries = slices.DeleteFunc(entries, func(made time.Time) bool { return time.Since(made) > 50*time.Second })

			return others + len(entries)
		}
		table := newNeighbourTable(func() (int, int) { return pinned(), capacity })
		most := 0

		for range hosts {
			require.NoError(t, table.admit(t.Context()))

			entries = append(entries, time.Now())
			most = max(most, pinned())
		}

		assert.Equal(t, capacity*3/4, most)
	})
}

func TestANeighbourTableThatStaysFullFailsOnlyLocalProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := &NeighbourGuard{ipv4: newNeighbourTable(func() (int, int) { return 1000, 1024 })}
		local := []netip.Prefix{netip.MustParsePrefix("127.1.0.9/24")}

		require.NoError(t, guard.awaitRoom(t.Context(), local, netip.MustParseAddr("127.2.0.1")))
		require.ErrorContains(t, guard.awaitRoom(t.Context(), local, netip.MustParseAddr("127.1.0.1")), "1000 of 1024 entries in use: raise its gc_thresh3")
	})
}
