package runbooks_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// tether holds all of one runner's connections, to the server and to the fleet. Once it is
// cut the runner sends nothing more and releases nothing, like one that was killed.
type tether struct {
	rig *rig
	url string
	// at hears of each point that the runner reaches, and may block or cut.
	at  func(point string)
	cut chan struct{}

	mu            sync.Mutex
	conns         []net.Conn
	intent, lease string
	// place is the step, and the notes if any, of the last call that was a point.
	place string
}

func (r *rig) newTether(at func(*tether, string)) *tether {
	t := &tether{rig: r, cut: make(chan struct{})}
	t.at = func(point string) { at(t, point) }
	server := httptest.NewServer(t)
	r.t.Cleanup(server.Close)
	t.url = server.URL

	return t
}

// start is rig.start for the owner, on this tether.
func (t *tether) start(command string, args ...string) *harness.Command {
	return t.rig.owner.StartCommandDialling(t.dial, slices.Concat([]string{command, "--server", t.url}, t.rig.runnerFlags(), args)...)
}

func (t *tether) isCut() bool {
	select {
	case <-t.cut:
		return true
	default:
		return false
	}
}

func (t *tether) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()

	if !t.isCut() {
		close(t.cut)
	}
	for _, conn := range t.conns {
		_ = conn.Close()
	}
}

// expireLease ends the runner's lease, as waiting for it to run out would.
func (t *tether) expireLease() {
	t.mu.Lock()
	id, lease := t.intent, t.lease
	t.mu.Unlock()

	t.rig.owner.Do(http.MethodPost, intentPath(id, "release"), intent.Call{Lease: lease})
}

func (t *tether) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := t.rig.Fleet.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}

	t.mu.Lock()
	defer t.mu.Unlock()

	if t.isCut() {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	t.conns = append(t.conns, conn)

	return conn, nil
}

func (t *tether) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	name := path.Base(request.URL.Path)
	var call intent.Call
	_ = json.Unmarshal(body, &call) // other requests name no point
	before, after := pointsOf(name, call)

	if before != "" || after != "" {
		t.mu.Lock()
		t.place = fmt.Sprint(call.Step, slices.Sorted(maps.Keys(call.Notes)))
		t.mu.Unlock()
	}
	if before != "" && !t.isCut() {
		t.at(before)
	}
	if t.isCut() {
		panic(http.ErrAbortHandler)
	}
	status, answer := t.forward(request, body)

	var lease intent.Lease
	if name == "lease" && json.Unmarshal(answer, &lease) == nil && lease.ID != "" {
		t.mu.Lock()
		t.intent, t.lease = path.Base(path.Dir(request.URL.Path)), lease.ID
		t.mu.Unlock()
	}
	if after != "" && status == http.StatusOK {
		t.at(after)
	}
	if t.isCut() {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
	_, _ = w.Write(answer)
}

func (t *tether) forward(request *http.Request, body []byte) (int, []byte) {
	onward, err := http.NewRequest(request.Method, t.rig.URL+request.URL.RequestURI(), bytes.NewReader(body))
	if err != nil {
		return http.StatusBadGateway, nil
	}
	onward.Header, onward.Close = request.Header, true
	onward.Header.Del("Accept-Encoding")
	response, err := http.DefaultClient.Do(onward)
	if err != nil {
		return http.StatusBadGateway, nil
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)

	return response.StatusCode, answer
}

// pointsOf names the moments before a runner's call reaches the server and after it has.
// Steps go by their action, since ids differ from rig to rig.
func pointsOf(name string, call intent.Call) (before, after string) {
	action, _, _ := strings.Cut(call.Step, ":")

	switch {
	case name == "finish":
		return "before the finish", ""
	case name != "step":
		return "", ""
	case call.State == intent.Running && call.Message == "":
		return "", "before " + action
	case call.State == intent.Done:
		return "after " + action, ""
	case len(call.Notes) > 0:
		return "", "after a note"
	default:
		return "", ""
	}
}

// runUntil runs an intent and kills the runner at a point. It returns the points that were
// reached, each with its ordinal. At a point that never comes, the intent runs to its end.
func (r *rig) runUntil(id, fatal string) []string {
	r.t.Helper()

	var points []string
	seen := map[string]int{}
	r.runAndKill(id, func(point, _ string) bool {
		seen[point]++
		points = append(points, fmt.Sprintf("%s %d", point, seen[point]))

		return points[len(points)-1] == fatal
	})

	return points
}

// runAndKill runs an intent until isFatal says so of a point, and reports whether it did.
func (r *rig) runAndKill(id string, isFatal func(point, place string) bool) bool {
	r.t.Helper()

	var mu sync.Mutex
	tether := r.newTether(func(t *tether, point string) {
		mu.Lock()
		defer mu.Unlock()

		t.mu.Lock()
		place := t.place
		t.mu.Unlock()

		if !t.isCut() && isFatal(point, place) {
			t.kill()
		}
	})
	r.Fleet.OnMutation(func(mutation talossim.Mutation) talossim.Reply {
		if tether.at("just after " + mutation.Method); tether.isCut() {
			return talossim.Lose
		}

		return talossim.Deliver
	})
	defer r.Fleet.OnMutation(func(talossim.Mutation) talossim.Reply { return talossim.Deliver })

	command := tether.start("run", id, "--yes")
	select {
	case <-command.Ended():
	case <-tether.cut:
	case <-time.After(harness.Patience):
	}
	if err := command.Interrupt(); !tether.isCut() {
		require.NoError(r.t, err, command.Stdout())
	}
	tether.expireLease()

	mu.Lock()
	defer mu.Unlock()

	return tether.isCut()
}
