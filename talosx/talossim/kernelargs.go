package talossim

import (
	"slices"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
)

// preservedKernelArgs are those that an upgrade takes over from the running kernel.
var preservedKernelArgs = []string{
	constants.KernelParamSideroLink, constants.KernelParamEventsSink, constants.KernelParamLoggingKernel, constants.KernelParamEquinixMetalEvents,
	constants.KernelParamAuditdDisabled, constants.KernelParamDashboardDisabled, constants.KernelParamNetIfnames,
	constants.KernelParamEnforceModuleSigVerify,
}

// kernelArgsFor is what an installer adds to the command line. Only GRUB can take any, and only if it does not use the image's.
func (n *Node) kernelArgsFor(cfg *machineConfig, passesConfigured bool) []string {
	install := cfg.Machine().Install()
	if n.uki || install.GrubUseUKICmdline() {
		return nil
	}
	var args []string
	if passesConfigured {
		args = slices.Clone(install.ExtraKernelArgs())
	}
	for _, arg := range n.kernelArgs {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains(preservedKernelArgs, name) && !slices.Contains(args, arg) {
			args = append(args, arg)
		}
	}

	return args
}

func (n *Node) cmdline() string {
	return strings.Join(append([]string{"talos.platform=" + n.platform, "console=tty0", "init_on_alloc=1", "slab_nomerge", "pti=on"}, n.kernelArgs...), " ")
}

func kernelCmdlines(n *Node) []resource.Resource {
	return one(runtime.NewKernelCmdline(), runtime.KernelCmdlineSpec{Cmdline: n.cmdline()})
}
