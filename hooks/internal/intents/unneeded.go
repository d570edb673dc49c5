package intents

import (
	"context"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

// isUnneeded reports whether the plan finds nothing to change, which a blank one does not say. A kind
// whose end changes records never is: no runner's word alone may admit or release a machine.
func (w *work) isUnneeded(plan *intent.Plan) bool {
	return w.kind().conclude == nil && plan.Summary != "" &&
		len(plan.Nodes)+len(plan.Steps)+len(plan.Blockers)+len(plan.Diffs)+len(plan.Images) == 0
}

// endUnneeded ends an intent that has nothing to approve. As at any other end, the call returns and
// later intents get their turn once the cluster is synced: stale records may be why it was requested.
func (s *Service) endUnneeded(w *work, plan *intent.Plan, runner string) error {
	w.setPlan(plan)
	w.Set(collections.FieldRunner, runner)
	if _, err := w.complete(); err != nil {
		return err
	}
	stored, err := w.app.FindRecordById(collections.Intents, w.Id)
	if err != nil {
		return err
	}
	// A fleet file counts its patches as applied from this date. It is set last, since
	// a plan that nobody approved must not clear their authors, as a started intent's end does.
	stored.Set(collections.FieldStarted, w.GetDateTime(collections.FieldFinished))
	err = w.save(stored)

	settled := s.settle(w.Id)
	w.app.TxInfo().OnComplete(func(failure error) error {
		defer settled()
		if failure == nil {
			s.lookAgain(context.Background(), w.cluster.Id, nil)
		}
		return nil
	})
	return err
}

// wasUnneeded reports whether the intent ended for having nothing to change.
func (w *work) wasUnneeded() bool {
	plan := w.plan()
	return w.state() == intent.Done && plan != nil && w.isUnneeded(plan)
}
