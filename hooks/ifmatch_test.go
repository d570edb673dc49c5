package hooks_test

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// updateFrom edits a record as someone who read it earlier.
func (c client) updateFrom(collection string, read, body object) reply {
	header := http.Header{"If-Match": {read["updated"].(string)}}
	return c.callWith(http.MethodPatch, records(collection)+"/"+read["id"].(string), body, header)
}

// conflicts requires a 412 that names just these fields.
func (r reply) conflicts(fields ...string) {
	r.t.Helper()
	body := r.is(http.StatusPreconditionFailed)
	assert.ElementsMatch(r.t, fields, slices.Collect(maps.Keys(body["data"].(object))))
	for _, field := range fields {
		assert.Contains(r.t, body["message"], field)
	}
}

const (
	firstSecret  = "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	secondSecret = "whsec_" + "AAAA9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
)

func TestIfMatchRefusesOnlyFieldsThatChangedSince(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin := app.user("admin")
	network := admin.create("networks", object{"name": "lab", "cidr": "127.0.1.0/24"}).id()
	cluster := admin.create("clusters", object{"name": "prod"}).id()
	team := admin.create("teams", object{"name": "ops"}).id()

	for _, tc := range []struct {
		collection, id, field string
		theirs, mine          any
		other                 object
	}{
		{"networks", network, "description", "theirs", "mine", object{"name": "annex"}},
		{"clusters", cluster, "max_kubernetes_version", "1.33", "1.34", object{"description": "new"}},
		{"teams", team, "name", "theirs", "mine", object{"members+": admin.id}},
		{"users", app.user("admin").id, "role", "viewer", "member", object{"name": "Ada"}},
		{
			"machines", admin.create("machines", object{"network": network, "address": "127.0.1.9"}).id(),
			"labels",
			object{"rack": "a"},
			object{"rack": "b"},
			object{"notes": "new"},
		},
		{
			"patches", admin.create("patches", object{"cluster": cluster, "name": "a", "body": "machine: {nodeLabels: {a: b}}"}).id(),
			"name", "theirs", "mine",
			object{"role": "worker"},
		},
		{
			"webhooks", admin.create("webhooks", object{"name": "a", "url": "http://127.0.0.1:1/", "secret": firstSecret, "enabled": false}).id(),
			"name", "theirs", "mine",
			object{"url": "http://127.0.0.1:2/"},
		},
	} {
		read := admin.view(tc.collection, tc.id).ok()
		theirs := admin.updateFrom(tc.collection, read, object{tc.field: tc.theirs}).ok()
		app.restart()

		both := object{tc.field: tc.mine}
		maps.Copy(both, tc.other)
		admin.updateFrom(tc.collection, read, both).conflicts(tc.field)
		assert.Equal(t, theirs, admin.view(tc.collection, tc.id).ok(), "a refusal saves nothing")

		admin.updateFrom(tc.collection, read, object{tc.field: tc.theirs}).ok()
		assert.Equal(t, tc.theirs, admin.updateFrom(tc.collection, read, tc.other).ok()[tc.field])
		assert.Equal(t, tc.mine, admin.updateFrom(tc.collection, theirs, object{tc.field: tc.mine}).ok()[tc.field])
		assert.Equal(t, tc.theirs, admin.update(tc.collection, tc.id, object{tc.field: tc.theirs}).ok()[tc.field])
	}

	share := admin.create("shares", object{"network": network, "team": team, "level": "editor"}).ok()
	admin.update("shares", share["id"].(string), object{"level": "viewer"}).ok()
	admin.updateFrom("shares", share, share).conflicts("level")
}

func TestAStaleWholeRecordUndoesNothing(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	cluster := owner.create("clusters", object{"name": "prod"}).ok()
	id := cluster["id"].(string)
	editor := owner.share("cluster", id, "editor")

	machineID := app.seed("machines", object{"cluster": id, "lifecycle": "provisioned", "status": "ready", "hostname": "a"}).Id
	machine := editor.view("machines", machineID).ok()
	app.change("machines", machineID, object{"last_seen": types.NowDateTime(), "hostname": "b", "status": "not_ready"})
	machine["notes"] = "a scan is no conflict"
	assert.Equal(t, "b", editor.updateFrom("machines", machine, machine).ok()["hostname"])
	machine["notes"], machine["labels"] = "", object{"rack": "a"}
	owner.updateFrom("machines", machine, machine).conflicts("notes")

	app.change("clusters", id, object{"status": "degraded"})
	owner.updateFrom("clusters", cluster, object{"status": "deleting", "require_second_approval": true}).ok()
	cluster["description"] = "mine"
	for _, sender := range []client{owner, editor, app.superuser()} {
		sender.updateFrom("clusters", cluster, cluster).conflicts("require_second_approval", "status")
	}
	app.user("member").updateFrom("clusters", cluster, cluster).is(http.StatusNotFound)
}

func TestAConflictOverASecretTellsNothingOfIt(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin := app.user("admin")

	webhook := admin.create("webhooks", object{"name": "a", "url": "http://127.0.0.1:1/", "secret": firstSecret, "enabled": false}).ok()
	admin.updateFrom("webhooks", webhook, object{"secret": secondSecret}).ok()
	wrong := admin.updateFrom("webhooks", webhook, object{"secret": firstSecret})
	wrong.conflicts("secret")
	assert.NotContains(t, wrong.text, "whsec_")
	assert.Equal(t, wrong.text, admin.updateFrom("webhooks", webhook, object{"secret": secondSecret}).text, "a right guess")
	admin.updateFrom("webhooks", webhook, webhook).ok()

	cluster := admin.create("clusters", object{"name": "prod"}).ok()
	admin.updateFrom("clusters", cluster, object{"clear_talosconfig": true}).ok()
	admin.updateFrom("clusters", cluster, object{"talosconfig": "context: a"}).conflicts("talosconfig")

	user := admin.view("users", app.user("member").id).ok()
	password := object{"password": "correct horse", "passwordConfirm": "correct horse"}
	admin.updateFrom("users", user, password).ok()
	admin.updateFrom("users", user, password).conflicts("password")
	admin.updateFrom("users", user, object{"name": "Ada"}).ok()
}

func TestOfWritersWhoReadOneVersionOneWins(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin := app.user("admin")
	team := admin.create("teams", object{"name": "ops"}).ok()

	// Every writer has passed the checks outside the transaction before any enters it.
	statuses := make([]int, 4)
	var checked, done sync.WaitGroup
	checked.Add(len(statuses))
	app.OnRecordUpdate("teams").Bind(&hook.Handler[*core.RecordEvent]{Priority: -1, Func: func(e *core.RecordEvent) error {
		checked.Done()
		checked.Wait()
		return e.Next()
	}})
	for i := range statuses {
		done.Go(func() { statuses[i] = admin.updateFrom("teams", team, object{"name": strconv.Itoa(i)}).status })
	}
	done.Wait()

	require.ElementsMatch(t, []int{200, 412, 412, 412}, statuses)
	assert.Equal(t, strconv.Itoa(slices.Index(statuses, 200)), admin.view("teams", team["id"].(string)).ok()["name"])
}

func TestIfMatchHoldsWhenTheClockIsSetBack(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin := app.user("admin")
	id := admin.create("teams", object{"name": "ops"}).id()
	_, err := app.DB().Update("teams", dbx.Params{"updated": types.NowDateTime().Add(time.Hour).String()}, nil).Execute()
	require.NoError(t, err)

	read := admin.view("teams", id).ok()
	theirs := admin.updateFrom("teams", read, object{"name": "theirs"}).ok()
	admin.updateFrom("teams", read, object{"name": "mine"}).conflicts("name")
	admin.updateFrom("teams", theirs, object{"name": "mine"}).ok()
}

func TestTheFirstVersionMayBeDatedJustBeforeTheCreation(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin := app.user("admin")
	id := admin.create("teams", object{"name": "ops"}).id()
	_, err := app.DB().NewQuery("UPDATE teams SET updated = '2020-01-01 00:00:00.000Z', created = '2020-01-01 00:00:00.003Z'").Execute()
	require.NoError(t, err)

	first := http.Header{"If-Match": {"2020-01-01 00:00:00.000Z"}}
	admin.callWith(http.MethodPatch, records("teams")+"/"+id, object{"name": "dev"}, first).ok()
	admin.callWith(http.MethodPatch, records("teams")+"/"+id, object{"name": "ops"}, first).conflicts("name")
}

func TestTheFormsOfIfMatch(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin := app.user("admin")
	id := admin.create("teams", object{"name": "ops"}).id()
	rename := func(header string) reply {
		return admin.callWith(http.MethodPatch, records("teams")+"/"+id, object{"name": core.GenerateDefaultRandomId()}, http.Header{"If-Match": {header}})
	}

	updated := rename("*").ok()["updated"].(string)
	updated = rename(`"` + updated + `"`).ok()["updated"].(string)
	updated = rename(`W/"` + updated + `"`).ok()["updated"].(string)
	rename(updated[:10] + "T" + updated[11:]).ok()

	rename("yesterday").refuses("", "If-Match must be the record's updated")
	rename("").refuses("", "If-Match must be the record's updated")

	// Versions that it never had.
	id = admin.create("teams", object{"name": "dev"}).id()
	rename("2001-01-01 00:00:00.000Z").conflicts("name")
	rename("2999-01-01 00:00:00.000Z").conflicts("name")
}

func TestIfMatchKnowsOfChangesBeforeTheUpgrade(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin := app.user("admin")
	read := admin.create("teams", object{"name": "ops"}).ok()
	theirs := admin.update("teams", read["id"].(string), object{"name": "theirs"}).ok()

	for _, migration := range core.AppMigrations.Items() {
		if migration.File == "1790001700_field_changes.go" {
			require.NoError(t, migration.Down(app))
			require.NoError(t, migration.Up(app))
		}
	}
	var fields []string
	noted := app.DB().Select("field").From("field_changes").Where(dbx.HashExp{"record": read["id"]})
	require.NoError(t, noted.Column(&fields))
	require.Equal(t, []string{"*"}, fields)

	admin.updateFrom("teams", read, read).conflicts("name")
	admin.updateFrom("teams", theirs, object{"name": "mine"}).ok()

	admin.remove("teams", read["id"].(string)).is(http.StatusNoContent)
	var left []string
	require.NoError(t, noted.Column(&left))
	assert.Empty(t, left)
}
