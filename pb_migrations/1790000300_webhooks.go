package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

const webhooksID = "talos_webhooks"

func init() { migrations.Register(createWebhooks, drop(webhooksID)) }

func createWebhooks(app core.App) error {
	types := choiceField("events", "machine.created", "machine.lifecycle", "cluster.status", "intent.state")
	types.MaxSelect = len(types.Values)

	webhooks := core.NewBaseCollection("webhooks", webhooksID)
	webhooks.Fields.Add(
		nameField(),
		&core.TextField{Name: "url", Required: true, Max: 2000},
		types,
		&core.BoolField{Name: "enabled"},
		// A hook takes the value out and seals it. Should the hook be missing,
		// the pattern fails the write instead of storing a secret in the open.
		&core.TextField{Name: "secret", System: true, Pattern: "^$"},

		&core.DateField{Name: "last_delivery"},
		&core.TextField{Name: "last_error"},
	)

	setReadRule(webhooks, only(isAdmin))
	webhooks.CreateRule, webhooks.UpdateRule, webhooks.DeleteRule = only(isAdmin), only(isAdmin), only(isAdmin)
	return create(app, webhooks)
}
