package webhook

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/collections/vault"
	"talos-manager/jobs/internal/runs"
)

const (
	defaultFirstRetry = 5 * time.Second
	sendTimeout       = 15 * time.Second
	// Each wait is four times the last, so by default the attempts span 30 hours.
	maxAttempts = 9
)

// Worker empties the outbox. Each webhook has a goroutine of its own while
// something is due, so a slow target delays no other.
type Worker struct {
	app        core.App
	vault      *vault.Vault
	client     *http.Client
	firstRetry time.Duration

	wake   chan struct{}
	cancel context.CancelFunc
	wg     sync.WaitGroup
	busy   sync.Map // of webhook ids
}

// NewWorker returns a worker that connects through dial. firstRetry is the wait
// after a first failure; zero means five seconds.
func NewWorker(
	app core.App, secrets *vault.Vault,
	dial func(ctx context.Context, network, address string) (net.Conn, error), firstRetry time.Duration,
) *Worker {
	return &Worker{
		app: app, vault: secrets, client: newClient(dial, sendTimeout), firstRetry: cmp.Or(firstRetry, defaultFirstRetry),
		wake: make(chan struct{}, 1), cancel: func() {},
	}
}

// Start begins sending, starting with what an earlier server left pending.
func (w *Worker) Start() {
	w.Stop() // an app may begin to serve more than once

	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel

	w.wg.Go(func() {
		for {
			w.dispatch(ctx)

			select {
			case <-ctx.Done():
				return
			case <-w.wake:
			case <-time.After(w.firstRetry):
			}
		}
	})
}

// Wake makes the worker look at the outbox now.
func (w *Worker) Wake() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Stop cuts off the requests under way, whose deliveries stay pending, and waits for the goroutines.
func (w *Worker) Stop() {
	w.cancel()
	w.wg.Wait()
}

func (w *Worker) dispatch(ctx context.Context) {
	ids, err := webhooksDue(w.app)
	if err != nil {
		w.app.Logger().Error("Could not read the webhook outbox", "error", err)
	}

	for _, id := range ids {
		if _, running := w.busy.LoadOrStore(id, true); !running {
			w.wg.Go(func() { w.drain(ctx, id) })
		}
	}
}

func (w *Worker) drain(ctx context.Context, webhookID string) {
	defer w.busy.Delete(webhookID)

	var err error
	for err == nil && ctx.Err() == nil {
		err = w.attemptNext(ctx, webhookID)
	}

	// No rows means that nothing more is due, or the webhook was deleted.
	if ctx.Err() == nil && !errors.Is(err, sql.ErrNoRows) {
		w.app.Logger().Error("Could not send a webhook's deliveries", "webhook", webhookID, "error", err)
	}
}

// attemptNext reads the webhook anew, so that a retry uses a corrected URL or secret.
func (w *Worker) attemptNext(ctx context.Context, webhookID string) error {
	webhook, err := w.app.FindRecordById(collections.Webhooks, webhookID)
	if err != nil {
		return err
	}

	delivery, err := nextDue(w.app, webhook)
	if err != nil {
		return err
	}

	failure := w.send(ctx, webhook, delivery)
	if failure != nil && ctx.Err() != nil {
		return ctx.Err()
	}

	return w.app.RunInTransaction(func(txApp core.App) error { return w.saveAttempt(txApp, delivery, failure) })
}

func (w *Worker) send(ctx context.Context, webhook, delivery *core.Record) error {
	secret, err := w.vault.OpenWebhook(w.app, webhook.Id)
	if err != nil {
		return fmt.Errorf("the signing secret cannot be opened: %w", err)
	}

	key, err := collections.ParseWebhookSecret(string(secret))
	if err != nil {
		return err
	}

	return message{
		id: "msg_" + delivery.Id, url: webhook.GetString(collections.FieldURL),
		key: key, body: []byte(delivery.GetString(collections.FieldPayload)),
	}.send(ctx, w.client)
}

func (w *Worker) saveAttempt(txApp core.App, delivery *core.Record, failure error) error {
	// An admin may have edited it during the request.
	webhook, err := txApp.FindRecordById(collections.Webhooks, delivery.GetString(collections.FieldWebhook))
	if err != nil {
		return err
	}

	attempts := delivery.GetInt(collections.FieldAttempts) + 1
	state, reason, next := collections.DeliveryDelivered, "", types.DateTime{}

	switch {
	case failure == nil:
		webhook.Set(collections.FieldLastDelivery, types.NowDateTime())
	case attempts >= maxAttempts || delivery.GetString(collections.FieldEventType) == pingType:
		state, reason = collections.DeliveryFailed, runs.ErrorText(failure)
	default:
		state, reason = collections.DeliveryPending, runs.ErrorText(failure)
		next = types.NowDateTime().Add(backoff(w.firstRetry, attempts))
	}

	delivery.Load(map[string]any{
		collections.FieldState: state, collections.FieldError: reason,
		collections.FieldAttempts: attempts, collections.FieldNextAttempt: next,
	})
	webhook.Set(collections.FieldLastError, reason)

	return errors.Join(txApp.Save(delivery), txApp.Save(webhook))
}

// backoff is the wait after that many failed attempts.
func backoff(first time.Duration, attempts int) time.Duration { return first << (2 * (attempts - 1)) }
