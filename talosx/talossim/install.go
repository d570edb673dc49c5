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

// pullAttempts is how often a first install tries for an image that its registry lacks.
const pullAttempts = 5

// provisionSteps take a node out of maintenance mode. One that has Talos on a disk goes on booting,
// whatever the configuration says about installing.
func (n *Node) provisionSteps(cfg *machineConfig) []step {
	if n.installed {
		return []step{{do: n.powerOff}, {do: func() {
			n.bootsContinued++
			n.bootInto(cfg)
		}}}
	}

	return []step{{do: func() { n.leaveMaintenance(cfg) }}, n.installStep(cfg, 1)}
}

// leaveMaintenance closes the API. With a static hostname the node can get its certificate before it has a disk,
// and then serves its cluster's clients while it installs.
func (n *Node) leaveMaintenance(cfg *machineConfig) {
	n.phase = phaseOff
	if cfg.hostname() == "" {
		return
	}
	n.config, n.hostname = cfg, cfg.hostname()
	n.takeAddresses(cfg)
	serve := func() {
		c := n.fleet.clusterOf(cfg)
		if c == nil {
			c, _ = n.fleet.clusterFrom(cfg, n.release) // with keys that do not load, it serves nothing
		}
		if c != nil {
			n.installsFor, n.phase = c, phaseUp
		}
	}
	if n.canStartAPI() {
		serve()

		return
	}
	sequence := n.sequences
	n.meanwhile(func() bool { return n.sequences == sequence && n.busy() }, step{when: n.canStartAPI, do: serve})
}

func (n *Node) installStep(cfg *machineConfig, attempt int) step {
	image := cmp.Or(cfg.Machine().Install().Image(), "installer:"+n.release.tag)

	return step{paces: pacesInstalling, when: func() bool { return !n.fault.HoldsInstaller }, do: func() {
		if !n.fleet.publishes(image) && attempt < pullAttempts {
			n.run(n.installStep(cfg, attempt+1))

			return
		}
		n.powerOff()
		n.run(step{do: func() {
			if n.install(cfg, image) {
				n.bootInto(cfg)

				return
			}
			n.forgetConfig()
			n.powerOn()
		}})
	}}
}

func (n *Node) bootInto(cfg *machineConfig) {
	n.config = cfg
	if n.nextLease.IsValid() && !n.lease.IsValid() && n.fleet.checkVacant(n.nextLease) == nil {
		n.moveTo(n.nextLease)
	}
	n.powerOn()
}

// authority is the cluster whose certificates the node shows and demands, or nil in maintenance.
func (n *Node) authority() *Cluster { return cmp.Or(n.cluster, n.installsFor) }

// install reports whether Talos is on the disk now.
func (n *Node) install(cfg *machineConfig, image string) bool {
	path, err := n.selectDisk(cfg)
	disk, found := n.findDisk(path)
	installed, ok := n.fleet.systemIn(image)
	if err != nil || !found || disk.Readonly || disk.CDROM || !ok || !n.fleet.publishes(image) || installed.release.checkKnows(cfg) != nil {
		return false
	}
	installed.platform, installed.kernelArgs = cmp.Or(installed.platform, n.platform), n.kernelArgsFor(cfg, true)
	n.installed, n.installedOn, n.strayEtcdData = true, deviceName(disk.DevPath), false
	n.system, n.bootloader = installed, bootloader{refused: !n.trustsSignature(installed)}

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
