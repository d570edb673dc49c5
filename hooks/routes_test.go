package hooks_test

import (
	"io/fs"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/pb_public"
)

func TestRoutesAskTheSameRulesAsRecords(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	network := owner.create("networks", object{"name": "lan", "cidr": "127.1.0.0/30"}).id()
	cluster := owner.create("clusters", object{"name": "prod", "talosconfig": app.talosconfig(app.addCluster("prod", "127.2.0.1"), plainSpec)}).id()

	for _, target := range []struct{ kind, id, action string }{{"network", network, "scan"}, {"cluster", cluster, "sync"}} {
		route := "/" + target.kind + "s/" + target.id + "/" + target.action
		app.guest().post(route, nil).is(http.StatusUnauthorized)
		app.user("member").post(route, nil).is(http.StatusNotFound)
		owner.post("/"+target.kind+"s/missing/"+target.action, nil).is(http.StatusNotFound)
		owner.share(target.kind, target.id, "viewer").post(route, nil).is(http.StatusForbidden)
		owner.post(route+"?wait=soon", nil).refuses("", "true or false")

		editor := owner.share(target.kind, target.id, "editor")
		assert.Subset(t, editor.post(route+"?wait=true", nil).ok(),
			object{"kind": target.action, target.kind: target.id, "state": "done", "started_by": editor.id})
		assert.Equal(t, "done", app.superuser().post(route+"?wait=true", nil).ok()["state"])

		owner.update(target.kind+"s", target.id, object{"site": "depot"}).ok()
		owner.post(route, nil).refuses("", "site")
	}
	app.guest().get("/api/talos/status").is(http.StatusUnauthorized)
	app.guest().post("/talosconfig/contexts", nil).is(http.StatusUnauthorized)
	app.guest().post("/machines/any/release", nil).is(http.StatusUnauthorized)
}

func TestTheSetupLinkCreatesTheFirstAdminOnce(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	guest := app.guest()
	link := regexp.MustCompile(regexp.QuoteMeta(app.url) + `/setup#(\w{26})`).FindStringSubmatch(app.output.String())
	require.NotNil(t, link, app.output.String())
	setup := func(token, email, password string) reply {
		return guest.post("/setup", object{"token": token, "email": email, "password": password, "name": "First"})
	}

	setup("", "a@example.com", "long enough").is(http.StatusForbidden)
	setup("WRONG", "a@example.com", "long enough").is(http.StatusForbidden)
	setup(link[1], "a@example.com", "short").refuses("password", "8")
	assert.Equal(t, object{"needs_setup": true, "notice": "Simulated"}, guest.get("/api/talos/info").ok())

	assert.Subset(t, setup(link[1], "a@example.com", "long enough").ok()["record"], object{"role": "admin", "name": "First"})
	for _, collection := range []string{"users", "_superusers"} {
		token := guest.call(http.MethodPost, "/api/collections/"+collection+"/auth-with-password",
			object{"identity": "a@example.com", "password": "long enough"}).ok()["token"].(string)
		assert.NotEmpty(t, client{app: app, token: token}.create("clusters", object{"name": collection}).ok()["owner"])
	}
	setup(link[1], "b@example.com", "long enough").is(http.StatusForbidden)
	assert.Equal(t, false, guest.get("/api/talos/info").ok()["needs_setup"])

	app.output.Reset()
	app.restart()
	assert.Empty(t, app.output.String())
}

func TestPagesAreServedCompressedValidatedAndLockedToTheirOrigin(t *testing.T) {
	t.Parallel()
	guest := newApp(t).guest()
	index, err := fs.ReadFile(pb_public.Dist(), "index.html")
	require.NoError(t, err)

	for _, path := range []string{"/", "/setup", "/machines/abc"} {
		page := guest.get(path)
		page.ok()
		assert.Equal(t, string(index), page.text)
		assert.Contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'")
		assert.NotContains(t, page.header.Get("Content-Security-Policy"), "unsafe")
	}
	compressed := guest.callWith(http.MethodGet, "/", nil, http.Header{"Accept-Encoding": {"gzip"}})
	assert.Equal(t, "gzip", compressed.header.Get("Content-Encoding"))
	assert.Equal(t, "no-cache", compressed.header.Get("Cache-Control"))
	guest.callWith(http.MethodGet, "/", nil, http.Header{"If-None-Match": {compressed.header.Get("ETag")}}).is(http.StatusNotModified)
	guest.callWith(http.MethodGet, "/", nil, http.Header{"If-None-Match": {`W/"older"`}}).ok()

	for _, path := range []string{"/api", "/api/talos/nothing", "/assets/gone.js", "/favicon.png"} {
		assert.Equal(t, 404.0, guest.get(path).is(http.StatusNotFound)["status"], path)
	}
}
