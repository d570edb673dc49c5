// Package permissions_test holds the server to docs/access.md, from outside. Expectations are
// written from that page and never computed from the API rules.
//
// A new collection needs an entry in readers, a record in the world, and rows in writes.
// A new route needs a row in routes. The tests fail until they are there.
package permissions_test

import "talos-manager/tests/internal/harness"

type fields = harness.Fields

// level is how much someone may do with a network or cluster.
type level int

const (
	none level = iota
	viewer
	editor
	owner
)

func (l level) String() string { return [...]string{"", "viewer", "editor", "owner"}[l] }

var roles = []string{"viewer", "member", "admin"}

// standing is how someone relates to the world's network and cluster.
type standing struct {
	name             string
	network, cluster level
	// team is the level of the shares that name their team.
	team level

	guest, disabled, service, apiToken bool
	// outsideTeam makes them the team's owner instead of a member.
	outsideTeam bool
	// everyRole is false for the finer standings, which only members take.
	everyRole bool
}

// standings are the matrix's columns. The owner comes first: they build the world.
var standings = []standing{
	{name: "owner", network: owner, cluster: owner, everyRole: true},
	{name: "guest", guest: true},
	{name: "stranger", everyRole: true},
	{name: "viewer", network: viewer, cluster: viewer, everyRole: true},
	{name: "editor", network: editor, cluster: editor, everyRole: true},
	{name: "member of an editing team", network: editor, cluster: editor, team: editor, everyRole: true},
	{name: "member of a viewing team", network: viewer, cluster: viewer, team: viewer},
	{name: "owner of an editing team", team: editor, outsideTeam: true},
	{name: "editor of the network alone", network: editor},
	{name: "editor of the cluster alone", cluster: editor},
	{name: "editor with an API token", network: editor, cluster: editor, apiToken: true, everyRole: true},
	{name: "viewing service account", network: viewer, cluster: viewer, apiToken: true, service: true},
	{name: "disabled editor", network: editor, cluster: editor, disabled: true, everyRole: true},
}

// person is one column of the matrix.
type person struct {
	*harness.User
	standing

	role, teamID string
}

// need says whether someone who is signed in may do a thing.
type need func(*person) bool

func nobody(*person) bool { return false }

func everyone(*person) bool { return true }

func admins(p *person) bool { return p.role == "admin" }

func creators(p *person) bool { return p.role != "viewer" }

func inSession(p *person) bool { return !p.apiToken }

func onNetwork(least level) need {
	return func(p *person) bool { return admins(p) || p.network >= least }
}

func onCluster(least level) need {
	return func(p *person) bool { return admins(p) || p.cluster >= least }
}

func onEither(least level) need {
	return func(p *person) bool { return admins(p) || max(p.network, p.cluster) >= least }
}

// teamOwners are those who may manage a team that the world's owner made.
var teamOwners = onNetwork(owner)

func both(first, second need) need {
	return func(p *person) bool { return first(p) && second(p) }
}
