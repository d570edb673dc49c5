package jobs

import (
	"fmt"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/cron"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
)

const (
	// overdueSlack is how long after its time a run may take to succeed.
	overdueSlack = 15 * time.Minute
	// How often a site runs is estimated from its last siteRuns runs. Until it has had as many, siteDefault is allowed.
	siteRuns    = 4
	siteDefault = 24 * time.Hour
)

// Overdue is a network or cluster whose scan or sync should have succeeded by now.
type Overdue struct {
	// Kind is "scan" for a network and "sync" for a cluster.
	Kind     string
	ID, Name string
	Finding  collections.Finding
}

// routine describes the scheduled scans or the scheduled syncs.
type routine struct {
	kind       collections.RunKind
	collection string
	job        string
	lastField  string
	code       collections.FindingCode
}

var (
	scanRoutine = routine{collections.KindScan, collections.Networks, scanJob, collections.FieldLastScanned, collections.FindingScanOverdue}
	syncRoutine = routine{collections.KindSync, collections.Clusters, syncJob, collections.FieldLastSynced, collections.FindingSyncOverdue}
)

// Overdue lists every network and cluster that is overdue, whoever may see it.
func (s *Service) Overdue() ([]Overdue, error) {
	var all []Overdue

	now := time.Now()

	for _, r := range []routine{scanRoutine, syncRoutine} {
		records, err := s.app.FindAllRecords(r.collection)
		if err != nil {
			return nil, fmt.Errorf("load %s: %w", r.collection, err)
		}

		due := s.lastDue(r, now)

		for _, record := range records {
			if finding, late := s.overdueFinding(r, record, due, now); late {
				all = append(all, Overdue{Kind: string(r.kind), ID: record.Id, Name: record.GetString(collections.FieldName), Finding: finding})
			}
		}
	}

	return all, nil
}

// SyncOverdue checks one loaded cluster. It needs no query, except for the
// times of the last runs of a cluster at a site.
func (s *Service) SyncOverdue(cluster *collections.Cluster) (finding collections.Finding, overdue bool) {
	now := time.Now()

	return s.overdueFinding(syncRoutine, cluster.Record, s.lastDue(syncRoutine, now), now)
}

// overdueFinding compares a record's last success with due, the start of the last scheduled run that should have finished.
func (s *Service) overdueFinding(r routine, record *core.Record, due, now time.Time) (collections.Finding, bool) {
	last := record.GetDateTime(r.lastField).Time()
	message := fmt.Sprintf("The %s is overdue: the last one succeeded at %s UTC.", r.kind, last.UTC().Format("2006-01-02 15:04"))

	if last.IsZero() {
		last, message = record.GetDateTime(collections.FieldCreated).Time(), fmt.Sprintf("The %s is overdue: none has succeeded yet.", r.kind)
	}

	if last.Sub(now) > overdueSlack {
		last, message = time.Time{}, fmt.Sprintf("The %s may be overdue: the server's clock has been set back, so its age is unknown.", r.kind)
	}

	finding := r.code.New("", message)

	switch site := record.GetString(collections.FieldSite); {
	case now.Sub(last) < overdueSlack:
		return collections.Finding{}, false
	case record.GetString(collections.FieldStatus) == string(collections.ClusterDeleting) && record.GetDateTime(r.lastField).IsZero():
		return collections.Finding{}, false // it has been destroyed
	case site != "":
		due = now.Add(-s.siteInterval(r, record.Id) - overdueSlack)
		finding.Remedy = fmt.Sprintf("Check that `talos-manager %s` still runs at the site %q, and that its token is valid.", r.kind, site)
	case r.kind == collections.KindSync && !record.GetBool(collections.FieldHasTalosconfig):
		return collections.Finding{}, false // the schedule leaves it out
	}

	if !last.Before(due) {
		return collections.Finding{}, false
	}

	return finding, true
}

// lastDue is when the schedule last started a run that should be over by now. It is zero if the schedule is off.
func (s *Service) lastDue(r routine, now time.Time) time.Time {
	for _, job := range s.app.Cron().Jobs() {
		if job.Id() != r.job {
			continue
		}

		if schedule, err := cron.NewSchedule(job.Expression()); err == nil {
			return lastStart(schedule, now.Add(-overdueSlack))
		}
	}

	return time.Time{}
}

// lastStart is the schedule's latest minute up to t, or zero if the year before t has none.
func lastStart(schedule *cron.Schedule, t time.Time) time.Time {
	t = t.UTC().Truncate(time.Minute)

	for limit := t.AddDate(-1, 0, -1); t.After(limit); t = t.Add(-time.Minute) {
		moment := cron.NewMoment(t)
		if schedule.IsDue(moment) {
			return t
		}

		_, month := schedule.Months[moment.Month]
		_, day := schedule.Days[moment.Day]
		_, weekday := schedule.DaysOfWeek[moment.DayOfWeek]

		if !month || !day || !weekday {
			t = t.Truncate(24 * time.Hour)
		}
	}

	return time.Time{}
}

// siteInterval is how long a site may go without a run: twice the widest gap between its last runs.
func (s *Service) siteInterval(r routine, id string) time.Duration {
	var starts []types.DateTime

	err := s.app.DB().Select(collections.FieldCreated).From(collections.Runs).
		Where(dbx.HashExp{r.kind.TargetField(): id, collections.FieldKind: string(r.kind)}).
		OrderBy(collections.FieldSequence + " DESC").Limit(siteRuns).Column(&starts)
	if err != nil {
		s.app.Logger().Error("Could not read a site's last runs", "id", id, "error", err)
	}

	if len(starts) < siteRuns {
		return siteDefault
	}

	var widest time.Duration
	for i := 1; i < len(starts); i++ {
		widest = max(widest, starts[i-1].Sub(starts[i]))
	}

	return 2 * widest
}
