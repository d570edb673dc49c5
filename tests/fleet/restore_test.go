package fleet_test

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/archive"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/tests/internal/harness"
)

// The first release's data has an approved reboot and a patch, both its cluster's owner's.
const (
	approvedIntent = "2klvflvk8ysu2ua"
	releasedOwner  = "zstsooh30q6t0tz@example.com"
)

// firstRelease opens that data without our hooks or migrations, hands it to use, and returns its directory.
func firstRelease(t *testing.T, use func(core.App)) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, archive.Extract(releasesDir+"/v0.1.0.zip", dir))
	app := core.NewBaseApp(core.BaseAppConfig{DataDir: filepath.Join(dir, "pb_data")})
	require.NoError(t, app.Bootstrap())
	use(app)
	require.NoError(t, app.ResetBootstrapState())

	return app.DataDir()
}

func serveFrom(t *testing.T, dir string) (*harness.Harness, *harness.User) {
	t.Helper()
	h := harness.New(t)
	h.Stop()
	h.DataDir = dir
	h.Start()

	return h, h.SignIn(collections.Users, releasedOwner)
}

func TestAnEarlierReleasesBackupIsToldFromItsDataDirectory(t *testing.T) {
	t.Parallel()
	stopped := firstRelease(t, func(app core.App) { require.NoError(t, app.CreateBackup(t.Context(), "backup.zip")) })
	unpacked := filepath.Join(t.TempDir(), "pb_data")
	require.NoError(t, archive.Extract(filepath.Join(stopped, "backups", "backup.zip"), unpacked))

	for dir, state := range map[string]string{stopped: "approved", unpacked: "planned"} {
		_, owner := serveFrom(t, dir)
		assert.Equal(t, state, harness.Get[fields](owner, collections.Intents, approvedIntent)["state"])
	}
}

func TestSecondApprovalBindsAnEarlierReleasesRequestsAndPatches(t *testing.T) {
	t.Parallel()
	h, owner := serveFrom(t, firstRelease(t, func(app core.App) {
		_, err := app.DB().NewQuery("UPDATE clusters SET require_second_approval = TRUE; UPDATE events SET created = datetime() WHERE subject = 'patches'").Execute()
		require.NoError(t, err)
	}))
	waiting := harness.Get[fields](owner, collections.Intents, approvedIntent)
	assert.Equal(t, true, waiting["second_approval"])

	intents, err := h.App.FindCollectionByNameOrId(collections.Intents)
	require.NoError(t, err)
	request := core.NewRecord(intents)
	request.Load(fields{"kind": "apply_config", "cluster": waiting["cluster"]})
	require.NoError(t, h.App.Save(request))
	owner.Do(http.MethodPost, "/api/talos/intents/"+request.Id+"/plan", fields{"plan": fields{}}).Into(nil)
	assert.Equal(t, "patch_author", harness.Get[fields](owner, collections.Intents, request.Id)["barred_as"])
}
