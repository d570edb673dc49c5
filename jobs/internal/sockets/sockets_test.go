package sockets

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// drain takes sockets until the share has to wait, and returns their release functions.
func drain(ctx context.Context, share *Share) (releases []func()) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()

	for {
		release, err := share.Acquire(ctx)
		if err != nil {
			return releases
		}

		releases = append(releases, release)
	}
}

func TestAShareKeepsItsOwnSocketsWhileAnotherHoldsAllTheSharedOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := NewLimiter(64)

		greedy := drain(t.Context(), limiter.Share(100))
		assert.Len(t, greedy, 56+ownSockets)
		assert.Len(t, drain(t.Context(), limiter.Share(100)), ownSockets)
		assert.Empty(t, drain(t.Context(), limiter.Share(100)), "the size is never exceeded")

		for _, release := range greedy {
			release()
		}

		assert.Len(t, drain(t.Context(), limiter.Share(100)), 56/2+ownSockets, "two busy shares halve the shared sockets")
		assert.Len(t, drain(t.Context(), NewLimiter(64).Share(10)), 10, "a share keeps to its own maximum")
	})
}

func TestAWaiterTakesWhicheverSocketIsFreedFirst(t *testing.T) {
	for name, freed := range map[string]int{"its own": 0, "a shared one": ownSockets} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limiter := NewLimiter(64)
				share := limiter.Share(100)
				others := drain(t.Context(), limiter.Share(100))
				own := drain(t.Context(), share)
				time.AfterFunc(time.Millisecond, append(own, others[ownSockets])[freed])

				assert.Len(t, drain(t.Context(), share), 1)
			})
		})
	}
}
