//go:build linux

package program_test

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

var webhookSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("thirty-two bytes that sign calls"))

// site is a server in dir that holds the talosconfig of a lab's cluster, and a webhook's secret.
type site struct {
	server
	lab                   *binary.Lab
	dir                   string
	user                  client
	cluster, webhook, key string
}

func smallLab(t *testing.T) *binary.Lab {
	t.Helper()
	lab, err := program(t).StartLab(t.TempDir(), "--clusters", "1", "--nodes", "2", "--blank", "1")
	require.NoError(t, err)
	t.Cleanup(lab.Kill)
	return lab
}

func newSite(t *testing.T, variables ...string) *site {
	t.Helper()
	s := &site{lab: smallLab(t), dir: t.TempDir()}
	s.key = filepath.Join(s.dir, "pb_data.key")
	s.serve(t, s.dir, variables...)
	s.user = s.setUp()
	s.cluster = s.user.create("clusters", record{"name": "prod", "talosconfig": read(t, s.lab.Talosconfig)})
	s.webhook = s.user.create("webhooks", record{
		"name": "chat", "url": "http://" + strings.Split(s.lab.Networks[0], "/")[0] + ":9", "secret": webhookSecret, "enabled": false,
	})
	return s
}

// serve starts the site's server in dir. Sessions are in the database, so they go on.
func (s *site) serve(t *testing.T, dir string, variables ...string) {
	t.Helper()
	s.server = awaitServer(t, start(t, dir, append(variables,
		"serve", "--http", "127.0.0.1:0", "--scan-cron", "off", "--sync-cron", "off", "--allow-targets", s.lab.AllowTargets)...))
	s.user.url = s.url
}

func (s *site) keyError() string { return s.user.get("/api/talos/status").text("key_error") }

func (s *site) requireWorks() {
	s.t.Helper()
	require.Empty(s.t, s.keyError())
	s.user.finish("clusters/" + s.cluster + "/sync")
	require.Equal(s.t, []string{"ready"}, column(s.user.list("clusters"), "status"))
}

func (s *site) patch(collection, id string, body record) {
	s.t.Helper()
	call[record](s.user, http.MethodPatch, "/api/collections/"+collection+"/records/"+id, body)
}

// downloadBackup makes backup.zip as the dashboard does.
func downloadBackup(superuser client) *zip.Reader {
	superuser.t.Helper()
	superuser.post("/api/backups", record{"name": "backup.zip"})
	status, content := superuser.request(http.MethodGet, "/api/backups/backup.zip?token="+superuser.post("/api/files/token", nil).text("token"), nil)
	require.Equal(superuser.t, http.StatusOK, status)
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	require.NoError(superuser.t, err)
	return archive
}

// moveByBackup stops the server, and returns a new directory with its backup unpacked.
func (s *site) moveByBackup() string {
	s.t.Helper()
	dir := s.t.TempDir()
	require.NoError(s.t, os.CopyFS(filepath.Join(dir, "pb_data"), downloadBackup(s.signIn("_superusers", adminEmail, adminPassword))))
	require.Equal(s.t, 0, s.Stop())
	return dir
}

func TestABackupWorksElsewhereWithItsKey(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := s.moveByBackup()
	require.NoError(t, os.Rename(s.key, filepath.Join(dir, "pb_data.key")))

	s.serve(t, dir)
	s.requireWorks()
}

func TestABackupWithoutItsKeySaysHowToGoOn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := s.moveByBackup()

	s.serve(t, dir)
	assert.Regexp(t, `pb_data\.key is missing; restore the original key, or clear every cluster's talosconfig`, s.keyError())
	assert.Equal(t, []string{"pb_data"}, files(t, dir))
	network := s.user.create("networks", record{"name": "lab", "cidr": s.lab.Networks[0]})
	assert.EqualValues(t, 2, s.user.finish("networks/" + network + "/scan")["new"])
	_, answer := s.user.request(http.MethodPost, "/api/talos/clusters/"+s.cluster+"/sync?wait=true", nil)
	assert.Contains(t, string(answer), "pb_data.key is missing")
	assert.Contains(t, s.Stderr(), "pb_data.key is missing")

	s.patch("clusters", s.cluster, record{"clear_talosconfig": true})
	s.patch("clusters", s.cluster, record{"talosconfig": read(t, s.lab.Talosconfig)})
	s.user.finish("clusters/" + s.cluster + "/sync")
	assert.Contains(t, s.keyError(), "give each webhook a new secret")
	s.patch("webhooks", s.webhook, record{"secret": webhookSecret})
	s.requireWorks()
}

// dropFromZip writes the archive to path without one file.
func dropFromZip(t *testing.T, archive *zip.Reader, name, path string) {
	t.Helper()
	var content bytes.Buffer
	writer := zip.NewWriter(&content)
	for _, file := range archive.File {
		if file.Name != name {
			require.NoError(t, writer.Copy(file))
		}
	}
	require.NoError(t, writer.Close())
	require.NoError(t, os.WriteFile(path, content.Bytes(), 0o600))
}

// The backup has no marker, like one of an earlier release.
func TestTheDashboardRestoresABackupInPlace(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// The restarted process must bind the same address again.
	require.Equal(t, 0, s.Stop())
	s.server = startServer(t, s.dir, "--http", strings.TrimPrefix(s.url, "http://"), "--allow-targets", s.lab.AllowTargets)
	superuser := s.signIn("_superusers", adminEmail, adminPassword)
	intent := "/api/talos/intents/" + s.user.create("intents", record{"kind": "reboot", "cluster": s.cluster})
	s.user.post(intent+"/plan", record{"plan": record{"steps": []record{{"id": "reboot"}}}})
	s.user.post(intent+"/approve", nil)
	dropFromZip(t, downloadBackup(superuser), "restored", filepath.Join(s.dir, "pb_data", "backups", "backup.zip"))
	s.user.post(intent+"/cancel", nil)
	s.user.create("networks", record{"name": "after the backup", "cidr": s.lab.Networks[0]})

	superuser.post("/api/backups/backup.zip/restore", nil)
	_, err := s.AwaitOutput(`(?s)serving at .*serving at \S+\n`)
	require.NoError(t, err)

	assert.Empty(t, s.user.list("networks"))
	assert.Equal(t, []string{"planned"}, column(s.user.list("intents"), "state"))
	assert.Contains(t, column(s.user.list("events"), "action"), "server.restored")
	s.requireWorks()
	fail(t, s.dir, "stop the server first", "key", "rotate")
	assert.Equal(t, 0, s.Stop())
}

func TestAnOlderBackupNeedsTheKeyThatARotationKept(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	restored := s.moveByBackup()
	fail(t, s.dir, "--dir must be the server's data directory", "key", "rotate", "--dir", "typo")

	rotation := succeed(t, s.dir, "key", "rotate")
	assert.Contains(t, rotation.Stdout(), "talosconfigs 1, webhook secrets 1")
	kept, err := rotation.AwaitOutput(`Older backups need the old key, which is now in (\S+)\. `)
	require.NoError(t, err)
	s.serve(t, s.dir)
	s.requireWorks()

	s.serve(t, restored, "TALOS_MANAGER_KEY_FILE="+s.key)
	assert.Contains(t, s.keyError(), "sealed with the one in "+kept)
	require.NoError(t, os.Rename(kept, s.key))
	s.requireWorks()
}

func TestAKeyInTheEnvironmentIsRotatedToTheOperators(t *testing.T) {
	t.Parallel()
	from, to := strings.Repeat("o", 32), strings.Repeat("n", 32)
	s := newSite(t, "TALOS_MANAGER_KEY="+from)
	require.Equal(t, 0, s.Stop())

	rotation := succeed(t, s.dir, "TALOS_MANAGER_KEY="+from, "TALOS_MANAGER_NEW_KEY="+to, "key", "rotate")
	assert.Contains(t, rotation.Stdout(), "Older backups need the old key")
	assert.Equal(t, []string{"pb_data"}, files(t, s.dir))

	for _, variables := range [][]string{{"TALOS_MANAGER_KEY=" + from, "TALOS_MANAGER_NEW_KEY=" + to}, {"TALOS_MANAGER_KEY=" + to}} {
		s.serve(t, s.dir, variables...)
		s.requireWorks()
		require.Equal(t, 0, s.Stop())
	}
}

func TestAKilledRotationLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	require.Equal(t, 0, s.Stop())

	// Each kill comes a little longer after the new key appears.
	for _, delay := range []time.Duration{0, 2 * time.Millisecond, 10 * time.Millisecond} {
		before := read(t, s.key)
		rotation := start(t, s.dir, "key", "rotate")
		require.Eventually(t, func() bool {
			_, pending := os.Stat(s.key + ".new")
			now, _ := os.ReadFile(s.key)
			return pending == nil || string(now) != before
		}, binary.Patience, 200*time.Microsecond)
		time.Sleep(delay)
		rotation.Kill()
		t.Log(files(t, s.dir))

		s.serve(t, s.dir)
		s.requireWorks()
		require.Equal(t, 0, s.Stop())
		succeed(t, s.dir, "key", "rotate")
		assert.NoFileExists(t, s.key+".new")
		assert.NotEqual(t, before, read(t, s.key))
	}
	s.serve(t, s.dir)
	s.requireWorks()
}
