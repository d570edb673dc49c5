package intents

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/bounds"
)

const answerRefusal = "Requesting an intent again needs editor access to the cluster, and a role that may create."

var edit = right{collections.CanEdit, answerRefusal}

// Answer cancels an intent and requests it again with other params, or does neither. It returns the new intent's id.
func (s *Service) Answer(r Request, params []byte) (string, error) {
	old, err := admit(s.app, r, edit)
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
	if err := bounds.Check(s.app, r.Caller, next); err != nil {
		return "", err
	}

	return next.Id, s.transact(r, edit, func(w *work) error {
		switch {
		case !w.state().Open():
			return conflict("This intent is %s, so it cannot be answered. %s", w.state(), w.GetString(collections.FieldError))
		case w.state() == intent.Running:
			return conflict("This intent is running. Pause it before you request it again.")
		}
		return w.replace(next)
	})
}

// replace keeps what cancelling would undo: the patch that came with the request, and the intents that wait for it.
func (w *work) replace(next *core.Record) error {
	w.Set(collections.FieldError, "It was requested again, as the intent "+next.Id+".")
	if err := w.end(intent.Cancelled); err != nil {
		return err
	}
	if err := w.unmark(); err != nil {
		return err
	}
	// They move first, since a creation counts the machines of those that wait for it.
	err := eachOpen(w.app, w.actor, func(later *work) error {
		later.Set(collections.FieldAfter+"-", w.Id)
		later.Set(collections.FieldAfter+"+", next.Id)
		return w.app.SaveNoValidate(later.Record)
	}, following(w.Id))
	if err != nil {
		return err
	}

	for _, field := range []string{
		collections.FieldCluster, collections.FieldMachine, collections.FieldAfter, collections.FieldSecondApproval, collections.FieldPatchBefore,
	} {
		next.Set(field, w.Get(field))
	}
	return w.save(next)
}
