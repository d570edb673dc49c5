//go:build linux

package program_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/core"
	_ "github.com/pocketbase/pocketbase/migrations" // PocketBase's own tables
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "talos-manager/pb_migrations"
	"talos-manager/tests/internal/binary"
	"talos-manager/tests/internal/datadir"
)

var killRounds = flag.Int("kill.rounds", 100, "how often the server is killed: 70% in jobs, 15% each in first starts and upgrades")

const (
	// poll is short against a transaction, so that a kill can fall between two.
	poll = 200 * time.Microsecond
	// firstIntentMigration begins the migrations that an upgrade is made to apply.
	firstIntentMigration = "1790000600"
)

// awaitWrites returns once the write-ahead log has changed that often, or done holds.
// Unlike a delay, this falls among the commits however busy the machine is.
func awaitWrites(dataDir string, writes int, done func() bool) {
	stamp := func() string {
		info, err := os.Stat(filepath.Join(dataDir, "data.db-wal"))
		if err != nil {
			return ""
		}
		return fmt.Sprint(info.Size(), info.ModTime())
	}
	for last := stamp(); writes > 0 && !done(); time.Sleep(poll) {
		if now := stamp(); now != last {
			last, writes = now, writes-1
		}
	}
}

// killInJobs starts a scan and a sync, has someone save a text, and kills the server.
func (p *plant) killInJobs(text string) {
	p.t.Helper()
	p.stir()
	paths := []string{p.scanPath(), p.syncPath()}
	rand.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	for _, path := range paths {
		p.user.post("/api/talos/"+path, nil)
	}
	status, answer := p.describeNetwork(text)
	require.Equal(p.t, http.StatusOK, status, "%s", answer)

	// The runs may need fewer writes than were drawn.
	limit := time.Now().Add(time.Second)
	awaitWrites(p.dataDir(), rand.IntN(5), func() bool { return time.Now().After(limit) })
	time.Sleep(rand.N(5 * time.Millisecond))
	p.Kill()
}

func TestKillsDuringScansAndSyncsLoseNothing(t *testing.T) {
	t.Parallel()
	p := newPlant(t, t.TempDir())
	var identities, events []string
	cutOff, halfWritten := map[string]int{}, 0

	for round := range *killRounds * 70 / 100 {
		p.killInJobs(strconv.Itoa(round))

		var running []string
		datadir.Inspect(t, p.dataDir(), func(db datadir.Database) {
			db.RequireSound()
			require.Equal(t, []string{strconv.Itoa(round)}, db.Column("SELECT description FROM networks"), "an edit that was confirmed")
			identities = requireKept(t, identities, db.Column("SELECT id || uuid FROM machines WHERE uuid != '' ORDER BY id"))
			events = requireKept(t, events, db.Column("SELECT id FROM events ORDER BY id"))
			running = db.Column("SELECT id FROM runs WHERE state = 'running'")
			halfWritten += len(db.Column("SELECT id FROM runs WHERE state = 'running' AND sequence IN (SELECT last_run FROM machines)"))
			require.Empty(t, db.Column("SELECT error FROM runs WHERE state = 'failed' AND error NOT LIKE '%the server stopped%'"))
		})

		p.serve(t)
		for _, id := range running {
			run := p.user.get("/api/collections/runs/records/" + id)
			require.Equal(t, "the server stopped before this run finished", run.text("error"))
			cutOff[run.text("kind")]++
		}
	}

	t.Log("runs cut off:", cutOff, "of which had written machines:", halfWritten)
	assert.Positive(t, cutOff["scan"])
	assert.Positive(t, cutOff["sync"])
	assert.NotEmpty(t, identities, "no kill came late enough for a machine to be written")
	p.requireCaughtUp()
}

// requireKept requires that the sorted list now has all that was there before, and returns it.
func requireKept(t *testing.T, before, now []string) []string {
	t.Helper()
	for _, row := range before {
		_, kept := slices.BinarySearch(now, row)
		require.True(t, kept, "%s is lost", row)
	}
	return now
}

// schemaOf lists the columns, indexes and applied migrations that are not PocketBase's own.
func schemaOf(db datadir.Database) []string {
	if len(db.Column("SELECT name FROM sqlite_schema WHERE name = '_migrations'")) == 0 {
		return nil
	}
	return db.Column(`SELECT file FROM _migrations WHERE file >= '179'
		UNION SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
			WHERE t.type = 'table' AND t.name NOT GLOB '_*' AND t.name NOT GLOB 'sqlite_*' AND t.name != 'users'
		UNION SELECT name FROM sqlite_schema WHERE type = 'index' AND tbl_name NOT GLOB '_*' AND tbl_name != 'users'`)
}

func contentOf(db datadir.Database) []string {
	return db.Column(`SELECT id || address || uuid || cluster FROM machines UNION SELECT id || sections FROM snapshots
		UNION SELECT id || message FROM events UNION SELECT hex(sealed) FROM cluster_secrets`)
}

// boot starts a server, and returns once it has begun to open its database.
func boot(t *testing.T, dir string) *binary.Process {
	t.Helper()
	process := start(t, dir, "serve", "--http", "127.0.0.1:0", "--scan-cron", "off", "--sync-cron", "off")
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(dir, "pb_data", "data.db-wal"))
		return err == nil
	}, binary.Patience, poll)
	return process
}

// killInMigrations kills a server at a random moment of its start on each of many copies
// of a directory. The schema must be the old or the new, and the next start must serve the same content.
func killInMigrations(t *testing.T, original string, content []string, whileServing func(server)) {
	t.Helper()
	duplicate := func() string {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(original)))
		return dir
	}
	schemaIn := func(dir string) (schema []string) {
		datadir.Inspect(t, filepath.Join(dir, "pb_data"), func(db datadir.Database) { schema = schemaOf(db) })
		return schema
	}

	undisturbed := duplicate()
	process, began := boot(t, undisturbed), time.Now()
	awaitServer(t, process)
	span := time.Since(began)
	process.Kill()
	before, after := schemaIn(original), schemaIn(undisturbed)
	require.NotEqual(t, before, after)

	cutOff := 0
	for range *killRounds * 15 / 100 {
		dir := duplicate()
		process := boot(t, dir)
		time.Sleep(rand.N(span))
		process.Kill()

		// The span follows the machine's load, so that kills stay on both sides of the commit.
		if schema := schemaIn(dir); slices.Equal(schema, after) {
			span = span * 2 / 3
		} else {
			require.Equal(t, before, schema, "half migrated")
			cutOff, span = cutOff+1, span*11/10
		}

		s := startServer(t, dir)
		whileServing(s)
		s.Kill()
		require.Empty(t, s.Stderr())
		datadir.Inspect(t, filepath.Join(dir, "pb_data"), func(db datadir.Database) {
			require.Equal(t, after, schemaOf(db))
			db.RequireSound()
			require.Equal(t, content, contentOf(db))
		})
	}
	t.Log("migrations cut off:", cutOff)
	assert.Positive(t, cutOff)
}

func TestKillsDuringTheFirstStartLeaveADirectoryThatStarts(t *testing.T) {
	t.Parallel()
	killInMigrations(t, t.TempDir(), nil, func(s server) {
		require.Equal(t, true, s.get("/api/talos/info")["needs_setup"])
		require.NotEmpty(t, s.setupRequest()["token"])
	})
}

func TestKillsDuringAnUpgradeLoseNothing(t *testing.T) {
	t.Parallel()
	p := newPlant(t, t.TempDir())
	p.requireCaughtUp()
	require.Equal(t, 0, p.Stop())
	var content []string
	datadir.Inspect(t, p.dataDir(), func(db datadir.Database) { content = contentOf(db) })
	revertMigrations(t, p.dataDir())

	killInMigrations(t, p.dir, content, func(s server) {
		p.user.url = s.url
		require.Empty(t, p.user.get("/api/talos/status").text("key_error"))
	})
}

func revertMigrations(t *testing.T, dataDir string) {
	t.Helper()
	app := core.NewBaseApp(core.BaseAppConfig{DataDir: dataDir})
	require.NoError(t, app.Bootstrap())
	all := core.AppMigrations.Items()
	first := slices.IndexFunc(all, func(m *core.Migration) bool { return strings.HasPrefix(m.File, firstIntentMigration) })
	require.Positive(t, first)
	_, err := core.NewMigrationsRunner(app, core.AppMigrations).Down(len(all) - first)
	require.NoError(t, err)
	require.NoError(t, app.ResetBootstrapState())
}
