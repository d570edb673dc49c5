package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
)

func disksOf(snapshot *talosx.Snapshot) []talosx.Disk {
	if snapshot == nil || snapshot.Disks.Data == nil {
		return nil
	}

	return snapshot.Disks.Data.Disks
}

func findDisk(disks []talosx.Disk, matches func(talosx.Disk) bool) (talosx.Disk, bool) {
	if i := slices.IndexFunc(disks, matches); i >= 0 {
		return disks[i], true
	}

	return talosx.Disk{}, false
}

func isSystem(disk talosx.Disk) bool { return disk.System }

func isUSB(disk talosx.Disk) bool { return strings.EqualFold(disk.Transport, "usb") }

func isUnwritable(disk talosx.Disk) bool { return disk.ReadOnly || disk.CDROM }

// diskID identifies a disk even if the kernel names it differently after a reboot. It may be empty.
func diskID(disk talosx.Disk) string { return cmp.Or(disk.WWID, disk.Serial) }

func describeDisk(disk talosx.Disk) string {
	facts := []string{cmp.Or(disk.Model, "unknown model"), humanize.Bytes(disk.Size), "serial " + cmp.Or(disk.Serial, "unknown")}

	for _, trait := range []struct {
		has  bool
		name string
	}{{isUSB(disk), "USB"}, {disk.CDROM, "optical"}, {disk.ReadOnly, "read-only"}, {disk.System, "holds Talos"}} {
		if trait.has {
			facts = append(facts, trait.name)
		}
	}

	return disk.Path + " (" + strings.Join(facts, ", ") + ")"
}

// disk is the one to install on, once that is chosen.
func (n *newNode) disk() (talosx.Disk, bool) {
	return findDisk(disksOf(n.host.Snapshot), func(disk talosx.Disk) bool { return disk.Path == n.node.Disk })
}

// chooseDisk sets the node's disk, or asks for one and returns false.
func (n *newNode) chooseDisk(plan *intent.Plan) bool {
	disks := disksOf(n.host.Snapshot)
	writable := slices.DeleteFunc(slices.Clone(disks), isUnwritable)
	suitable := slices.DeleteFunc(slices.Clone(writable), isUSB)
	paths, err := n.devices.DisksNamed(n.InstallDisk)

	// A selector may also match the CD that the machine booted from.
	named := slices.DeleteFunc(slices.Clone(disks), func(disk talosx.Disk) bool { return !slices.Contains(paths, disk.Path) })
	usable := slices.DeleteFunc(slices.Clone(named), isUnwritable)

	var question string

	switch {
	case len(disks) == 0:
		question = "reports no disk to install on."
	case n.InstallDisk != "" && err != nil:
		question = fmt.Sprintf("has no disk %s: %v. Choose the one to install on.", n.InstallDisk, err)
	case n.InstallDisk != "" && len(named) == 0:
		question = fmt.Sprintf("has no disk %s. Choose the one to install on.", n.InstallDisk)
	case n.InstallDisk != "" && len(usable) == 0:
		question = fmt.Sprintf("cannot write to %s. Choose another disk.", describeDisk(named[0]))
	case n.InstallDisk != "" && len(usable) > 1:
		question = fmt.Sprintf("has %d disks that fit %s. Choose the one to install on: it will be erased.", len(usable), n.InstallDisk)
	case n.InstallDisk != "":
		n.node.Disk = usable[0].Path
	case len(suitable) == 1:
		n.node.Disk = suitable[0].Path
	case len(suitable) == 0:
		question = "has only USB, optical or read-only media, which are never chosen for you. Name the disk to install on, or add one."
	default:
		question = "has several disks. Choose the one to install on: it will be erased."
	}

	if question == "" {
		n.warnOfDisk(plan)

		return true
	}

	blocker := intent.Blocker{Code: intent.NeedsParam, Message: n.node.Label() + " " + question, Param: "install_disk", Machine: n.node.Machine}
	for _, disk := range writable {
		blocker.Choices = append(blocker.Choices, intent.Choice{Value: disk.Path, Label: describeDisk(disk)})
	}

	plan.Raise(blocker)

	return false
}

func (n *newNode) warnOfDisk(plan *intent.Plan) {
	if disk, _ := n.disk(); isUSB(disk) {
		plan.WarnAs(intent.InstallDisk, "%s will be installed on a USB disk: %s.", n.node.Label(), describeDisk(disk))
	}

	if system, installed := findDisk(disksOf(n.host.Snapshot), isSystem); installed {
		plan.WarnAs(intent.InstallDisk, "%s already has Talos on %s, so it installs nothing and ignores the install disk and image. "+
			"If it then runs another version or schematic than planned, or from another disk, the check at the end fails.",
			n.node.Label(), describeDisk(system))
	}
}

// diskInConfig returns the disk as the config names it: the intent's path or link, or else the device that was chosen.
// Talos accepts no serial or WWID there.
func (n *newNode) diskInConfig() string {
	if strings.HasPrefix(n.InstallDisk, "/dev/") {
		return n.InstallDisk
	}

	return n.node.Disk
}

// checkInstallDisk lets a patch name or select the planned disk, and no other.
func (n *newNode) checkInstallDisk(config []byte) error {
	switch disk, err := n.devices.InstallDisk(config); {
	case err != nil:
		return fmt.Errorf("a patch changes the install disk of %s, which only the intent may choose: %w", n.node.Label(), err)
	case disk != n.node.Disk:
		return fmt.Errorf("a patch has %s install on %s and not on %s, which only the intent may choose: name that disk as install_disk, or take it out of the patch",
			n.node.Label(), disk, n.node.Disk)
	default:
		return nil
	}
}
