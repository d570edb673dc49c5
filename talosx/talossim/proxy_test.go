package talossim_test

import (
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"talos-manager/talosx/talossim"
)

const noRoute = `connection error: desc = "transport: Error while dialing: dial tcp ` + vacant + `:50000: connect: no route to host"`

func TestNodeMetadataIsTransparent(t *testing.T) {
	t.Parallel()
	c := newLab(t, talossim.ClusterSpec{}).admin(cp1).MachineClient
	for target, want := range map[string]string{cp1: "lab-cp-1", "lab-cp-1": "lab-cp-1", worker1: "lab-worker-1", "lab-cp-2": "lab-cp-2"} {
		reply, err := c.Hostname(client.WithNode(t.Context(), target), empty)
		require.NoError(t, err)
		assert.Equal(t, want, reply.Messages[0].Hostname)
		assert.Nil(t, reply.Messages[0].Metadata)
	}

	ask := func(target string) error { return errOf(c.Version(client.WithNode(t.Context(), target), empty)) }
	assertStatus(t, ask(vacant), codes.Unavailable, noRoute)
	assertStatus(t, ask(blank), codes.Unavailable, `connection error: desc = "transport: authentication handshake failed: `+
		`tls: failed to verify certificate: x509: certificate signed by unknown authority"`)
	assertStatus(t, ask(cp2+":50000"), codes.Internal, `invalid target "`+cp2+`:50000"`)
	assertStatus(t, ask(""), codes.Internal, `invalid target ""`)
	assertStatus(t, ask("nope.invalid"), codes.Unavailable, "dns: A record lookup error: lookup nope.invalid on 127.0.0.53:53: server misbehaving")
}

func TestNodesMetadataCarriesFailuresInsideReplies(t *testing.T) {
	t.Parallel()
	c := newLab(t, talossim.ClusterSpec{}).admin(cp1)
	ctx := client.WithNodes(t.Context(), cp2, vacant)
	check := func(first, second *common.Metadata) {
		failures := map[string]string{first.GetHostname(): first.GetError(), second.GetHostname(): second.GetError()}
		assert.Equal(t, map[string]string{cp2: "", vacant: "rpc error: code = Unavailable desc = " + noRoute}, failures)
	}

	reply, err := c.MachineClient.Version(ctx, empty)
	require.NoError(t, err)
	require.Len(t, reply.Messages, 2)
	check(reply.Messages[0].Metadata, reply.Messages[1].Metadata)

	chunks, err := drain(c.Logs(ctx, "system", 0, "apid", false, 1))
	require.NoError(t, err)
	require.Len(t, chunks, 2)
	check(chunks[0].Metadata, chunks[1].Metadata)

	reply, err = c.Version(ctx)
	assert.Equal(t, codes.Unavailable, client.StatusCode(err))
	assert.Len(t, reply.Messages, 1)
}

func TestResourcesCannotBeAggregated(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{"v1.12.11": "COSI methods", "v1.13.9": "method /cosi.resource.State/List"} {
		c := newLab(t, talossim.ClusterSpec{TalosVersion: version}).admin(cp1)
		_, err := ids(client.WithNodes(t.Context(), cp1), c, "cluster", "Members.cluster")
		assertStatus(t, err, codes.InvalidArgument, "one-2-many proxying is not supported for "+want)
	}
}

func TestAWorkerForwardsNothing(t *testing.T) {
	t.Parallel()
	c, ctx := newLab(t, talossim.ClusterSpec{}).admin(worker1).MachineClient, t.Context()
	for _, own := range []string{worker1, "lab-worker-1"} {
		reply, err := c.Version(client.WithNodes(ctx, own), empty)
		require.NoError(t, err)
		assert.Nil(t, reply.Messages[0].Metadata)
		assert.True(t, reply.Messages[0].Features.Rbac)
	}
	for _, other := range []string{cp1, "127.0.0.1"} {
		assertStatus(t, errOf(c.Version(client.WithNode(ctx, other), empty)), codes.PermissionDenied, "no request forwarding")
	}
	assertStatus(t, errOf(drain(c.Kubeconfig(ctx, empty))), codes.Unimplemented, "kubeconfig is only available on control plane nodes")
}
