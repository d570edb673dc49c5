//go:build integration

package machineconfig_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func talosctlValidate(t *testing.T, config []byte) (string, error) {
	t.Helper()

	talosctl, err := exec.LookPath("talosctl")
	require.NoError(t, err)

	file := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(file, config, 0o600))

	out, err := exec.CommandContext(t.Context(), talosctl, "validate", "--mode", "metal", "--config", file).CombinedOutput()

	return string(out), err
}

// talosctl judges by its own version: not whether an older node knows every field, nor a newer one's documents.
func TestIntegrationTalosctlAcceptsEveryKindOfConfig(t *testing.T) {
	t.Parallel()

	for _, version := range []string{"v1.8.4", "v1.10.7", oldTalos, newTalos, "v1.13.9"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()

			for name, config := range everyKind(t, version) {
				out, err := talosctlValidate(t, config)
				assert.NoError(t, err, "%s: %s", name, out)
			}
		})
	}
}

func TestIntegrationTalosctlRejectsABrokenConfig(t *testing.T) {
	t.Parallel()

	out, err := talosctlValidate(t, patched(t, generated(t, node("worker", "", newTalos)), "machine: {install: {$patch: delete}}"))
	require.Error(t, err)
	assert.Contains(t, out, "install instructions are required")
}
