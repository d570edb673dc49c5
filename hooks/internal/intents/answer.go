package intents

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
)

const answerRefusal = "Requesting an intent again needs editor access to the cluster, and a role that may create."

var edit = permission{collections.CanEdit, answerRefusal}

// Answer cancels an intent and requests it again with other params, or does neither. It returns the new intent's id.
func (s *Service) Answer(r Request, params []byte) (string, error) {
	old, err := authorize(s.app, r, edit)
	switch {
	case err != nil:
		return "", err
	case !old.passes(old.Record, old.Collection().CreateRule):
		return "", router.NewForbiddenError(answerRefusal, nil)
	case len(params) == 0:
		return "", apierr.Invalid(collections.FieldParams, "Send all the params of the new request.")
	}
	next := core.NewRecord(old.Collection())
	next.Id = core.GenerateDefaultRandomId()
	next.Set(collections.FieldKind, old.Get(collections.FieldKind))
	next.Set(collections.FieldParams, params)
	if err := s.checker.Check(s.app, r.Caller, next); err != nil {
		return "", err
	}

	return next.Id, s.transact(r, edit, func(op *operation) error {
		switch {
		case !op.State().Open():
			return conflict("This intent is %s, so it cannot be answered. %s", op.State(), op.GetString(collections.FieldError))
		case op.State() == intent.Running:
			return conflict("This intent is running. Pause it before you request it again.")
		}
		return op.replace(next)
	})
}

// replace cancels the intent in favour of next. Unlike cancel, it keeps the request's patch and the intents that wait for it.
func (op *operation) replace(next *core.Record) error {
	op.Set(collections.FieldError, "It was requested again, as the intent "+next.Id+".")
	if err := op.end(intent.Cancelled); err != nil {
		return err
	}
	if err := op.unmark(); err != nil {
		return err
	}
	// Waiting intents move to the new one first, since mayCreate counts their machines.
	err := eachOpen(op.app, op.actor, func(later *operation) error {
		later.Set(collections.FieldAfter+"-", op.Id)
		later.Set(collections.FieldAfter+"+", next.Id)
		return op.app.SaveNoValidate(later.Record)
	}, following(op.Id))
	if err != nil {
		return err
	}

	for _, field := range []string{
		collections.FieldCluster, collections.FieldMachine, collections.FieldAfter, collections.FieldSecondApproval, collections.FieldPatchBefore,
	} {
		next.Set(field, op.Get(field))
	}
	return op.save(next)
}
