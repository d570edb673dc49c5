package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() {
	migrations.Register(createRunSequence, func(app core.App) error { return app.DeleteTable("run_sequence") })
}

// createRunSequence makes the counter that orders observations. It outlives the runs it numbered.
func createRunSequence(app core.App) error {
	_, err := app.DB().NewQuery(`
		CREATE TABLE run_sequence (value INTEGER NOT NULL);
		INSERT INTO run_sequence VALUES (0)`).Execute()
	return err
}
