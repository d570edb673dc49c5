package intents

import (
	"talos-manager/collections"
	"talos-manager/collections/intent"
)

// isUnneeded reports whether the plan finds nothing to change. A kind whose end changes
// records never is: no runner's word alone may admit or release a machine.
func (w *work) isUnneeded(plan *intent.Plan) bool {
	return w.kind().conclude == nil && len(plan.Steps)+len(plan.Blockers)+len(plan.Diffs)+len(plan.Images) == 0
}

// endUnneeded ends an intent that has nothing to approve.
func (s *Service) endUnneeded(w *work, plan *intent.Plan, runner string) error {
	w.setPlan(plan)
	w.Set(collections.FieldRunner, runner)
	if w.kind().changesVersions {
		// Whoever asked for it may have been misled by the recorded versions.
		w.app.TxInfo().OnComplete(func(failure error) error {
			if failure == nil {
				s.launch(collections.KindSync, w.cluster.Id)
			}
			return nil
		})
	}
	_, err := w.complete()
	return err
}

// wasUnneeded reports whether the intent ended for having nothing to change.
func (w *work) wasUnneeded() bool {
	plan := w.plan()
	return w.state() == intent.Done && plan != nil && w.isUnneeded(plan)
}
