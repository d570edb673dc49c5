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
	"talos-manager/hooks/internal/savehook"
)

// Approve lets a runner carry out the intent's present plan, and no other.
func (s *Service) Approve(r Request) error {
	return s.transact(r, operate, func(op *operation) error {
		if err := op.checkApprover(r.Caller); err != nil {
			return err
		}
		if err := s.checkNotWaiting(op); err != nil {
			return err
		}
		plan := op.Plan()
		if plan != nil && r.Body.Hash != "" && r.Body.Hash != plan.Hash {
			return conflict("The plan has changed since you read it. Read it again.")
		}
		if op.State() == intent.Approved || op.wasUnneeded() {
			return nil
		}
		if err := op.checkApprovable(); err != nil {
			return err
		}
		if err := op.checkAllowed(); err != nil {
			return err
		}
		op.SetState(intent.Approved)
		op.Load(map[string]any{
			collections.FieldApprovedBy: access.UserID(op.app, r.Caller), collections.FieldApprovedAt: types.NowDateTime(),
			collections.FieldApprovedHash: plan.Sum(), collections.FieldError: "",
		})
		return op.save(op.Record)
	})
}

func (op *operation) checkApprover(user *core.Record) error {
	var refusal string
	switch {
	case !operate.granted(user, op.cluster.Record):
		refusal = operate.refusal
	case collections.IsService(user):
		refusal = "A service account cannot approve: that takes a person."
	default:
		reason, err := op.barredAs(user)
		if reason == "" {
			return err
		}
		refusal = secondApprovalRefusals[reason]
	}
	return router.NewForbiddenError(refusal, nil)
}

func (op *operation) checkApprovable() error {
	switch plan := op.Plan(); {
	case op.State() == intent.Pending:
		return conflict("This intent has no plan to approve yet. A runner makes one.")
	case op.State() != intent.Planned || plan == nil:
		return conflict("Only a planned intent can be approved, and this one is %s.", op.State())
	case len(plan.Blockers) > 0:
		return conflict("This plan is blocked: %s", plan.Blockers[0].Message)
	default:
		return nil
	}
}

// void withdraws an unstarted intent's approval, and says why.
func (op *operation) void(reason string) {
	op.SetState(intent.Planned)
	op.Load(map[string]any{
		collections.FieldApprovedBy: "", collections.FieldApprovedAt: "", collections.FieldApprovedHash: "",
		collections.FieldError: "The approval no longer holds. " + reason,
	})
}

// bindVoiding voids an unstarted intent's approval once its approver could no longer give it.
func bindVoiding(app core.App) {
	app.OnRecordUpdate(collections.Users).BindFunc(savehook.After(func(txApp core.App, user *core.Record) error {
		return eachApproved(txApp, user, collections.FieldApprovedBy, (*operation).reviewApproval)
	}))
	app.OnRecordUpdate(collections.Clusters).BindFunc(savehook.After(func(txApp core.App, cluster *core.Record) error {
		return eachApproved(txApp, cluster, collections.FieldCluster, (*operation).reviewApproval)
	}))
	app.OnRecordDelete(collections.Users).BindFunc(savehook.Before(func(txApp core.App, user *core.Record) error {
		return eachApproved(txApp, user, collections.FieldApprovedBy, func(op *operation) error {
			op.void("Whoever gave it has been deleted.")
			return op.save(op.Record)
		})
	}))
}

// eachApproved visits the approved, unstarted intents whose field names the record.
func eachApproved(txApp core.App, record *core.Record, field string, do func(*operation) error) error {
	return eachOpen(txApp, history.ActorOf(txApp, record), do, dbx.HashExp{field: record.Id}, isApprovedAndUnstarted())
}

func isApprovedAndUnstarted() dbx.Expression {
	return dbx.HashExp{collections.FieldState: string(intent.Approved), collections.FieldStarted: ""}
}

func (op *operation) reviewApproval() error {
	id := op.GetString(collections.FieldApprovedBy)
	if id == "" {
		return nil // a dashboard superuser approved it
	}
	approver, err := op.app.FindRecordById(collections.Users, id)
	if err != nil {
		return err
	}
	if op.checkApprover(approver) != nil {
		op.void("Whoever gave it may not approve this intent any more.")
		return op.save(op.Record)
	}
	return nil
}
