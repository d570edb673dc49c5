package talosops

import (
	"context"
	"fmt"

	"github.com/blang/semver/v4"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"talos-manager/talosx/internal/apid"
)

const (
	bootIDPath     = "/proc/sys/kernel/random/boot_id"
	maxBootIDBytes = 256
)

// Reset erases the node's config and data, and reboots it into maintenance mode with Talos still on its disk.
// It neither drains the node nor leaves etcd, and returns before the node acts.
func (c *Client) Reset(ctx context.Context) error {
	labels := []string{"STATE", "EPHEMERAL"}
	split, err := c.runsMinorAtLeast(ctx, 14)
	if err != nil {
		return err
	}
	if split {
		// These may be partitions of their own. Older versions refuse the names.
		labels = append(labels, "ETCD", "CRI", "KUBELET", "LOG")
	}

	// With no partition marked for wiping, a node erases its whole disk.
	request := &machineapi.ResetRequest{Reboot: true, Mode: machineapi.ResetRequest_SYSTEM_DISK}
	for _, label := range labels {
		request.SystemPartitionsToWipe = append(request.SystemPartitionsToWipe, &machineapi.ResetPartitionSpec{Label: label, Wipe: true})
	}
	return change(ctx, c.conn, machineapi.MachineServiceClient.Reset, request)
}

// Reboot restarts the node, through its firmware if powercycle is set. It does not drain the node or
// check quorum, and returns before the node acts: only a new BootID proves the reboot.
func (c *Client) Reboot(ctx context.Context, powercycle bool) error {
	request := &machineapi.RebootRequest{Mode: machineapi.RebootRequest_DEFAULT}
	if powercycle {
		request.Mode = machineapi.RebootRequest_POWERCYCLE
	}
	return change(ctx, c.conn, machineapi.MachineServiceClient.Reboot, request)
}

// BootID returns the kernel's id of the current boot, which is never empty.
func (c *Client) BootID(ctx context.Context) (string, error) {
	data, err := apid.Call(ctx, c.conn, func(ctx context.Context, channel grpc.ClientConnInterface) ([]byte, error) {
		stream, err := machineapi.NewMachineServiceClient(channel).Read(ctx, &machineapi.ReadRequest{Path: bootIDPath})
		if err != nil {
			return nil, err
		}
		return apid.ReadAll(stream.Recv, maxBootIDBytes)
	})
	if err != nil {
		return "", fmt.Errorf("read the boot id: %w", err)
	}
	id := apid.Clean(string(data))
	if id == "" {
		return "", apid.Errorf(apid.Other, nil, "%s sent an empty boot id", c.conn)
	}
	return id, nil
}

// runsMinorAtLeast reports whether the node runs Talos 1.minor or later. Pre-releases of that version count.
func (c *Client) runsMinorAtLeast(ctx context.Context, minor uint64) (bool, error) {
	reply, err := ask(ctx, c.conn, machineapi.MachineServiceClient.Version, &emptypb.Empty{})
	if err != nil {
		return false, fmt.Errorf("read the Talos version: %w", err)
	}
	for _, message := range reply.GetMessages() {
		if running, err := semver.ParseTolerant(message.GetVersion().GetTag()); err == nil {
			return running.Major > 1 || running.Major == 1 && running.Minor >= minor, nil
		}
	}
	return false, apid.Errorf(apid.Other, nil, "%s does not say which version of Talos it runs", c.conn)
}
