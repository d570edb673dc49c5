// Package webhook sends events to webhooks from an outbox in the database. It runs in the server. Requests are
// signed as the Standard Webhooks specification says.
package webhook

import (
	"fmt"
	"slices"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
)

const pingType = "ping"

// eventFields are what a payload carries of an event.
var eventFields = []string{
	collections.FieldID, collections.FieldMessage, collections.FieldActor, collections.FieldActorName,
	collections.FieldSubject, collections.FieldSubjectID, collections.FieldSubjectName,
	collections.FieldMachine, collections.FieldNetwork, collections.FieldCluster,
	collections.FieldBefore, collections.FieldAfter,
}

type payload struct {
	Type      string         `json:"type"`
	Timestamp time.Time      `json:"timestamp"`
	Data      map[string]any `json:"data"`
}

// Enqueue queues a saved event, in its transaction, for each enabled webhook that wants it.
func Enqueue(txApp core.App, event *core.Record) error {
	action := event.GetString(collections.FieldAction)
	if !collections.IsSentToWebhooks(collections.Action(action)) {
		return nil
	}

	webhooks, err := txApp.FindAllRecords(collections.Webhooks, dbx.HashExp{collections.FieldEnabled: true})
	if err != nil {
		return fmt.Errorf("find the webhooks: %w", err)
	}

	if len(webhooks) == 0 {
		return nil
	}

	content := payload{Type: action, Timestamp: event.GetDateTime(collections.FieldCreated).Time(), Data: map[string]any{}}
	for _, field := range eventFields {
		content.Data[field] = event.Get(field)
	}

	for _, webhook := range webhooks {
		if wanted := webhook.GetStringSlice(collections.FieldEvents); len(wanted) > 0 && !slices.Contains(wanted, action) {
			continue
		}

		if _, err := queue(txApp, webhook.Id, content); err != nil {
			return err
		}
	}

	return nil
}

// Ping queues a test message, and returns its delivery.
func Ping(app core.App, webhookID string) (*core.Record, error) {
	return queue(app, webhookID, payload{
		Type: pingType, Timestamp: time.Now().UTC(), Data: map[string]any{collections.FieldWebhook: webhookID},
	})
}

func queue(app core.App, webhookID string, content payload) (*core.Record, error) {
	delivery, err := collections.NewDelivery(app)
	if err != nil {
		return nil, err
	}

	delivery.Load(map[string]any{
		collections.FieldWebhook:     webhookID,
		collections.FieldEventType:   content.Type,
		collections.FieldPayload:     content,
		collections.FieldState:       collections.DeliveryPending,
		collections.FieldNextAttempt: types.NowDateTime(),
	})

	if err := app.Save(delivery); err != nil {
		return nil, fmt.Errorf("queue %s for the webhook %s: %w", content.Type, webhookID, err)
	}

	return delivery, nil
}

// nextDue returns the delivery that a webhook is to be sent next, or sql.ErrNoRows.
// A disabled webhook is sent only pings; the rest waits until it is enabled again.
func nextDue(app core.App, webhook *core.Record) (*core.Record, error) {
	filter := dbx.HashExp{collections.FieldState: collections.DeliveryPending, collections.FieldWebhook: webhook.Id}
	if !webhook.GetBool(collections.FieldEnabled) {
		filter[collections.FieldEventType] = pingType
	}

	var delivery core.Record

	err := app.RecordQuery(collections.WebhookDeliveries).AndWhere(filter).AndWhere(isDue()).
		OrderBy(collections.FieldNextAttempt, "rowid").Limit(1).One(&delivery)

	return &delivery, err
}

// webhooksDue lists the webhooks that have a delivery whose time has come.
func webhooksDue(app core.App) (ids []string, err error) {
	err = app.DB().Select(collections.FieldWebhook).Distinct(true).From(collections.WebhookDeliveries).
		Where(dbx.HashExp{collections.FieldState: collections.DeliveryPending}).AndWhere(isDue()).Column(&ids)

	return ids, err
}

// isDue matches deliveries whose time has come, and those last saved in the future, which means that the clock was set back.
func isDue() dbx.Expression {
	now := types.NowDateTime()

	return dbx.NewExp(collections.FieldNextAttempt+" <= {:now} OR "+collections.FieldUpdated+" > {:future}",
		dbx.Params{"now": now.String(), "future": now.Add(time.Minute).String()})
}
