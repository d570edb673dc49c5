package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() {
	migrations.Register(createFieldChanges, func(app core.App) error { return app.DeleteTable("field_changes") })
}

// createFieldChanges makes the plain table of when each field of a record last changed, which
// If-Match is checked against. Of earlier changes only the time is known, so they count for every field, "*".
func createFieldChanges(app core.App) error {
	_, err := app.DB().NewQuery(`
		CREATE TABLE field_changes (
			collection TEXT NOT NULL,
			record     TEXT NOT NULL,
			field      TEXT NOT NULL,
			changed    TEXT NOT NULL,
			PRIMARY KEY (collection, record, field)
		) WITHOUT ROWID`).Execute()
	if err != nil {
		return err
	}
	for _, name := range []string{"users", "teams", "shares", "networks", "clusters", "machines", "patches", "webhooks"} {
		query := `INSERT INTO field_changes SELECT '` + name + `', id, '*', updated FROM ` + name + ` WHERE updated > created`
		if _, err := app.DB().NewQuery(query).Execute(); err != nil {
			return err
		}
	}
	return nil
}
