package intents

import (
	"fmt"
	"slices"

	"github.com/pocketbase/dbx"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/patches"
	"talos-manager/hooks/internal/runners"
)

func because(code intent.Wait, format string, args ...any) *intent.Reason {
	return &intent.Reason{Code: code, Message: fmt.Sprintf(format, args...)}
}

// about links a reason to the other intent that it speaks of.
func about(other *collections.Intent, reason *intent.Reason) *intent.Reason {
	reason.Intent = other.Id
	return reason
}

// mention reads like "“upgrade Talos” (paused)".
func mention(record *collections.Intent) string {
	return fmt.Sprintf("“%s” (%s)", record.Kind().Words(), record.State())
}

// waitingReason says who the intent is waiting for, and why. It is nil if the intent is over, or a runner is at work on it.
// Every page and command shows these words and no others.
func (s *Service) waitingReason(op *operation, awaited []*collections.Intent) (*intent.Reason, error) {
	switch state := op.State(); {
	case !state.Open(), state == intent.Running && s.Runners.AtWork(op.cluster.Id):
		return nil, nil
	case len(awaited) > 0:
		return about(awaited[0], because(intent.WaitEarlierIntent, "It is planned once the intents before it are done, first %s.", mention(awaited[0]))), nil
	case state == intent.Paused:
		return because(intent.WaitDecision, "It waits for someone to continue or cancel it."), nil
	case state == intent.Failed:
		return because(intent.WaitDecision, "It waits for someone to retry or cancel it."), nil
	case state == intent.Pending && op.cluster.GetString(collections.FieldCAFingerprint) == "" && !op.Kind().Traits().CreatesCluster:
		return op.emptyClusterReason()
	}

	// A runner has reported that it stopped, but another of the same name may hold the lease.
	if held, err := s.liveLease(op); err != nil || held != nil && op.State() == intent.Running {
		return nil, err
	}
	holder, err := op.holder()
	if err != nil {
		return nil, err
	}
	var reason *intent.Reason
	switch {
	case holder != nil && op.State() == intent.Approved:
		return about(holder, because(intent.WaitClusterHeld, "The intent %s holds the cluster until it is done or cancelled.", mention(holder))), nil
	case op.State() != intent.Planned:
		reason = op.runnerReason(s.Runners.Of(op.cluster.Id))
	case len(decoded[struct{ Blockers []struct{} }](op.Record, collections.FieldPlan).Blockers) > 0:
		reason = because(intent.WaitBlocked, "Its plan is blocked.")
	default:
		reason = because(intent.WaitApproval, "It waits for the cluster's owner, one of its operators or an admin to approve it.")
		if op.GetBool(collections.FieldSecondApproval) {
			reason.Message += " Whoever requested it, or wrote a patch in it, cannot."
		}
	}
	if holder != nil {
		reason.Message += fmt.Sprintf(" It cannot start while the intent %s holds the cluster.", mention(holder))
		reason.Intent = holder.Id
	}
	reason.SecretsDir, err = op.needsSecretsDir()
	return reason, err
}

// runnerReason explains an intent that only a runner can take further. all lists the last seen runner first.
func (op *operation) runnerReason(all []runners.Runner) *intent.Reason {
	serving := slices.DeleteFunc(all, func(runner runners.Runner) bool { return !runner.Serves(op.Id) })
	able := slices.IndexFunc(serving, func(runner runners.Runner) bool { return runner.Present && runner.Trouble.Code == "" })
	troubled := slices.IndexFunc(serving, func(runner runners.Runner) bool {
		// One that gave up over its trouble counts too, unless that was before the request or another has come since.
		gaveUp := runner == serving[0] && runner.Stopped && runner.LastSeen.After(op.GetDateTime(collections.FieldCreated).Time())
		return runner.Trouble.Code != "" && (runner.Present || gaveUp)
	})

	task := "plan"
	if op.HasStarted() {
		task = "continue"
	} else if op.State() == intent.Approved {
		task = "start"
	}

	switch {
	case able < 0 && troubled >= 0:
		code := intent.WaitRunnerTrouble
		words, credential := serving[troubled].Explain()
		if credential {
			code = intent.WaitCredentialRefused
		}
		return because(code, "The runner “%s” cannot %s it. %s", serving[troubled].Name, task, words)
	case op.State() == intent.Running:
		return because(intent.WaitRunnerGone, "No runner holds it: “%s” has stopped, or lost touch with the server. Another can continue where that left off.",
			op.GetString(collections.FieldRunner))
	case able >= 0:
		return because(intent.WaitRunner, "It waits for the runner “%s” to %s it. If that takes long, the runner's log says why.", serving[able].Name, task)
	case len(serving) > 0 && serving[0].Intent == "":
		return because(intent.WaitNoRunner, "No runner serves this cluster, so nothing will %s it. The last was “%s”.", task, serving[0].Name)
	default:
		return because(intent.WaitNoRunner, "No runner serves this cluster, so nothing will %s it.", task)
	}
}

// emptyClusterReason explains an intent that no runner can plan, since its cluster has no CA.
func (op *operation) emptyClusterReason() (*intent.Reason, error) {
	creations, err := op.otherIntents(dbx.HashExp{collections.FieldKind: string(intent.CreateCluster)})
	switch {
	case err != nil:
		return nil, err
	case len(creations) == 0 || creations[0].State() == intent.Done:
		return because(intent.WaitClusterEmpty, "The cluster has never had a talosconfig, so no runner can recognise its nodes. Give it one, or cancel this intent."), nil
	case creations[0].State().Open():
		return about(creations[0], because(intent.WaitClusterEmpty, "The cluster does not exist yet: the intent %s must be done first.", mention(creations[0]))), nil
	default:
		return about(creations[0], because(intent.WaitClusterEmpty,
			"The cluster is an empty record, since its creation was cancelled. Cancel this intent, and create a cluster from blank machines.")), nil
	}
}

// needsSecretsDir reports whether a runner keeps the cluster's talosconfig in --secrets-dir, or finds secrets of its patches there.
func (op *operation) needsSecretsDir() (bool, error) {
	created, err := op.otherIntents(dbx.HashExp{collections.FieldKind: string(intent.CreateCluster)}, started())
	if err != nil || len(created) > 0 || op.Kind().Traits().CreatesCluster {
		return true, err
	}
	if !op.Kind().Traits().AppliesPatches {
		return false, nil
	}
	secrets, err := op.app.CountRecords(collections.Patches, patches.InForce(op.cluster.Id), dbx.Like(collections.FieldBody, "${secret:"))
	return secrets > 0, err
}
