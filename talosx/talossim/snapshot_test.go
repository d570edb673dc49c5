package talossim_test

import (
	"bytes"
	"crypto/sha256"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"talos-manager/talosx/talossim"
)

func TestOnlyItsChecksumShowsThatASnapshotIsWhole(t *testing.T) {
	t.Parallel()
	l, req := newLab(t, talossim.ClusterSpec{}), &machine.EtcdSnapshotRequest{}
	l.cp2.SetFault(talossim.Fault{TruncateSnapshot: true})
	for address, whole := range map[string]bool{cp1: true, cp2: false} {
		chunks, err := drain(l.as("os:etcd:backup", address).MachineClient.EtcdSnapshot(t.Context(), req))
		require.NoError(t, err)
		var snapshot []byte
		for _, chunk := range chunks {
			snapshot = append(snapshot, chunk.Bytes...)
		}
		require.Equal(t, sha256.Size, len(snapshot)%512)
		sum := sha256.Sum256(snapshot[:len(snapshot)-sha256.Size])
		assert.Equal(t, whole, bytes.HasSuffix(snapshot, sum[:]))
	}
	assertStatus(t, errOf(drain(l.admin(worker1).MachineClient.EtcdSnapshot(t.Context(), req))),
		codes.Unimplemented, "etcd snapshot is only available on control plane nodes")
}
