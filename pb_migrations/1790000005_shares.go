package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createShares, drop(sharesID)) }

func createShares(app core.App) error {
	level := choiceField("level", "viewer", "editor")
	level.Required = true

	shares := core.NewBaseCollection("shares", sharesID)
	shares.Fields.Add(
		parentField("network", networksID),
		parentField("cluster", clustersID),
		parentField("user", usersID),
		parentField("team", teamsID),
		level,
	)
	shares.AddIndex("idx_shares_grant", true, "network, cluster, user, team", "")
	for _, column := range []string{"cluster", "user", "team"} {
		shares.AddIndex("idx_shares_"+column, false, column, "")
	}

	ownsTarget := anyOf(allOf(ownsNetwork, noCluster), allOf(ownsCluster, noNetwork))
	setReadRule(shares, viewsParent())
	shares.CreateRule = adminsOr(isMember, ownsTarget)
	shares.UpdateRule = adminsOr(ownsTarget, keeps("network"), keeps("cluster"))
	shares.DeleteRule = adminsOr(ownsTarget)
	return create(app, shares)
}
