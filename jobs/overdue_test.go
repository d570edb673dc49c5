package jobs

import (
	"testing"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	_ "github.com/pocketbase/pocketbase/migrations"
	"github.com/pocketbase/pocketbase/tools/cron"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
)

func TestTheLastStartOfASchedule(t *testing.T) {
	t.Parallel()

	now := time.Date(2026, time.March, 11, 14, 37, 20, 0, time.UTC) // a Wednesday
	for expression, want := range map[string]string{
		"*/5 * * * *": "2026-03-11 14:35:00",
		"59 23 * * 0": "2026-03-08 23:59:00",
		"@yearly":     "2026-01-01 00:00:00",
		"0 0 30 2 *":  "0001-01-01 00:00:00",
	} {
		schedule, err := cron.NewSchedule(expression)
		require.NoError(t, err)
		assert.Equal(t, want, lastStart(schedule, now).Format(time.DateTime), expression)
	}
}

func TestARunIsOverdueByItsScheduleOrItsSitesRhythm(t *testing.T) {
	t.Parallel()

	app := core.NewBaseApp(core.BaseAppConfig{DataDir: t.TempDir()})
	require.NoError(t, app.Bootstrap())
	t.Cleanup(func() { assert.NoError(t, app.ResetBootstrapState()) })
	require.NoError(t, app.RunAllMigrations())

	s := &Service{app: app}
	ago := func(d time.Duration) string { return time.Now().UTC().Add(-d).Format("2006-01-02 15:04:05.000Z") }
	insert := func(table string, row dbx.Params) {
		_, err := app.DB().Insert(table, row).Execute()
		require.NoError(t, err)
	}
	add := func(r routine, name, site string, last time.Duration) {
		row := dbx.Params{collections.FieldID: name, collections.FieldName: name, collections.FieldSite: site, r.lastField: ago(last)}
		if r.kind == collections.KindSync {
			row[collections.FieldHasTalosconfig] = name != "bare"
		}
		insert(r.collection, row)
	}
	overdue := func() (found []string) {
		all, err := s.Overdue()
		require.NoError(t, err)
		for _, late := range all {
			assert.NotEmpty(t, late.Finding.Remedy)
			found = append(found, late.Name+" "+late.Finding.Code)
		}

		return found
	}

	add(scanRoutine, "rack", "", time.Hour)
	add(syncRoutine, "fresh", "", 12*time.Minute)
	add(syncRoutine, "late", "", time.Hour)
	add(syncRoutine, "bare", "", time.Hour)
	add(syncRoutine, "new-site", "depot", 23*time.Hour)
	add(syncRoutine, "silent-site", "depot", 25*time.Hour)
	add(syncRoutine, "hourly-site", "depot", 3*time.Hour)
	for i := range siteRuns {
		insert(collections.Runs, dbx.Params{
			collections.FieldKind: string(collections.KindSync), collections.FieldCluster: "hourly-site",
			collections.FieldSequence: siteRuns - i, collections.FieldCreated: ago(time.Duration(3+i) * time.Hour),
		})
	}

	sites := []string{"silent-site sync_overdue", "hourly-site sync_overdue"}
	assert.ElementsMatch(t, sites, overdue(), "with the schedule off")

	require.NoError(t, s.schedule(Config{}))
	assert.ElementsMatch(t, append(sites, "rack scan_overdue", "late sync_overdue"), overdue())
}
