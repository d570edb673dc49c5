// Package datadir inspects a server's data directory with SQL, for tests of
// what must hold whatever happened to the server.
package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/require"
)

// Database is the main database of a data directory.
type Database struct {
	t  testing.TB
	db dbx.Builder
}

// Of inspects the database of an open app.
func Of(t testing.TB, app core.App) Database { return Database{t: t, db: app.DB()} }

// Inspect opens a copy of a directory that nothing writes to, and checks the
// integrity of both databases. Recovering the original is left to the next server.
func Inspect(t testing.TB, dir string, inspect func(Database)) {
	t.Helper()

	scratch := t.TempDir()
	defer os.RemoveAll(scratch)

	logs := openCopy(t, dir, scratch, "auxiliary.db")
	defer logs.Close()
	data := openCopy(t, dir, scratch, "data.db")
	defer data.Close()

	for _, db := range []*dbx.DB{logs, data} {
		require.Equal(t, []string{"ok"}, Database{t: t, db: db}.Column("PRAGMA integrity_check"))
	}
	inspect(Database{t: t, db: data})
}

func openCopy(t testing.TB, from, to, name string) *dbx.DB {
	t.Helper()

	for _, file := range []string{name, name + "-wal", name + "-journal"} {
		content, err := os.ReadFile(filepath.Join(from, file))
		if !errors.Is(err, fs.ErrNotExist) {
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(to, file), content, 0o600))
		}
	}
	db, err := core.DefaultDBConnect(filepath.Join(to, name))
	require.NoError(t, err)

	return db
}

// Column returns the first column of a query's rows.
func (d Database) Column(query string) []string {
	d.t.Helper()

	var values []string
	require.NoError(d.t, d.db.NewQuery(query).Column(&values), query)

	return values
}

// Tables lists Talos Manager's tables, which leaves out PocketBase's and SQLite's own.
func (d Database) Tables() []string {
	d.t.Helper()

	return d.Column(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '_*' AND name NOT GLOB 'sqlite_*' ORDER BY name`)
}
