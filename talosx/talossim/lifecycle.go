package talossim

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// pacesInstalling is how long an installer runs.
const pacesInstalling = 3

// lifecycleService is the upgrade API from Talos 1.13 on. It only installs: it checks no etcd, drains nothing and does not reboot.
type lifecycleService struct {
	machine.UnimplementedLifecycleServiceServer
}

type upgradeStream = grpc.ServerStreamingServer[machine.LifecycleServiceUpgradeResponse]

// installerRun is one installer, which goes on to its end whatever becomes of its caller.
type installerRun struct {
	node    *Node
	stream  upgradeStream
	running func() bool // false once the node has gone down
	image   string      // as it was pulled
	version string
	unheard bool // its caller has gone
}

func (lifecycleService) Upgrade(req *machine.LifecycleServiceUpgradeRequest, stream upgradeStream) error {
	ctx := stream.Context()
	if err := checkServes(ctx, machine.LifecycleService_ServiceDesc.ServiceName); err != nil {
		return err
	}
	n := callOf(ctx).node
	run := &installerRun{node: n, stream: stream}
	var refusal error
	if n.fleet.apply(func() { refusal = run.start(req) }); refusal != nil {
		return refusal
	}
	defer n.fleet.apply(run.end)

	host := answer(ctx, func(n *Node) string { return n.release.tag })
	run.print("running Talos installer " + run.version)
	run.print("running pre-flight checks", "host Talos version: "+host, "all pre-flight checks successful")
	if err := run.wait(); err != nil {
		return err
	}
	exitCode, err := run.install(ctx)
	if err != nil {
		return err
	}

	return stream.Send(&machine.LifecycleServiceUpgradeResponse{Progress: &machine.LifecycleServiceInstallProgress{
		Response: &machine.LifecycleServiceInstallProgress_ExitCode{ExitCode: exitCode},
	}})
}

// start logs the upgrade before it looks for the image, so the log alone does not show that an installer runs.
func (r *installerRun) start(req *machine.LifecycleServiceUpgradeRequest) error {
	n, name := r.node, req.GetSource().GetImageName()
	switch {
	case n.installer != nil:
		return status.Error(codes.FailedPrecondition, "another installation/upgrade is already in progress")
	case !n.installed:
		return status.Error(codes.FailedPrecondition, "machine is not installed")
	case name == "":
		return status.Error(codes.InvalidArgument, "installer image name is required")
	}
	n.logUpgradeStart(name)
	store, err := storeOf(req.GetContainerd().GetDriver(), req.GetContainerd().GetNamespace())
	if err != nil {
		return status.Errorf(codes.Internal, "upgrade failed: %v", err)
	}
	if r.image = n.images[storedImage{store, name}]; r.image == "" {
		return status.Errorf(codes.Internal, "upgrade failed: installer image %[1]q not found in containerd store: image %[1]q: not found", name)
	}
	next, _ := n.fleet.systemIn(r.image)
	n.installer, r.running, r.version = r, n.thisBoot(), next.release.tag

	return nil
}

func (r *installerRun) end() {
	if r.node.installer == r {
		r.node.installer = nil
	}
}

func (r *installerRun) wait() error {
	n := r.node
	select {
	case <-time.After(pacesInstalling * n.fleet.pace):
	case <-n.fleet.done:
		return status.Error(codes.Unavailable, errClosed.Error())
	}

	return n.waitFor(context.Background(), func() bool { return !n.fault.HoldsInstaller || !r.running() })
}

func (r *installerRun) install(ctx context.Context) (exitCode int32, err error) {
	var failure error
	if err := mutate(ctx, func(n *Node) (effect, error) {
		if failure = n.runInstaller(r.image, false); failure != nil {
			exitCode = cmp.Or(n.fault.InstallerExitCode, 1)

			return effect{}, nil
		}

		return effect{detail: r.image}, nil
	}); err != nil {
		return 0, err
	}
	if failure != nil {
		r.send("Error: " + failure.Error() + "\n")
	} else {
		r.print("installation of " + r.version + " complete")
	}
	r.node.fleet.apply(func() {
		if r.running() {
			r.node.logUpgradeEnd(exitCode)
		}
		r.end()
	})

	return exitCode, nil
}

// print sends dated lines as one piece.
func (r *installerRun) print(lines ...string) {
	var piece strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&piece, "%s %s\n", time.Now().UTC().Format("2006/01/02 15:04:05"), line)
	}
	r.send(piece.String())
}

// send gives up on the output, also in the log, at the first piece that the caller does not take.
func (r *installerRun) send(piece string) {
	if r.unheard {
		return
	}
	r.node.fleet.apply(func() { r.node.logLifecycle(levelInfo, "upgrade progress", fmt.Sprintf(`"message": %q`, piece)) })
	r.unheard = r.stream.Send(&machine.LifecycleServiceUpgradeResponse{Progress: &machine.LifecycleServiceInstallProgress{
		Response: &machine.LifecycleServiceInstallProgress_Message{Message: piece},
	}}) != nil
}

// The lines of an upgrade are those of internal/app/lifecycle/lifecycle.go in Talos v1.13.9 and v1.14.0-rc.1.
func (n *Node) logUpgradeStart(image string) {
	disk := "/dev/" + n.systemDisk().Name
	if n.release.minor >= minorStructuredUpgradeLog {
		n.logLifecycle(levelInfo, "starting upgrade", fmt.Sprintf(`"installer_image": %q, "disk": %q`, image, disk))
	} else {
		n.logMachined(fmt.Sprintf("starting upgrade: installer_image=%s, disk=%s", image, disk))
	}
}

func (n *Node) logUpgradeEnd(exitCode int32) {
	switch structured, field := n.release.minor >= minorStructuredUpgradeLog, fmt.Sprintf(`"exit_code": %d`, exitCode); {
	case structured && exitCode == 0:
		n.logLifecycle(levelInfo, "upgrade completed", field)
	case structured:
		n.logLifecycle(levelWarn, "upgrade failed", field)
	case exitCode == 0:
		n.logMachined("upgrade completed successfully: exit_code=0")
	default:
		n.logMachined(fmt.Sprintf("upgrade failed: exit_code=%d", exitCode))
	}
}

func (n *Node) logLifecycle(level, message, fields string) {
	now := time.Now().UTC()
	n.appendLog("machined", fmt.Sprintf(`%s %s %s %s {"service": "lifecycle", %s}`, now.Format(serviceLogTime), now.Format(zapTime), level, message, fields))
}

// servicePIDs has only the installer's, which is there for as long as it runs.
func servicePIDs(n *Node) []resource.Resource {
	if n.installer == nil {
		return nil
	}

	return one(runtime.NewServicePID("installer"), runtime.ServicePIDSpec{PID: 4211})
}
