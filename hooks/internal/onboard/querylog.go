package onboard

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// bindQueryLogGuard keeps talosconfigs and signing secrets out of --dev's SQL log.
// PocketBase checks a create rule, before any hook, with a query that selects every
// submitted value under its field's name.
func bindQueryLogGuard(app core.App) {
	if app.IsBootstrapped() {
		guardQueryLog(app)
	}
	app.OnBootstrap().BindFunc(func(e *core.BootstrapEvent) error {
		if err := e.Next(); err != nil {
			return err
		}
		guardQueryLog(e.App)
		return nil
	})
}

func guardQueryLog(app core.App) {
	for _, builder := range []dbx.Builder{app.ConcurrentDB(), app.NonconcurrentDB()} {
		db, ok := builder.(*dbx.DB)
		if !ok || db.QueryLogFunc == nil {
			continue
		}
		log := db.QueryLogFunc
		db.QueryLogFunc = func(ctx context.Context, took time.Duration, query string, rows *sql.Rows, err error) {
			if strings.Contains(query, collections.FieldTalosconfig) {
				query = "-- not shown: this query may hold a talosconfig"
			} else if strings.Contains(query, collections.FieldSecret) {
				query = "-- not shown: this query may hold a secret"
			}
			log(ctx, took, query, rows, err)
		}
	}
}
