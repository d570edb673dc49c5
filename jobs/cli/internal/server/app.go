// Package server runs the PocketBase app of the commands that open a database: serve, demo,
// superuser and key. It owns the data directory, the listener and the order of starting and stopping.
package server

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	_ "github.com/pocketbase/pocketbase/migrations" // PocketBase's own tables

	"talos-manager/collections"
)

// pragmas are PocketBase's own, except for a cache of 4 MB instead of 32. Each
// connection has its own cache, and every write by another connection empties it.
const pragmas = "?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=journal_size_limit(200000000)" +
	"&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(ON)&_pragma=temp_store(MEMORY)&_pragma=cache_size(-4000)"

// NewApp returns an app whose database uses little memory and few file descriptors.
// PocketBase would
// open 120 connections, which compete for the same cores.
func NewApp(cfg core.BaseAppConfig) core.App {
	cfg.DataMaxOpenConns = min(32, max(12, 2*runtime.GOMAXPROCS(0)))
	// Opening a connection parses the whole schema.
	cfg.DataMaxIdleConns = cfg.DataMaxOpenConns
	cfg.AuxMaxOpenConns = 4
	cfg.DBConnect = func(path string) (*dbx.DB, error) { return dbx.Open("sqlite", path+pragmas) }
	return core.NewBaseApp(cfg)
}

// Open creates the data directory, opens the database and migrates it. The
// plugins must be registered already.
func Open(app core.App) error {
	if err := makeDataDir(app.DataDir()); err != nil {
		return err
	}
	if err := app.Bootstrap(); err != nil {
		return errors.Join(fmt.Errorf("open %s: %w", app.DataDir(), explainDiskError(err)), app.ResetBootstrapState())
	}
	if err := app.RunAllMigrations(); err != nil {
		return errors.Join(fmt.Errorf("migrate %s: %w", app.DataDir(), explainDiskError(err)), Close(app))
	}
	return nil
}

// explainDiskError adds the likely cause to SQLite's "disk I/O error".
func explainDiskError(err error) error {
	if collections.IsDiskFailure(err) {
		return fmt.Errorf("the disk is full or failing: %w", err)
	}
	return err
}

// Close cancels the jobs and waits for them, stops the web server and closes the database.
func Close(app core.App) error {
	return app.OnTerminate().Trigger(&core.TerminateEvent{App: app}, func(e *core.TerminateEvent) error {
		return e.App.ResetBootstrapState()
	})
}
