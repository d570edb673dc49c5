package vault_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/vault"
)

var oldKey, newKey = strings.Repeat("o", 32), strings.Repeat("n", 32)

// sealedApp has a secret of each kind under oldKey, which is also in its key file.
func sealedApp(t *testing.T) (core.App, string) {
	t.Helper()
	app, keyFile := newApp(t)
	require.NoError(t, os.WriteFile(keyFile, []byte(oldKey), 0o600))
	v := vault.New(vault.Config{})
	require.NoError(t, v.Seal(app, alpha, secret))
	addWebhook(t, app, v, alpha)
	return app, keyFile
}

func requireOpensAll(t *testing.T, app core.App, config vault.Config) {
	t.Helper()
	v := vault.New(config)
	require.NoError(t, v.Diagnose(app))
	requireOpens(t, v, app)
	requireOpensWebhook(t, v, app, alpha)
}

// ciphertexts returns the first bytes of each, which no page boundary splits.
func ciphertexts(t *testing.T, app core.App) (all [][]byte) {
	t.Helper()
	query := "SELECT substr(sealed, 1, 32) FROM cluster_secrets UNION SELECT substr(sealed, 1, 32) FROM webhook_secrets"
	require.NoError(t, app.DB().NewQuery(query).Column(&all))
	return all
}

func onDisk(t *testing.T, app core.App, sealed [][]byte) bool {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(app.DataDir(), "data.db*"))
	require.NoError(t, err)
	return slices.ContainsFunc(paths, func(path string) bool {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		return slices.ContainsFunc(sealed, func(part []byte) bool { return bytes.Contains(content, part) })
	})
}

func TestARotationSurvivesBeingCutOffAfterAnyStep(t *testing.T) {
	t.Parallel()
	for source, config := range map[string]vault.Config{"file": {}, "variables": {Key: oldKey, NewKey: newKey}} {
		for done := range len(vault.RotationSteps(nil, config)) + 1 {
			t.Run(fmt.Sprint(source, " ", done), func(t *testing.T) {
				t.Parallel()
				app, keyFile := sealedApp(t)
				old := ciphertexts(t, app)
				require.True(t, onDisk(t, app, old))
				for _, step := range vault.RotationSteps(app, config)[:done] {
					require.NoError(t, step())
				}

				requireOpensAll(t, app, config)
				require.NoError(t, vault.New(config).Seal(app, beta, secret), "a server may seal more meanwhile")
				require.NoError(t, os.WriteFile(keyFile+".tmp", []byte("half a k"), 0o600))

				rotation, err := vault.Rotate(app, config)
				require.NoError(t, err)
				assert.Equal(t, []int{2, 1, 0}, []int{rotation.Talosconfigs, rotation.Webhooks, rotation.Lost})
				assert.NoFileExists(t, keyFile+".new")
				requireOpensAll(t, app, vault.Config{Key: config.NewKey})
				require.ErrorContains(t, vault.New(vault.Config{Key: oldKey}).Diagnose(app), "wrong key")
				assert.False(t, onDisk(t, app, old))
			})
		}
	}
}

func TestARotationThatFailsWhileResealingChangesNoSecret(t *testing.T) {
	t.Parallel()
	app, _ := sealedApp(t)
	before := ciphertexts(t, app)
	exec(t, app, "CREATE TRIGGER broken BEFORE INSERT ON webhook_secrets BEGIN SELECT RAISE(ABORT, 'disk full'); END")

	_, err := vault.Rotate(app, vault.Config{})
	require.ErrorContains(t, err, "disk full")
	assert.Equal(t, before, ciphertexts(t, app))
	requireOpensAll(t, app, vault.Config{})
}

func TestARotationWipesErasedSecretsAndKeepsTheOldKey(t *testing.T) {
	t.Parallel()
	app, keyFile := sealedApp(t)
	v := vault.New(vault.Config{})
	require.NoError(t, v.Seal(app, beta, bytes.Repeat(secret, 1000)))
	old := ciphertexts(t, app)
	exec(t, app, "PRAGMA wal_checkpoint(TRUNCATE)")
	require.NoError(t, v.Erase(app, beta))
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(keyFile, link))

	rotation, err := vault.Rotate(app, vault.Config{KeyFile: link})
	require.NoError(t, err)

	assert.False(t, onDisk(t, app, old))
	requireOpensAll(t, app, vault.Config{KeyFile: link})
	requireOpensAll(t, app, vault.Config{KeyFile: keyFile})
	kept, err := os.ReadFile(rotation.OldKeyFile)
	require.NoError(t, err)
	assert.Equal(t, oldKey, string(kept))
	for _, path := range []string{rotation.KeyFile, rotation.OldKeyFile} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	}
}

func TestARotationRefusesKeysThatCannotWork(t *testing.T) {
	t.Parallel()
	app, keyFile := sealedApp(t)
	before := ciphertexts(t, app)
	for want, config := range map[string]vault.Config{
		"give the new one in TALOS_MANAGER_NEW_KEY": {Key: oldKey},
		"needs the old key":                         {NewKey: newKey},
		"is the same":                               {Key: oldKey, NewKey: oldKey + "\n"},
		"TALOS_MANAGER_NEW_KEY: a key needs":        {Key: oldKey, NewKey: "short"},
		"wrong key":                                 {Key: strings.Repeat("w", 32), NewKey: newKey},
		"is missing":                                {KeyFile: keyFile + "-gone"},
	} {
		_, err := vault.Rotate(app, config)
		require.ErrorContains(t, err, want)
	}
	assert.Equal(t, before, ciphertexts(t, app))
}
