package permissions_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/harness"
)

var graphSeeds = flag.Uint64("graph-seeds", 2, "how many random share graphs to try")

const graphChanges = 28

type grant struct {
	resource, grantee string // a network or cluster; a user or team
	level             level
}

// graph is a plain model of who has what, kept beside a server that gets the same changes.
type graph struct {
	*world
	random *rand.Rand

	users            []*harness.User
	resources, teams []string
	kind             map[string]string // of each id: "user", "team", "network" or "cluster"
	role, ownerOf    map[string]string
	disabled         map[string]bool
	members          map[string][]string
	shares           map[string]grant
	shareIDs         []string // in order, which a map has not
}

func TestRandomShareGraphsMatchAPlainModel(t *testing.T) {
	t.Parallel()

	for seed := range *graphSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()

			g := newGraph(t, seed)
			var deck []func()
			for step := 0; step < graphChanges && !t.Failed(); step++ {
				if len(deck) == 0 {
					deck = g.shuffledChanges()
				}
				deck[0]()
				deck = deck[1:]
				g.compare("networks", "clusters", "machines")
			}
			g.compare("shares", "events")
		})
	}
}

func newGraph(t *testing.T, seed uint64) *graph {
	g := &graph{
		world: newServer(t), random: rand.New(rand.NewPCG(seed, seed)),
		kind: map[string]string{}, role: map[string]string{}, ownerOf: map[string]string{},
		disabled: map[string]bool{}, members: map[string][]string{}, shares: map[string]grant{},
	}
	for _, role := range []string{"viewer", "member", "member", "member", "member"} {
		user := g.NewUser(role)
		g.users, g.kind[user.ID], g.role[user.ID] = append(g.users, user), "user", role
	}
	var networks, clusters []string
	for range 2 {
		networks = append(networks, g.add("network", newNetwork(g.world, nil)))
		clusters = append(clusters, g.add("cluster", fields{"name": g.name()}))
		g.addTeam()
	}
	g.resources = slices.Concat(networks, clusters)
	for _, network := range append(networks, "") {
		for _, cluster := range append(clusters, "") {
			g.seed("machines", fields{"network": network, "cluster": cluster, "cpu_threads": 8})
		}
	}
	for range 6 {
		g.addShare()
	}

	return g
}

func pick[T any](g *graph, from []T) T { return from[g.random.IntN(len(from))] }

func (g *graph) add(kind string, values fields) string {
	holder := pick(g, g.users).ID
	values["owner"] = holder
	id := g.Admin.Create(kind+"s", values)
	g.kind[id], g.ownerOf[id] = kind, holder

	return id
}

// granted is the level that a user has by ownership and shares, whatever their role.
func (g *graph) granted(user, resource string) level {
	if g.ownerOf[resource] == user {
		return owner
	}
	highest := none
	for _, share := range g.shares {
		if share.resource == resource && (share.grantee == user || slices.Contains(g.members[share.grantee], user)) {
			highest = max(highest, share.level)
		}
	}

	return highest
}

func (g *graph) sightOf(user *harness.User, stored database) sight {
	s := sight{User: user, database: stored, admin: g.role[user.ID] == "admin", disabled: g.disabled[user.ID], levels: map[string]level{}}
	for _, resource := range g.resources {
		s.levels[resource] = g.granted(user.ID, resource)
	}

	return s
}

// compare holds every user's lists, one edit of theirs, and one list of who has access to the model.
func (g *graph) compare(collections ...string) {
	stored := g.load()
	require.ElementsMatch(g.t, slices.Collect(maps.Keys(g.shares)), sight{database: stored, admin: true}.visible("shares"))
	for _, user := range g.users {
		s := g.sightOf(user, stored)
		if s.disabled {
			assert.Equal(g.t, http.StatusUnauthorized, user.Do(http.MethodGet, harness.Records("machines"), nil).Status)

			continue
		}
		for _, collection := range collections {
			s.checkList(g.t, collection)
		}
		resource := pick(g, g.resources)
		status := user.Do(http.MethodPatch, harness.Records(g.kind[resource]+"s", resource), fields{}).Status
		assert.Equal(g.t, s.level(resource) >= editor, status == http.StatusOK, "%s edits %s: %d", user.ID, resource, status)
	}
	g.compareAccess(pick(g, g.resources), stored)
}

func (g *graph) compareAccess(resource string, stored database) {
	var entries []struct{ User, Level string }
	g.Admin.Do(http.MethodGet, api+"/"+g.kind[resource]+"s/"+resource+"/access", nil).Into(&entries)
	got := map[string]string{}
	for _, entry := range entries {
		got[entry.User] = entry.Level
	}
	for _, user := range g.users {
		assert.Equal(g.t, g.sightOf(user, stored).level(resource).String(), got[user.ID], "who has access to %s: %s", resource, user.ID)
	}
}
