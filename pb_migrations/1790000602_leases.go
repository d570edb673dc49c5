package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() {
	migrations.Register(createLeases, func(app core.App) error { return app.DeleteTable("leases") })
}

// createLeases makes the table of which runner holds which cluster. It has no dates, since clocks jump.
func createLeases(app core.App) error {
	_, err := app.DB().NewQuery(`
		CREATE TABLE leases (
			cluster TEXT PRIMARY KEY NOT NULL,
			id      TEXT NOT NULL,
			intent  TEXT NOT NULL,
			runner  TEXT NOT NULL
		)`).Execute()
	return err
}
