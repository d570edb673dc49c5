package hooks_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const goodPassword = "long enough"

func newPassword(password string) object {
	return object{"password": password, "passwordConfirm": password}
}

func (c client) signIn(email, password string) reply {
	return c.call(http.MethodPost, "/api/collections/users/auth-with-password", object{"identity": email, "password": password})
}

// addPerson creates a member who has a real password, and gives them a session.
func (c client) addPerson(email string) client {
	body := newPassword(goodPassword)
	body["email"], body["name"], body["role"] = email, "Ann", "member"
	return client{app: c.app, id: c.create("users", body).id()}.sessionFor(time.Hour)
}

func (c client) sessionFor(duration time.Duration) client {
	user, err := c.app.FindRecordById("users", c.id)
	require.NoError(c.app.t, err)
	c.token, err = user.NewStaticAuthToken(duration)
	require.NoError(c.app.t, err)
	return c
}

func TestDisablingEndsSignInsAndTokensForGood(t *testing.T) {
	t.Parallel()
	inAppAndDashboard(t, func(t *testing.T, app *testApp, actor client) {
		person := actor.addPerson("ann@example.com")
		script, _ := person.issue(person.id)
		streams := []*stream{person.listen("teams/*"), script.listen("teams/*")}

		actor.update("users", person.id, object{"disabled": true}).ok()
		for _, open := range streams {
			open.ends()
			open.isShutOut()
		}
		assert.Contains(t, app.guest().signIn("ann@example.com", goodPassword).is(http.StatusForbidden)["message"], "disabled")
		assert.Equal(t, "Ann", actor.eventsOf("token.created")[0].(object)["actor_name"])
		assert.NotEmpty(t, actor.eventsOf("token.revoked")[0].(object)["actor_name"])

		actor.update("users", person.id, object{"disabled": false}).ok()
		person.isShutOut()
		script.isShutOut()
		app.guest().signIn("ann@example.com", goodPassword).ok()
	})
}

func TestARenameDoesNotUndoADisablingThatOvertookIt(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, member := app.user("admin"), app.user("member")
	app.OnRecordUpdateRequest("users").BindFunc(func(e *core.RecordRequestEvent) error {
		app.change("users", member.id, object{"disabled": true})
		return e.Next()
	})
	member.update("users", member.id, object{"name": "renamed"}).ok()
	assert.Subset(t, admin.view("users", member.id).ok(), object{"name": "renamed", "disabled": true})
}

func TestOnlyAdminsDisableAndNeverTheLastEnabledAdmin(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, other, member, dashboard := app.user("admin"), app.user("admin"), app.user("member"), app.superuser()
	member.update("users", member.id, object{"disabled": true}).is(http.StatusNotFound)
	member.update("users", other.id, object{"disabled": true}).is(http.StatusNotFound)

	admin.update("users", other.id, object{"disabled": true}).ok()
	admin.update("users", admin.id, object{"disabled": true}).refuses("disabled", "last admin")
	dashboard.update("users", admin.id, object{"role": "member"}).refuses("role", "last admin")
	dashboard.remove("users", admin.id).refuses("", "last admin")
	admin.remove("users", other.id).is(http.StatusNoContent)
}

func TestAServiceAccountWorksThroughTokensAndNeverSignsIn(t *testing.T) {
	t.Parallel()
	inAppAndDashboard(t, func(t *testing.T, app *testApp, actor client) {
		id := actor.create("users", object{"name": "scanner", "role": "member", "service": true}).id()
		scanner, _ := actor.issue(id)
		assert.Subset(t, scanner.me().ok(), object{"id": id, "service": true, "email": ""})

		credentials := newPassword(goodPassword)
		credentials["email"] = "scanner@example.com"
		actor.update("users", id, credentials).ok()
		app.guest().signIn("scanner@example.com", goodPassword).is(http.StatusForbidden)
		app.superuser().call(http.MethodPost, "/api/collections/users/impersonate/"+id, nil).is(http.StatusForbidden)

		actor.remove("users", id).is(http.StatusNoContent)
		scanner.isShutOut()
		assert.Zero(t, actor.count("api_tokens"))
	})
}

func TestPeopleAndServiceAccountsStayWhatTheyAre(t *testing.T) {
	t.Parallel()
	inAppAndDashboard(t, func(_ *testing.T, app *testApp, actor client) {
		member := app.user("member")
		service := actor.create("users", object{"name": "scanner", "service": true}).id()
		member.create("users", object{"name": "mine", "service": true}).is(http.StatusBadRequest)
		actor.create("users", object{"name": "root", "role": "admin", "service": true}).refuses("role", "cannot be an admin")
		actor.create("users", object{"service": true}).refuses("name", "needs a name")
		actor.create("users", newPassword(goodPassword)).refuses("email", "needs an email")
		actor.update("users", service, object{"role": "admin"}).refuses("role", "cannot be an admin")
		actor.update("users", service, object{"service": false}).refuses("service", "cannot become")
		actor.update("users", member.id, object{"service": true}).refuses("service", "cannot become")

		order := func(user string) object { return object{"name": "ci", "expires": tomorrow(), "user": user} }
		member.post("/tokens", order(service)).is(http.StatusForbidden)
		actor.post("/tokens", order(member.id)).refuses("user", "not a service account")
		actor.post("/tokens", order("nobody")).refuses("user", "no such user")
		actor.update("users", service, object{"disabled": true}).ok()
		actor.post("/tokens", order(service)).refuses("user", "disabled")
	})
}

func TestAdminsSetOthersPasswordsButNeedTheirOwnToChangeIt(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin := app.user("admin")
	person := admin.addPerson("ann@example.com")
	assert.Equal(t, "ann@example.com", app.user("viewer").view("users", person.id).ok()["email"])
	events := person.listen("access")

	reset := newPassword("another password")
	reset["role"] = "admin"
	admin.update("users", person.id, reset).ok()
	events.ends()
	person.isShutOut()
	person.token = app.guest().signIn("ann@example.com", "another password").ok()["token"].(string)

	change := newPassword(goodPassword)
	person.update("users", person.id, change).refuses("oldPassword", "old password")
	change["oldPassword"] = "another password"
	person.update("users", person.id, change).ok()
}

func TestATransferHandsOverAllThatSomeoneOwns(t *testing.T) {
	t.Parallel()
	inAppAndDashboard(t, func(t *testing.T, app *testApp, actor client) {
		leaver, heir, away := app.user("member"), app.user("member"), app.account("users", object{"disabled": true})
		network := leaver.create("networks", object{"name": "lan", "cidr": "127.1.0.0/24"}).id()
		leaver.create("clusters", object{"name": "prod"}).ok()
		leaver.create("clusters", object{"name": "test"}).ok()
		leaver.create("teams", object{"name": "ops"}).ok()
		viewer := leaver.share("network", network, "viewer")

		route := "/users/" + leaver.id + "/transfer"
		leaver.post(route, object{"to": heir.id}).is(http.StatusForbidden)
		actor.post("/users/nobody/transfer", object{"to": heir.id}).is(http.StatusNotFound)
		actor.post(route, object{}).refuses("to", "no such user")
		actor.post(route, object{"to": leaver.id}).refuses("to", "other than")
		actor.post(route, object{"to": away.id}).refuses("to", "disabled")

		assert.Equal(t, object{"networks": 1.0, "clusters": 2.0, "teams": 1.0}, actor.post(route, object{"to": heir.id}).ok())
		assert.Equal(t, "owner", heir.view("networks", network).ok()["access"])
		viewer.view("networks", network).ok()
		assert.Zero(t, leaver.count("clusters"))
		assert.Len(t, actor.eventsOf("user.transferred"), 1)
		actor.remove("users", leaver.id).is(http.StatusNoContent)
	})
}
