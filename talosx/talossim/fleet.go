// Package talossim simulates a fleet of Talos machines. They speak real TLS and gRPC, built from
// machinery's own API and resource types, and have addresses in 127.0.0.0/8 only.
//
// A machine is plain data. Certificates, resources and replies are derived from it on demand, so
// an idle machine costs no goroutine and, unless Config.Listen is set, no socket.
package talossim

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"google.golang.org/grpc"
)

// Versions that a spec gets when it names none.
const (
	DefaultTalosVersion      = "v1.13.9"
	DefaultKubernetesVersion = "v1.35.2"
)

const (
	apiPort        = 50000
	kubernetesPort = 6443
)

var errClosed = errors.New("the simulated fleet is closed")

// Config says how a fleet is reached.
type Config struct {
	// Listen binds each machine's own 127.x addresses, so that other programs can connect.
	// Without it the fleet has one ephemeral port on 127.0.0.1, to which Fleet.Dial maps every
	// address; any number of such fleets can then use the same addresses at once.
	Listen bool
	// Pace is how long one phase of a change takes, such as installing, being down or booting.
	// The default is 20ms.
	Pace time.Duration
	// Latency is added to every round trip between a client and a machine.
	Latency time.Duration
}

// Fleet is a simulated network and the machines on it. All methods of Fleet, Cluster and Node
// are safe for concurrent use.
type Fleet struct {
	listen     bool
	pace       time.Duration
	latency    time.Duration
	talos      *grpc.Server
	kubernetes *http.Server
	toTalos    *handoff
	toKube     *handoff
	done       chan struct{}
	workers    sync.WaitGroup

	// mu guards the fields below and the state of every node and cluster.
	mu        sync.RWMutex
	closed    bool
	built     int // machines made so far; seeds their hardware
	spare     netip.Addr
	owners    map[netip.Addr]*Node
	vips      map[netip.Addr]*Cluster
	foreign   map[netip.Addr]Foreign
	names     map[string][]netip.Addr
	gateway   net.Listener
	listeners map[netip.Addr]map[uint16]net.Listener
	conns     map[netip.Addr]map[*conn]struct{}
	touched   map[netip.Addr]struct{} // addresses whose sockets may be out of date
	changed   chan struct{}           // closed and replaced by every change

	clusters      []*Cluster
	schematics    map[string][]Extension // what installing each brings
	removedImages []string               // parts of names
	waiting       []sequence
	mutations     []Mutation
	onMutation    func(Mutation) Reply
	violations    []string

	countMu   sync.Mutex
	calls     map[string]int
	kubeCalls map[string]int
}

// New starts an empty fleet. Close it when done.
func New(cfg Config) *Fleet {
	f := &Fleet{
		listen:     cfg.Listen,
		pace:       cmp.Or(cfg.Pace, defaultPace),
		latency:    cfg.Latency,
		schematics: map[string][]Extension{},
		done:       make(chan struct{}),
		spare:      netip.AddrFrom4([4]byte{127, 200, 0, 0}),
		owners:     map[netip.Addr]*Node{},
		vips:       map[netip.Addr]*Cluster{},
		foreign:    map[netip.Addr]Foreign{},
		names:      map[string][]netip.Addr{},
		listeners:  map[netip.Addr]map[uint16]net.Listener{},
		conns:      map[netip.Addr]map[*conn]struct{}{},
		touched:    map[netip.Addr]struct{}{},
		changed:    make(chan struct{}),
		calls:      map[string]int{},
		kubeCalls:  map[string]int{},
	}
	f.toTalos, f.toKube = newHandoff(), newHandoff()
	f.talos, f.kubernetes = f.newTalosServer(), f.newKubernetesServer()

	// Serve fails only once its listener is closed.
	f.workers.Go(func() { _ = f.talos.Serve(f.toTalos) })
	f.workers.Go(func() { _ = f.kubernetes.Serve(f.toKube) })

	return f
}

// Close ends every connection and frees every port. It may be called more than once.
func (f *Fleet) Close() {
	f.apply(func() {
		if f.closed {
			return
		}
		f.closed = true
		close(f.done)
		if f.gateway != nil {
			_ = f.gateway.Close()
		}
		for addr := range f.listeners {
			f.touch(addr)
		}
		for addr := range f.conns {
			f.touch(addr)
		}
	})
	f.talos.Stop()
	_ = f.kubernetes.Close()
	f.workers.Wait()
}

// Calls counts the Talos API calls received so far, refused ones too, by full gRPC method name
// such as "/machine.MachineService/Version". A proxied call counts once.
func (f *Fleet) Calls() map[string]int {
	f.countMu.Lock()
	defer f.countMu.Unlock()

	return maps.Clone(f.calls)
}

// KubernetesCalls counts the Kubernetes API requests received so far, by method and path such as
// "GET /api/v1/nodes".
func (f *Fleet) KubernetesCalls() map[string]int {
	f.countMu.Lock()
	defer f.countMu.Unlock()

	return maps.Clone(f.kubeCalls)
}

func (f *Fleet) count(counts map[string]int, key string) {
	f.countMu.Lock()
	defer f.countMu.Unlock()

	counts[key]++
}

// change edits the fleet under its lock, then brings sockets into line and wakes waiting calls.
func (f *Fleet) change(edit func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()

	err := errors.Join(edit(), f.syncSockets())
	f.wake()
	close(f.changed)
	f.changed = make(chan struct{})

	return err
}

// apply is change for edits that cannot be refused. What can still fail is binding a port again
// that another program took in the meantime.
func (f *Fleet) apply(edit func()) {
	if err := f.change(func() error { edit(); return nil }); err != nil {
		slog.Error("talossim: a simulated machine cannot listen", "error", err)
	}
}

// read runs get under the fleet's read lock.
func read[T any](f *Fleet, get func() T) T {
	f.mu.RLock()
	defer f.mu.RUnlock()

	return get()
}
