package intents

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/runners"
)

func because(code intent.Wait, format string, args ...any) *intent.Reason {
	return &intent.Reason{Code: code, Message: fmt.Sprintf(format, args...)}
}

// about links a reason to the other intent that it speaks of.
func about(other *core.Record, reason *intent.Reason) *intent.Reason {
	reason.Intent = other.Id
	return reason
}

// mention reads like "“upgrade talos” (paused)".
func mention(record *core.Record) string {
	return fmt.Sprintf("“%s” (%s)", strings.ReplaceAll(record.GetString(collections.FieldKind), "_", " "), stateOf(record))
}

// waitingReason says who the intent is waiting for, and why. It is nil if the intent is over, or a runner is at work on it.
// Every page and command shows these words and no others.
func (s *Service) waitingReason(w *work, awaited []*core.Record) (*intent.Reason, error) {
	switch state := w.state(); {
	case !state.Open(), state == intent.Running && s.Runners.AtWork(w.cluster.Id):
		return nil, nil
	case len(awaited) > 0:
		return about(awaited[0], because(intent.WaitEarlierIntent, "It is planned once the intents before it are done, first %s.", mention(awaited[0]))), nil
	case state == intent.Paused:
		return because(intent.WaitDecision, "It waits for someone to continue or cancel it."), nil
	case state == intent.Failed:
		return because(intent.WaitDecision, "It waits for someone to retry or cancel it."), nil
	case state == intent.Pending && w.cluster.GetString(collections.FieldCAFingerprint) == "" && !w.is(intent.CreateCluster):
		return w.emptyCluster()
	}

	// A runner that has stopped may have had a namesake, which holds the lease.
	if held, err := s.leases.live(w); err != nil || held != nil && w.state() == intent.Running {
		return nil, err
	}
	holder, err := w.holder()
	if err != nil {
		return nil, err
	}
	var reason *intent.Reason
	switch {
	case holder != nil && w.state() == intent.Approved:
		return about(holder, because(intent.WaitClusterHeld, "The intent %s holds the cluster until it is done or cancelled.", mention(holder))), nil
	case w.state() != intent.Planned:
		reason = w.runnerReason(s.Runners.Of(w.cluster.Id))
	case len(decoded[struct{ Blockers []struct{} }](w.Record, collections.FieldPlan).Blockers) > 0:
		reason = because(intent.WaitBlocked, "Its plan is blocked.")
	default:
		reason = because(intent.WaitApproval, "It waits for the cluster's owner, one of its operators or an admin to approve it.")
		if w.GetBool(collections.FieldSecondApproval) {
			reason.Message += " Whoever requested it, or wrote a patch in it, cannot."
		}
	}
	if holder != nil {
		reason.Message += fmt.Sprintf(" It cannot start while the intent %s holds the cluster.", mention(holder))
		reason.Intent = holder.Id
	}
	reason.SecretsDir, err = w.needsSecretsDir()
	return reason, err
}

func (w *work) is(kind intent.Kind) bool { return w.GetString(collections.FieldKind) == string(kind) }

// runnerReason is that of an intent which only a runner can take further. The last seen of them comes first.
func (w *work) runnerReason(all []runners.Runner) *intent.Reason {
	serving := slices.DeleteFunc(all, func(runner runners.Runner) bool { return !runner.Serves(w.Id) })
	able := slices.IndexFunc(serving, func(runner runners.Runner) bool { return runner.Present && runner.Trouble.Code == "" })
	troubled := slices.IndexFunc(serving, func(runner runners.Runner) bool {
		// One that gave up over its trouble counts too, unless that was before the request or another has come since.
		gaveUp := runner == serving[0] && runner.Stopped && runner.LastSeen.After(w.GetDateTime(collections.FieldCreated).Time())
		return runner.Trouble.Code != "" && (runner.Present || gaveUp)
	})

	task := "plan"
	if w.hasStarted() {
		task = "continue"
	} else if w.state() == intent.Approved {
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
	case w.state() == intent.Running:
		return because(intent.WaitRunnerGone, "No runner holds it: “%s” has stopped, or lost touch with the server. Another can continue where that left off.",
			w.GetString(collections.FieldRunner))
	case able >= 0:
		return because(intent.WaitRunner, "It waits for the runner “%s” to %s it. If that takes long, the runner's log says why.", serving[able].Name, task)
	case len(serving) > 0 && serving[0].Intent == "":
		return because(intent.WaitNoRunner, "No runner serves this cluster, so nothing will %s it. The last was “%s”.", task, serving[0].Name)
	default:
		return because(intent.WaitNoRunner, "No runner serves this cluster, so nothing will %s it.", task)
	}
}

// emptyCluster is the reason of an intent that no runner can plan, since its cluster has no CA.
func (w *work) emptyCluster() (*intent.Reason, error) {
	creations, err := w.glanceAt(dbx.HashExp{collections.FieldKind: string(intent.CreateCluster)})
	switch {
	case err != nil:
		return nil, err
	case len(creations) == 0 || stateOf(creations[0]) == intent.Done:
		return because(intent.WaitClusterEmpty, "The cluster has never had a talosconfig, so no runner can tell its nodes. Give it one, or cancel this intent."), nil
	case stateOf(creations[0]).Open():
		return about(creations[0], because(intent.WaitClusterEmpty, "The cluster does not exist yet: the intent %s must be done first.", mention(creations[0]))), nil
	default:
		return about(creations[0], because(intent.WaitClusterEmpty,
			"The cluster is an empty record, since its creation was cancelled. Cancel this intent, and create a cluster from blank machines.")), nil
	}
}

// needsSecretsDir reports whether a runner keeps the cluster's talosconfig in --secrets-dir, or finds secrets of its patches there.
func (w *work) needsSecretsDir() (bool, error) {
	created, err := w.glanceAt(dbx.HashExp{collections.FieldKind: string(intent.CreateCluster)}, hasStarted())
	if err != nil || len(created) > 0 || w.is(intent.CreateCluster) {
		return true, err
	}
	if !w.is(intent.AddNode) && !w.is(intent.ApplyConfig) {
		return false, nil
	}
	secrets, err := w.app.CountRecords(collections.Patches, inForce(w.cluster.Id), dbx.Like(collections.FieldBody, "${secret:"))
	return secrets > 0, err
}

// glanceAt reads only the id, kind and state of the cluster's other intents that meet the conditions, newest first.
// Their plans can be large, and this is done for each row of a list.
func (w *work) glanceAt(conditions ...dbx.Expression) (others []*core.Record, err error) {
	err = w.app.RecordQuery(collections.Intents).Select(collections.FieldID, collections.FieldKind, collections.FieldState).
		AndWhere(dbx.And(append(conditions, inCluster(w.cluster.Id), dbx.Not(dbx.HashExp{collections.FieldID: w.Id}))...)).
		OrderBy(collections.FieldCreated + " DESC").All(&others)
	return others, err
}
