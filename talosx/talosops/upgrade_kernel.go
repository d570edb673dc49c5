package talosops

import (
	"context"
	"fmt"
	"strings"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc"

	"talos-manager/talosx/internal/apid"
)

const maxCmdlineBytes = 16 << 10

// Kernel is how a node's kernel was started.
type Kernel struct {
	// Args may hold secrets, such as a join token.
	Args []string
	// FromUKI means that the arguments are part of the image, so that no installer can add any.
	FromUKI bool
}

// Kernel reads the running kernel's arguments.
func (c *Client) Kernel(ctx context.Context) (Kernel, error) {
	cmdline, err := apid.Call(ctx, c.conn, func(ctx context.Context, channel grpc.ClientConnInterface) ([]byte, error) {
		stream, err := machineapi.NewMachineServiceClient(channel).Read(ctx, &machineapi.ReadRequest{Path: "/proc/cmdline"})
		if err != nil {
			return nil, err
		}
		return apid.ReadAll(stream.Recv, maxCmdlineBytes)
	})
	if err != nil {
		return Kernel{}, fmt.Errorf("read the kernel's arguments: %w", err)
	}

	security, err := apid.Get[*runtime.SecurityState](ctx, c.conn, runtime.NamespaceName, runtime.SecurityStateType, runtime.SecurityStateID)
	if err != nil {
		return Kernel{}, fmt.Errorf("read how the kernel was booted: %w", err)
	}
	return Kernel{Args: strings.Fields(string(cmdline)), FromUKI: security.TypedSpec().BootedWithUKI || security.TypedSpec().SecureBoot}, nil
}
