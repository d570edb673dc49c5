package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
)

// Default limits of Retention.
const (
	DefaultKeepRuns          = 20
	DefaultKeepEvents        = 200_000
	DefaultKeepAccountEvents = 20_000
	DefaultKeepEventDays     = 365
	DefaultKeepDeliveryDays  = 30
)

const (
	pruneJob  = "prune-history"
	pruneCron = "17 * * * *"
	// pruneBatch keeps each hold on the one write connection short.
	pruneBatch = 2000
	// maxDays is in effect for ever, and fits a time.Duration.
	maxDays = 100 * 365
)

// Retention bounds what the server remembers. A zero means that limit's default.
type Retention struct {
	// Runs is how many are kept of each network and cluster.
	Runs int
	// Events is how many routine events, those about machines and the status of clusters, are kept in all.
	// EventDays is for how long any event is kept.
	Events, EventDays int
	// DeliveryDays is how long webhook deliveries are kept.
	DeliveryDays int
	// AccountEvents is how many events that are not routine are kept of each actor.
	AccountEvents int
}

// schedulePruning deletes old records with plain SQL: hooks refuse to delete events, and browsers need no message for each.
func (s *Service) schedulePruning(keep Retention) error {
	if min(keep.Runs, keep.Events, keep.EventDays, keep.DeliveryDays, keep.AccountEvents) < 0 {
		return errors.New("a retention limit cannot be negative")
	}

	s.app.OnRecordUpdate(collections.Runs).BindFunc(func(e *core.RecordEvent) error {
		if err := e.Next(); err != nil {
			return err
		}

		return pruneRuns(e.App, collections.AsRun(e.Record), cmp.Or(keep.Runs, DefaultKeepRuns))
	})

	prune := func() {
		if err := keep.prune(s.app); err != nil {
			s.app.Logger().Error("Could not prune the history", "error", err)
		}
	}

	s.app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		prune()

		return e.Next()
	})

	return s.addCron(pruneJob, pruneCron, prune)
}

// pruneRuns deletes the oldest runs of a network or cluster, once one of its runs has ended.
func pruneRuns(app core.App, run *collections.Run, keep int) error {
	if run.State() == collections.RunRunning {
		return nil
	}

	field := run.Kind().TargetField()
	sameTarget := dbx.HashExp{field: run.GetString(field)}
	newest := app.DB().Select(collections.FieldID).From(collections.Runs).Where(sameTarget).
		OrderBy(collections.FieldSequence + " DESC").Limit(int64(keep)).Build()

	_, err := app.NonconcurrentDB().Delete(collections.Runs, dbx.And(
		dbx.NewExp(collections.FieldID+" NOT IN ("+newest.SQL()+")", newest.Params()),
		sameTarget, dbx.Not(dbx.HashExp{collections.FieldState: string(collections.RunRunning)}),
	)).Execute()
	if err != nil {
		return fmt.Errorf("prune the runs: %w", err)
	}

	return nil
}

func (r Retention) prune(app core.App) error {
	return errors.Join(
		deleteAll(app, collections.Events, olderThan(app, cmp.Or(r.EventDays, DefaultKeepEventDays))),
		deleteSurplus(app, routineSurplus, cmp.Or(r.Events, DefaultKeepEvents)),
		deleteSurplus(app, accountSurplus, cmp.Or(r.AccountEvents, DefaultKeepAccountEvents)),
		deleteAll(app, collections.WebhookDeliveries, olderThan(app, cmp.Or(r.DeliveryDays, DefaultKeepDeliveryDays))),
	)
}

func olderThan(app core.App, days int) *dbx.SelectQuery {
	limit := types.NowDateTime().Add(-time.Duration(min(days, maxDays)) * 24 * time.Hour)

	return app.DB().Select().Where(dbx.NewExp(collections.FieldCreated+" < {:limit}", dbx.Params{"limit": limit.String()}))
}

// deleteAll deletes the rows of a table that a query selects.
func deleteAll(app core.App, table string, rows *dbx.SelectQuery) error {
	batch := rows.Select("rowid").From(table).Limit(pruneBatch).Build()

	for {
		result, err := app.NonconcurrentDB().Delete(table, dbx.NewExp("rowid IN ("+batch.SQL()+")", batch.Params())).Execute()
		if err != nil {
			return fmt.Errorf("prune %s: %w", table, err)
		}

		if deleted, err := result.RowsAffected(); err != nil || deleted < pruneBatch {
			return err
		}
	}
}
