//go:build unix

package program_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func mode(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Mode().Perm()
}

func TestTheSetupLinkCreatesTheAdministratorOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := startServer(t, dir)
	assert.Equal(t, true, s.get("/api/talos/info")["needs_setup"])
	setup := s.setupRequest()

	s.post("/api/talos/setup", setup)

	assert.Equal(t, []string{"admin"}, column(s.admin().list("users"), "role"))
	assert.NotEmpty(t, s.signIn("_superusers", adminEmail, adminPassword).token)
	setup["email"] = "second@example.com"
	status, _ := s.request(http.MethodPost, "/api/talos/setup", setup)
	assert.GreaterOrEqual(t, status, http.StatusBadRequest)
	require.Equal(t, 0, s.Stop())

	again := startServer(t, dir)
	assert.Equal(t, false, again.get("/api/talos/info")["needs_setup"])
	assert.Len(t, again.admin().list("users"), 1)
	assert.NotContains(t, again.Stdout(), "/setup")
}

func TestDataAndKeyArePrivateAndApart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	startServer(t, dir)

	require.Equal(t, []string{"pb_data", "pb_data.key"}, files(t, dir))
	assert.Equal(t, fs.FileMode(0o700), mode(t, filepath.Join(dir, "pb_data")))
	assert.Equal(t, fs.FileMode(0o600), mode(t, filepath.Join(dir, "pb_data.key")))
}

func TestVariablesStandInForFlagsAndFlagsWin(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := awaitServer(t, start(t, dir,
		"TALOS_MANAGER_HTTP=127.0.0.1:0", "TALOS_MANAGER_DIR=data", "TALOS_MANAGER_KEY="+strings.Repeat("k", 32),
		"TALOS_MANAGER_SYNC_CRON=off", "TALOS_MANAGER_SCAN_CRON=nonsense", "serve", "--scan-cron", "off"))

	assert.NotContains(t, s.url, ":8090")
	assert.Equal(t, []string{"data"}, files(t, dir), "a key from the environment needs no file")
}

func TestTheServerDoesNotScanLoopbackByDefault(t *testing.T) {
	t.Parallel()
	host := newHungHost(t)
	admin := startServer(t, t.TempDir()).setUp()
	network := admin.create("networks", record{"name": "local", "cidr": "127.0.0.1/32", "port": host.port})

	_, answer := admin.request(http.MethodPost, "/api/talos/networks/"+network+"/scan?wait=true", nil)

	assert.Contains(t, string(answer), "--allow-targets")
	assert.NotContains(t, column(admin.list("runs"), "state"), "done")
	host.assertNeverProbed()
}

func TestSuperuserManagesDashboardAccounts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	succeed(t, dir, "superuser", "upsert", "root@example.com", adminPassword, "--dir", "data")
	fail(t, dir, "invalid email", "superuser", "upsert", "root", adminPassword, "--dir", "data")

	assert.Equal(t, fs.FileMode(0o700), mode(t, filepath.Join(dir, "data")))
	s := startServer(t, dir, "--dir", "data")
	assert.NotEmpty(t, s.signIn("_superusers", "root@example.com", adminPassword).token)

	succeed(t, dir, "TALOS_MANAGER_DIR=data", "superuser", "update", "root@example.com", "changed while serving")
	assert.NotEmpty(t, s.signIn("_superusers", "root@example.com", "changed while serving").token)
}
