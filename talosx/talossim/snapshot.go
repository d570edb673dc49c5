package talossim

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"
)

const (
	snapshotSize      = 128 << 10
	snapshotChunkSize = 32 << 10
)

// EtcdSnapshot reads the node's own database, so it needs no quorum.
func (machineService) EtcdSnapshot(_ *machine.EtcdSnapshotRequest, stream grpc.ServerStreamingServer[common.Data]) error {
	ctx := stream.Context()
	if err := awaitEtcd(ctx, "etcd snapshot", true); err != nil {
		return err
	}
	for chunk := range slices.Chunk(answer(ctx, (*Node).etcdSnapshot), snapshotChunkSize) {
		if err := stream.Send(&common.Data{Bytes: chunk}); err != nil {
			return err
		}
	}

	return nil
}

// etcdSnapshot is filler and its checksum. A truncated one has a plausible size, so that only the checksum tells.
func (n *Node) etcdSnapshot() []byte {
	filler := sha256.Sum256([]byte(n.bootID()))
	database := bytes.Repeat(filler[:], snapshotSize/sha256.Size)
	if n.fault.TruncateSnapshot {
		return database[:snapshotSize/2+sha256.Size]
	}
	sum := sha256.Sum256(database)

	return append(database, sum[:]...)
}
