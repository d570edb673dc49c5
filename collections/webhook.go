package collections

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/core"
)

// The collections of webhook targets, and of what is sent to them.
const (
	Webhooks          = "webhooks"
	WebhookDeliveries = "webhook_deliveries"
)

// Fields of webhooks.
const (
	FieldURL          = "url"
	FieldEvents       = "events"
	FieldEnabled      = "enabled"
	FieldSecret       = "secret"
	FieldLastDelivery = "last_delivery"
	FieldLastError    = "last_error"
)

// Fields of deliveries.
const (
	FieldWebhook     = "webhook"
	FieldEventType   = "event_type"
	FieldPayload     = "payload"
	FieldAttempts    = "attempts"
	FieldNextAttempt = "next_attempt"
)

// Values of a delivery's state.
const (
	DeliveryPending   = "pending"
	DeliveryDelivered = "delivered"
	DeliveryFailed    = "failed"
)

// NewDelivery returns a delivery that is not saved yet.
func NewDelivery(app core.App) (*core.Record, error) {
	delivery, err := blank[core.BaseRecordProxy](app, WebhookDeliveries)
	if err != nil {
		return nil, err
	}

	return delivery.Record, nil
}

// IsSentToWebhooks reports whether a webhook can ask for events with that action.
func IsSentToWebhooks(action Action) bool {
	return slices.Contains([]Action{ActionMachineCreated, ActionMachineLifecycle, ActionClusterStatus, ActionIntentState}, action)
}

// ParseWebhookSecret returns the key in a signing secret. Its error quotes nothing of the secret.
func ParseWebhookSecret(secret string) ([]byte, error) {
	const minBytes, maxBytes = 24, 64

	encoded, prefixed := strings.CutPrefix(secret, "whsec_")

	key, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(key) < minBytes || len(key) > maxBytes {
		return nil, errors.New(`a signing secret is "whsec_" followed by 24 to 64 random bytes in base64`)
	}

	return key, nil
}
