package intents

import (
	"database/sql"
	"errors"
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
)

// checkAfter admits only intents that exist already, so none can come to wait for itself.
func (w *work) checkAfter() error {
	for _, id := range w.GetStringSlice(collections.FieldAfter) {
		earlier, err := w.app.FindRecordById(collections.Intents, id)
		switch {
		case errors.Is(err, sql.ErrNoRows) || err == nil && earlier.GetString(collections.FieldCluster) != w.cluster.Id:
			return apierr.Invalid(collections.FieldAfter, "This cluster has no intent with the id %.60q to wait for.", id)
		case err != nil:
			return err
		case stateOf(earlier) == intent.Cancelled:
			return apierr.Invalid(collections.FieldAfter, "The %s will never be done, so nothing can wait for it.", describe(earlier))
		case stateOf(earlier).Open() && earlier.GetString(collections.FieldKind) == string(intent.DestroyCluster):
			return apierr.Invalid(collections.FieldAfter, "The %s leaves nothing to work on, so nothing can wait for it.", describe(earlier))
		}
	}
	return nil
}

// earlier loads the intents that this one comes after, in its order. Only a pending one can still be waiting for them.
func (w *work) earlier() ([]*core.Record, error) {
	ids := w.GetStringSlice(collections.FieldAfter)
	if len(ids) == 0 || w.state() != intent.Pending {
		return nil, nil
	}
	records, err := w.app.FindRecordsByIds(collections.Intents, ids)
	slices.SortFunc(records, func(a, b *core.Record) int { return slices.Index(ids, a.Id) - slices.Index(ids, b.Id) })
	return records, err
}

// isBehindOthers reports whether an intent that this one comes after is still open.
func (w *work) isBehindOthers() (bool, error) {
	earlier, err := w.earlier()
	return slices.ContainsFunc(earlier, func(record *core.Record) bool { return stateOf(record).Open() }), err
}

// awaited lists the intents that keep this one waiting. One that is done does so
// until the records show its result, since the next plan is made from them.
func (s *Service) awaited(w *work) ([]*core.Record, error) {
	earlier, err := w.earlier()
	return slices.DeleteFunc(earlier, func(record *core.Record) bool {
		_, settling := s.settling.Load(record.Id)
		return !settling && !stateOf(record).Open()
	}), err
}

// checkNotWaiting is a 409 until the intent's turn has come.
func (s *Service) checkNotWaiting(w *work) error {
	awaited, err := s.awaited(w)
	if err != nil || len(awaited) == 0 {
		return err
	}
	return conflict("This intent waits for the %s.", describe(awaited[0]))
}

// showWaiting adds the computed fields that say what an intent waits for.
func (s *Service) showWaiting(w *work) error {
	awaited, err := s.awaited(w)
	if err != nil {
		return err
	}
	list := make([]intent.Awaited, len(awaited))
	for i, record := range awaited {
		list[i] = intent.Awaited{ID: record.Id, Kind: intent.Kind(record.GetString(collections.FieldKind)), State: stateOf(record)}
	}
	reason, err := s.waitingReason(w, awaited)
	if err != nil {
		return err
	}
	w.WithCustomData(true).Set(collections.FieldWaiting, len(list) > 0)
	w.Set(collections.FieldWaitsFor, list)
	w.Set(collections.FieldWaitingReason, reason)
	return nil
}

// settle keeps those after an intent waiting until the function that it returns is called.
func (s *Service) settle(intentID string) (settled func()) {
	s.settling.Store(intentID, true)
	return func() {
		s.settling.Delete(intentID)
		// Nothing stored changes, but subscribers hear only of saves.
		err := s.app.RunInTransaction(func(txApp core.App) error {
			return eachOpen(txApp, nil, func(later *work) error { return later.save(later.Record) }, following(intentID))
		})
		if err != nil {
			s.app.Logger().Warn("Could not announce whose turn it is", "after", intentID, "error", err)
		}
	}
}

// cancelLater cancels the intents that wait for this cancelled one, and so those that wait for them.
func (w *work) cancelLater() error {
	return eachOpen(w.app, w.actor, func(later *work) error {
		later.Set(collections.FieldError, "It was to come after the "+describe(w.Record)+".")
		return later.cancel()
	}, following(w.Id))
}

// heldByLater counts the machines that intents which wait for this one, directly or not, have brought into the cluster.
func (w *work) heldByLater() (int, error) {
	open, err := findOpen(w.app, inCluster(w.cluster.Id))
	if err != nil {
		return 0, err
	}
	count, chain := 0, []string{w.Id}
	for i := 0; i < len(chain); i++ {
		for _, record := range open {
			if slices.Contains(chain, record.Id) || !slices.Contains(record.GetStringSlice(collections.FieldAfter), chain[i]) {
				continue
			}
			chain = append(chain, record.Id)
			count += len(record.GetStringSlice(collections.FieldMachines))
		}
	}
	return count, nil
}

func following(intentID string) dbx.Expression {
	return dbx.Like(collections.FieldAfter, `"`+intentID+`"`)
}
