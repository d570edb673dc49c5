package talossim

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// lifecycleService is the upgrade API from Talos 1.13 on. It only installs: it checks no etcd, drains nothing and does not reboot.
type lifecycleService struct {
	machine.UnimplementedLifecycleServiceServer
}

type upgradeStream = grpc.ServerStreamingServer[machine.LifecycleServiceUpgradeResponse]

func (lifecycleService) Upgrade(req *machine.LifecycleServiceUpgradeRequest, stream upgradeStream) error {
	ctx := stream.Context()
	if err := checkServes(ctx, machine.LifecycleService_ServiceDesc.ServiceName); err != nil {
		return err
	}
	n := callOf(ctx).node
	if !n.installing.TryLock() {
		return status.Error(codes.FailedPrecondition, "another installation/upgrade is already in progress")
	}
	defer n.installing.Unlock()

	image, err := pulledInstaller(ctx, req)
	if err != nil {
		return err
	}
	// These lines are worded as in Talos's source: no recording has them.
	n.AppendLog("machined", fmt.Sprintf(`INFO starting upgrade {"installer_image": %q}`, req.GetSource().GetImageName()))
	if err := sendLine(stream, "running Talos installer"); err != nil {
		return err
	}
	select {
	case <-time.After(n.fleet.pace):
	case <-ctx.Done(): // the installer is killed with its caller
		return status.FromContextError(ctx.Err()).Err()
	}

	lastLine, exitCode := "installation complete", int32(0)
	if err := mutate(ctx, func(n *Node) (effect, error) {
		if err := n.runInstaller(image); err != nil {
			lastLine, exitCode = "Error: "+err.Error(), cmp.Or(n.fault.InstallerExitCode, 1)

			return effect{}, nil
		}

		return effect{detail: image}, nil
	}); err != nil {
		return err
	}
	outcome := "INFO upgrade completed successfully"
	if exitCode != 0 {
		outcome = "ERROR upgrade failed"
	}
	n.AppendLog("machined", fmt.Sprintf(`%s {"exit_code": %d}`, outcome, exitCode))
	if err := sendLine(stream, lastLine); err != nil {
		return err
	}

	return stream.Send(&machine.LifecycleServiceUpgradeResponse{Progress: &machine.LifecycleServiceInstallProgress{
		Response: &machine.LifecycleServiceInstallProgress_ExitCode{ExitCode: exitCode},
	}})
}

// pulledInstaller is the name by which the requested image was pulled.
func pulledInstaller(ctx context.Context, req *machine.LifecycleServiceUpgradeRequest) (string, error) {
	name := req.GetSource().GetImageName()
	if name == "" {
		return "", status.Error(codes.InvalidArgument, "installer image name is required")
	}
	store, err := storeOf(req.GetContainerd().GetDriver(), req.GetContainerd().GetNamespace())
	if err != nil {
		return "", status.Errorf(codes.Internal, "upgrade failed: %v", err)
	}
	image := answer(ctx, func(n *Node) string { return n.images[storedImage{store, name}] })
	if image == "" {
		return "", status.Errorf(codes.Internal, "upgrade failed: installer image %[1]q not found in containerd store: image %[1]q: not found", name)
	}

	return image, nil
}

func sendLine(stream upgradeStream, line string) error {
	return stream.Send(&machine.LifecycleServiceUpgradeResponse{Progress: &machine.LifecycleServiceInstallProgress{
		Response: &machine.LifecycleServiceInstallProgress_Message{Message: line + "\n"},
	}})
}
