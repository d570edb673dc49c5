package hooks_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/archive"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs"
)

// on is the owner's client of another server, which has the desk's data in dir.
func (d *desk) on(dir string) client {
	app := newApp(d.t, func(config *core.BaseAppConfig, _ *jobs.Config) { config.DataDir = dir })
	return client{app: app, id: d.owner.id, token: d.owner.token}
}

func TestAnUnpackedBackupRunsNothingByItself(t *testing.T) {
	d := newDesk(t)
	request := func() string { return d.approved(d.request(d.editor, "apply_config", "", nil).id()) }
	waiting, running := request(), request()
	lease := d.start(running)
	d.operator.act(running, "step", object{"lease": lease, "step": "first", "state": "done"}).ok()
	untouched := func(owner client) {
		t.Helper()
		assert.Equal(t, "approved", owner.view("intents", waiting).ok()["state"])
		owner.act(running, "lease", object{"lease": lease}).ok()
	}

	killed, unpacked := filepath.Join(t.TempDir(), "pb_data"), filepath.Join(t.TempDir(), "pb_data")
	d.OnBackupCreate().BindFunc(func(e *core.BackupEvent) error {
		require.NoError(t, e.App.RunInTransaction(func(core.App) error { return os.CopyFS(killed, os.DirFS(e.App.DataDir())) }))
		return e.Next()
	})
	require.NoError(t, d.CreateBackup(t.Context(), "backup.zip"))
	require.NoError(t, archive.Extract(filepath.Join(d.DataDir(), "backups", "backup.zip"), unpacked))

	// Neither a restart nor being killed in the middle of a backup is a restore.
	d.restart()
	untouched(d.owner)
	untouched(d.on(killed))

	owner := d.on(unpacked)
	assert.Subset(t, owner.view("intents", waiting).ok(), object{"state": "planned", "approved_hash": ""})
	paused := owner.view("intents", running).ok()
	assert.Equal(t, "paused", paused["state"])
	assert.Contains(t, paused["error"], "restored from a backup")
	assert.Subset(t, paused["steps"].([]any)[0], object{"state": "done"})
	owner.act(running, "lease", object{"lease": lease}).is(http.StatusConflict)
	assert.Contains(t, owner.get(records("events")).text, "restored from a backup")

	owner.act(waiting, "approve", nil).ok()
	owner.act(running, "retry", nil).ok()
	lease = owner.act(running, "lease", nil).ok()["lease"].(string)
	owner.app.restart()
	untouched(owner)
	told := owner.app.user("admin").get(records("events") + "?filter=action='server.restored'").ok()["items"].([]any)
	require.Len(t, told, 1)
	assert.Equal(t, object{"voided": []any{waiting}, "paused": []any{running}}, told[0].(object)["after"])
}
