package talossim

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/siderolabs/talos/pkg/machinery/config/types/block/blockhelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
)

// provisionSteps take a node out of maintenance mode. One that has Talos on a disk goes on booting,
// whatever the configuration says about installing.
func (n *Node) provisionSteps(cfg *machineConfig) []step {
	return []step{
		{do: n.powerOff},
		{do: func() {
			if n.installed {
				n.bootsContinued++
			} else if !n.install(cfg) {
				n.powerOn()

				return
			}
			n.config = cfg
			if n.nextLease.IsValid() && n.fleet.checkVacant(n.nextLease) == nil {
				n.moveTo(n.nextLease)
			}
			n.powerOn()
		}},
	}
}

// install reports whether Talos is on the disk now.
func (n *Node) install(cfg *machineConfig) bool {
	path, err := n.selectDisk(cfg)
	disk, found := n.findDisk(path)
	image := cmp.Or(cfg.Machine().Install().Image(), "installer:"+n.release.tag)
	installed, ok := n.fleet.systemIn(image)
	if err != nil || !found || disk.Readonly || disk.CDROM || !ok || !n.fleet.publishes(image) || installed.release.checkKnows(cfg) != nil {
		return false
	}
	installed.platform = cmp.Or(installed.platform, n.platform)
	n.installed, n.installedOn, n.strayEtcdData = true, deviceName(disk.DevPath), false
	n.system, n.bootloader = installed, bootloader{}

	return true
}

// selectDisk is the path of the install disk. Only a selector is checked against the machine.
func (n *Node) selectDisk(cfg *machineConfig) (string, error) {
	install := cfg.Machine().Install()
	selector, err := install.DiskMatchExpression()
	if err != nil || selector == nil {
		return install.Disk(), err
	}
	ctx, present := context.Background(), state.WrapCore(inmem.NewState(block.NamespaceName))
	for _, disk := range disks(n) {
		if err := present.Create(ctx, disk); err != nil {
			return "", err
		}
	}
	matches, err := blockhelpers.MatchDisks(ctx, present, selector)
	if err != nil {
		return "", err
	}
	if len(matches) == 0 {
		return "", fmt.Errorf("no disks matched the expression: %s", selector)
	}

	return matches[0].TypedSpec().DevPath, nil
}

func (n *Node) findDisk(path string) (block.DiskSpec, bool) {
	for _, d := range n.blockDevices() {
		if d.DevPath == path || slices.Contains(d.Symlinks, path) {
			return d, true
		}
	}

	return block.DiskSpec{}, false
}

// systemDisk is the one that Talos was installed on, or else the first.
func (n *Node) systemDisk() Disk {
	return n.hardware.disks[max(0, slices.IndexFunc(n.hardware.disks, func(d Disk) bool { return d.Name == n.installedOn }))]
}
