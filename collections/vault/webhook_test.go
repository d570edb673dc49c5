package vault_test

import (
	"os"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/vault"
)

var signingSecret = []byte("what signs deliveries")

func addWebhook(t *testing.T, app core.App, v *vault.Vault, id string) {
	t.Helper()
	exec(t, app, "INSERT INTO webhooks (id, name) VALUES ('"+id+"', '"+id+"')")
	require.NoError(t, v.SealWebhook(app, id, signingSecret))
}

func requireOpensWebhook(t *testing.T, v *vault.Vault, app core.App, id string) {
	t.Helper()
	plain, err := v.OpenWebhook(app, id)
	require.NoError(t, err)
	require.Equal(t, signingSecret, plain)
}

func TestATalosconfigNeverOpensAsAWebhooksSecret(t *testing.T) {
	t.Parallel()
	app, _ := newApp(t)
	v := vault.New(vault.Config{})
	require.NoError(t, v.Seal(app, alpha, secret))
	addWebhook(t, app, v, alpha)
	requireOpensWebhook(t, v, app, alpha)

	exec(t, app, "UPDATE webhook_secrets SET sealed = (SELECT sealed FROM cluster_secrets)")
	_, err := v.OpenWebhook(app, alpha)
	require.ErrorContains(t, err, "damaged")

	exec(t, app, "DELETE FROM webhooks")
	_, err = v.OpenWebhook(app, alpha)
	require.ErrorIs(t, err, vault.ErrNoWebhookSecret)
}

func TestWebhookSecretsOfALostKeyAreReplacedOneByOne(t *testing.T) {
	t.Parallel()
	app, keyFile := newApp(t)
	first := vault.New(vault.Config{})
	addWebhook(t, app, first, alpha)
	addWebhook(t, app, first, beta)
	require.NoError(t, os.Remove(keyFile))

	restarted := vault.New(vault.Config{})
	require.ErrorContains(t, restarted.Diagnose(app), keyFile+" is missing")
	assert.NoFileExists(t, keyFile, "a start alone does not give up on the key")

	require.NoError(t, restarted.Seal(app, alpha, secret))
	require.NoError(t, restarted.SealWebhook(app, alpha, signingSecret))
	requireOpens(t, restarted, app)
	requireOpensWebhook(t, restarted, app, alpha)
	_, err := restarted.OpenWebhook(app, beta)
	require.ErrorIs(t, err, vault.ErrKey)
	require.ErrorContains(t, restarted.Diagnose(app), "give each webhook a new secret")

	rotation, err := vault.Rotate(app, vault.Config{})
	require.NoError(t, err)
	assert.Equal(t, []int{1, 1, 1}, []int{rotation.Talosconfigs, rotation.Webhooks, rotation.Lost})

	require.NoError(t, restarted.SealWebhook(app, beta, signingSecret))
	require.NoError(t, restarted.Diagnose(app))
}
