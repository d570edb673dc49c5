package lifecycle

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLeastReadyCountsOnlyServersThatWereDownTogether(t *testing.T) {
	t.Parallel()
	down := func(server string, at int64) change { return change{time.Unix(at, 0), server, false} }
	up := func(server string, at int64) change { return change{time.Unix(at, 0), server, true} }
	for _, tc := range []struct {
		name    string
		changes []change
		want    int
	}{
		{"nothing happened", []change{up("a", 0), up("b", 0), up("c", 0)}, 3},
		{"one after another", []change{down("a", 1), up("a", 2), down("b", 3), up("b", 4), down("c", 5), up("c", 6)}, 2},
		{"two together", []change{down("a", 1), down("b", 2), up("a", 3), down("c", 4)}, 1},
		{"all for a moment", []change{down("a", 1), down("b", 2), down("c", 3), up("a", 4)}, 0},
		{"a probe that hung reports late", []change{down("a", 1), down("b", 2), up("a", 4), up("b", 5), down("c", 3)}, 0},
		{"down from the start", []change{down("a", 0), down("b", 0), down("c", 0)}, 0},
	} {
		least, _ := leastReady(3, tc.changes)
		assert.Equal(t, tc.want, least, tc.name)
	}
}

func TestTheWatcherSeesAServerThatFailsHangsOrIsGone(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	k := &kubernetes{}
	serve := func(name string, fault http.HandlerFunc) *httptest.Server {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if broken.Load() && r.URL.Path == "/readyz" {
				fault(w, r)
			}
		}))
		t.Cleanup(server.Close)
		k.client = server.Client()
		k.servers = append(k.servers, apiServer{name, netip.MustParseAddrPort(server.Listener.Addr().String())})
		return server
	}
	serve("fails", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	serve("hangs", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	gone := serve("gone", func(http.ResponseWriter, *http.Request) {})
	k.client.Timeout = 2 * time.Second

	w := watch(t.Context(), k, time.Millisecond, &logger{out: io.Discard})
	require.Empty(t, w.unready())
	gone.Close()
	broken.Store(true)
	require.Eventually(t, func() bool { return len(w.unready()) == 3 }, time.Minute, time.Millisecond)
	broken.Store(false)
	require.Eventually(t, func() bool { return len(w.unready()) == 1 }, time.Minute, time.Millisecond)

	least, _ := leastReady(3, w.stop())
	assert.Zero(t, least)
	assert.True(t, w.wentDown("hangs"))
}

func TestAVerdictNamesOnlyTheChecksThatFailed(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "NOT READY: 500:  [-]etcd failed", verdict(errors.New("500: [+]ping ok\n[-]etcd failed\n[+]log ok")))
}
