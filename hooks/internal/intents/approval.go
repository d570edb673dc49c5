package intents

import (
	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/history"
)

// Approve lets a runner carry out the intent's present plan, and no other.
func (s *Service) Approve(r Request) error {
	return s.transact(r, operate, func(w *work) error {
		if err := w.checkApprover(r.Caller); err != nil {
			return err
		}
		if err := s.checkNotWaiting(w); err != nil {
			return err
		}
		plan := w.plan()
		if plan != nil && r.Body.Hash != "" && r.Body.Hash != plan.Hash {
			return conflict("The plan has changed since you read it. Read it again.")
		}
		if w.state() == intent.Approved || w.wasUnneeded() {
			return nil
		}
		if err := w.checkApprovable(); err != nil {
			return err
		}
		if err := w.checkAllowed(); err != nil {
			return err
		}
		w.setState(intent.Approved)
		w.Load(map[string]any{
			collections.FieldApprovedBy: access.UserID(w.app, r.Caller), collections.FieldApprovedAt: types.NowDateTime(),
			collections.FieldApprovedHash: plan.Sum(), collections.FieldError: "",
		})
		return w.save(w.Record)
	})
}

func (w *work) checkApprover(user *core.Record) error {
	var refusal string
	switch {
	case !operate.held(user, w.cluster.Record):
		refusal = operate.refusal
	case collections.IsService(user):
		refusal = "A service account cannot approve: that takes a person."
	default:
		part, err := w.barredAs(user)
		if part == "" {
			return err
		}
		refusal = secondApprovalRefusals[part]
	}
	return router.NewForbiddenError(refusal, nil)
}

func (w *work) checkApprovable() error {
	switch plan := w.plan(); {
	case w.state() == intent.Pending:
		return conflict("This intent has no plan to approve yet. A runner makes one.")
	case w.state() != intent.Planned || plan == nil:
		return conflict("Only a planned intent can be approved, and this one is %s.", w.state())
	case len(plan.Blockers) > 0:
		return conflict("This plan is blocked: %s", plan.Blockers[0].Message)
	default:
		return nil
	}
}

// void takes an unstarted intent's approval back, and says why.
func (w *work) void(reason string) {
	w.setState(intent.Planned)
	w.Load(map[string]any{
		collections.FieldApprovedBy: "", collections.FieldApprovedAt: "", collections.FieldApprovedHash: "",
		collections.FieldError: "The approval no longer holds. " + reason,
	})
}

// bindVoiding takes back unstarted approvals: those of a restored backup, and of whoever could not give them now.
func bindVoiding(app core.App) {
	bindRestore(app)
	bindSecondApproval(app)
	app.OnRecordUpdate(collections.Users).BindFunc(access.After(func(txApp core.App, user *core.Record) error {
		return eachApproved(txApp, user, collections.FieldApprovedBy, (*work).reviewApproval)
	}))
	app.OnRecordUpdate(collections.Clusters).BindFunc(access.After(func(txApp core.App, cluster *core.Record) error {
		return eachApproved(txApp, cluster, collections.FieldCluster, (*work).reviewApproval)
	}))
	app.OnRecordDelete(collections.Users).BindFunc(access.Before(func(txApp core.App, user *core.Record) error {
		return eachApproved(txApp, user, collections.FieldApprovedBy, func(w *work) error {
			w.void("Whoever gave it has been deleted.")
			return w.save(w.Record)
		})
	}))
}

// eachApproved visits the approved, unstarted intents whose field names the record.
func eachApproved(txApp core.App, record *core.Record, field string, do func(*work) error) error {
	return eachOpen(txApp, history.ActorOf(txApp, record), do, dbx.HashExp{field: record.Id}, isApprovedAndUnstarted())
}

func isApprovedAndUnstarted() dbx.Expression {
	return dbx.HashExp{collections.FieldState: string(intent.Approved), collections.FieldStarted: ""}
}

func (w *work) reviewApproval() error {
	id := w.GetString(collections.FieldApprovedBy)
	if id == "" {
		return nil // a dashboard superuser's
	}
	approver, err := w.app.FindRecordById(collections.Users, id)
	if err != nil {
		return err
	}
	if w.checkApprover(approver) != nil {
		w.void("Whoever gave it may not approve this intent any more.")
		return w.save(w.Record)
	}
	return nil
}

// present shows a reader what they may do with an intent, and their part of its plan.
func (s *Service) present(e *core.RecordEnrichEvent) error {
	user := e.RequestInfo.Auth
	if isArchived(e.Record) {
		presentArchived(e.Record, user)
		return e.Next()
	}
	w, err := workOn(e.App, e.Record, user)
	if err != nil {
		return e.Next() // its cluster was deleted a moment ago
	}
	if err := s.showWaiting(w); err != nil {
		return err
	}
	trusted := halt.held(user, w.cluster.Record)

	e.Record.WithCustomData(true).Set(collections.FieldMay, map[string]bool{
		"approve": w.checkApprovable() == nil && w.checkApprover(user) == nil,
		"cancel":  trusted && w.state().Open(),
		"pause":   trusted && w.state() == intent.Running && w.GetString(collections.FieldStop) == "",
		"retry":   operate.held(user, w.cluster.Record) && isHalted(w.Record),
	})
	barredAs := ""
	if w.state() == intent.Planned && user != nil {
		if barredAs, err = w.barredAs(user); err != nil {
			return err
		}
	}
	e.Record.Set(collections.FieldBarredAs, barredAs)
	showPlan(e.Record, trusted)
	return e.Next()
}

func showPlan(record *core.Record, withDiffs bool) {
	record.Unhide(collections.FieldPlan)
	if withDiffs {
		return
	}
	if plan := decoded[*intent.Plan](record, collections.FieldPlan); plan != nil {
		plan.Diffs = []intent.Diff{}
		record.Set(collections.FieldPlan, plan)
	}
}
