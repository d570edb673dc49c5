package hooks_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const firstEmail = "first@example.com"

// setUpFirstAdmin follows the setup link.
func (a *testApp) setUpFirstAdmin() client {
	a.t.Helper()
	token := regexp.MustCompile(`/setup#(\w+)`).FindStringSubmatch(a.output.String())[1]
	return a.sessionIn(a.guest().post("/setup", object{"token": token, "email": firstEmail, "password": goodPassword}))
}

// sessionIn acts with the session that a sign-in answered with.
func (a *testApp) sessionIn(answer reply) client {
	a.t.Helper()
	body := answer.ok()
	return client{app: a, id: body["record"].(object)["id"].(string), token: body["token"].(string)}
}

func (c client) auth(collection, action string, body object) reply {
	return c.call(http.MethodPost, "/api/collections/"+collection+"/"+action, body)
}

func (a *testApp) openDashboard(email, password string) reply {
	return a.guest().auth("_superusers", "auth-with-password", object{"identity": email, "password": password})
}

func (c client) dashboardAccounts() []any {
	return c.get("/api/talos/accounts").ok()["dashboard"].([]any)
}

// migrateAgain undoes one migration, lets the data be what an older release left, and applies it.
func (a *testApp) migrateAgain(name string, older func()) {
	a.t.Helper()
	all := core.AppMigrations.Items()
	at := slices.IndexFunc(all, func(m *core.Migration) bool { return strings.Contains(m.File, name) })
	require.GreaterOrEqual(a.t, at, 0, "no migration is called %s", name)
	require.NoError(a.t, a.RunInTransaction(all[at].Down))
	older()
	require.NoError(a.t, a.RunInTransaction(all[at].Up))
}

func (a *testApp) execute(statement string) {
	a.t.Helper()
	_, err := a.DB().NewQuery(statement).Execute()
	require.NoError(a.t, err)
}

func TestTheDashboardAccountFollowsTheFirstAdmin(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	first := app.setUpFirstAdmin()
	other := app.user("admin")
	email, password := firstEmail, goodPassword
	// ends requires that a change shuts out whoever is in the dashboard.
	ends := func(change func()) {
		t.Helper()
		dashboard := app.sessionIn(app.openDashboard(email, password))
		events := dashboard.listen("users/*")
		change()
		dashboard.isShutOut()
		events.ends()
	}

	dashboard := app.sessionIn(app.openDashboard(email, password))
	other.update("users", first.id, object{"name": "Renamed", "dashboard_account": ""}).ok()
	dashboard.me().ok()

	ends(func() { other.update("users", first.id, newPassword("another password")).ok() })
	app.openDashboard(email, password).is(http.StatusBadRequest)
	password = "another password"

	ends(func() { other.update("users", first.id, object{"email": "moved@example.com"}).ok() })
	app.openDashboard(email, password).is(http.StatusBadRequest)
	email = "moved@example.com"

	for _, closing := range []object{{"disabled": true}, {"role": "member"}} {
		ends(func() { other.update("users", first.id, closing).ok() })
		assert.Contains(t, app.openDashboard(email, password).is(http.StatusForbidden)["message"], "closed")
		assert.Subset(t, other.dashboardAccounts()[0], object{"email": email, "user": first.id, "closed": true})
		app.resetByMail("_superusers", email).refuses("", "cannot be reset by mail")
		other.update("users", first.id, object{"disabled": false, "role": "admin"}).ok()
	}

	// It is the last superuser, which PocketBase would refuse to delete.
	ends(func() { other.remove("users", first.id).is(http.StatusNoContent) })
	app.openDashboard(email, password).is(http.StatusBadRequest)
	assert.Empty(t, other.dashboardAccounts())
	origins, err := app.CountRecords(core.CollectionNameAuthOrigins)
	require.NoError(t, err)
	assert.Zero(t, origins)
}

// resetByMail does what the link in a mail for a forgotten password would.
func (a *testApp) resetByMail(collection, email string) reply {
	account, err := a.FindAuthRecordByEmail(collection, email)
	require.NoError(a.t, err)
	body := newPassword("a password by mail")
	body["token"], err = account.NewPasswordResetToken()
	require.NoError(a.t, err)
	return a.guest().auth(collection, "confirm-password-reset", body)
}

func TestOtherDashboardAccountsAreListedAndLeftAlone(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	first := app.setUpFirstAdmin()
	other, operator := app.user("admin"), app.superuser()
	email := operator.me().ok()["email"]
	assert.Contains(t, other.dashboardAccounts(), object{"id": operator.id, "email": email, "user": "", "closed": false})
	app.user("member").get("/api/talos/accounts").is(http.StatusForbidden)

	other.update("users", first.id, object{"email": email}).refuses("email", "another dashboard account has it")
	assert.Equal(t, firstEmail, first.me().ok()["email"])

	// As `superuser upsert` does.
	other.update("users", first.id, object{"disabled": true}).ok()
	closed, err := app.FindAuthRecordByEmail("_superusers", firstEmail)
	require.NoError(t, err)
	app.change("_superusers", closed.Id, object{"password": "the operator's own"})
	other.remove("users", first.id).is(http.StatusNoContent)
	app.openDashboard(firstEmail, "the operator's own").ok()
	operator.me().ok()
}

func TestAnUpgradeLinksOnlyTheOpenAccountThatSetupMade(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	first := app.setUpFirstAdmin()
	other := app.user("admin")
	const together = `UPDATE _superusers SET created = (SELECT created FROM users WHERE email = _superusers.email);`

	for _, tc := range []struct{ name, older, user string }{
		{"made by setup", together, first.id},
		{"made earlier by hand", `UPDATE _superusers SET created = '2020-01-01 00:00:00.000Z'`, ""},
		{"made later by hand", `UPDATE _superusers SET created = '2999-01-01 00:00:00.000Z'`, ""},
		{"disabled before the upgrade", together + `UPDATE users SET disabled = TRUE WHERE email = '` + firstEmail + `'`, ""},
	} {
		app.migrateAgain("dashboard_link", func() { app.execute(tc.older) })
		assert.Subset(t, other.dashboardAccounts()[0], object{"user": tc.user, "closed": false}, tc.name)
	}
}

func TestARemovedUsersEventsKeepTheirID(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin := app.user("admin")
	leave := func(name string) string {
		user := app.account("users", object{"role": "member", "name": name})
		user.remove("teams", user.create("teams", object{"name": "ops"}).id()).is(http.StatusNoContent)
		admin.remove("users", user.id).is(http.StatusNoContent)
		return user.id
	}
	eventsBy := func(id string) any {
		return admin.get(records("events") + "?filter=removed_actor='" + id + "'").ok()["totalItems"]
	}
	ann, bob, namesake := leave("Ann"), leave("Bob"), leave("Bob")
	assert.Equal(t, []any{2.0, 2.0, 2.0}, []any{eventsBy(ann), eventsBy(bob), eventsBy(namesake)})

	// Of those removed before the upgrade there is only a name to go by.
	app.migrateAgain("removed_actor", func() {})
	assert.Equal(t, []any{2.0, 0.0, 0.0}, []any{eventsBy(ann), eventsBy(bob), eventsBy(namesake)})
}
