package talosx

import (
	"context"
	"sync"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"talos-manager/talosx/internal/apid"
)

// reading is many concurrent requests to one node, which share one call timeout.
type reading struct {
	ctx     context.Context
	cancel  context.CancelFunc
	conn    *apid.Conn
	mode    Mode
	running sync.WaitGroup
}

func newReading(ctx context.Context, conn *apid.Conn, mode Mode) *reading {
	ctx, cancel := conn.WithTimeout(ctx)
	return &reading{ctx: ctx, cancel: cancel, conn: conn, mode: mode}
}

// close abandons the requests that nobody waited for.
func (r *reading) close() {
	r.cancel()
	r.running.Wait()
}

// answer is the outcome of a request that may still be under way. Any number of readers can wait for it.
type answer[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// outcome is an answer of any type.
type outcome interface{ failure() error }

func ask[T any](r *reading, request func() (T, error)) *answer[T] {
	a := &answer[T]{done: make(chan struct{})}
	r.running.Go(func() {
		defer close(a.done)
		a.value, a.err = request()
	})
	return a
}

// nothing stands for a request that is not worth making.
func nothing[T any]() *answer[T] {
	a := &answer[T]{done: make(chan struct{})}
	close(a.done)
	return a
}

// wait returns the zero value for a request that failed.
func (a *answer[T]) wait() T {
	<-a.done
	return a.value
}

// waitAtMost returns the zero value also for a request that takes longer.
func (a *answer[T]) waitAtMost(patience time.Duration) (value T) {
	select {
	case <-a.done:
		return a.value
	case <-time.After(patience):
		return value
	}
}

// failure waits too. "There is no such resource" is no failure.
func (a *answer[T]) failure() error {
	if <-a.done; apid.IsNotFound(a.err) {
		return nil
	}
	return a.err
}

func firstFailure(outcomes ...outcome) error {
	for _, o := range outcomes {
		if err := o.failure(); err != nil {
			return err
		}
	}
	return nil
}

// withheld reports whether the node answered, but will not or cannot tell this caller.
func withheld(err error) bool { return FailureOf(err) == Denied || FailureOf(err) == Unsupported }

func get[T resource.Resource](r *reading, namespace, kind, id string) *answer[T] {
	return ask(r, func() (T, error) { return apid.Get[T](r.ctx, r.conn, namespace, kind, id) })
}

func list[T resource.Resource](r *reading, namespace, kind string) *answer[[]T] {
	return ask(r, func() ([]T, error) { return apid.List[T](r.ctx, r.conn, namespace, kind) })
}

// call starts a method of the machine service that takes no arguments.
func call[T any](r *reading, method func(machineapi.MachineServiceClient, context.Context, *emptypb.Empty, ...grpc.CallOption) (T, error)) *answer[T] {
	return ask(r, func() (T, error) {
		return apid.Call(r.ctx, r.conn, func(ctx context.Context, channel grpc.ClientConnInterface) (T, error) {
			return method(machineapi.NewMachineServiceClient(channel), ctx, &emptypb.Empty{}, r.conn.ModestReply())
		})
	})
}

// first returns the one message of a reply, or nil, on which its getters still work.
func first[T any](messages []*T) *T {
	if len(messages) == 0 {
		return nil
	}
	return messages[0]
}
