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
			s.startAll(collections.Networks, dbx.HashExp{collections.FieldSite: ""}, s.Scan)
		}),
		s.addCron(syncJob, cmp.Or(cfg.SyncCron, DefaultSyncCron), func() {
			s.startAll(collections.Clusters, dbx.HashExp{collections.FieldSite: "", collections.FieldHasTalosconfig: true}, s.Sync)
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

// startAll starts a run for each record and waits for none, so that a slow
// target delays no other. One that is still running is joined, not doubled.
func (s *Service) startAll(collection string, filter dbx.Expression, start func(id, userID string) (*Run, error)) {
	var ids []string

	err := errors.Join(
		s.runs.FailAbandoned(),
		s.app.DB().Select(collections.FieldID).From(collection).Where(filter).Column(&ids),
	)
	if err != nil {
		s.app.Logger().Error("Could not prepare the scheduled runs", "collection", collection, "error", err)
	}

	for _, id := range ids {
		if _, err := start(id, ""); errors.Is(err, runs.ErrStopped) {
			return
		} else if err != nil {
			s.app.Logger().Error("Could not start a scheduled run", "collection", collection, "id", id, "error", err)
		}
	}
}
