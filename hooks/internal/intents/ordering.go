package intents

import (
	"database/sql"
	"errors"
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/list"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
)

// checkAfter requires the intents in after to exist already, which rules out cycles.
func (op *operation) checkAfter() error {
	for _, id := range op.GetStringSlice(collections.FieldAfter) {
		earlier, err := collections.FindIntent(op.app, id)
		switch {
		case errors.Is(err, sql.ErrNoRows) || err == nil && earlier.GetString(collections.FieldCluster) != op.cluster.Id:
			return apierr.Invalid(collections.FieldAfter, "This cluster has no intent with the id %.60q to wait for.", id)
		case err != nil:
			return err
		case earlier.State() == intent.Cancelled:
			return apierr.Invalid(collections.FieldAfter, "The %s will never be done, so nothing can wait for it.", earlier.Label())
		case earlier.State().Open() && earlier.Kind().Traits().DestroysCluster:
			return apierr.Invalid(collections.FieldAfter, "The %s leaves nothing to work on, so nothing can wait for it.", earlier.Label())
		}
	}
	return nil
}

// earlier loads the intents that this one comes after, in its order. Only a pending one can still be waiting for them.
func (op *operation) earlier() ([]*collections.Intent, error) {
	ids := op.GetStringSlice(collections.FieldAfter)
	if len(ids) == 0 || op.State() != intent.Pending {
		return nil, nil
	}
	var records []*collections.Intent
	err := op.app.RecordQuery(collections.Intents).AndWhere(dbx.In(collections.FieldID, list.ToInterfaceSlice(ids)...)).All(&records)
	slices.SortFunc(records, func(a, b *collections.Intent) int { return slices.Index(ids, a.Id) - slices.Index(ids, b.Id) })
	return records, err
}

// waitsForOpenIntent reports whether an intent that this one comes after is still open.
func (op *operation) waitsForOpenIntent() (bool, error) {
	earlier, err := op.earlier()
	return slices.ContainsFunc(earlier, func(record *collections.Intent) bool { return record.State().Open() }), err
}

// awaited lists the intents that keep this one waiting. One that is done still counts
// until the records show its result, since the next plan is made from them.
func (s *Service) awaited(op *operation) ([]*collections.Intent, error) {
	earlier, err := op.earlier()
	return slices.DeleteFunc(earlier, func(record *collections.Intent) bool {
		_, resyncing := s.resyncing.Load(record.Id)
		return !resyncing && !record.State().Open()
	}), err
}

// checkNotWaiting is a 409 while the intent waits for another.
func (s *Service) checkNotWaiting(op *operation) error {
	awaited, err := s.awaited(op)
	if err != nil || len(awaited) == 0 {
		return err
	}
	return conflict("This intent waits for the %s.", awaited[0].Label())
}

// holdFollowers keeps the intents that come after this one waiting until release is called.
func (s *Service) holdFollowers(intentID string) (release func()) {
	s.resyncing.Store(intentID, true)
	return func() {
		s.resyncing.Delete(intentID)
		// Nothing stored changes, but only a save tells open pages and runners that the wait is over.
		err := s.app.RunInTransaction(func(txApp core.App) error {
			return eachOpen(txApp, nil, func(later *operation) error { return later.save(later.Record) }, following(intentID))
		})
		if err != nil {
			s.app.Logger().Warn("Could not announce that intents have stopped waiting", "after", intentID, "error", err)
		}
	}
}

// cancelLater cancels the intents that wait for this cancelled one, and so those that wait for them.
func (op *operation) cancelLater() error {
	return eachOpen(op.app, op.actor, func(later *operation) error {
		later.Set(collections.FieldError, "It was to come after the "+op.Label()+".")
		return later.cancel()
	}, following(op.Id))
}

// heldByLater counts the machines that intents which wait for this one, directly or not, have brought into the cluster.
func (op *operation) heldByLater() (int, error) {
	open, err := collections.FindOpenIntents(op.app, inCluster(op.cluster.Id))
	if err != nil {
		return 0, err
	}
	count, chain := 0, []string{op.Id}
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
