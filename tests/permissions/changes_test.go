package permissions_test

import (
	"maps"
	"net/http"
	"slices"

	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/harness"
)

// shuffledChanges deals every kind of change, so that no seed misses one.
func (g *graph) shuffledChanges() []func() {
	deck := []func(){
		g.addShare, g.addShare, g.addShare, g.addShare, g.changeLevel, g.revoke, g.editTeam, g.editTeam,
		g.replaceTeam, g.transferOne, g.transferAll, g.changeRole, g.toggleDisabled, g.replaceUser,
	}
	g.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })

	return deck
}

// asOwner makes a change that only the owner of something, or an admin, may make. A random user
// tries first, and must succeed exactly if the model says so. It returns the record's id.
func (g *graph) asOwner(of, method, path string, body fields) string {
	user := pick(g, g.users)
	role := g.role[user.ID]
	may := !g.disabled[user.ID] && (role == "admin" || g.ownerOf[of] == user.ID && (method != http.MethodPost || role == "member"))
	g.t.Logf("%s, a %s, tries %s %s %v", user.ID, role, method, path, body)

	response := user.Do(method, path, body)
	require.Equal(g.t, may, response.Status < http.StatusMultipleChoices, response.Body)
	if !may {
		response = g.Admin.Do(method, path, body)
	}
	var record struct{ ID string }
	if method == http.MethodDelete {
		response.Into(nil)
	} else {
		response.Into(&record)
	}

	return record.ID
}

func (g *graph) asAdmin(method, path string, body fields) { g.asOwner("", method, path, body) }

func (g *graph) addShare() {
	share := grant{resource: pick(g, g.resources), grantee: pick(g, []string{pick(g, g.users).ID, pick(g, g.teams)})}
	for _, other := range g.shares {
		if other.resource == share.resource && other.grantee == share.grantee {
			return
		}
	}
	share.level = pick(g, []level{viewer, editor})
	id := g.asOwner(share.resource, http.MethodPost, harness.Records("shares"), fields{
		g.kind[share.resource]: share.resource, g.kind[share.grantee]: share.grantee, "level": share.level.String(),
	})
	g.shares[id], g.shareIDs = share, append(g.shareIDs, id)
}

func (g *graph) pickShare() (string, grant) {
	if len(g.shares) == 0 {
		g.addShare()
	}
	g.shareIDs = slices.DeleteFunc(g.shareIDs, func(id string) bool { return g.shares[id] == grant{} })
	id := pick(g, g.shareIDs)

	return id, g.shares[id]
}

func (g *graph) changeLevel() {
	id, share := g.pickShare()
	share.level = viewer + editor - share.level
	g.asOwner(share.resource, http.MethodPatch, harness.Records("shares", id), fields{"level": share.level.String()})
	g.shares[id] = share
}

func (g *graph) revoke() {
	id, share := g.pickShare()
	g.asOwner(share.resource, http.MethodDelete, harness.Records("shares", id), nil)
	delete(g.shares, id)
}

func (g *graph) someUsers() []string {
	ids := []string{}
	for _, user := range g.users {
		if g.random.IntN(2) == 0 {
			ids = append(ids, user.ID)
		}
	}

	return ids
}

func (g *graph) addTeam() {
	members := g.someUsers()
	id := g.add("team", fields{"name": g.name(), "members": members})
	g.teams, g.members[id] = append(g.teams, id), members
}

func (g *graph) editTeam() {
	team, members := pick(g, g.teams), g.someUsers()
	g.asOwner(team, http.MethodPatch, harness.Records("teams", team), fields{"members": members})
	g.members[team] = members
}

func (g *graph) replaceTeam() {
	team := g.teams[0]
	g.asOwner(team, http.MethodDelete, harness.Records("teams", team), nil)
	g.teams = g.teams[1:]
	g.forget(team)
	g.addTeam()
}

func (g *graph) forget(grantee string) {
	maps.DeleteFunc(g.shares, func(_ string, share grant) bool { return share.grantee == grantee })
}

// heir is a user other than the given one who can take things over.
func (g *graph) heir(of string) string {
	return pick(g, slices.DeleteFunc(slices.Clone(g.users), func(u *harness.User) bool { return u.ID == of || g.disabled[u.ID] })).ID
}

func (g *graph) transferOne() {
	id := pick(g, slices.Concat(g.resources, g.teams))
	heir := g.heir(g.ownerOf[id])
	g.asAdmin(http.MethodPatch, harness.Records(g.kind[id]+"s", id), fields{"owner": heir})
	g.ownerOf[id] = heir
}

func (g *graph) transferAll() { g.transferFrom(g.ownerOf[pick(g, g.resources)]) }

func (g *graph) transferFrom(user string) {
	heir := g.heir(user)
	g.asAdmin(http.MethodPost, api+"/users/"+user+"/transfer", fields{"to": heir})
	for id, holder := range g.ownerOf {
		if holder == user {
			g.ownerOf[id] = heir
		}
	}
}

func (g *graph) changeRole() {
	user := pick(g, g.users).ID
	role := pick(g, slices.DeleteFunc(slices.Clone(roles), func(role string) bool { return role == g.role[user] }))
	g.t.Logf("%s becomes a %s", user, role)
	g.Admin.Update("users", user, fields{"role": role})
	g.role[user] = role
}

// toggleDisabled disables a user, or lets the disabled one back in with all that they had.
func (g *graph) toggleDisabled() {
	for _, user := range g.users {
		if g.disabled[user.ID] {
			g.t.Logf("%s is enabled", user.ID)
			g.Admin.Update("users", user.ID, fields{"disabled": false})
			g.disabled[user.ID] = false
			var session struct{ Token string }
			g.Guest().Do(http.MethodPost, "/api/collections/users/auth-with-password",
				fields{"identity": user.Email, "password": harness.Password}).Into(&session)
			user.Token = session.Token

			return
		}
	}
	user := pick(g, g.users).ID
	g.t.Logf("%s is disabled", user)
	g.Admin.Update("users", user, fields{"disabled": true})
	g.disabled[user] = true
}

func (g *graph) replaceUser() {
	place := g.random.IntN(len(g.users))
	leaver := g.users[place].ID
	g.transferFrom(leaver)
	g.t.Logf("%s is removed", leaver)
	g.Admin.Delete("users", leaver)
	g.forget(leaver)

	user := g.NewUser("member")
	g.users[place], g.kind[user.ID], g.role[user.ID] = user, "user", "member"
}
