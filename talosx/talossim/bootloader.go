package talossim

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
)

// system is an installed Talos: what one boot entry starts.
type system struct {
	release    release
	schematic  string
	extensions []Extension
	platform   string
	signed     bool     // for secure boot
	factory    string   // its host, if it is from one
	kernelArgs []string // besides the usual ones
}

// bootloader has the entry beside the one that is running.
type bootloader struct {
	other      *system // nil until the first upgrade
	bootsOther bool
	rewritten  *system // what the running entry holds by now, if that is something else
	refused    bool    // by the firmware, so that no entry starts
}

// runInstaller writes an image to the entry that is not the default, and makes it that. The second time
// in one boot, this is the entry that is running.
func (n *Node) runInstaller(image string, passesKernelArgs bool) error {
	next, ok := n.fleet.systemIn(image)
	if !ok {
		return errors.New(`exec: "/bin/installer": no such file or directory`)
	}
	if n.fault.InstallerExitCode != 0 {
		return errors.New("failed to install bootloader: input/output error")
	}
	if err := next.release.checkUpgradeFrom(n.release); err != nil {
		return fmt.Errorf("pre-flight checks failed: %w", err)
	}
	// Made now if it is not yet, so that it goes on naming the first image.
	cfg, err := n.runningConfig()
	if err == nil {
		err = next.release.checkKnows(cfg)
	}
	if err != nil {
		return fmt.Errorf("error loading machine configuration: %w", err)
	}
	next.platform, next.kernelArgs = cmp.Or(next.platform, n.platform), n.kernelArgsFor(cfg, passesKernelArgs)
	if n.bootsOther {
		n.fleet.violate("both boot entries of %s were overwritten, by a second install in one boot", n.label())
		n.rewritten = &next
	} else {
		n.other = &next
	}
	n.bootsOther = !n.bootsOther
	if next.signed { // it brings its own boot loader
		n.refused = !n.trustsSignature(next)
	}

	return nil
}

// trustsSignature is the firmware's view. Each factory signs with keys of its own.
func (n *Node) trustsSignature(s system) bool {
	return !n.secureBoot || (s.signed && s.factory == n.firstFactory)
}

// bootDefaultEntry falls back to the entry that ran last if the other does not start.
func (n *Node) bootDefaultEntry() {
	if n.rewritten != nil {
		n.system, n.rewritten = *n.rewritten, nil
	}
	if n.bootsOther && !n.fault.ReturnsOnOldVersion && (n.other.signed || !n.secureBoot) {
		n.system, *n.other = *n.other, n.system
	}
	n.bootsOther = false
}

// Rollback overrides whatever the node is busy with.
func (machineService) Rollback(ctx context.Context, _ *machine.RollbackRequest) (*machine.RollbackResponse, error) {
	err := mutate(ctx, func(n *Node) (effect, error) {
		switch {
		case n.other == nil && n.secureBoot:
			return effect{}, errors.New("previous UKI not found")
		case n.other == nil:
			return effect{}, errors.New(`cannot rollback to "", label does not exist`)
		}
		n.bootsOther = !n.bootsOther
		target := n.release
		if n.bootsOther {
			target = n.other.release
		}

		return effect{detail: target.tag, then: n.beginReboot()}, nil
	})

	return &machine.RollbackResponse{Messages: []*machine.Rollback{{}}}, err
}
