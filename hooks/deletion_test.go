package hooks_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/vault"
)

// inAppAndDashboard runs a test as an admin, and as a superuser, whom no API rule binds.
func inAppAndDashboard(t *testing.T, test func(t *testing.T, app *testApp, actor client)) {
	t.Helper()
	for name, signIn := range map[string]func(*testApp) client{
		"app":       func(app *testApp) client { return app.user("admin") },
		"dashboard": (*testApp).superuser,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t)
			test(t, app, signIn(app))
		})
	}
}

func TestDeletingAClusterReleasesItsMachinesAndErasesItsSecret(t *testing.T) {
	t.Parallel()
	inAppAndDashboard(t, func(t *testing.T, app *testApp, actor client) {
		cluster := app.user("member").create("clusters", object{"name": "prod"}).id()
		require.NoError(t, app.jobs.Vault().Seal(app, cluster, []byte("secret")))
		machine := app.seed("machines", object{"cluster": cluster, "role": "worker", "status": "ready", "notes": "keep"}).Id

		actor.remove("clusters", cluster).is(http.StatusNoContent)
		assert.Subset(t, actor.view("machines", machine).ok(), object{"cluster": "", "role": "", "status": "unassigned", "notes": "keep"})
		_, err := app.jobs.Vault().Open(app, cluster)
		assert.ErrorIs(t, err, vault.ErrNoSecret)
	})
}

func TestANetworkWithMachinesCannotBeDeleted(t *testing.T) {
	t.Parallel()
	inAppAndDashboard(t, func(_ *testing.T, app *testApp, actor client) {
		network := app.user("member").create("networks", object{"name": "lan", "cidr": "127.1.0.0/24"}).id()
		machine := actor.create("machines", object{"network": network, "address": "127.1.0.5"}).id()

		actor.remove("networks", network).refuses("", "still has 1 machine:")
		actor.remove("machines", machine).is(http.StatusNoContent)
		actor.remove("networks", network).is(http.StatusNoContent)
	})
}

func TestAUserWhoOwnsThingsCannotBeDeleted(t *testing.T) {
	t.Parallel()
	inAppAndDashboard(t, func(t *testing.T, app *testApp, actor client) {
		leaver, heir := app.user("member"), app.user("member")
		cluster := leaver.create("clusters", object{"name": "prod", "operators": leaver.id}).id()
		team := leaver.create("teams", object{"name": "ops", "members": []string{leaver.id, heir.id}}).id()
		leaver.create("shares", object{"cluster": cluster, "user": leaver.id, "level": "editor"}).ok()

		actor.remove("users", leaver.id).refuses("", "still owns 1 cluster, 1 team")
		actor.update("clusters", cluster, object{"owner": heir.id}).ok()
		actor.update("teams", team, object{"owner": heir.id}).ok()
		actor.remove("users", leaver.id).is(http.StatusNoContent)
		assert.Equal(t, []any{heir.id}, heir.view("teams", team).ok()["members"])
		assert.Zero(t, heir.count("shares"))
	})
}

func TestTheLastAdminCannotGo(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, dashboard := app.user("admin"), app.superuser()
	admin.remove("users", admin.id).refuses("", "last admin")
	dashboard.remove("users", admin.id).refuses("", "last admin")
	dashboard.update("users", admin.id, object{"role": "member"}).refuses("role", "last admin")

	app.user("admin").remove("users", admin.id).is(http.StatusNoContent)
}
