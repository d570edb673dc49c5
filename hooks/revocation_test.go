package hooks_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listen connects without a token and subscribes with one, as a browser does.
func (c client) listen(topics ...string) *stream {
	c.app.t.Helper()
	s := c.app.guest().connect()
	s.client = c
	s.subscribe(topics...).is(http.StatusNoContent)
	return s
}

// ends waits for the server to drop the connection.
func (s *stream) ends() {
	s.app.t.Helper()
	require.Eventually(s.app.t, func() bool {
		_, err := s.app.SubscriptionsBroker().ClientById(s.clientID)
		return err != nil
	}, 30*time.Second, 10*time.Millisecond, "the connection is still open")
}

func TestAConnectionEndsWithItsOwnTokenOnly(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	member := app.user("member")
	revoked, id := member.issue(member.id)
	kept, _ := member.issue(member.id)
	doomed, others := revoked.listen("teams/*"), []*stream{kept.listen("access"), member.listen("access")}

	member.remove("api_tokens", id).is(http.StatusNoContent)
	doomed.ends()
	for _, other := range others {
		assert.Equal(t, object{}, other.next())
	}
	app.user("admin").remove("users", member.id).is(http.StatusNoContent)
	for _, other := range others {
		other.ends()
	}
}

func TestAConnectionEndsWhenItsTokenExpires(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	member := app.user("member")
	script, id := member.issue(member.id)

	app.change("api_tokens", id, object{"expires": time.Now().Add(4 * time.Second)})
	byToken := script.listen("teams/*")
	bySession := member.sessionFor(5 * time.Second).listen("teams/*")
	byToken.ends()
	bySession.ends()
}

func TestOpenConnectionsHearOfEveryChangeToTheirAccess(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, member := app.user("admin"), app.user("member")
	cluster := admin.create("clusters", object{"name": "prod"}).id()
	team := admin.create("teams", object{"name": "ops"}).id()
	bystander := app.user("member").listen("access")
	var share string

	for _, change := range []func(){
		func() {
			share = admin.create("shares", object{"cluster": cluster, "user": member.id, "level": "viewer"}).id()
		},
		func() { admin.update("shares", share, object{"level": "editor"}).ok() },
		func() { admin.update("shares", share, object{"user": admin.id}).ok() },
		func() { admin.update("teams", team, object{"members+": member.id}).ok() },
		func() { admin.update("shares", share, object{"user": "", "team": team}).ok() },
		func() { admin.remove("shares", share).is(http.StatusNoContent) },
		func() { admin.update("teams", team, object{"members-": member.id}).ok() },
		func() { admin.update("teams", team, object{"members+": member.id}).ok() },
		func() { admin.remove("teams", team).is(http.StatusNoContent) },
		func() { admin.update("clusters", cluster, object{"owner": member.id}).ok() },
		func() { admin.post("/users/"+member.id+"/transfer", object{"to": admin.id}).ok() },
		func() { admin.update("users", member.id, object{"role": "viewer"}).ok() },
	} {
		events := member.listen("access")
		change()
		assert.Equal(t, object{}, events.next())
	}
	assert.Empty(t, bystander.events)
}

func TestTheAccessListSaysWhoHasAccessAndThroughWhat(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, owner, member := app.user("admin"), app.user("member"), app.user("member")
	team := owner.create("teams", object{"name": "ops", "members": member.id}).id()
	grant := func(kind, level, share, team, teamName string) object {
		return object{"kind": kind, "level": level, "share": share, "team": team, "team_name": teamName}
	}

	for kind, body := range map[string]object{"network": {"name": "lan", "cidr": "127.1.0.0/24"}, "cluster": {"name": "prod"}} {
		id := owner.create(kind+"s", body).id()
		direct := owner.create("shares", object{kind: id, "user": member.id, "level": "viewer"}).id()
		shared := owner.create("shares", object{kind: id, "team": team, "level": "editor"}).id()
		path := "/api/talos/" + kind + "s/" + id + "/access"
		app.user("member").get(path).is(http.StatusNotFound)

		var holders []object
		require.NoError(t, json.Unmarshal([]byte(member.get(path).text), &holders))
		require.Len(t, holders, 3)
		through := map[any]any{}
		for _, holder := range holders {
			through[holder["user"]] = holder["through"]
		}
		assert.Equal(t, []any{grant("admin", "owner", "", "", "")}, through[admin.id])
		assert.Equal(t, []any{grant("owner", "owner", "", "", "")}, through[owner.id])
		assert.ElementsMatch(t, []any{grant("share", "viewer", direct, "", ""), grant("team", "editor", shared, team, "ops")}, through[member.id])
		assert.Subset(t, holders[2], object{"user": member.id, "level": "editor", "email": member.me().ok()["email"], "disabled": false})
	}
}
