package talosops

import (
	"context"
	"errors"
	"net"
	"net/http/httptest"
	"testing"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"talos-manager/talosx/internal/apid"
)

// scripted is a node that records changes, and answers each with a set error. It shows what the
// simulator cannot: the request itself, and answers that depend on a real node's mood.
type scripted struct {
	machineapi.UnimplementedMachineServiceServer

	version  string
	answer   error
	requests chan proto.Message
}

func (s *scripted) Version(context.Context, *emptypb.Empty) (*machineapi.VersionResponse, error) {
	return &machineapi.VersionResponse{Messages: []*machineapi.Version{{Version: &machineapi.VersionInfo{Tag: s.version}}}}, nil
}

func (s *scripted) client(t *testing.T) *Client {
	t.Helper()
	s.requests = make(chan proto.Message, 8)
	service := grpc.NewServer(grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		if _, isVersion := request.(*emptypb.Empty); isVersion {
			return next(ctx, request)
		}
		s.requests <- request.(proto.Message)
		return &emptypb.Empty{}, s.answer
	}))
	machineapi.RegisterMachineServiceServer(service, s)
	server := httptest.NewUnstartedServer(service)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)

	dialer, err := apid.Dialer{Dial: new(net.Dialer).DialContext}.Complete()
	require.NoError(t, err)
	peer, err := dialer.Greet(t.Context(), server.Listener.Addr().String())
	require.NoError(t, err)
	conn, err := peer.Conn()
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &Client{conn: conn}
}

func (s *scripted) requireRequest(t *testing.T, want proto.Message) {
	t.Helper()
	require.Len(t, s.requests, 1)
	got := <-s.requests
	require.True(t, proto.Equal(want, got), "sent %v", got)
}

func TestResetNamesTheStatePartitionsOfEachVersion(t *testing.T) {
	t.Parallel()
	classic, split := []string{"STATE", "EPHEMERAL"}, []string{"STATE", "EPHEMERAL", "ETCD", "CRI", "KUBELET", "LOG"}
	for version, labels := range map[string][]string{
		"v1.8.4": classic, "v1.9.6": classic, "v1.10.9": classic, "v1.11.6": classic, "v1.12.6": classic, "v1.13.9": classic,
		"v1.14.0-rc.1": split, "v1.14.0": split,
	} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			node := &scripted{version: version}
			require.NoError(t, node.client(t).Reset(t.Context()))

			want := &machineapi.ResetRequest{Graceful: false, Reboot: true, Mode: machineapi.ResetRequest_SYSTEM_DISK}
			for _, label := range labels {
				want.SystemPartitionsToWipe = append(want.SystemPartitionsToWipe, &machineapi.ResetPartitionSpec{Label: label, Wipe: true})
			}
			node.requireRequest(t, want)
		})
	}
}

func TestNothingIsSentOnBadInput(t *testing.T) {
	t.Parallel()
	node := &scripted{version: "latest"}
	client := node.client(t)

	assert.ErrorContains(t, client.Reset(t.Context()), "which version")
	assert.ErrorContains(t, client.Apply(t.Context(), []byte("version: v1alpha1"), ""), "unknown mode")
	assert.ErrorContains(t, client.RemoveEtcdMember(t.Context(), "cp-1"), "not the id of an etcd member")
	assert.Empty(t, node.requests)
}

func TestRebootSaysHow(t *testing.T) {
	t.Parallel()
	node := &scripted{}
	client := node.client(t)

	require.NoError(t, client.Reboot(t.Context(), false))
	node.requireRequest(t, &machineapi.RebootRequest{Mode: machineapi.RebootRequest_DEFAULT})
	require.NoError(t, client.Reboot(t.Context(), true))
	node.requireRequest(t, &machineapi.RebootRequest{Mode: machineapi.RebootRequest_POWERCYCLE})
}

func TestAFailedChangeIsSentOnceAndClassified(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		code            codes.Code
		message         string
		unknown, notYet bool
	}{
		{code: codes.Unavailable, message: "error reading from server: EOF", unknown: true},
		{code: codes.DeadlineExceeded, message: "context deadline exceeded", unknown: true},
		{code: codes.Unknown, message: "etcdserver: request timed out", unknown: true},
		{code: codes.Unavailable, message: `connection error: desc = "transport: Error while dialing: connection refused"`},
		{code: codes.PermissionDenied, message: "not authorized"},
		{code: codes.FailedPrecondition, message: "time is not in sync yet", notYet: true},
		{code: codes.FailedPrecondition, message: "bootstrap is not available yet", notYet: true},
		{code: codes.FailedPrecondition, message: "bootstrap can only be performed on a control plane node"},
	} {
		t.Run(tc.message, func(t *testing.T) {
			t.Parallel()
			node := &scripted{answer: status.Error(tc.code, tc.message)}

			err := node.client(t).Bootstrap(t.Context())
			require.Error(t, err)
			assert.Equal(t, tc.unknown, OutcomeUnknown(err))
			assert.Equal(t, tc.notYet, errors.Is(err, ErrNotYet))
			node.requireRequest(t, &machineapi.BootstrapRequest{})
		})
	}
}

func TestComplaintsKeepTheirCauseAndLoseTheirSecrets(t *testing.T) {
	t.Parallel()
	const config = `version: v1alpha1
machine:
  type: banana
  token: hunter2.abcdefgh
  pasword: hunter2
  proxy: https://bob:hunter2%zz@proxy.example
  script: |
    hunter2: yes
---
apiVersion: v1alpha1
kind: Bogus
`
	for complaint, cause := range map[string]string{
		"cannot apply\ndiff:\n--- a\n+++ b\n-  old: hunter2-of-the-running-config\n":                                 "cannot apply",
		"unknown keys found during decoding:\nmachine:\n    pasword: hunter2\n    script: |\n        hunter2: yes\n": "decoding: machine, pasword, script",
		"line 4: cannot unmarshal !!str `hunter2...` into int":                                                       `line 4: cannot unmarshal !!str "***" into int`,
		`parse "https://bob:hunter2%zz@proxy.example": invalid URL escape "%zz"`:                                     "invalid URL escape",
		"1 error occurred:\n\t* the token hunter2.abcdefgh is malformed\n\n":                                         "the token *** is malformed",
		`unknown machine type "banana"`:                                                                              `unknown machine type "banana"`,
		`"Bogus" "v1alpha1": not registered`:                                                                         `"Bogus" "v1alpha1": not registered`,
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			client := (&scripted{answer: status.Error(codes.InvalidArgument, complaint)}).client(t)

			_, dryRunErr := client.DryRun(t.Context(), []byte(config))
			for _, err := range []error{dryRunErr, client.Apply(t.Context(), []byte(config), Auto)} {
				require.ErrorContains(t, err, cause)
				for ; err != nil; err = errors.Unwrap(err) {
					assert.NotContains(t, err.Error(), "hunter2")
				}
			}
		})
	}
}
