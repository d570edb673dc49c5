package hooks_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheRoleSaysWhatYouMayCreate(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	viewer := app.user("viewer")
	for port, role := range []string{"admin", "member"} {
		creator := app.user(role)
		for collection, body := range map[string]object{
			"networks": {"name": role, "cidr": "127.1.0.0/24", "port": port + 1},
			"clusters": {"name": role},
			"teams":    {"name": role},
		} {
			app.guest().create(collection, body).is(http.StatusBadRequest)
			viewer.create(collection, body).is(http.StatusBadRequest)
			assert.Equal(t, creator.id, creator.create(collection, body).ok()["owner"])
		}
	}
}

func TestAViewerCreatesNothingEvenAsEditorOrOwner(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, viewer := app.user("admin"), app.user("viewer")
	network := admin.create("networks", object{"name": "lan", "cidr": "127.1.0.0/24"}).id()
	admin.create("shares", object{"network": network, "user": viewer.id, "level": "editor"}).ok()

	viewer.update("networks", network, object{"description": "edited"}).ok()
	viewer.create("machines", object{"network": network, "address": "127.1.0.5"}).is(http.StatusBadRequest)
	admin.update("networks", network, object{"owner": viewer.id}).ok()
	viewer.create("shares", object{"network": network, "user": admin.id, "level": "viewer"}).is(http.StatusBadRequest)
}

func TestOnlyAdminsAddUsersWhoStartAsViewers(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	body := object{"email": "new@example.com", "password": "long enough", "passwordConfirm": "long enough"}
	app.guest().create("users", body).is(http.StatusBadRequest)
	app.user("member").create("users", body).is(http.StatusBadRequest)
	assert.Equal(t, "viewer", app.user("admin").create("users", body).ok()["role"])
}

func TestNobodyChangesTheirOwnRole(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, other, member := app.user("admin"), app.user("admin"), app.user("member")
	for _, key := range []string{"role", "role+"} {
		member.update("users", member.id, object{key: "admin"}).is(http.StatusNotFound)
		admin.update("users", admin.id, object{key: "viewer"}).is(http.StatusNotFound)
	}
	member.update("users", member.id, object{"role-": "member"}).is(http.StatusNotFound)
	member.update("users", other.id, object{"name": "x"}).is(http.StatusNotFound)

	member.update("users", member.id, object{"name": "renamed", "role": "member"}).ok()
	assert.Equal(t, "member", admin.update("users", other.id, object{"role": "member"}).ok()["role"])
}

func TestOnlyAdminsTransferOwnership(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, owner, heir := app.user("admin"), app.user("member"), app.user("member")
	for collection, body := range map[string]object{
		"networks": {"name": "a", "cidr": "127.1.0.0/24"}, "clusters": {"name": "a"}, "teams": {"name": "a"},
	} {
		body["owner"] = heir.id
		owner.create(collection, body).is(http.StatusBadRequest)
		body["owner"] = owner.id
		id := owner.create(collection, body).id()
		for _, transfer := range []object{{"owner": heir.id}, {"owner+": heir.id}, {"owner": ""}} {
			owner.update(collection, id, transfer).is(http.StatusNotFound)
		}

		admin.update(collection, id, object{"owner": heir.id}).ok()
		owner.update(collection, id, object{"name": "b"}).is(http.StatusNotFound)
		heir.update(collection, id, object{"name": "b"}).ok()
	}
}

func TestGuestsSeeNothing(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("admin")
	network := owner.create("networks", object{"name": "lan", "cidr": "127.1.0.0/24"}).id()
	owner.create("clusters", object{"name": "prod"}).ok()
	owner.create("teams", object{"name": "ops"}).ok()
	owner.share("network", network, "viewer")
	app.seed("machines", object{"address": "127.9.0.1"})
	app.seed("runs", object{"network": network})

	for _, collection := range []string{"users", "teams", "shares", "networks", "clusters", "machines", "runs"} {
		assert.Positive(t, owner.count(collection), collection)
		assert.Zero(t, app.guest().count(collection), collection)
	}
}
