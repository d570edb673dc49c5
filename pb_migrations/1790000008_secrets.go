package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createSecrets, dropSecrets) }

// createSecrets makes a plain table, not a collection, so that no API, filter
// or realtime event can reach it. key_id names the key that sealed a row.
func createSecrets(app core.App) error {
	_, err := app.DB().NewQuery(`
		CREATE TABLE cluster_secrets (
			cluster TEXT PRIMARY KEY NOT NULL REFERENCES clusters (id) ON DELETE CASCADE,
			key_id  TEXT NOT NULL,
			sealed  BLOB NOT NULL
		)`).Execute()
	return err
}

func dropSecrets(app core.App) error {
	_, err := app.DB().DropTable("cluster_secrets").Execute()
	return err
}
