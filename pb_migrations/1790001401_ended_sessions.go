package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createEndedSessions, dropEndedSessions) }

// createEndedSessions makes a plain table, which no API reaches. A row is needed until it expires.
func createEndedSessions(app core.App) error {
	_, err := app.DB().NewQuery(`
		CREATE TABLE ended_sessions (
			id      TEXT PRIMARY KEY NOT NULL,
			expires INTEGER NOT NULL
		)`).Execute()
	return err
}

func dropEndedSessions(app core.App) error {
	_, err := app.DB().DropTable("ended_sessions").Execute()
	return err
}
