package talossim

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	modeReboot   = machine.ApplyConfigurationRequest_REBOOT // it is the zero value, which clients send by mistake
	modeAuto     = machine.ApplyConfigurationRequest_AUTO
	modeNoReboot = machine.ApplyConfigurationRequest_NO_REBOOT
	modeStaged   = machine.ApplyConfigurationRequest_STAGED
	modeTry      = machine.ApplyConfigurationRequest_TRY

	notImmediate = "this config change can't be applied in immediate mode\ndiff:\n"
)

var modeSentences = map[machine.ApplyConfigurationRequest_Mode]string{
	modeReboot:   "Applied configuration with a reboot",
	modeNoReboot: "Applied configuration without a reboot",
	modeTry:      "Applied configuration without a reboot",
	modeStaged:   "Staged configuration to be applied after the next reboot",
}

// application is one ApplyConfiguration call on its way through a node.
type application struct {
	node          *Node
	request       *machine.ApplyConfigurationRequest
	reply         *machine.ApplyConfiguration
	before, after *machineConfig
	// why is the reason for a reboot that the node chose.
	why string
}

func (machineService) ApplyConfiguration(ctx context.Context, req *machine.ApplyConfigurationRequest) (*machine.ApplyConfigurationResponse, error) {
	reply := &machine.ApplyConfiguration{Mode: req.GetMode()}
	err := mutate(ctx, func(n *Node) (effect, error) {
		a := &application{node: n, request: req, reply: reply}
		for _, check := range []func() error{a.checkMode, a.load, a.resolveMode} {
			if err := check(); err != nil {
				return effect{}, err
			}
		}
		if req.GetDryRun() {
			return effect{}, a.summarize()
		}

		return a.carryOut(), nil
	})

	return &machine.ApplyConfigurationResponse{Messages: []*machine.ApplyConfiguration{reply}}, err
}

func (a *application) oldMaintenance() bool {
	return a.node.cluster == nil && a.node.release.minor < minorUnifiedAPI
}

func (a *application) checkMode() error {
	n, mode := a.node, a.request.GetMode()
	if mode != modeTry {
		n.cancelRevert() // even in a dry run, or for a configuration that is then refused
	}
	switch {
	case mode != modeAuto && modeSentences[mode] == "":
		return status.Errorf(codes.InvalidArgument, "incorrect mode '%s' specified for the apply config call", mode)
	case mode == modeReboot && n.release.minor >= minorNeverReboots:
		return status.Error(codes.Unimplemented, "the REBOOT mode is not supported, use AUTO or NO_REBOOT instead")
	case a.oldMaintenance() && (mode == modeNoReboot || mode == modeStaged):
		return status.Errorf(codes.Unimplemented, "apply configuration --mode='%s' is not supported in maintenance mode", mode)
	case n.busy() && (n.cluster == nil || n.rebootsToApply):
		return status.Error(codes.FailedPrecondition,
			"configuration was already applied and node is rebooting, cannot apply more configuration changes until next reboot")
	default:
		return nil
	}
}

func (a *application) load() (err error) {
	n := a.node
	if a.after, err = loadConfig(a.request.GetData(), n.release); err != nil {
		if a.oldMaintenance() {
			return fmt.Errorf("failed to parse config: %w", err)
		}

		return status.Error(codes.InvalidArgument, err.Error())
	}
	if n.cluster != nil && a.after.RawV1Alpha1() == nil {
		return status.Error(codes.InvalidArgument,
			"the applied machine configuration doesn't contain v1alpha1 config, did you mean to patch the machine config instead?")
	}
	if a.reply.Warnings, err = n.validate(a.after); err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	a.before, err = n.runningConfig()

	return err
}

func (a *application) resolveMode() error {
	n, asked := a.node, a.request.GetMode()
	if asked == modeAuto || (asked == modeReboot && n.cluster == nil) {
		a.reply.Mode = modeNoReboot
	}
	if n.cluster == nil || n.release.minor >= minorNeverReboots || asked == modeReboot || asked == modeStaged {
		return nil
	}
	if reboot, err := needsReboot(a.before, a.after); err != nil || !reboot {
		return err
	}
	diff, err := diffConfigs(a.before, a.after)
	if err != nil {
		return err
	}
	if asked != modeAuto {
		return status.Error(codes.InvalidArgument, notImmediate+diff)
	}
	a.reply.Mode, a.why = modeReboot, ": "+notImmediate+diff

	return nil
}

func (a *application) summarize() error {
	a.reply.Warnings = nil
	if a.oldMaintenance() {
		a.reply.ModeDetails = "Dry run summary:\nNode is running in maintenance mode and does not have a config yet."

		return nil
	}
	diff, err := diffConfigs(a.before, a.after)
	a.reply.ModeDetails = fmt.Sprintf("Dry run summary:\n%s (skipped in dry-run).\nConfig diff:\n\n%s",
		modeSentences[a.reply.GetMode()], cmp.Or(diff, "No changes."))

	return err
}

func (a *application) carryOut() effect {
	n, mode := a.node, a.reply.GetMode()
	a.reply.ModeDetails = modeSentences[mode] + a.why
	done := effect{detail: mode.String()}
	switch {
	case n.cluster == nil && a.after.RawV1Alpha1() == nil:
		n.hostname = cmp.Or(a.after.hostname(), n.dhcpName)
	case n.cluster == nil && mode == modeStaged: // there is nowhere to save it yet
	case n.cluster == nil:
		n.stopping = runtime.MachineStageInstalling
		if n.installed {
			n.stopping = runtime.MachineStageBooting
		}
		done.then = n.provisionSteps(a.after)
	case mode == modeTry:
		a.try()
	default:
		n.saved, n.savedSinceBoot, n.savedWrite = a.after, true, n.savedWrite.next()
		if mode == modeNoReboot {
			n.adopt(a.after)
		}
		if mode == modeReboot && !n.busy() {
			n.rebootsToApply, done.then = true, n.beginReboot()
		}
	}

	return done
}

// try saves nothing, and goes back after a time of the caller's, whatever the fleet's pace. A trial that
// follows another goes back to that one.
func (a *application) try() {
	n, timeout := a.node, constants.ConfigTryTimeout
	if asked := a.request.GetTryModeTimeout(); asked != nil {
		timeout = asked.AsDuration()
	}
	a.reply.ModeDetails += fmt.Sprintf("\nThe config is applied in 'try' mode and will be automatically reverted back in %s", timeout)
	n.saved = cmp.Or(n.saved, a.before)
	n.cancelRevert()
	n.adopt(a.after)
	n.onTrial = true
	attempt := n.tries
	time.AfterFunc(timeout, func() {
		n.fleet.apply(func() {
			if n.tries == attempt && n.cluster != nil {
				n.transition(func() {
					n.onTrial = false
					n.logMachined("rolling back the configuration")
					n.adopt(a.before)
				})
			}
		})
	})
}

// cancelRevert leaves a tried configuration in force until the next boot.
func (n *Node) cancelRevert() {
	n.tries++
	n.onTrial = false
}
