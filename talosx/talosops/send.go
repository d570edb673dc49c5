package talosops

import (
	"context"
	"errors"
	"slices"
	"strings"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"talos-manager/talosx/internal/apid"
)

// lostReplyError is the failure of a change that may have been made.
type lostReplyError struct{ error }

func (e lostReplyError) Unwrap() error { return e.error }

// OutcomeUnknown reports whether err is of a change that may have arrived, and whose reply was lost.
// Look at the node before asking again.
func OutcomeUnknown(err error) bool {
	_, lost := errors.AsType[lostReplyError](err)
	return lost
}

// method is a unary method of the machine service.
type method[Request, Reply any] = func(machineapi.MachineServiceClient, context.Context, Request, ...grpc.CallOption) (Reply, error)

// ask makes a request that changes nothing.
func ask[Request, Reply any](ctx context.Context, conn *apid.Conn, call method[Request, Reply], request Request) (Reply, error) {
	return apid.Call(ctx, conn, func(ctx context.Context, channel grpc.ClientConnInterface) (Reply, error) {
		return call(machineapi.NewMachineServiceClient(channel), ctx, request)
	})
}

// change sends a request at most once.
func change[Request, Reply any](ctx context.Context, conn *apid.Conn, call method[Request, Reply], request Request) error {
	var lost bool
	_, err := apid.Call(ctx, conn, func(ctx context.Context, channel grpc.ClientConnInterface) (Reply, error) {
		// gRPC names a peer only once it has opened a stream, and with no buffer it has nothing to send again.
		var reached peer.Peer
		reply, err := call(machineapi.NewMachineServiceClient(channel), ctx, request, grpc.Peer(&reached), grpc.MaxRetryRPCBufferSize(0))
		lost = reached.Addr != nil && inconclusive(err)
		return reply, err
	})
	if lost {
		return lostReplyError{err}
	}
	return err
}

// inconclusive reports whether an error leaves open what the node did.
func inconclusive(err error) bool {
	switch status.Code(err) {
	case codes.DeadlineExceeded, codes.Canceled, codes.Internal:
		return true
	case codes.Unavailable:
		// These come from an endpoint that could not connect to the node.
		return !says(err, "Error while dialing", "authentication handshake failed")
	case codes.Unknown:
		// Talos passes on etcd's own timeouts as text.
		return says(err, "request timed out", "context deadline exceeded", "context canceled")
	default:
		return false
	}
}

// says reports whether the node's answer holds any of the phrases.
func says(err error, phrases ...string) bool {
	message := status.Convert(err).Message()
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}
