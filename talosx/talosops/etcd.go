package talosops

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"talos-manager/talosx/internal/apid"
)

// etcdPatience is how many call timeouts a request gets that waits for an election, or for etcd to start or stop.
const etcdPatience = 3

// The reasons why Bootstrap did nothing.
var (
	ErrAlreadyBootstrapped = errors.New("etcd already has data on this node")
	ErrNotYet              = errors.New("the node cannot be bootstrapped yet")
)

// Bootstrap starts a new etcd cluster on a control plane, and returns before it is healthy.
// The node checks only its own disk: bootstrapping a second one forks the cluster.
func (c *Client) Bootstrap(ctx context.Context) error {
	err := change(ctx, c.conn.Patient(etcdPatience), machineapi.MachineServiceClient.Bootstrap, &machineapi.BootstrapRequest{})
	switch code := status.Code(err); {
	case code == codes.AlreadyExists:
		return fmt.Errorf("%s: %w", c.conn, ErrAlreadyBootstrapped)
	case code == codes.FailedPrecondition && says(err, "not available yet", "not in sync yet"):
		return fmt.Errorf("%w: %w", ErrNotYet, err)
	default:
		return err
	}
}

// LeaveEtcd has a control plane remove its own member, stop etcd and delete its data.
func (c *Client) LeaveEtcd(ctx context.Context) error {
	return change(ctx, c.conn.Patient(etcdPatience), machineapi.MachineServiceClient.EtcdLeaveCluster, &machineapi.EtcdLeaveClusterRequest{})
}

// RemoveEtcdMember has a control plane remove another member, whose id is in hex as talosx gives it.
// An id that etcd does not know is no error.
func (c *Client) RemoveEtcdMember(ctx context.Context, id string) error {
	member, err := strconv.ParseUint(id, 16, 64)
	if err != nil {
		return fmt.Errorf("%q is not the id of an etcd member, which is up to 16 hex digits", id)
	}
	err = change(ctx, c.conn.Patient(etcdPatience), machineapi.MachineServiceClient.EtcdRemoveMemberByID,
		&machineapi.EtcdRemoveMemberByIDRequest{MemberId: member})
	if apid.IsNotFound(err) {
		return nil
	}
	return err
}

// ForfeitLeadership has a control plane hand over etcd's leadership, if it holds it. A lone member cannot.
func (c *Client) ForfeitLeadership(ctx context.Context) error {
	return change(ctx, c.conn.Patient(etcdPatience), machineapi.MachineServiceClient.EtcdForfeitLeadership, &machineapi.EtcdForfeitLeadershipRequest{})
}
