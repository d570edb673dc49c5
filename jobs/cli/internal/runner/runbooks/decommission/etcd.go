package decommission

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

func etcdStep(action string, node intent.Node, memberID, title string) intent.Step {
	step := steps.NewStep(action, node, title, node.Label())
	step.Args = map[string]string{argEtcdMember: memberID}

	return step
}

func etcdMemberOf(survey *steps.Survey, node intent.Node) string {
	if member := survey.Of(node.Machine); member != nil && member.Etcd != nil {
		return member.Etcd.ID
	}

	return ""
}

// checkEtcdCanLose checks that etcd has a quorum both before and after node's removal.
func checkEtcdCanLose(survey *steps.Survey, node intent.Node) error {
	if node.Role != collections.ControlPlane {
		return nil
	}

	member := survey.Of(node.Machine)
	isOther := func(other *steps.Member) bool { return other != member && other.Role == collections.ControlPlane }

	if !slices.ContainsFunc(survey.Members, isOther) {
		return errors.New("it is the last control plane; destroy the cluster instead")
	}

	if !survey.Etcd.Read {
		return fmt.Errorf("etcd cannot be read, so it may have no quorum: %s", survey.Etcd.Error)
	}

	all, others := survey.Voters(node.Machine)
	left, healthy := all, others

	if member != nil && member.Etcd != nil && !member.Etcd.Learner {
		left--
	}

	if member != nil && member.EtcdHealthy() {
		healthy++
	}

	switch {
	case left == 0:
		return errors.New("it is etcd's last member, and so the last control plane that works")
	case healthy <= all/2:
		return fmt.Errorf("etcd has no quorum: %d of its %d members are healthy", healthy, all)
	case others <= left/2:
		return fmt.Errorf("etcd would lose its quorum: %d of the %d members that would be left are healthy; repair or remove the others first", others, left)
	default:
		return nil
	}
}

func leaveEtcd(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	return takeOutOfEtcd(ctx, exec, step, node, func(survivor *talosops.Client, member *steps.Member) error {
		client, _, err := exec.Open(ctx, node)
		if err != nil {
			return err
		}
		defer client.Close()

		// A member whose etcd is down cannot leave by itself.
		if !member.EtcdHealthy() {
			return survivor.RemoveEtcdMember(ctx, member.Etcd.ID)
		}

		if member.LeadsEtcd() {
			if err := client.ForfeitLeadership(ctx); err != nil && !talosops.OutcomeUnknown(err) {
				return err
			}
		}

		return client.LeaveEtcd(ctx)
	})
}

func removeDeadEtcdMember(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	return takeOutOfEtcd(ctx, exec, step, node, func(survivor *talosops.Client, member *steps.Member) error {
		if member.Node != nil {
			return steps.PlanOutdated("%s answers again, so it is not dead", node.Label())
		}

		return survivor.RemoveEtcdMember(ctx, member.Etcd.ID)
	})
}

// takeOutOfEtcd counts the member as gone only once a survivor's list says so.
func takeOutOfEtcd(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node, remove func(*talosops.Client, *steps.Member) error) error {
	id, sent := step.Args[argEtcdMember], false

	return exec.AwaitSurvey(ctx, exec.Timing.Gate, func(survey *steps.Survey) (string, error) {
		survivor, survivorMember, err := exec.OpenControlPlane(ctx, survey, node.Machine)
		if err != nil {
			return err.Error(), nil
		}
		defer survivor.Close()

		members, err := survivor.Reader().EtcdMembers(ctx)
		if err != nil {
			return fmt.Sprintf("%s does not list etcd's members: %s", survivorMember.Label(), err), nil
		}

		listed := func(id string) bool {
			return slices.ContainsFunc(members, func(member talosx.EtcdMember) bool { return member.ID == id })
		}

		switch now := etcdMemberOf(survey, node); {
		case now != id && (listed(now) || listed(id)):
			return "", steps.PlanOutdated("the etcd member of %s is not the planned %s", node.Label(), id)
		case !listed(id):
			exec.Say(ctx, "%s confirms that it is gone.", survivorMember.Label())

			return "", nil
		case !sent:
			if err := checkEtcdCanLose(survey, node); err != nil {
				return "", err
			}

			if err := exec.SetNote(ctx, "etcd:"+node.Machine, id); err != nil {
				return "", err
			}

			if err := remove(survivor, survey.Of(node.Machine)); err != nil && !talosops.OutcomeUnknown(err) {
				return "", err
			}

			sent = true
		}

		return survivorMember.Label() + " still lists it in etcd", nil
	})
}
