package hooks_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (c client) renewed() client { return c.app.sessionIn(c.auth("users", "auth-refresh", nil)) }

func TestSigningOutEndsThatSessionAndNoOther(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	app.user("admin").addPerson("ann@example.com")
	signIn := func() client { return app.sessionIn(app.guest().signIn("ann@example.com", goodPassword)) }
	laptop, phone := signIn(), signIn()
	script, _ := laptop.issue(laptop.id)
	renewed := laptop.renewed()
	doomed, spared := laptop.listen("teams/*"), phone.listen("teams/*")

	renewed.post("/sign-out", nil).is(http.StatusNoContent)
	doomed.ends()
	for _, ended := range []client{laptop, renewed} {
		ended.isShutOut()
		ended.auth("users", "auth-refresh", nil).is(http.StatusUnauthorized)
	}
	script.create("teams", object{"name": "ops"}).ok()
	assert.Equal(t, "create", spared.next()["action"])

	script.post("/sign-out", nil).is(http.StatusNoContent)
	script.isShutOut()
	assert.Len(t, phone.eventsOf("token.revoked"), 1)
	signIn().me().ok()
}

func TestSigningOutEndsASessionFromBeforeSessionsHadIDs(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	app.execute(`INSERT INTO ended_sessions VALUES ('long expired', 1)`)
	old := app.user("member")
	other := old.sessionFor(time.Hour)

	old.renewed().post("/sign-out", nil).is(http.StatusNoContent)
	old.isShutOut()
	other.me().ok()

	var kept []string
	require.NoError(t, app.DB().NewQuery("SELECT id FROM ended_sessions").Column(&kept))
	assert.Len(t, kept, 1, "a session is forgotten once its tokens have expired")
}

func TestOpenPagesHearThatATokenWasUsed(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	member := app.user("member")
	script, _ := member.issue(member.id)
	events, stranger := member.listen("api_tokens/*"), app.user("member").listen("api_tokens/*")

	script.me().ok()
	token := events.next()["record"].(object)
	assert.NotEmpty(t, token["last_used"])
	assert.NotContains(t, token, "hash")
	assert.Empty(t, stranger.events)
}
