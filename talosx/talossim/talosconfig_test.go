package talossim_test

import (
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"talos-manager/talosx/talossim"
)

func TestAControlPlaneIssuesATalosconfigWithoutEndpoints(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t, talossim.ClusterSpec{}), t.Context()
	req := &machine.GenerateClientConfigurationRequest{Roles: []string{"os:reader"}}
	assertStatus(t, errOf(l.admin(cp1).GenerateClientConfiguration(ctx, req)), codes.InvalidArgument, "crt_ttl should be positive")

	req.CrtTtl = durationpb.New(time.Hour)
	reply, err := l.admin(cp1).GenerateClientConfiguration(ctx, req)
	require.NoError(t, err)
	cfg, err := clientconfig.FromBytes(reply.Messages[0].Talosconfig)
	require.NoError(t, err)
	require.Equal(t, "reader@lab", cfg.Context)
	assert.Empty(t, cfg.Contexts[cfg.Context].Endpoints)
	reader := l.connect(cp2, client.WithConfig(cfg))
	require.NoError(t, errOf(reader.Version(ctx)))
	assertStatus(t, errOf(reader.GenerateClientConfiguration(ctx, req)), codes.PermissionDenied, "not authorized")

	assert.Equal(t, codes.Unimplemented, status.Code(errOf(l.admin(worker1).GenerateClientConfiguration(ctx, req))))
	require.NoError(t, l.worker.SetVersion("v1.12.6"))
	assert.Equal(t, codes.FailedPrecondition, status.Code(errOf(l.admin(worker1).GenerateClientConfiguration(ctx, req))))
}
