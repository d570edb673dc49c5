package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createTeams, drop(teamsID)) }

func createTeams(app core.App) error {
	teams := core.NewBaseCollection("teams", teamsID)
	teams.Fields.Add(nameField(), peopleField("members"), ownerField())
	teams.AddIndex("idx_teams_owner", false, "owner", "")

	setReadRule(teams, only())
	teams.CreateRule = createsOwn()
	teams.UpdateRule = adminsOr(owns, keeps("owner"))
	teams.DeleteRule = adminsOr(owns)
	return create(app, teams)
}
