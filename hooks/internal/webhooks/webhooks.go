// Package webhooks validates a webhook that the server is saving, and moves its signing secret
// from the record into the vault. It never returns a secret. The jobs plugin sends the deliveries.
package webhooks

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/vault"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

// Bind attaches the package's hooks to app.
func Bind(app core.App, secrets *vault.Vault) {
	hook := func(e *core.RecordEvent) error { return save(e, secrets) }
	app.OnRecordCreate(collections.Webhooks).BindFunc(hook)
	app.OnRecordUpdate(collections.Webhooks).BindFunc(hook)
	app.OnRecordCreateRequest(collections.Webhooks).BindFunc(enableByDefault)
}

func enableByDefault(e *core.RecordRequestEvent) error {
	request, err := e.RequestInfo()
	if err != nil {
		return err
	}
	if _, given := request.Body[collections.FieldEnabled]; !given {
		e.Record.Set(collections.FieldEnabled, true)
	}
	return e.Next()
}

func save(e *core.RecordEvent, secrets *vault.Vault) error {
	webhook := e.Record
	secret := strings.TrimSpace(webhook.GetString(collections.FieldSecret))
	webhook.Set(collections.FieldSecret, "")
	for _, field := range []string{collections.FieldName, collections.FieldURL} {
		webhook.Set(field, strings.TrimSpace(webhook.GetString(field)))
	}

	if err := checkURL(webhook.GetString(collections.FieldURL)); err != nil {
		return apierr.Invalid(collections.FieldURL, "%s", err)
	}
	if secret == "" && !webhook.IsNew() {
		return e.Next()
	}
	if _, err := collections.ParseWebhookSecret(secret); err != nil {
		return apierr.Invalid(collections.FieldSecret, "The secret is missing or unusable: %s.", err)
	}
	if err := secrets.Check(e.App); err != nil {
		return apierr.Invalid(collections.FieldSecret, "The secret cannot be stored: %s", err)
	}
	return savehook.Atomically(e, func() error {
		if err := e.Next(); err != nil {
			return err
		}
		return secrets.SealWebhook(e.App, webhook.Id, []byte(secret))
	})
}

// checkURL never quotes the URL, since errors are logged. Whether its host may
// be dialled is decided at each attempt, after the name is resolved.
func checkURL(address string) error {
	target, err := url.Parse(address)
	if err != nil || (target.Scheme != "https" && target.Scheme != "http") || target.Hostname() == "" {
		return errors.New("Give an http or https URL, such as https://hooks.example.com/talos.")
	}
	if target.User != nil {
		return errors.New("The URL must hold no user name or password. The signature tells the target who is calling.")
	}
	if port, err := strconv.ParseUint(target.Port(), 10, 16); target.Port() != "" && (err != nil || port == 0) {
		return errors.New("The URL's port must be from 1 to 65535.")
	}
	return nil
}
