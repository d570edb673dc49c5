package vault_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/vault"
)

const (
	alpha = "alpha0000000000"
	beta  = "beta00000000000"
)

var secret = []byte("the root of the fleet")

// newApp returns an app with two clusters, and the path of its default key file.
func newApp(t *testing.T) (core.App, string) {
	t.Helper()
	root := t.TempDir()
	app := core.NewBaseApp(core.BaseAppConfig{DataDir: filepath.Join(root, "pb_data") + "/"})
	require.NoError(t, app.Bootstrap())
	t.Cleanup(func() { assert.NoError(t, app.ResetBootstrapState()) })
	require.NoError(t, app.RunAllMigrations())
	for _, id := range []string{alpha, beta} {
		exec(t, app, "INSERT INTO clusters (id, name) VALUES ('"+id+"', '"+id+"')")
	}
	return app, filepath.Join(root, "pb_data.key")
}

func exec(t *testing.T, app core.App, query string) {
	t.Helper()
	_, err := app.DB().NewQuery(query).Execute()
	require.NoError(t, err)
}

func requireOpens(t *testing.T, v *vault.Vault, app core.App) {
	t.Helper()
	plain, err := v.Open(app, alpha)
	require.NoError(t, err)
	require.Equal(t, secret, plain)
}

func TestFirstStartMakesAPrivateKeyBesideTheDataDirectory(t *testing.T) {
	t.Parallel()
	app, keyFile := newApp(t)
	first := vault.New(vault.Config{})
	require.NoError(t, first.Diagnose(app))

	info, err := os.Stat(keyFile)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	require.NoError(t, first.Seal(app, alpha, secret))
	requireOpens(t, vault.New(vault.Config{}), app)
	text, err := os.ReadFile(keyFile)
	require.NoError(t, err)
	requireOpens(t, vault.New(vault.Config{Key: strings.TrimSpace(string(text))}), app)
}

func TestMissingKeyIsReplacedOnlyOnceNoSecretIsLeft(t *testing.T) {
	t.Parallel()
	app, keyFile := newApp(t)
	require.NoError(t, vault.New(vault.Config{}).Seal(app, alpha, secret))
	require.NoError(t, os.Remove(keyFile))

	restarted := vault.New(vault.Config{})
	require.ErrorContains(t, restarted.Diagnose(app), keyFile+" is missing")
	require.ErrorIs(t, restarted.Seal(app, beta, secret), vault.ErrKey)
	_, err := restarted.Open(app, alpha)
	require.ErrorIs(t, err, vault.ErrKey)
	assert.NoFileExists(t, keyFile)

	require.NoError(t, restarted.Erase(app, alpha))
	require.NoError(t, restarted.Seal(app, alpha, secret))
	assert.FileExists(t, keyFile)
	requireOpens(t, restarted, app)
}

func TestWrongKeySealsNothingUntilTheRightOneIsBack(t *testing.T) {
	t.Parallel()
	app, _ := newApp(t)
	right, keyFile := strings.Repeat("r", 32), filepath.Join(t.TempDir(), "key")
	require.NoError(t, vault.New(vault.Config{Key: right}).Seal(app, alpha, secret))
	require.NoError(t, os.WriteFile(keyFile, []byte(strings.Repeat("w", 32)), 0o600))

	restarted := vault.New(vault.Config{KeyFile: keyFile})
	require.ErrorContains(t, restarted.Diagnose(app), "wrong key")
	require.ErrorIs(t, restarted.Seal(app, alpha, []byte("other")), vault.ErrKey)

	require.NoError(t, os.WriteFile(keyFile, []byte(right+"\n"), 0o600))
	requireOpens(t, restarted, app)
}

func TestShortKeyIsRefusedWithoutQuotingIt(t *testing.T) {
	t.Parallel()
	app, keyFile := newApp(t)
	err := vault.New(vault.Config{Key: "hunter2"}).Diagnose(app)
	require.ErrorContains(t, err, "at least 32 characters")
	assert.NotContains(t, err.Error(), "hunter2")
	assert.NoFileExists(t, keyFile)
}

func TestSecretIsBoundToItsCluster(t *testing.T) {
	t.Parallel()
	app, _ := newApp(t)
	v := vault.New(vault.Config{})
	require.NoError(t, v.Seal(app, alpha, secret))
	exec(t, app, "UPDATE cluster_secrets SET cluster = '"+beta+"'")

	_, err := v.Open(app, beta)
	require.ErrorContains(t, err, "belongs to another cluster")
	_, err = v.Open(app, alpha)
	require.ErrorIs(t, err, vault.ErrNoSecret)
}
