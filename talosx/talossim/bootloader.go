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
	signed     bool // for secure boot
}

// bootloader has the entry beside the one that is running.
type bootloader struct {
	other      *system // nil until the first upgrade
	bootsOther bool
}

// runInstaller writes an image to the other boot entry, and makes that the default.
func (n *Node) runInstaller(image string) error {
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
	next.platform = cmp.Or(next.platform, n.platform)
	n.bootloader = bootloader{other: &next, bootsOther: true}

	return nil
}

// bootDefaultEntry falls back to the entry that ran last if the other does not start.
func (n *Node) bootDefaultEntry() {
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
