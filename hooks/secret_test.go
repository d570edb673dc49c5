package hooks_test

import (
	"archive/zip"
	"context"
	"database/sql"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/logger"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/vault"
	"talos-manager/jobs"
)

// leakCheck returns a function that fails if text holds the file's private key:
// as the file has it, as PEM or as its bytes.
func leakCheck(t *testing.T, file string) func(where, text string) {
	t.Helper()
	encoded := regexp.MustCompile(`key: (\S+)`).FindStringSubmatch(file)[1]
	pem, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(t, err)
	line := strings.Split(string(pem), "\n")[1]
	der, err := base64.StdEncoding.DecodeString(line)
	require.NoError(t, err)

	return func(where, text string) {
		t.Helper()
		for _, form := range []string{encoded[84:124], line[24:], string(der[18:])} {
			assert.False(t, strings.Contains(text, form), "the key is in %s", where)
		}
	}
}

func checkFiles(t *testing.T, files fs.FS, check func(where, text string)) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		check(name, string(content))
		names = append(names, name)
		return err
	}))
	return names
}

func TestATalosconfigNeverComesOut(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	app.Settings().Batch.Enabled = true
	owner, dashboard := app.user("member"), app.superuser()
	file := app.talosconfig(app.addCluster("prod", "127.2.0.1"), plainSpec)
	check := leakCheck(t, file)
	events := dashboard.connect()
	events.subscribe("clusters/*").is(http.StatusNoContent)

	created := owner.create("clusters", object{"name": "prod", "talosconfig": file})
	id := created.id()
	check("the event of creation", fmt.Sprint(events.next()))
	replaced := dashboard.update("clusters", id, object{"talosconfig": file})
	replaced.ok()
	check("the event of replacement", fmt.Sprint(events.next()))
	batch := owner.call(http.MethodPost, "/api/batch", object{"requests": []object{
		{"method": "PATCH", "url": records("clusters") + "/" + id, "body": object{"talosconfig": file}},
	}})
	assert.Contains(t, batch.text, "send it on its own")

	for i, response := range []reply{
		created, replaced, batch,
		owner.update("clusters", id, object{"talosconfig": file + "\n\t: broken: ["}),
		owner.create("clusters", object{"name": "twin", "talosconfig": file}),
		app.user("viewer").create("clusters", object{"name": "refused", "talosconfig": file}),
		owner.post("/talosconfig/contexts", object{"talosconfig": file}),
		owner.post("/talosconfig/contexts", file),
		owner.post("/clusters/"+id+"/sync?wait=true", nil),
	} {
		check(fmt.Sprint("response ", i), response.text)
	}
	for _, who := range []client{owner, dashboard} {
		for _, path := range []string{records("clusters"), records("clusters") + "?fields=talosconfig", records("machines") + "?expand=cluster"} {
			response := who.get(path)
			assert.Contains(t, response.text, `"talosconfig":""`, path)
			check(path, response.text)
		}
		assert.Zero(t, who.get(records("clusters") + "?filter=" + url.QueryEscape(`talosconfig != ""`)).ok()["totalItems"])
		who.get(records("cluster_secrets")).is(http.StatusNotFound)
	}
	console := dashboard.call(http.MethodPost, "/api/sql", object{"query": "SELECT * FROM cluster_secrets, clusters"})
	console.ok()
	check("the SQL console", console.text)

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, app.Logger().Handler().(*logger.BatchHandler).WriteAll(t.Context()))
		assert.Contains(c, dashboard.get("/api/logs?perPage=200").text, "send it on its own")
	}, 30*time.Second, 20*time.Millisecond)
	check("the request log", dashboard.get("/api/logs?perPage=200").text)
	assert.Subset(t, checkFiles(t, os.DirFS(app.DataDir()), check), []string{"data.db", "auxiliary.db"})

	require.NoError(t, app.CreateBackup(t.Context(), "backup.zip"))
	backup, err := zip.OpenReader(filepath.Join(app.DataDir(), "backups", "backup.zip"))
	require.NoError(t, err)
	defer backup.Close()
	key, err := os.ReadFile(app.DataDir() + ".key")
	require.NoError(t, err)
	assert.Contains(t, checkFiles(t, backup, func(name, text string) {
		check("the backup's "+name, text)
		assert.False(t, strings.Contains(text, string(key)), "the vault's key is in the backup's %s", name)
	}), "data.db")
}

// logQueries returns a function that gives all the SQL that was logged since.
func (app *testApp) logQueries() func() string {
	var mu sync.Mutex
	var log strings.Builder
	record := func(query string) {
		mu.Lock()
		defer mu.Unlock()
		log.WriteString(query)
	}
	// Stands in for --dev, which installs such functions while the app bootstraps.
	app.OnBootstrap().Bind(&hook.Handler[*core.BootstrapEvent]{Priority: 1, Func: func(e *core.BootstrapEvent) error {
		err := e.Next()
		for _, db := range []*dbx.DB{e.App.ConcurrentDB().(*dbx.DB), e.App.NonconcurrentDB().(*dbx.DB)} {
			db.QueryLogFunc = func(_ context.Context, _ time.Duration, query string, _ *sql.Rows, _ error) { record(query) }
			db.ExecLogFunc = func(_ context.Context, _ time.Duration, query string, _ sql.Result, _ error) { record(query) }
		}
		return err
	}})
	// Bootstrapping anew closes the database, which no job may be using.
	require.NoError(app.t, app.OnTerminate().Trigger(&core.TerminateEvent{App: app.App}))
	require.NoError(app.t, app.Bootstrap())
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return log.String()
	}
}

func TestTheDevelopmentQueryLogHoldsNoTalosconfig(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	logged := app.logQueries()

	owner, file := app.user("member"), app.talosconfig(app.addCluster("prod", "127.2.0.1"), plainSpec)
	id := owner.create("clusters", object{"name": "prod", "talosconfig": file}).id()
	owner.update("clusters", id, object{"talosconfig": file}).ok()

	assert.Contains(t, logged(), "INTO cluster_secrets")
	leakCheck(t, file)("the query log", logged())
}

func TestAnEditorWhoRedirectsAClusterGetsNothing(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner, file := app.user("member"), app.talosconfig(app.addCluster("prod", "127.2.0.1"), plainSpec)
	id := owner.create("clusters", object{"name": "prod", "talosconfig": file}).id()
	editor, check := owner.share("cluster", id, "editor"), leakCheck(t, file)
	app.addCluster("theirs", "127.3.0.1")
	before := app.fleet.Calls()

	for _, change := range []object{{"endpoints": "127.3.0.1"}, {"site": "elsewhere"}} {
		edited := editor.update("clusters", id, change)
		edited.ok()
		check("the edited record", edited.text)
		check("the sync", editor.post("/clusters/"+id+"/sync?wait=true", nil).text)
	}
	assert.Contains(t, editor.view("clusters", id).ok()["connection_error"], "CA")
	assert.Equal(t, before, app.fleet.Calls(), "a host of another CA was called")
}

func TestWithTheWrongKeyAllThatNeedsNoCredentialIsServed(t *testing.T) {
	t.Parallel()
	app := newApp(t, func(_ *core.BaseAppConfig, config *jobs.Config) { config.Key = strings.Repeat("new", 11) })
	owner, file := app.user("member"), app.talosconfig(app.addCluster("prod", "127.2.0.1"), plainSpec)
	id := app.seed("clusters", object{"name": "restored", "owner": owner.id, "has_talosconfig": true}).Id
	require.NoError(t, vault.New(vault.Config{Key: strings.Repeat("old", 11)}).Seal(app, id, []byte(file)))
	keyError := func() any { return owner.get("/api/talos/status").ok()["key_error"] }

	assert.Contains(t, keyError(), "wrong key")
	assert.Contains(t, owner.post("/clusters/"+id+"/sync?wait=true", nil).ok()["error"], "wrong key")
	owner.update("clusters", id, object{"talosconfig": file}).refuses("talosconfig", "wrong key")
	owner.update("clusters", id, object{"description": "still editable"}).ok()

	owner.update("clusters", id, object{"clear_talosconfig": true}).ok()
	assert.Empty(t, keyError())
	owner.update("clusters", id, object{"talosconfig": file}).ok()
	assert.Equal(t, "done", owner.post("/clusters/"+id+"/sync?wait=true", nil).ok()["state"])
}
