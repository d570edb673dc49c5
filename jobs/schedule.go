package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pocketbase/dbx"

	"talos-manager/collections"
	"talos-manager/jobs/internal/runs"
)

// Ids of the cron jobs, under which the dashboard lists and triggers them.
const (
	scanJob = "scan-networks"
	syncJob = "sync-clusters"
)

func (s *Service) schedule(cfg Config) error {
	return errors.Join(
		s.addCron(scanJob, cmp.Or(cfg.ScanCron, DefaultScanCron), func() {
			s.startRound(scanRoutine, dbx.HashExp{collections.FieldSite: ""}, s.Scan)
		}),
		s.addCron(syncJob, cmp.Or(cfg.SyncCron, DefaultSyncCron), func() {
			s.startRound(syncRoutine, dbx.HashExp{collections.FieldSite: "", collections.FieldHasTalosconfig: true}, s.Sync)
		}),
	)
}

func (s *Service) addCron(id, expression string, job func()) error {
	if strings.EqualFold(expression, CronOff) {
		return nil
	}

	if err := s.app.Cron().Add(id, expression, job); err != nil {
		return fmt.Errorf("the %s schedule %q is neither a cron expression nor %q: %w", id, expression, CronOff, err)
	}

	return nil
}

// startRound has a run started for each record that has none under way.
func (s *Service) startRound(r routine, filter dbx.Expression, start func(id, userID string) (*Run, error)) {
	abandonErr := s.runs.FailAbandoned()

	ids, err := s.inTurn(r, filter)
	if err := errors.Join(abandonErr, err); err != nil {
		s.app.Logger().Error("Could not prepare the scheduled runs", "collection", r.collection, "error", err)
	}

	s.runs.Round(r.kind, ids, func(id string) (*runs.Run, error) {
		run, err := start(id, "")
		if err != nil {
			return nil, err
		}

		return run.run, nil
	})
}

// inTurn puts the targets whose last run was slow behind the others, which they then cannot
// delay. Among each, the longest wait comes first, so that a round that is cut short starves none.
func (s *Service) inTurn(r routine, filter dbx.Expression) (ids []string, err error) {
	last := fmt.Sprintf("last.%[1]s = (SELECT MAX(%[1]s) FROM %[2]s WHERE %[3]s = target.id)",
		collections.FieldSequence, collections.Runs, r.kind.TargetField())
	slow := fmt.Sprintf("(COALESCE(unixepoch(last.%s, 'subsec') - unixepoch(last.%s, 'subsec'), 0) > %g)",
		collections.FieldFinished, collections.FieldCreated, runs.Slow.Seconds())

	err = s.app.DB().Select("target."+collections.FieldID).From(r.collection+" target").
		LeftJoin(collections.Runs+" last", dbx.NewExp(last)).
		Where(filter).OrderBy(slow, "last."+collections.FieldSequence, "target.rowid").Column(&ids)

	return ids, err
}
