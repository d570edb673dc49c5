package cli

import (
	"runtime"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
)

// pragmas are PocketBase's own, but for a cache of 4 MB in place of 32. Each
// connection has one, and every write by another connection empties it.
const pragmas = "?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=journal_size_limit(200000000)" +
	"&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(ON)&_pragma=temp_store(MEMORY)&_pragma=cache_size(-4000)"

// newServerApp bounds the database's memory and descriptors. PocketBase would
// open 120 connections, which compete for the same cores.
func newServerApp(cfg core.BaseAppConfig) core.App {
	cfg.DataMaxOpenConns = min(32, max(12, 2*runtime.GOMAXPROCS(0)))
	// Opening a connection parses the whole schema.
	cfg.DataMaxIdleConns = cfg.DataMaxOpenConns
	cfg.AuxMaxOpenConns = 4
	cfg.DBConnect = func(path string) (*dbx.DB, error) { return dbx.Open("sqlite", path+pragmas) }
	return core.NewBaseApp(cfg)
}
