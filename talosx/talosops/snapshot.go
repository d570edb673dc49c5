package talosops

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"

	"talos-manager/talosx/internal/apid"
)

// sectorSize divides the size of every etcd database.
const sectorSize = 512

// EtcdSnapshot writes a control plane's etcd database to w, followed by its SHA-256 as a restore
// expects. A node hides its own read errors, so what was written counts only if the error is nil.
func (c *Client) EtcdSnapshot(ctx context.Context, w io.Writer) (size int64, err error) {
	check := &trailerCheck{sum: sha256.New()}

	var writeErr error
	_, err = apid.Call(ctx, c.forTransfer(), func(ctx context.Context, channel grpc.ClientConnInterface) (any, error) {
		stream, err := machineapi.NewMachineServiceClient(channel).EtcdSnapshot(ctx, &machineapi.EtcdSnapshotRequest{})
		if err != nil {
			return nil, err
		}
		for {
			chunk, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
			if failure := chunk.GetMetadata().GetError(); failure != "" {
				return nil, errors.New(failure)
			}
			if _, writeErr = w.Write(chunk.GetBytes()); writeErr != nil {
				return nil, writeErr
			}
			check.add(chunk.GetBytes())
		}
	})

	switch {
	case writeErr != nil:
		return 0, fmt.Errorf("write the etcd snapshot: %w", writeErr)
	case err != nil:
		return 0, fmt.Errorf("read the etcd snapshot: %w", err)
	case check.size < sectorSize || check.size%sectorSize != sha256.Size:
		return 0, apid.Errorf(apid.Other, nil, "the etcd snapshot from %s is truncated: it ends after %d bytes, without its checksum", c.conn, check.size)
	case !bytes.Equal(check.sum.Sum(nil), check.tail):
		return 0, apid.Errorf(apid.Other, nil, "the etcd snapshot from %s is truncated or damaged: its checksum does not match", c.conn)
	default:
		return check.size, nil
	}
}

// trailerCheck hashes a stream but for its last bytes, which should be that hash.
type trailerCheck struct {
	sum  hash.Hash
	tail []byte
	size int64
}

func (t *trailerCheck) add(chunk []byte) {
	t.size += int64(len(chunk))
	t.tail = append(t.tail, chunk...)

	if body := len(t.tail) - sha256.Size; body > 0 {
		t.sum.Write(t.tail[:body])
		t.tail = append(t.tail[:0], t.tail[body:]...)
	}
}
