package hooks_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSharingSaysWhatYouMaySeeAndTouch(t *testing.T) {
	t.Parallel()
	for kind, body := range map[string]object{"network": {"name": "a", "cidr": "127.1.0.0/24"}, "cluster": {"name": "a"}} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			app, collection := newApp(t), kind+"s"
			owner, stranger := app.user("member"), app.user("member")
			id := owner.create(collection, body).id()
			viewer, editor := owner.share(kind, id, "viewer"), owner.share(kind, id, "editor")
			run := app.seed("runs", object{kind: id}).Id

			for _, hidden := range []string{collection, "shares", "runs"} {
				assert.Zero(t, stranger.count(hidden), hidden)
			}
			for who, level := range map[client]string{viewer: "viewer", editor: "editor", owner: "owner", app.user("admin"): "owner"} {
				record := who.view(collection, id).ok()
				assert.Equal(t, level, record["access"])
				assert.NotContains(t, record, "acl_view")
				who.view("runs", run).ok()
				who.update("runs", run, object{"state": "done"}).is(http.StatusForbidden)
			}

			viewer.update(collection, id, object{"description": "x"}).is(http.StatusNotFound)
			editor.update(collection, id, object{"description": "x", "acl_view": stranger.id}).ok()
			editor.create("shares", object{kind: id, "user": stranger.id, "level": "viewer"}).is(http.StatusBadRequest)
			stranger.view(collection, id).is(http.StatusNotFound)
			editor.remove(collection, id).is(http.StatusNotFound)
			owner.remove(collection, id).is(http.StatusNoContent)
			assert.Zero(t, app.superuser().count("shares"))
		})
	}
}

func TestAccessFollowsSharesAndTeamsAtOnce(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner, user := app.user("member"), app.user("member")
	cluster := owner.create("clusters", object{"name": "prod"}).id()
	team := owner.create("teams", object{"name": "ops"}).id()
	level := func() any { return user.view("clusters", cluster).ok()["access"] }
	teamShare := owner.create("shares", object{"cluster": cluster, "team": team, "level": "editor"}).id()

	user.update("teams", team, object{"members+": user.id}).is(http.StatusNotFound)
	assert.Zero(t, user.count("clusters"))
	owner.update("teams", team, object{"members+": user.id}).ok()
	ownShare := owner.create("shares", object{"cluster": cluster, "user": user.id, "level": "viewer"}).id()
	assert.Equal(t, "editor", level(), "the higher level counts")

	user.update("shares", ownShare, object{"level": "editor"}).is(http.StatusNotFound)
	owner.update("shares", teamShare, object{"level": "viewer"}).ok()
	assert.Equal(t, "viewer", level())

	owner.remove("shares", ownShare).is(http.StatusNoContent)
	owner.update("teams", team, object{"members-": user.id}).ok()
	assert.Zero(t, user.count("clusters"))

	owner.update("teams", team, object{"members+": user.id}).ok()
	assert.Equal(t, "viewer", level())
	owner.remove("teams", team).is(http.StatusNoContent)
	assert.Zero(t, user.count("clusters"))
}

func TestAShareHasOneTargetAndOneGrantee(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, member := app.user("admin"), app.user("member")
	network := admin.create("networks", object{"name": "lan", "cidr": "127.1.0.0/24"}).id()
	cluster := member.create("clusters", object{"name": "prod"}).id()
	team := admin.create("teams", object{"name": "ops"}).id()

	admin.create("shares", object{"user": member.id, "level": "viewer"}).refuses("network", "either")
	admin.create("shares", object{"network": network, "cluster": cluster, "team": team, "level": "viewer"}).refuses("network", "only one")
	admin.create("shares", object{"network": network, "user": member.id, "team": team, "level": "viewer"}).refuses("user", "only one")
	share := member.create("shares", object{"cluster": cluster, "user": member.id, "level": "viewer"}).id()
	member.create("shares", object{"cluster": cluster, "user": member.id, "level": "editor"}).refuses("user", "already shared")

	member.update("shares", share, object{"cluster": "", "network": network}).is(http.StatusNotFound)
	assert.Zero(t, member.count("networks"))
}

func TestOnlyTheOwnerChoosesOperators(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	cluster := owner.create("clusters", object{"name": "prod", "operators": []string{owner.id}}).id()
	editor := owner.share("cluster", cluster, "editor")

	editor.update("clusters", cluster, object{"operators+": editor.id}).is(http.StatusForbidden)
	editor.update("clusters", cluster, editor.view("clusters", cluster).ok()).ok()
	assert.Len(t, owner.update("clusters", cluster, object{"operators+": editor.id}).ok()["operators"], 2)
}

func TestAMemberIsSeenThroughItsNetworkButEditedOnlyThroughItsCluster(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	networkOwner, clusterOwner := app.user("member"), app.user("member")
	network := networkOwner.create("networks", object{"name": "lan", "cidr": "127.1.0.0/24"}).id()
	cluster := clusterOwner.create("clusters", object{"name": "prod"}).id()
	clusterViewer, clusterEditor := clusterOwner.share("cluster", cluster, "viewer"), clusterOwner.share("cluster", cluster, "editor")
	networkOwner.create("shares", object{"network": network, "user": clusterViewer.id, "level": "editor"}).ok()
	assigned := object{"network": network, "cluster": cluster, "role": "worker", "status": "ready", "lifecycle": "provisioned"}
	machine := app.seed("machines", assigned).Id
	release := "/machines/" + machine + "/release"

	clusterEditor.update("machines", machine, object{"notes": "rack 4"}).ok()
	clusterEditor.update("machines", machine, object{"cluster": ""}).refuses("cluster", "cannot be set by hand")
	for who, want := range map[client][]any{networkOwner: {"viewer", ""}, clusterViewer: {"viewer", "viewer"}} {
		record := who.view("machines", machine).ok()
		assert.Equal(t, want, []any{record["access"], record["cluster_access"]})
		who.post(release, nil).is(http.StatusForbidden)
		who.remove("machines", machine).is(http.StatusNotFound)
		who.update("machines", machine, object{"notes": "mine"}).is(http.StatusNotFound)
	}
	assert.NotContains(t, networkOwner.get(records("machines")+"?expand=cluster").text, `"prod"`)
	app.user("member").post(release, nil).is(http.StatusNotFound)
	clusterEditor.remove("machines", app.seed("machines", assigned).Id).is(http.StatusNoContent)

	released := clusterEditor.post(release, nil).ok()
	assert.Subset(t, released, object{"cluster": "", "role": "", "status": "unassigned", "notes": "rack 4", "lifecycle": "provisioned"})
	clusterEditor.view("machines", machine).is(http.StatusNotFound)
	networkOwner.share("network", network, "viewer").remove("machines", machine).is(http.StatusNotFound)
	networkOwner.remove("machines", machine).is(http.StatusNoContent)
}

func TestEventsGoToThoseWithAccessAndCarryTheirLevel(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	private, shared := owner.create("clusters", object{"name": "private"}).id(), owner.create("clusters", object{"name": "shared"}).id()
	events := owner.share("cluster", shared, "viewer").connect()
	events.subscribe("clusters/*").is(http.StatusNoContent)

	owner.update("clusters", private, object{"description": "x"}).ok()
	owner.update("clusters", shared, object{"description": "x"}).ok()
	assert.Subset(t, events.next()["record"], object{"id": shared, "access": "viewer"})
}

func TestBackRelationsCannotBeUsedToAskAboutUnsharedRecords(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	member := app.user("member")
	const filter = `clusters_via_owner.name !~ "priv%"`
	for _, query := range []url.Values{
		{"filter": {filter}},
		{"filter": {`name = "x" || (id != "" && (` + filter + `))`}},
		{"filter": {`strftime('%Y', clusters_via_owner.created) = '2026'`}},
		{"sort": {"-clusters_via_owner.name"}},
	} {
		member.get(records("users") + "?" + query.Encode()).is(http.StatusForbidden)
	}
	member.get(records("users") + "?filter=" + url.QueryEscape(`name ~ "ssh_via_jump"`)).ok()
	app.superuser().get(records("users") + "?filter=" + url.QueryEscape(filter)).ok()

	options := `{"query":{"filter":"clusters\u005fvia_owner.name != ''"}}`
	member.connect().subscribe("users/*?options=" + url.QueryEscape(options)).is(http.StatusForbidden)
}

func TestAccessListsAreRebuiltWhenTheServerStarts(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	viewer := owner.share("cluster", owner.create("clusters", object{"name": "prod"}).id(), "viewer")
	_, err := app.DB().Delete("shares", nil).Execute()
	require.NoError(t, err)
	require.Equal(t, 1, viewer.count("clusters"))

	app.restart()
	assert.Zero(t, viewer.count("clusters"))
}
