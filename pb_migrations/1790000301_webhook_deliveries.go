package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

const deliveriesID = "talos_webhook_deliveries"

func init() { migrations.Register(createDeliveries, drop(deliveriesID)) }

func createDeliveries(app core.App) error {
	deliveries := core.NewBaseCollection("webhook_deliveries", deliveriesID)
	deliveries.Fields.Add(
		parentField("webhook", webhooksID),
		&core.TextField{Name: "event_type", Presentable: true},
		&core.JSONField{Name: "payload"},
		choiceField("state", "pending", "delivered", "failed"),
		&core.NumberField{Name: "attempts", OnlyInt: true},
		&core.DateField{Name: "next_attempt"},
		&core.TextField{Name: "error"},
	)
	deliveries.AddIndex("idx_deliveries_webhook", false, "webhook", "")
	deliveries.AddIndex("idx_deliveries_due", false, "state, webhook, next_attempt", "")

	// Only jobs write deliveries, so there are no write rules.
	setReadRule(deliveries, only(isAdmin))
	return create(app, deliveries)
}
