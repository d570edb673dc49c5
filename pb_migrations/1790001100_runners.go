package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() {
	migrations.Register(createRunners, func(app core.App) error { return app.DeleteTable("runners") })
}

// createRunners makes the table that carries each cluster's list of runners, as JSON, over a restart.
func createRunners(app core.App) error {
	_, err := app.DB().NewQuery(`
		CREATE TABLE runners (
			cluster TEXT PRIMARY KEY NOT NULL REFERENCES clusters (id) ON DELETE CASCADE,
			list    TEXT NOT NULL
		)`).Execute()
	return err
}
