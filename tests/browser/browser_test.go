//go:build integration

// Package browser_test runs the Playwright tests in this directory.
package browser_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const repository = "../.."

func TestIntegrationChromiumWalksTheInterface(t *testing.T) {
	frontend := filepath.Join(repository, "pb_public")
	require.DirExists(t, filepath.Join(frontend, "node_modules"), "run `npm ci` in pb_public first")

	binary := filepath.Join(t.TempDir(), "talos-manager")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, ".")
	build.Dir = repository
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	playwright := exec.CommandContext(t.Context(), "npm", "run", "test:browser")
	playwright.Dir = frontend
	playwright.Env = append(os.Environ(), "TALOS_MANAGER_BIN="+binary)
	playwright.Stdout, playwright.Stderr = t.Output(), t.Output()
	require.NoError(t, playwright.Run())
}
