// Package grow holds the runbooks that turn blank machines into nodes:
// add_node and create_cluster.
package grow

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

// newestUntold is the last Talos that keeps its version to itself in maintenance mode.
const newestUntold = "v1.9.0"

var hostnamePattern = regexp.MustCompile(`(?i)^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*$`)

// recruit is a blank machine on its way to becoming a node.
type recruit struct {
	intent.NewNode
	node intent.Node
	host *talosx.Host
}

// inspect looks at a machine that the intent wants, which must be in maintenance mode.
func inspect(ctx context.Context, job *kit.Job, machineID string, wish intent.NewNode) (*recruit, error) {
	machine, found := job.Machine(machineID)

	switch {
	case !found:
		return nil, fmt.Errorf("the machine %q is not assigned to this cluster", machineID)
	case wish.Role != collections.ControlPlane && wish.Role != string(talosx.Worker):
		return nil, fmt.Errorf("the role is %q, but must be controlplane or worker", wish.Role)
	case wish.Hostname != "" && !hostnamePattern.MatchString(wish.Hostname):
		return nil, fmt.Errorf("%q is no hostname: use letters, digits, hyphens and dots", wish.Hostname)
	}

	node := kit.RecordedNode(machine)

	client, host, err := job.OpenBlank(ctx, node)
	if err != nil {
		return nil, fmt.Errorf("%s must answer in maintenance mode: %w", node.Label(), err)
	}

	_ = client.Close()

	node.UUID, node.Serial, node.MACs = host.Node.UUID, host.Node.Serial, host.Node.MACs
	node.Role, node.Hostname = wish.Role, cmp.Or(wish.Hostname, host.Node.Hostname)

	return &recruit{NewNode: wish, node: node, host: host}, nil
}

func disksOf(snapshot *talosx.Snapshot) []talosx.Disk {
	if snapshot == nil || snapshot.Disks.Data == nil {
		return nil
	}

	return snapshot.Disks.Data.Disks
}

// schematicOf is empty for an image that is not the Image Factory's.
func schematicOf(snapshot *talosx.Snapshot) (schematic string, known bool) {
	if snapshot == nil || snapshot.Extensions.Data == nil {
		return "", false
	}

	return snapshot.Extensions.Data.Schematic, true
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

// markOf tells a disk from others even if the kernel names it differently after a restart. It may be empty.
func markOf(disk talosx.Disk) string { return cmp.Or(disk.WWID, disk.Serial) }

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
func (r *recruit) disk() (talosx.Disk, bool) {
	return findDisk(disksOf(r.host.Snapshot), func(disk talosx.Disk) bool { return disk.Path == r.node.Disk })
}

// chooseDisk sets the node's disk, or asks for one and returns false.
func (r *recruit) chooseDisk(plan *intent.Plan) bool {
	disks := disksOf(r.host.Snapshot)
	writable := slices.DeleteFunc(slices.Clone(disks), isUnwritable)
	suitable := slices.DeleteFunc(slices.Clone(writable), isUSB)
	named, exists := findDisk(disks, func(disk talosx.Disk) bool { return r.InstallDisk == disk.Path || r.InstallDisk == disk.Name })

	var question string

	switch {
	case len(disks) == 0:
		question = "reports no disk to install on."
	case r.InstallDisk != "" && !exists:
		question = fmt.Sprintf("has no disk %s. Choose the one to install on.", r.InstallDisk)
	case r.InstallDisk != "" && isUnwritable(named):
		question = fmt.Sprintf("cannot write to %s. Choose another disk.", describeDisk(named))
	case r.InstallDisk != "":
		r.node.Disk = named.Path
	case len(suitable) == 1:
		r.node.Disk = suitable[0].Path
	case len(suitable) == 0:
		question = "has only USB, optical or read-only media, which are never chosen for you. Name the disk to install on, or add one."
	default:
		question = "has several disks. Choose the one to install on: it will be erased."
	}

	if question == "" {
		r.warnOfDisk(plan)

		return true
	}

	blocker := intent.Blocker{Message: r.node.Label() + " " + question, Param: "install_disk", Machine: r.node.Machine}
	for _, disk := range writable {
		blocker.Choices = append(blocker.Choices, intent.Choice{Value: disk.Path, Label: describeDisk(disk)})
	}

	plan.Blockers = append(plan.Blockers, blocker)

	return false
}

func (r *recruit) warnOfDisk(plan *intent.Plan) {
	if disk, _ := r.disk(); isUSB(disk) {
		plan.WarnAs(intent.InstallDisk, "%s will be installed on a USB disk: %s.", r.node.Label(), describeDisk(disk))
	}

	if system, installed := findDisk(disksOf(r.host.Snapshot), isSystem); installed {
		plan.WarnAs(intent.InstallDisk, "%s already has Talos on %s, so it installs nothing and ignores the install disk and image. "+
			"If it then runs another version or schematic than planned, or from another disk, the check at the end fails.",
			r.node.Label(), describeDisk(system))
	}
}

// contract is the version whose config the machine understands both as it has booted and once it is installed.
func (r *recruit) contract(installed string) string {
	return slices.MinFunc([]string{installed, cmp.Or(r.host.Node.Version, newestUntold)}, versions.Compare)
}

// validate holds a config to the Talos that will run it, and to the one that has to accept it first.
func (r *recruit) validate(plan *intent.Plan, job *kit.Job, config []byte) error {
	warnings, err := validateFor(config, r.node.TalosVersion)
	if err != nil {
		return fmt.Errorf("%s: %w", r.node.Label(), err)
	}

	for _, warning := range warnings {
		plan.WarnAs(intent.ConfigWarning, "The config of %s: %s", r.node.Label(), job.Mask(warning))
	}

	if booted := r.host.Node.Version; booted != "" && booted != r.node.TalosVersion {
		if _, err := validateFor(config, booted); err != nil {
			return fmt.Errorf("%s has booted Talos %s, which would refuse its config; boot it from %s: %w", r.node.Label(), booted, r.node.TalosVersion, err)
		}
	}

	return nil
}

// validateFor adds the check of the kubelet's version, which machinery leaves to the node.
func validateFor(config []byte, talosVersion string) (warnings []string, err error) {
	facts, err := machineconfig.Read(config)
	if err != nil {
		return nil, err
	}

	if versions.KubernetesOn(talosVersion, facts.KubernetesVersion) == versions.Unsupported {
		return nil, fmt.Errorf("the machine config is not valid: Talos %s does not support Kubernetes %s", talosVersion, facts.KubernetesVersion)
	}

	return machineconfig.Validate(config, talosVersion)
}

func warnOfEvenEtcd(plan *intent.Plan, members int) {
	if members%2 == 0 {
		plan.WarnAs(intent.EvenMembers, "etcd will have %d members. An even number survives no more failures than %d do, and has one more to fail.", members, members-1)
	}
}
