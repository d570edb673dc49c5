package apid

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/protobuf"
	"google.golang.org/grpc"
)

// A node in IPVS mode holds an address for every Kubernetes service, so honest lists can be long.
const (
	maxListItems = 20_000
	maxListBytes = 16 << 20
)

var errTooMuch = errors.New("it sent more data than any real node does")

// ErrTooMany is wrapped by the error of a list that has more items than were allowed.
var ErrTooMany = errors.New("it lists more items than any real node does")

// Get reads one resource.
func Get[T resource.Resource](ctx context.Context, c *Conn, namespace, kind, id string) (T, error) {
	return Call(ctx, c, func(ctx context.Context, channel grpc.ClientConnInterface) (T, error) {
		reply, err := get(ctx, channel, namespace, kind, id, c.ModestReply())
		if err != nil {
			var none T
			return none, err
		}
		return decode[T](reply.GetResource(), kind)
	})
}

// Digest returns a hash of one resource's spec, which it neither decodes nor keeps.
// It is for comparing secrets, and specs that this version of machinery would reject.
func Digest(ctx context.Context, c *Conn, namespace, kind, id string) ([sha256.Size]byte, error) {
	spec, err := Spec(ctx, c, namespace, kind, id)
	if err != nil {
		return [sha256.Size]byte{}, err
	}
	return sha256.Sum256(spec), nil
}

// Spec returns one resource's spec as the node encoded it.
func Spec(ctx context.Context, c *Conn, namespace, kind, id string) ([]byte, error) {
	raw, err := Raw(ctx, c, namespace, kind, id)
	return raw.GetSpec().GetProtoSpec(), err
}

// Raw returns one resource as the node sent it.
func Raw(ctx context.Context, c *Conn, namespace, kind, id string) (*cosi.Resource, error) {
	return Call(ctx, c, func(ctx context.Context, channel grpc.ClientConnInterface) (*cosi.Resource, error) {
		reply, err := get(ctx, channel, namespace, kind, id)
		return reply.GetResource(), err
	})
}

func get(ctx context.Context, channel grpc.ClientConnInterface, namespace, kind, id string, options ...grpc.CallOption) (*cosi.GetResponse, error) {
	return cosi.NewStateClient(channel).Get(ctx, &cosi.GetRequest{Namespace: namespace, Type: kind, Id: id, Options: &cosi.GetOptions{}}, options...)
}

// List reads all resources of a kind. Unlike COSI's own client, it stops at a list that never ends.
func List[T resource.Resource](ctx context.Context, c *Conn, namespace, kind string) ([]T, error) {
	return ListAtMost[T](ctx, c, namespace, kind, maxListItems)
}

// ListAtMost is List for a kind of which there are never more than limit.
func ListAtMost[T resource.Resource](ctx context.Context, c *Conn, namespace, kind string, limit int) ([]T, error) {
	return Call(ctx, c, func(ctx context.Context, channel grpc.ClientConnInterface) ([]T, error) {
		stream, err := cosi.NewStateClient(channel).List(ctx,
			&cosi.ListRequest{Namespace: namespace, Type: kind, Options: &cosi.ListOptions{}}, c.ModestReply())
		if err != nil {
			return nil, err
		}
		return collect[T](stream.Recv, kind, limit)
	})
}

func collect[T resource.Resource](receive func() (*cosi.ListResponse, error), kind string, limit int) ([]T, error) {
	var items []T
	for size := 0; size <= maxListBytes; {
		reply, err := receive()
		if errors.Is(err, io.EOF) {
			return items, nil
		}
		if err != nil {
			return nil, err
		}
		if len(items) == limit {
			return nil, ErrTooMany
		}
		item, err := decode[T](reply.GetResource(), kind)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		size += reply.SizeVT()
	}
	return nil, errTooMuch
}

func decode[T resource.Resource](message *cosi.Resource, kind string) (item T, err error) {
	// The decoders work by reflection and were not written for hostile input.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("it sent a malformed %s", kind)
		}
	}()

	wire, err := protobuf.Unmarshal(message)
	if err != nil {
		return item, fmt.Errorf("it sent a malformed %s: %w", kind, err)
	}
	decoded, err := protobuf.UnmarshalResource(wire)
	if err != nil {
		return item, fmt.Errorf("it sent a malformed %s: %w", kind, err)
	}
	item, ok := decoded.(T)
	if !ok {
		return item, fmt.Errorf("it sent something other than a %s", kind)
	}
	return item, nil
}
