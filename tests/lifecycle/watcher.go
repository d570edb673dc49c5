package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

var errOutage = errors.New("no API server was ready")

// change is a probe that answered otherwise than the one before. It is dated by when the probe was
// sent, so that a server which hangs counts as down from then, and not from the probe's timeout.
type change struct {
	at     time.Time
	server string
	ready  bool
}

// watcher asks each API server for /readyz, again and again. None waits for another.
type watcher struct {
	stopping chan struct{}
	probes   sync.WaitGroup

	mu      sync.Mutex
	ready   map[string]bool
	changes []change
}

// watch returns once every server has been asked once.
func watch(ctx context.Context, k *kubernetes, pause time.Duration, log *logger) *watcher {
	w := &watcher{stopping: make(chan struct{}), ready: map[string]bool{}}
	began := time.Now()
	var first sync.WaitGroup
	for _, server := range k.servers {
		probe := func(at time.Time) {
			// A probe that the suite itself cut off says nothing of the server.
			if err := k.get(ctx, server, "/readyz", nil); ctx.Err() == nil && w.record(change{at, server.name, err == nil}) {
				log.printf("watch", "%s: %s (%d of %d ready)", server.name, verdict(err), len(k.servers)-len(w.unready()), len(k.servers))
			}
		}
		first.Add(1)
		w.probes.Go(func() {
			probe(began)
			first.Done()
			for {
				select {
				case <-w.stopping:
					return
				case <-time.After(pause):
					probe(time.Now())
				}
			}
		})
	}
	first.Wait()
	return w
}

// verdict leaves out the checks that passed, of which /readyz lists dozens.
func verdict(err error) string {
	if err == nil {
		return "ready"
	}
	lines := strings.Split(strings.ReplaceAll(err.Error(), "[+]", "\n[+]"), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" || strings.HasPrefix(line, "[+]") })
	return fmt.Sprintf("NOT READY: %.300s", strings.Join(lines, " "))
}

// record reports whether there is news: a change, or a server that is not ready from the start.
func (w *watcher) record(c change) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	was, known := w.ready[c.server]
	if known && was == c.ready {
		return false
	}
	w.ready[c.server], w.changes = c.ready, append(w.changes, c)
	return known || !c.ready
}

// unready names the servers that failed their last probe.
func (w *watcher) unready() (names []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, ready := range w.ready {
		if !ready {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (w *watcher) wentDown(server string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.changes, func(c change) bool { return c.server == server && !c.ready })
}

// stop waits for the probes that are on their way, and returns all that was seen.
func (w *watcher) stop() []change {
	close(w.stopping)
	w.probes.Wait()
	return w.changes
}

// leastReady is the smallest number of the servers that were ready together, and when that first was.
// A server counts as ready until a probe says otherwise.
func leastReady(servers int, changes []change) (least int, at time.Time) {
	down := map[string]bool{}
	least = servers
	for _, c := range slices.SortedStableFunc(slices.Values(changes), func(a, b change) int { return a.at.Compare(b.at) }) {
		if c.ready {
			delete(down, c.server)
		} else {
			down[c.server] = true
		}
		if ready := servers - len(down); ready < least {
			least, at = ready, c.at
		}
	}
	return least, at
}
