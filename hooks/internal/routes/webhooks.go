package routes

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// pingWebhook queues a test message. Only admins see a webhook at all.
func (c Config) pingWebhook(e *core.RequestEvent) error {
	webhook, err := findVisible(e, e.App, collections.Webhooks)
	if err != nil {
		return err
	}
	delivery, err := c.Jobs.PingWebhook(webhook.Id)
	if err != nil {
		return err
	}
	return respond(e, delivery)
}
