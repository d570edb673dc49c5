package clustersync

import (
	"context"
	"sync"

	"talos-manager/jobs/internal/runs"
)

// ownSockets are a sync's whatever the others do. With the connections that it
// keeps, they make up the descriptors that are set aside for each sync.
const ownSockets = 4

const maxSpareSockets = 64

// spareSockets are for the syncs that have many hosts to dial directly.
var spareSockets = sync.OnceValue(func() chan struct{} { return make(chan struct{}, min(maxSpareSockets, runs.ProbeLimit()/8)) })

// sockets bounds the hosts that one sync is dialling directly.
type sockets chan struct{}

func newSockets() sockets { return make(sockets, ownSockets) }

// take waits for a socket, or for the end of ctx, after which no dial succeeds.
func (s sockets) take(ctx context.Context) (release func()) {
	select {
	case s <- struct{}{}:
		return func() { <-s }
	default:
	}

	select {
	case s <- struct{}{}:
		return func() { <-s }
	case spareSockets() <- struct{}{}:
		return func() { <-spareSockets() }
	case <-ctx.Done():
		return func() {}
	}
}
