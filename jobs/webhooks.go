package jobs

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"

	"talos-manager/collections"
	"talos-manager/jobs/internal/webhook"
)

// sendWebhooks fills the outbox from the events, and empties it while the server runs.
func (s *Service) sendWebhooks(cfg Config) {
	worker := webhook.NewWorker(s.app, s.vault, s.guard.Dial, cfg.WebhookRetry)

	// Events are saved in the transaction of their change, so a delivery is too.
	s.app.OnRecordCreate(collections.Events).BindFunc(func(e *core.RecordEvent) error {
		if err := e.Next(); err != nil {
			return err
		}

		return webhook.Enqueue(e.App, e.Record)
	})
	s.app.OnRecordAfterCreateSuccess(collections.WebhookDeliveries).BindFunc(func(e *core.RecordEvent) error {
		worker.Wake()

		return e.Next()
	})

	s.app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		worker.Start()

		return e.Next()
	})
	s.app.OnTerminate().Bind(&hook.Handler[*core.TerminateEvent]{
		Priority: stopPriority,
		Func: func(e *core.TerminateEvent) error {
			worker.Stop()

			return e.Next()
		},
	})
}

// PingWebhook queues a test message for a webhook, and returns its delivery.
func (s *Service) PingWebhook(webhookID string) (*core.Record, error) {
	return webhook.Ping(s.app, webhookID)
}
