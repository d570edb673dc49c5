package talosops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"talos-manager/talosx/internal/apid"
)

// transferTimeout bounds a call that moves an image or a database, which takes minutes on a slow link.
const transferTimeout = 30 * time.Minute

// ErrNoImage means that the registry does not have an image.
var ErrNoImage = errors.New("the image does not exist")

// systemImages is where Talos looks for an installer.
func systemImages() *common.ContainerdInstance {
	return &common.ContainerdInstance{Driver: common.ContainerDriver_CRI, Namespace: common.ContainerdNamespace_NS_SYSTEM}
}

func (c *Client) forTransfer() *apid.Conn {
	return c.conn.Patient(1 + int(transferTimeout/c.conn.Timeout()))
}

// InstallsSeparately reports whether the node takes Install and then Reboot, as from Talos 1.13 on, rather than Upgrade.
func (c *Client) InstallsSeparately(ctx context.Context) (bool, error) {
	return c.runsMinorAtLeast(ctx, 13)
}

// PullInstaller has the node fetch an installer image. It returns the name to
// install it by, which from Talos 1.13 on is pinned to its digest.
func (c *Client) PullInstaller(ctx context.Context, image string) (pinned string, err error) {
	return c.pull(ctx, image, systemImages())
}

// PullImage has the node fetch an image for Kubernetes.
func (c *Client) PullImage(ctx context.Context, image string) error {
	_, err := c.pull(ctx, image, &common.ContainerdInstance{Driver: common.ContainerDriver_CRI, Namespace: common.ContainerdNamespace_NS_CRI})
	return err
}

func (c *Client) pull(ctx context.Context, image string, store *common.ContainerdInstance) (name string, err error) {
	modern, err := c.InstallsSeparately(ctx)
	if err != nil {
		return "", err
	}

	if modern {
		name, err = apid.Call(ctx, c.forTransfer(), func(ctx context.Context, channel grpc.ClientConnInterface) (string, error) {
			return streamPull(ctx, channel, &machineapi.ImageServicePullRequest{Containerd: store, ImageRef: image})
		})
	} else {
		name = image
		//nolint:staticcheck // Nodes before 1.13 have no other.
		_, err = ask(ctx, c.forTransfer(), machineapi.MachineServiceClient.ImagePull, &machineapi.ImagePullRequest{Namespace: store.GetNamespace(), Reference: image})
	}

	switch {
	case apid.IsNotFound(err):
		return "", fmt.Errorf("pull %s: %w", image, ErrNoImage)
	case err != nil:
		return "", fmt.Errorf("pull %s: %w", image, err)
	default:
		return name, nil
	}
}

func streamPull(ctx context.Context, channel grpc.ClientConnInterface, request *machineapi.ImageServicePullRequest) (name string, err error) {
	stream, err := machineapi.NewImageServiceClient(channel).Pull(ctx, request)
	if err != nil {
		return "", err
	}
	for {
		switch reply, err := stream.Recv(); {
		case errors.Is(err, io.EOF) && name == "":
			return "", errors.New("the pull ended without naming the image")
		case errors.Is(err, io.EOF):
			return name, nil
		case err != nil:
			return "", err
		case reply.GetName() != "":
			name = reply.GetName()
		}
	}
}

// ErrInstalling means that the node is busy with another installation.
var ErrInstalling = errors.New("another installation is in progress")

// Install writes a pulled image to the node's other boot entry, and passes each line of the installer's
// to say. It checks, drains and reboots nothing. Only an exit code of zero is a success.
// Look at Installs first: a second one in a boot overwrites the running entry.
func (c *Client) Install(ctx context.Context, image string, say func(string)) error {
	request := &machineapi.LifecycleServiceUpgradeRequest{Containerd: systemImages(), Source: &machineapi.InstallArtifactsSource{ImageName: image}}

	var lost bool
	output := installerOutput{say: say}
	code, err := apid.Call(ctx, c.forTransfer(), func(ctx context.Context, channel grpc.ClientConnInterface) (int32, error) {
		stream, err := machineapi.NewLifecycleServiceClient(channel).Upgrade(ctx, request, grpc.MaxRetryRPCBufferSize(0))
		if err != nil {
			return 0, err
		}
		for {
			reply, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return 0, errors.New("the installer ended without an exit code")
			} else if err != nil {
				// Internal is the node's own word that the installer could not be run.
				lost = inconclusive(err) && status.Code(err) != codes.Internal
				return 0, err
			}
			if exit, ended := reply.GetProgress().GetResponse().(*machineapi.LifecycleServiceInstallProgress_ExitCode); ended {
				return exit.ExitCode, nil
			}
			output.add(reply.GetProgress().GetMessage())
		}
	})
	output.endLine()

	switch {
	case lost:
		return lostReplyError{err}
	case err != nil && says(err, "already in progress"):
		return fmt.Errorf("%s: %w", c.conn, ErrInstalling)
	case err != nil:
		return err
	case code != 0:
		return apid.Errorf(apid.Other, nil, "the installer on %s ended with exit code %d, and its last words were %q", c.conn, code, output.last)
	default:
		return nil
	}
}

// Upgrade is the only way before Talos 1.13, and the only one that passes the config's kernel arguments to the installer.
// The node checks etcd and answers; then it drains itself, installs and reboots.
// It may come back on its old version, so only its version afterwards proves the upgrade.
func (c *Client) Upgrade(ctx context.Context, image string) error {
	return c.upgrade(ctx, image, false)
}

// UpgradeUndrained is Upgrade for a node that keeps its pods: it reboots, installs early in that boot, and reboots again.
func (c *Client) UpgradeUndrained(ctx context.Context, image string) error {
	return c.upgrade(ctx, image, true)
}

func (c *Client) upgrade(ctx context.Context, image string, stage bool) error {
	// Force skips the node's check of etcd, and in some releases so does Preserve. From Talos 1.8 on, data is kept without either.
	//nolint:staticcheck // Nodes before 1.13 have no other.
	return change(ctx, c.forTransfer(), machineapi.MachineServiceClient.Upgrade, &machineapi.UpgradeRequest{Image: image, Stage: stage})
}

// Rollback switches the node to its other boot entry and reboots it, so a second one switches back.
// It does not drain the node or check quorum.
func (c *Client) Rollback(ctx context.Context) error {
	return change(ctx, c.conn.Patient(etcdPatience), machineapi.MachineServiceClient.Rollback, &machineapi.RollbackRequest{})
}
