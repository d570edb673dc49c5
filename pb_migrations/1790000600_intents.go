package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

const intentsID = "talos_intents"

func init() { migrations.Register(createIntents, drop(intentsID)) }

func createIntents(app core.App) error {
	intents := core.NewBaseCollection("intents", intentsID)
	intents.Fields.Add(
		// A hook knows the kinds, and says which there are.
		&core.TextField{Name: "kind", Required: true, Presentable: true, Max: maxName},
		&core.RelationField{Name: "cluster", CollectionId: clustersID, MaxSelect: 1, Required: true, CascadeDelete: true},
		&core.RelationField{Name: "machine", CollectionId: machinesID, MaxSelect: 1},
		&core.JSONField{Name: "params"},

		&core.RelationField{Name: "machines", CollectionId: machinesID, MaxSelect: 10_000},
		&core.JSONField{Name: "origins", Hidden: true},
		choiceField("state", "pending", "planned", "approved", "running", "paused", "done", "failed", "cancelled"),
		// Hidden so that no filter can spell out its diffs. A hook shows each reader their part.
		&core.JSONField{Name: "plan", Hidden: true, MaxSize: 16 << 20},
		&core.JSONField{Name: "steps", MaxSize: 16 << 20},
		&core.JSONField{Name: "notes"},
		&core.TextField{Name: "error", Max: maxErrorLog},
		&core.RelationField{Name: "requested_by", CollectionId: usersID, MaxSelect: 1},
		&core.RelationField{Name: "approved_by", CollectionId: usersID, MaxSelect: 1},
		&core.TextField{Name: "approved_hash"},
		&core.DateField{Name: "approved_at"},
		&core.DateField{Name: "started"},
		&core.DateField{Name: "finished"},
		&core.TextField{Name: "runner"},
		choiceField("stop", "paused", "cancelled"),
	)
	intents.AddIndex("idx_intents_cluster", false, "cluster, created", "")
	intents.AddIndex("idx_intents_machine", false, "machine", "")
	intents.AddIndex("idx_intents_state", false, "state", "")

	// Once created, an intent changes through its routes only.
	setReadRule(intents, adminsOr(viewsCluster))
	intents.CreateRule = adminsOr(isMember, editsCluster)
	return create(app, intents)
}
