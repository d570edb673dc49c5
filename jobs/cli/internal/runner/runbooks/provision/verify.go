package provision

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
)

// awaitMember waits until the node answers and problemOf returns "".
func awaitMember(ctx context.Context, exec *steps.Execution, node intent.Node, problemOf func(*steps.Member) string) (*steps.Member, error) {
	var member *steps.Member

	err := exec.AwaitSurvey(ctx, exec.Timing.Reboot, func(survey *steps.Survey) (waiting string, _ error) {
		if member = survey.Of(node.Machine); member == nil || member.Node == nil {
			waiting = node.Label() + " does not answer as a member"
		} else if problem := problemOf(member); problem != "" {
			waiting = node.Label() + " " + problem
		}

		return waiting, nil
	})

	return member, err
}

func voteProblem(member *steps.Member) string {
	switch {
	case member.EtcdHealthy():
		return ""
	case member.Etcd == nil:
		return "is not a member of etcd"
	case member.Etcd.Learner:
		return "is a learner in etcd, and has no vote"
	default:
		return "has no working etcd"
	}
}

func snapshotProblem(member *steps.Member) string {
	if !steps.BootedImageOf(member.Snapshot).ExtensionsRead || len(disksOf(member.Snapshot)) == 0 {
		return "does not report its extensions and disks"
	}

	return ""
}

// verify fails unless the node runs what was planned, from the planned disk.
func verify(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	member, err := awaitMember(ctx, exec, node, snapshotProblem)
	if err != nil {
		return err
	}

	var faults []string

	if versions.Compare(member.Node.Version, node.TalosVersion) != 0 {
		faults = append(faults, fmt.Sprintf("runs Talos %s and not %s", member.Node.Version, node.TalosVersion))
	}

	// An image from elsewhere has no schematic, and no extensions either.
	schematic := steps.BootedImageOf(member.Snapshot).Schematic
	if planned := step.Args[argSchematic]; planned != "" && planned != cmp.Or(schematic, machineconfig.PlainSchematic) {
		faults = append(faults, fmt.Sprintf("has the schematic %s and not %s", cmp.Or(schematic, "of no extensions"), planned))
	}

	system, found := findDisk(disksOf(member.Snapshot), isSystem)
	if id := step.Args[argDiskID]; !found {
		faults = append(faults, "reports no system disk")
	} else if id != diskID(system) || id == "" && system.Path != node.Disk {
		faults = append(faults, fmt.Sprintf("runs from %s and not from %s", describeDisk(system), node.Disk))
	}

	if len(faults) > 0 {
		return fmt.Errorf("%s has joined, but %s. To keep it as it is, cancel this intent", member.Label(), strings.Join(faults, ", and "))
	}

	exec.Say(ctx, "%s runs Talos %s from %s.", member.Label(), member.Node.Version, system.Path)

	return nil
}
