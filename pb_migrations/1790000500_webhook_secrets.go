package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createWebhookSecrets, dropWebhookSecrets) }

// createWebhookSecrets makes a plain table, out of every API's reach like that
// of the talosconfigs.
func createWebhookSecrets(app core.App) error {
	_, err := app.DB().NewQuery(`
		CREATE TABLE webhook_secrets (
			webhook TEXT PRIMARY KEY NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE,
			key_id  TEXT NOT NULL,
			sealed  BLOB NOT NULL
		)`).Execute()
	return err
}

func dropWebhookSecrets(app core.App) error {
	_, err := app.DB().DropTable("webhook_secrets").Execute()
	return err
}
