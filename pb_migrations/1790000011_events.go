package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createEvents, drop(eventsID)) }

func createEvents(app core.App) error {
	events := core.NewBaseCollection("events", eventsID)
	events.Fields.Add(
		&core.TextField{Name: "action", Required: true, Presentable: true},
		&core.TextField{Name: "message", Max: maxProse},
		// Names are copies, so that an event outlives the records that it tells of.
		&core.RelationField{Name: "actor", CollectionId: usersID, MaxSelect: 1},
		&core.TextField{Name: "actor_name"},
		&core.TextField{Name: "subject"},
		&core.TextField{Name: "subject_id"},
		&core.TextField{Name: "subject_name"},
		&core.RelationField{Name: "machine", CollectionId: machinesID, MaxSelect: 1},
		&core.RelationField{Name: "network", CollectionId: networksID, MaxSelect: 1},
		&core.RelationField{Name: "cluster", CollectionId: clustersID, MaxSelect: 1},
		// Unlike the relation, this outlasts the cluster, whose deletion must open nothing.
		&core.BoolField{Name: "cluster_only"},
		// What belongs to no network or cluster is for admins, and for one user or for all.
		&core.RelationField{Name: "user", CollectionId: usersID, MaxSelect: 1},
		&core.BoolField{Name: "everyone"},
		&core.JSONField{Name: "before"},
		&core.JSONField{Name: "after"},
		&core.AutodateField{Name: "created", OnCreate: true},
	)
	for _, column := range []string{"machine", "network", "cluster", "actor", "user"} {
		events.AddIndex("idx_events_"+column, false, column+", created", "")
	}
	events.AddIndex("idx_events_created", false, "created", "")

	// Only hooks write events, so there are no write rules.
	setReadRule(events, adminsOr(anyOf(
		"everyone = true", "user = @request.auth.id", viewsCluster,
		allOf("cluster_only = false", anyOf(viewsNetwork, viewsMachine)),
	)))
	return app.Save(events)
}
