//go:build unix

package program_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

type demo struct {
	process  *binary.Process
	URL      string
	Password string
	Users    map[string]string
	Spare    struct{ CIDR, Talosconfig, Context string }
}

func startDemo(t *testing.T, dir string) demo {
	t.Helper()
	d := demo{process: start(t, dir, "demo", "--http", "127.0.0.1:0", "--dir", ".")}
	_, err := d.process.AwaitOutput("Ctrl-C")
	require.NoError(t, err)
	require.NoError(t, d.process.AwaitJSON(filepath.Join(dir, "demo.json"), &d))
	return d
}

func (d demo) as(t *testing.T, role string) client {
	t.Helper()
	return client{t: t, url: d.URL}.signIn("users", d.Users[role], d.Password)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestTheDemoIsScannedAndSyncedWhenItPrintsItsSignIn(t *testing.T) {
	t.Parallel()
	d := startDemo(t, t.TempDir())
	admin := d.as(t, "admin")

	for _, text := range []string{d.URL, d.Users["admin"], d.Password, d.Spare.CIDR, d.Spare.Talosconfig} {
		assert.Contains(t, d.process.Stdout(), text)
	}
	info := admin.get("/api/talos/info")
	assert.Equal(t, false, info["needs_setup"])
	assert.Contains(t, info.text("notice"), "simulated")
	assert.ElementsMatch(t, []string{"admin", "member", "viewer"}, column(admin.list("users"), "role"))
	assert.ElementsMatch(t, []string{"ready", "degraded"}, column(admin.list("clusters"), "status"))
	assert.Equal(t, []string{"done", "done", "done", "done"}, column(admin.list("runs"), "state"))
	machines := admin.list("machines")
	assert.Subset(t, column(machines, "status"), []string{"ready", "not_ready", "unassigned"})
	assert.Subset(t, column(machines, "lifecycle"), []string{"maintenance", "provisioned"})

	assert.Len(t, d.as(t, "member").list("clusters"), 2)
	assert.Equal(t, []string{"production"}, column(d.as(t, "viewer").list("clusters"), "name"))
}

func TestANewcomerAddsTheDemosSpareNetworkAndCluster(t *testing.T) {
	t.Parallel()
	d := startDemo(t, t.TempDir())
	member := d.as(t, "member")

	network := member.create("networks", record{"name": "mine", "cidr": d.Spare.CIDR})
	assert.EqualValues(t, 4, member.finish("networks/" + network + "/scan")["new"])
	cluster := member.create("clusters", record{"name": "mine", "talosconfig": read(t, d.Spare.Talosconfig), "context": d.Spare.Context})
	assert.EqualValues(t, 3, member.finish("clusters/" + cluster + "/sync")["assigned"])

	assert.Equal(t, "ready", member.get("/api/collections/clusters/records/"+cluster).text("status"))
	assert.ElementsMatch(t, []string{"v1.13.9", "v1.12.6", "v1.11.5"}, column(member.list("clusters"), "talos_version"))
}

func TestTheDemoDialsNothingButItsSimulator(t *testing.T) {
	t.Parallel()
	host := newHungHost(t)
	admin := startDemo(t, t.TempDir()).as(t, "admin")
	network := admin.create("networks", record{"name": "real", "cidr": "127.0.0.1/32", "port": host.port})

	status, answer := admin.request(http.MethodPost, "/api/talos/networks/"+network+"/scan?wait=true", nil)

	require.Equal(t, http.StatusOK, status, string(answer))
	host.assertNeverProbed()
}

func TestTheDemoIgnoresTheServersVariablesAndCleansUp(t *testing.T) {
	t.Parallel()
	dir, temporary := t.TempDir(), t.TempDir()
	process := start(t, dir, "TMPDIR="+temporary, "TALOS_MANAGER_DIR=real", "TALOS_MANAGER_KEY=short",
		"TALOS_MANAGER_KEY_FILE=real.key", "TALOS_MANAGER_SCAN_CRON=nonsense", "demo", "--http", "localhost:0")
	_, err := process.AwaitOutput("Ctrl-C")
	require.NoError(t, err)
	assert.Len(t, files(t, temporary), 1)

	assert.Equal(t, 0, process.Stop(), process.Stderr())
	assert.Empty(t, files(t, dir))
	assert.Empty(t, files(t, temporary))
}

func TestTheDemoRefusesARealServersDirectory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	succeed(t, dir, "superuser", "upsert", adminEmail, adminPassword)
	data := filepath.Join(dir, "pb_data")
	before := files(t, data)

	for _, target := range []string{dir, data} {
		fail(t, dir, "not from a demo", "demo", "--http", "127.0.0.1:0", "--dir", target)
	}

	assert.Equal(t, []string{"pb_data"}, files(t, dir))
	assert.Equal(t, before, files(t, data))
}

func TestTheDemoReplacesAnEarlierDemoButNotARunningOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := startDemo(t, dir)
	first.as(t, "admin").create("networks", record{"name": "mine", "cidr": first.Spare.CIDR})

	fail(t, dir, "in use by another talos-manager", "demo", "--http", "127.0.0.1:0", "--dir", dir)
	assert.Len(t, first.as(t, "admin").list("networks"), 3)

	first.process.Kill()
	assert.Len(t, startDemo(t, dir).as(t, "admin").list("networks"), 2)
}
