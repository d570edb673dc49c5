package hooks_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/hooks"
	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
)

type object = map[string]any

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}

// testApp is a real server that can dial nothing but its simulated fleet.
// Tests spell collections and fields as a client does, which pins the API.
type testApp struct {
	core.App
	t      *testing.T
	url    string
	fleet  *talossim.Fleet
	jobs   *jobs.Service
	output bytes.Buffer
}

type option func(*core.BaseAppConfig, *jobs.Config)

func newApp(t *testing.T, options ...option) *testApp {
	t.Helper()
	return newAppWith(t, 0, options...)
}

func newAppWith(t *testing.T, leaseTerm time.Duration, options ...option) *testApp {
	t.Helper()
	app := &testApp{t: t, fleet: talossim.New(talossim.Config{})}
	t.Cleanup(app.fleet.Close)
	appConfig := core.BaseAppConfig{DataDir: filepath.Join(t.TempDir(), "pb_data")}
	jobsConfig := jobs.Config{Dial: app.fleet.Dial, Lookup: app.fleet.Lookup, AllowTargets: loopback, ScanCron: "off", SyncCron: "off"}
	for _, apply := range options {
		apply(&appConfig, &jobsConfig)
	}

	files, err := template()
	require.NoError(t, err)
	if _, err := os.Stat(appConfig.DataDir); err != nil { // an option may name a directory that has data
		require.NoError(t, os.CopyFS(appConfig.DataDir, files))
	}
	app.App = core.NewBaseApp(appConfig)
	app.jobs, err = jobs.Register(app.App, jobsConfig)
	require.NoError(t, err)
	require.NoError(t, hooks.Register(app.App, hooks.Config{Jobs: app.jobs, Output: &app.output, Notice: "Simulated", LeaseTerm: leaseTerm}))
	require.NoError(t, app.Bootstrap())
	t.Cleanup(func() {
		assert.NoError(t, app.OnTerminate().Trigger(&core.TerminateEvent{App: app.App}))
		assert.NoError(t, app.ResetBootstrapState())
	})
	app.serve()
	return app
}

func (a *testApp) serve() {
	router, err := apis.NewRouter(a.App)
	require.NoError(a.t, err)
	server := httptest.NewUnstartedServer(nil)
	a.t.Cleanup(server.Close)
	event := &core.ServeEvent{App: a.App, Router: router, Server: server.Config, Listener: server.Listener}
	require.NoError(a.t, a.OnServe().Trigger(event, func(e *core.ServeEvent) (err error) {
		e.Server.Handler, err = e.Router.BuildMux()
		return err
	}))
	server.Start()
	a.url = server.URL
}

// restart runs again what the server does when it starts.
func (a *testApp) restart() {
	router, err := apis.NewRouter(a.App)
	require.NoError(a.t, err)
	require.NoError(a.t, a.OnServe().Trigger(&core.ServeEvent{App: a.App, Router: router}))
}

// seed saves a new record as a job would.
func (a *testApp) seed(collection string, fields object) *core.Record {
	a.t.Helper()
	schema, err := a.FindCollectionByNameOrId(collection)
	require.NoError(a.t, err)
	record := core.NewRecord(schema)
	record.Load(fields)
	require.NoError(a.t, a.SaveNoValidate(record))
	return record
}

// change saves fields of a record as a job would.
func (a *testApp) change(collection, id string, fields object) {
	a.t.Helper()
	record, err := a.FindRecordById(collection, id)
	require.NoError(a.t, err)
	record.Load(fields)
	require.NoError(a.t, a.Save(record))
}

// client calls the API as one person. A guest has no id and no token.
type client struct {
	app       *testApp
	id, token string
}

func (a *testApp) guest() client           { return client{app: a} }
func (a *testApp) user(role string) client { return a.account("users", object{"role": role}) }
func (a *testApp) superuser() client       { return a.account(core.CollectionNameSuperusers, object{}) }

func (a *testApp) account(collection string, fields object) client {
	fields["email"] = core.GenerateDefaultRandomId() + "@example.com"
	record := a.seed(collection, fields)
	// Hashing a real password would be the slowest part of most tests.
	record.SetRaw("password", &core.PasswordFieldValue{Hash: "$2a$unusable"})
	require.NoError(a.t, a.Save(record))
	token, err := record.NewAuthToken()
	require.NoError(a.t, err)
	return client{app: a, id: record.Id, token: token}
}

func (c client) send(method, path string, body any, header http.Header) *http.Response {
	t := c.app.t
	t.Helper()
	encoded, isRaw := body.([]byte)
	if body != nil && !isRaw {
		var err error
		encoded, err = json.Marshal(body)
		require.NoError(t, err)
	}
	request, err := http.NewRequestWithContext(t.Context(), method, c.app.url+path, bytes.NewReader(encoded))
	require.NoError(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {c.token}}
	for name, values := range header {
		request.Header[name] = values
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	return response
}

func (c client) call(method, path string, body any) reply {
	return c.callWith(method, path, body, nil)
}

func (c client) callWith(method, path string, body any, header http.Header) reply {
	c.app.t.Helper()
	response := c.send(method, path, body, header)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.app.t, err)
	return reply{t: c.app.t, status: response.StatusCode, header: response.Header, text: string(text)}
}

func records(collection string) string { return "/api/collections/" + collection + "/records" }

func (c client) get(path string) reply { return c.call(http.MethodGet, path, nil) }
func (c client) post(route string, body any) reply {
	return c.call(http.MethodPost, "/api/talos"+route, body)
}
func (c client) view(collection, id string) reply { return c.get(records(collection) + "/" + id) }
func (c client) count(collection string) int {
	return int(c.get(records(collection)).ok()["totalItems"].(float64))
}

func (c client) create(collection string, body object) reply {
	return c.call(http.MethodPost, records(collection), body)
}

func (c client) update(collection, id string, body object) reply {
	return c.call(http.MethodPatch, records(collection)+"/"+id, body)
}

func (c client) remove(collection, id string) reply {
	return c.call(http.MethodDelete, records(collection)+"/"+id, nil)
}

// share gives a new member that level of access to a "network" or "cluster".
func (c client) share(kind, id, level string) client {
	member := c.app.user("member")
	c.create("shares", object{kind: id, "user": member.id, "level": level}).ok()
	return member
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	text   string
}

// is requires the status, and returns the body if that is a JSON object.
func (r reply) is(status int) (body object) {
	r.t.Helper()
	require.Equal(r.t, status, r.status, r.text)
	_ = json.Unmarshal([]byte(r.text), &body)
	return body
}

func (r reply) ok() object { r.t.Helper(); return r.is(http.StatusOK) }
func (r reply) id() string { r.t.Helper(); return r.ok()["id"].(string) }

// refuses requires a 400 that gives the reason, as its message or for a field.
func (r reply) refuses(field, reason string) {
	r.t.Helper()
	body := r.is(http.StatusBadRequest)
	if field != "" {
		require.Contains(r.t, body["data"], field, r.text)
		body = body["data"].(object)[field].(object)
	}
	assert.Contains(r.t, body["message"], reason)
}
