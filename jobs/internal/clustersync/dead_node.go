package clustersync

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/sourcegraph/conc"

	"talos-manager/kubex"
	"talos-manager/talosx"
)

// defaultConnectTimeout is that of talosx.Options.
const defaultConnectTimeout = 3 * time.Second

var errDead = errors.New("it answers neither through a control plane nor at its own address, and it is not Ready in Kubernetes")

func (o *observer) connectTimeout() time.Duration {
	return cmp.Or(o.Options.ConnectTimeout, defaultConnectTimeout)
}

// untilDead returns a context that ends with errDead once the node at target is seen to be dead. A control plane
// keeps its connection to a node that has lost power, so a call that it forwards hangs for the whole call timeout.
func (o *observer) untilDead(target string) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(o.ctx)

	var watcher conc.WaitGroup

	if address, err := netip.ParseAddr(target); err == nil {
		watcher.Go(func() {
			if o.isDead(ctx, address) {
				cancel(errDead)
			}
		})
	}

	return ctx, func() {
		cancel(nil)
		watcher.Wait()
	}
}

// isDead takes a little over a connect timeout. A slow node that is Ready, or can be dialled, gets the full call timeout.
func (o *observer) isDead(ctx context.Context, address netip.Addr) bool {
	timeout := o.connectTimeout()
	earliest := time.After(timeout)

	if !waitFor(ctx, time.After(timeout/3)) || o.mayBeReady(address) {
		return false
	}

	release, err := o.sockets.Acquire(ctx)
	if err != nil {
		return false
	}

	_, err = talosx.Probe(ctx, o.Options, netip.AddrPortFrom(address, talosx.DefaultPort))

	release()

	return slices.Contains([]talosx.Failure{talosx.Silent, talosx.Refused}, talosx.FailureOf(err)) && waitFor(ctx, earliest)
}

func (o *observer) mayBeReady(address netip.Addr) bool {
	o.mu.Lock()
	defer o.mu.Unlock()

	// A Node lists only some of its machine's addresses, so discovery says whose this one is.
	owner := entry{addresses: []netip.Addr{address}}

	for _, member := range o.seen.Discovery.Items {
		if slices.Contains(member.Addresses, address) {
			owner = discoveryEntry(member)
		}
	}

	return !o.seen.Kubernetes.Read || slices.ContainsFunc(o.seen.Kubernetes.Items, func(node kubex.Node) bool {
		return node.Ready && owner.isAt(kubernetesEntry(node))
	})
}

// waitFor waits for the timer, and returns false if ctx ends first.
func waitFor(ctx context.Context, timer <-chan time.Time) bool {
	select {
	case <-timer:
		return true
	case <-ctx.Done():
		return false
	}
}
