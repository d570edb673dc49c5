package talossim

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

var errNotAggregatable = status.Error(codes.Unimplemented, "the replies of this method cannot be combined")

func (f *Fleet) serveUnary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	s, r, err := f.receive(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	ask := func(target string) (any, error) {
		ctx, err := s.enter(ctx, target, info.FullMethod)
		if err != nil {
			return nil, err
		}
		if reply, ok := callOf(ctx).node.garbledMessage(info.FullMethod); ok && !r.aggregate {
			return reply, nil
		}

		return handler(ctx, req)
	}
	if !r.aggregate {
		return ask(r.targets[0])
	}

	return gather(info.FullMethod, r.targets, ask)
}

// gather asks all targets at once and lists their messages in order of arrival.
func gather(method string, targets []string, ask func(target string) (any, error)) (any, error) {
	_, output, err := messageTypes(method)
	if err != nil {
		return nil, err
	}
	field := output.Descriptor().Fields().ByName("messages")
	if field == nil {
		return nil, errNotAggregatable
	}

	var (
		mu       sync.Mutex
		asking   sync.WaitGroup
		combined = output.New()
		messages = combined.Mutable(field).List()
	)
	for _, target := range targets {
		asking.Go(func() {
			reply, err := ask(target)
			mu.Lock()
			defer mu.Unlock()

			message := messages.NewElement()
			if answer, ok := reply.(proto.Message); ok && err == nil {
				message = answer.ProtoReflect().Get(field).List().Get(0)
			}
			label(message.Message(), target, err)
			messages.Append(message)
		})
	}
	asking.Wait()

	return combined.Interface(), nil
}

func (f *Fleet) serveStream(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	s, r, err := f.receive(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	ask := func(b branch) (err error) {
		if b.ctx, err = s.enter(stream.Context(), b.target, info.FullMethod); err != nil {
			return err
		}
		if reply, ok := callOf(b.ctx).node.garbledMessage(info.FullMethod); ok && !r.aggregate {
			return stream.SendMsg(reply)
		}

		return handler(srv, &b)
	}
	if !r.aggregate {
		return ask(branch{ServerStream: stream, target: r.targets[0]})
	}

	return interleave(stream, info.FullMethod, r.targets, ask)
}

// interleave runs a streaming call on all targets at once. A failure becomes a message.
func interleave(stream grpc.ServerStream, method string, targets []string, ask func(branch) error) error {
	input, output, err := messageTypes(method)
	if err != nil {
		return err
	}
	shared := &fanOut{request: input.New().Interface()}
	if err := stream.RecvMsg(shared.request); err != nil {
		return err
	}

	var asking sync.WaitGroup
	errs := make([]error, len(targets))
	for i, target := range targets {
		asking.Go(func() {
			b := branch{ServerStream: stream, target: target, shared: shared}
			if err := ask(b); err != nil {
				errs[i] = b.send(output.New().Interface(), err)
			}
		})
	}
	asking.Wait()

	return errors.Join(errs...)
}

// branch is a stream as one target sees it.
type branch struct {
	grpc.ServerStream
	ctx    context.Context
	target string
	shared *fanOut // nil unless replies are aggregated
}

type fanOut struct {
	request proto.Message
	sending sync.Mutex
}

func (b *branch) Context() context.Context { return b.ctx }

func (b *branch) RecvMsg(m any) error {
	request, ok := m.(proto.Message)
	if !ok || b.shared == nil {
		return b.ServerStream.RecvMsg(m)
	}
	proto.Merge(request, b.shared.request)

	return nil
}

func (b *branch) SendMsg(m any) error {
	message, ok := m.(proto.Message)
	if !ok || b.shared == nil {
		return b.ServerStream.SendMsg(m)
	}

	return b.send(message, nil)
}

func (b *branch) send(message proto.Message, failure error) error {
	label(message.ProtoReflect(), b.target, failure)
	b.shared.sending.Lock()
	defer b.shared.sending.Unlock()

	return b.ServerStream.SendMsg(message)
}

// label marks a message with its target, spelled as the client sent it, and with any failure.
func label(message protoreflect.Message, target string, failure error) {
	md := &common.Metadata{Hostname: target}
	if failure != nil {
		st := status.Convert(failure)
		md.Error, md.Status = st.Err().Error(), st.Proto()
	}
	if field := message.Descriptor().Fields().ByName("metadata"); field != nil && field.Message() == md.ProtoReflect().Descriptor() {
		message.Set(field, protoreflect.ValueOfMessage(md.ProtoReflect()))
	}
}

func messageTypes(fullMethod string) (input, output protoreflect.MessageType, err error) {
	name := strings.ReplaceAll(strings.TrimPrefix(fullMethod, "/"), "/", ".")
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
	method, ok := found.(protoreflect.MethodDescriptor)
	if !ok {
		return nil, nil, errNotAggregatable
	}
	if input, err = protoregistry.GlobalTypes.FindMessageByName(method.Input().FullName()); err != nil {
		return nil, nil, err
	}
	output, err = protoregistry.GlobalTypes.FindMessageByName(method.Output().FullName())

	return input, output, err
}
