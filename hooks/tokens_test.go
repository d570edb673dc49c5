package hooks_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tomorrow() string { return time.Now().Add(24 * time.Hour).Format(time.RFC3339) }

// issue makes an API token for holder, and returns a client that uses it and the token's id.
func (c client) issue(holder string) (client, string) {
	c.app.t.Helper()
	made := c.post("/tokens", object{"name": "ci", "expires": tomorrow(), "user": holder}).ok()
	return client{app: c.app, id: holder, token: made["token"].(string)}, made["record"].(object)["id"].(string)
}

func (c client) me() reply { return c.get("/api/talos/me") }

// isShutOut requires a 401 from each kind of route.
func (c client) isShutOut() {
	c.app.t.Helper()
	c.me().is(http.StatusUnauthorized)
	c.get(records("networks")).is(http.StatusUnauthorized)
	c.create("teams", object{"name": "ops"}).is(http.StatusUnauthorized)
	c.call(http.MethodPost, "/api/realtime", object{"clientId": "any"}).is(http.StatusUnauthorized)
}

// eventsOf lists the events of one action that the client may read.
func (c client) eventsOf(action string) []any {
	c.app.t.Helper()
	return c.get(records("events") + "?filter=" + url.QueryEscape(`action="`+action+`"`)).ok()["items"].([]any)
}

func TestAnAPITokenActsAsItsHolderOnEveryKindOfRoute(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	member := app.user("member")
	app.user("member").create("clusters", object{"name": "theirs"}).ok()
	script, _ := member.issue(member.id)
	require.True(t, strings.HasPrefix(script.token, "tm_"))

	events := script.listen("clusters/*")
	assert.Equal(t, member.id, script.create("clusters", object{"name": "prod"}).ok()["owner"])
	assert.Equal(t, "prod", events.next()["record"].(object)["name"])
	assert.Equal(t, 1, script.count("clusters"))
	for _, scheme := range []string{"", "Bearer ", "bearer "} {
		assert.Equal(t, member.id, client{app: app, token: scheme + script.token}.me().id())
	}
}

func TestAnAPITokenIsShownOnceAndStoredHashed(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	member := app.user("member")
	made := member.post("/tokens", object{"name": " ci ", "expires": "2999-01-02"}).ok()
	secret, record := made["token"].(string), made["record"].(object)
	assert.Subset(t, record, object{"name": "ci", "user": member.id, "expires": "2999-01-02 00:00:00.000Z", "prefix": secret[:9], "last_used": ""})
	assert.NotContains(t, record, "hash")

	stored, err := app.FindRecordById("api_tokens", record["id"].(string))
	require.NoError(t, err)
	for field := range stored.FieldsData() {
		assert.NotContains(t, stored.GetString(field), secret[9:], field)
	}
	client{app: app, token: stored.GetString("hash")}.isShutOut()
	for _, reader := range []client{member, app.user("admin"), app.superuser()} {
		assert.NotContains(t, reader.view("api_tokens", stored.Id).ok(), "hash")
		assert.NotContains(t, reader.get(records("events")).text, secret[9:])
	}
}

func TestATokenNeedsANameAndAFutureDate(t *testing.T) {
	t.Parallel()
	member := newApp(t).user("member")
	member.post("/tokens", object{"name": " ", "expires": tomorrow()}).refuses("name", "needs a name")
	member.post("/tokens", object{"name": strings.Repeat("x", 101), "expires": tomorrow()}).refuses("name", "100")
	member.post("/tokens", object{"name": "ci"}).refuses("expires", "needs a date")
	member.post("/tokens", object{"name": "ci", "expires": "soon"}).refuses("expires", "needs a date")
	member.post("/tokens", object{"name": "ci", "expires": "2001-01-01"}).refuses("expires", "future")
	assert.Zero(t, member.count("api_tokens"))
}

func TestTokensAreRevokedOneByOneByTheirHolderOrAnAdmin(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, member, stranger := app.user("admin"), app.user("member"), app.user("member")
	first, firstID := member.issue(member.id)
	second, secondID := member.issue(member.id)
	assert.Zero(t, stranger.count("api_tokens"))
	stranger.remove("api_tokens", firstID).is(http.StatusNotFound)

	member.remove("api_tokens", firstID).is(http.StatusNoContent)
	first.isShutOut()
	second.me().ok()
	admin.remove("api_tokens", secondID).is(http.StatusNoContent)
	second.isShutOut()

	for _, action := range []string{"token.created", "token.revoked"} {
		assert.Len(t, member.eventsOf(action), 2)
		assert.Empty(t, stranger.eventsOf(action))
	}
}

func TestNobodyWritesTokensThroughTheCollection(t *testing.T) {
	t.Parallel()
	inAppAndDashboard(t, func(_ *testing.T, app *testApp, actor client) {
		member := app.user("member")
		_, id := member.issue(member.id)
		actor.update("api_tokens", id, object{"expires": "2999-01-01"}).is(http.StatusForbidden)
		actor.create("api_tokens", object{"user": member.id, "name": "x", "expires": tomorrow(), "prefix": "tm_", "hash": "x"}).is(http.StatusForbidden)
	})
}

func TestAWrongOrExpiredTokenIs401ExceptWhenSigningIn(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	person := app.user("admin").addPerson("ann@example.com")
	expired, id := person.issue(person.id)
	app.change("api_tokens", id, object{"expires": time.Now().Add(-time.Second)})

	for _, token := range []string{expired.token, "tm_wrong", "wrong", person.token + "x", person.sessionFor(time.Nanosecond).token} {
		stale := client{app: app, token: token}
		stale.isShutOut()
		stale.get("/api/collections/users/auth-methods").ok()
		stale.get("/api/talos/info").ok()
	}
	expired.signIn("ann@example.com", goodPassword).ok()
}

func TestAnAPITokenLeadsToNoOtherCredential(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, member := app.user("admin"), app.user("member")
	script, _ := admin.issue(admin.id)

	script.post("/tokens", object{"name": "more", "expires": tomorrow()}).is(http.StatusForbidden)
	script.call(http.MethodPost, "/api/collections/users/auth-refresh", nil).is(http.StatusForbidden)
	script.update("users", member.id, newPassword(goodPassword)).is(http.StatusForbidden)
	script.update("users", member.id, object{"email": "other@example.com"}).is(http.StatusForbidden)
	script.create("users", object{"email": "new@example.com", "password": goodPassword, "passwordConfirm": goodPassword}).is(http.StatusForbidden)
	script.update("users", member.id, object{"disabled": true}).ok()
}

func TestLastUseIsWrittenAtMostOnceAMinute(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	member := app.user("member")
	script, id := member.issue(member.id)
	use := func() object { script.me().ok(); return member.view("api_tokens", id).ok() }

	unused := member.view("api_tokens", id).ok()
	first := use()
	assert.NotEmpty(t, first["last_used"])
	assert.Equal(t, unused["updated"], first["updated"])
	assert.Equal(t, first["last_used"], use()["last_used"])

	app.change("api_tokens", id, object{"last_used": types.NowDateTime().Add(-61 * time.Second)})
	assert.Greater(t, use()["last_used"], first["last_used"])
}

func TestAnAPITokenReadsWhileALongTransactionWrites(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	member := app.user("member")
	script, _ := member.issue(member.id)

	require.NoError(t, app.RunInTransaction(func(core.App) error {
		script.me().ok()
		return nil
	}))
}
