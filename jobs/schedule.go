package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pocketbase/dbx"

	"talos-manager/collections"
)

// Ids of the cron jobs, under which the dashboard lists and triggers them.
const (
	scanJob = "scan-networks"
	syncJob = "sync-clusters"
)

// slowRun is the duration above which a run has probably waited for timeouts.
const slowRun = time.Second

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

// startRound starts a run for each record that has none under way.
func (s *Service) startRound(r routine, filter dbx.Expression, start func(id, userID string) (*Run, error)) {
	abandonErr := s.runs.FailAbandoned()

	ids, err := s.roundOrder(r, filter)
	if err := errors.Join(abandonErr, err); err != nil {
		s.app.Logger().Error("Could not prepare the scheduled runs", "collection", r.collection, "error", err)
	}

	s.runs.Round(r.kind, ids, func(id string) error {
		_, err := start(id, "")

		return err
	})
}

// roundOrder lists the targets whose last run was slow after the others, so that they delay none. Within each
// group the one with the oldest last run comes first, so that rounds that are cut short still reach them all.
func (s *Service) roundOrder(r routine, filter dbx.Expression) (ids []string, err error) {
	last := fmt.Sprintf("last.%[1]s = (SELECT MAX(%[1]s) FROM %[2]s WHERE %[3]s = target.id)",
		collections.FieldSequence, collections.Runs, r.kind.TargetField())
	slow := fmt.Sprintf("(COALESCE(unixepoch(last.%s, 'subsec') - unixepoch(last.%s, 'subsec'), 0) > %g)",
		collections.FieldFinished, collections.FieldCreated, slowRun.Seconds())

	err = s.app.DB().Select("target."+collections.FieldID).From(r.collection+" target").
		LeftJoin(collections.Runs+" last", dbx.NewExp(last)).
		Where(filter).OrderBy(slow, "last."+collections.FieldSequence, "target.rowid").Column(&ids)

	return ids, err
}
