package fleet_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// told gives "action: message" for each event that a user sees of one collection's records.
func told(u *harness.User, subject string) []string {
	var lines []string
	for _, e := range eventsOf(u, subject) {
		lines = append(lines, e.Action+": "+e.Message)
	}

	return lines
}

func newestEvent(t *testing.T, u *harness.User, subject string) event {
	t.Helper()

	events := eventsOf(u, subject)
	require.NotEmpty(t, events)

	return events[len(events)-1]
}

func (r rack) namedMember(name string) *harness.User {
	user := r.NewUser(collections.RoleMember)
	user.Update(collections.Users, user.ID, fields{"name": name})

	return user
}

func TestEditsAreRecordedWithTheirActorAndBothValues(t *testing.T) {
	r := newRack(t)
	r.Member.Update(collections.Networks, r.network, fields{"description": "cage 2"})
	r.Member.Update(collections.Networks, r.network, fields{"description": "cage 2"})
	r.Superuser.Update(collections.Networks, r.network, fields{"site": "edge"})

	events := eventsOf(r.Member, collections.Networks)
	require.Len(t, events, 3)
	assert.Equal(t, rackCIDR, events[0].After["cidr"])
	assert.NotContains(t, events[0].After, "acl_view")
	assert.Equal(t, r.Member.ID, events[1].Actor)
	assert.Equal(t, []fields{{"description": ""}, {"description": "cage 2"}}, []fields{events[1].Before, events[1].After})
	assert.Equal(t, []string{"Dashboard superuser", "site is edge"}, []string{events[2].ActorName, events[2].Message})
	assert.Empty(t, told(r.Viewer, collections.Networks))

	machine := r.Member.AddMachine(r.network, spot1)
	r.Member.Update(collections.Machines, machine, fields{"labels": fields{"rack": "a1"}})
	r.Member.Delete(collections.Machines, machine)
	assert.Equal(t, []string{"machine.created: added at " + spot1, "machine.updated: labels changed", "machine.deleted: deleted"},
		told(r.Member, collections.Machines))

	r.Member.Share(collections.FieldNetwork, r.network, r.Viewer, collections.LevelViewer)
	r.Member.Delete(collections.Networks, r.network)
	deleted := newestEvent(t, r.Admin, collections.Networks)
	assert.Equal(t, []any{"network.deleted", r.Member.ID, rackCIDR}, []any{deleted.Action, deleted.Actor, deleted.Before["cidr"]})
	assert.Len(t, told(r.Admin, collections.Shares), 1)
	assert.Empty(t, told(r.Viewer, collections.Networks))
}

func TestSharesAreRecordedForThoseWhoSeeWhatIsShared(t *testing.T) {
	r := newRack(t)
	ada := r.namedMember("Ada")
	share := r.Member.Share(collections.FieldNetwork, r.network, ada, collections.LevelViewer)
	r.Member.Update(collections.Shares, share, fields{"level": "editor"})
	assert.Len(t, told(ada, collections.Shares), 2)
	r.Member.Delete(collections.Shares, share)
	assert.Empty(t, told(ada, collections.Shares))

	team := r.Member.Create(collections.Teams, fields{"name": "storage"})
	r.Member.Update(collections.Teams, team, fields{"members+": ada.ID})
	r.Member.Create(collections.Shares, fields{"network": r.network, "team": team, "level": "viewer"})
	r.Admin.Delete(collections.Users, ada.ID)
	r.Admin.Delete(collections.Teams, team)

	assert.Equal(t, []string{
		"share.created: shared with Ada as viewer",
		"share.updated: shared with Ada as editor, instead of Ada as viewer",
		"share.deleted: no longer shared with Ada as editor",
		"share.created: shared with the team storage as viewer",
		"share.deleted: no longer shared with the team storage as viewer",
	}, told(r.Member, collections.Shares))
	assert.Equal(t, r.Admin.ID, newestEvent(t, r.Member, collections.Shares).Actor, "a cascade is the doing of whoever set it off")
	assert.Equal(t, []string{"team.created: created", "team.updated: members gained Ada", "team.updated: members lost Ada", "team.deleted: deleted"},
		told(r.Viewer, collections.Teams))
}

func TestAnAccountsHistoryHoldsNoPasswordAndOutlivesIt(t *testing.T) {
	const password = "a new and long password"
	r := newRack(t)
	ada := r.namedMember("Ada")
	r.Member.Share(collections.FieldNetwork, r.network, ada, collections.LevelEditor)
	ada.AddMachine(r.network, spot1)
	earlier := len(told(r.Admin, collections.Users))

	r.Admin.Update(collections.Users, ada.ID, fields{"role": "viewer"})
	r.Admin.Update(collections.Users, ada.ID, fields{"password": password, "passwordConfirm": password})
	r.Admin.Update(collections.Users, ada.ID, fields{"disabled": true})
	r.Admin.Update(collections.Users, ada.ID, fields{"disabled": false})
	r.Admin.Delete(collections.Users, ada.ID)

	assert.Equal(t, []string{
		"user.role: role changed from member to viewer", "user.password: password changed",
		"user.disabled: disabled", "user.enabled: enabled", "user.deleted: deleted",
	}, told(r.Admin, collections.Users)[earlier:])
	assert.Contains(t, told(r.Viewer, collections.Users), "user.disabled: disabled")
	assert.NotContains(t, told(r.Viewer, collections.Users), "user.password: password changed")
	assert.Equal(t, "Ada", newestEvent(t, r.Admin, collections.Users).SubjectName)
	added := newestEvent(t, r.Member, collections.Machines)
	assert.Equal(t, []string{"", "Ada"}, []string{added.Actor, added.ActorName})
	assert.NotRegexp(t, password+`|\$2a\$|tokenKey`, r.Superuser.Do(http.MethodGet, harness.Records(collections.Events), nil).Body)
}

func TestAnAdminWhoRemovesThemselvesIsNamed(t *testing.T) {
	r := newRack(t)
	leaver := r.NewUser(collections.RoleAdmin)
	r.Member.Share(collections.FieldNetwork, r.network, leaver, collections.LevelViewer)
	leaver.Delete(collections.Users, leaver.ID)

	for _, subject := range []string{collections.Users, collections.Shares} {
		last := newestEvent(t, r.Member, subject)
		assert.Equal(t, []string{"", leaver.Email}, []string{last.Actor, last.ActorName})
	}
}

func TestAClustersCredentialAndStatusAreRecorded(t *testing.T) {
	r := newRack(t)
	simulated, cluster := r.onboard(pair())
	r.scan()
	r.sync(cluster)
	count := len(harness.List[event](r.Admin, collections.Events))
	r.scan()
	r.sync(cluster)
	assert.Len(t, harness.List[event](r.Admin, collections.Events), count, "nothing changed")

	file, err := simulated.Talosconfig(talossim.TalosconfigSpec{})
	require.NoError(t, err)
	r.Member.Update(collections.Clusters, cluster, fields{"talosconfig": string(file)})
	assert.Equal(t, r.Member.ID, newestEvent(t, r.Member, collections.Clusters).Actor)
	r.Member.Update(collections.Clusters, cluster, fields{"clear_talosconfig": true})

	assert.Equal(t, []string{
		"cluster.created: created", "cluster.talosconfig: talosconfig provided", "cluster.status: status changed from pending to ready",
		"cluster.talosconfig: talosconfig replaced", "cluster.talosconfig: talosconfig cleared",
	}, told(r.Member, collections.Clusters))
	assert.Empty(t, told(r.neighbour(), collections.Clusters))
}

func TestLogReadsAndReleasesNameWhoAskedAndStayWithTheCluster(t *testing.T) {
	r := newRack(t)
	_, machine, _ := r.synced()
	r.Admin.Do(http.MethodGet, "/api/talos/machines/"+machine+"/logs?service=kubelet", nil).Into(nil)
	read := newestEvent(t, r.Member, collections.Machines)
	assert.Equal(t, []string{"machine.logs", "kubelet log read", r.Admin.ID}, []string{read.Action, read.Message, read.Actor})

	r.Member.Release(machine)
	released := newestEvent(t, r.Member, collections.Machines)
	assert.Equal(t, []string{"machine.cluster", r.Member.ID}, []string{released.Action, released.Actor})
	assert.NotContains(t, historyOf(r.neighbour(), machine), "machine.logs")
}
