package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(keepIntents, cascadeIntents) }

// formerClusterFields are what an intent keeps of its cluster once that is deleted.
func formerClusterFields() []core.Field {
	return append(accessListFields(), &core.TextField{Name: "cluster_name"})
}

// keepIntents lets intents outlive their cluster. A hook still demands one of a new intent.
func keepIntents(app core.App) error {
	intents, err := app.FindCollectionByNameOrId(intentsID)
	if err != nil {
		return err
	}
	cluster := intents.Fields.GetByName("cluster").(*core.RelationField)
	cluster.Required, cluster.CascadeDelete = false, false
	intents.Fields.Add(formerClusterFields()...)
	setReadRule(intents, adminsOr(anyOf(viewsCluster, views)))
	return app.Save(intents)
}

func cascadeIntents(app core.App) error {
	if _, err := app.DB().NewQuery(`DELETE FROM intents WHERE cluster = ''`).Execute(); err != nil {
		return err
	}
	intents, err := app.FindCollectionByNameOrId(intentsID)
	if err != nil {
		return err
	}
	cluster := intents.Fields.GetByName("cluster").(*core.RelationField)
	cluster.Required, cluster.CascadeDelete = true, true
	for _, field := range formerClusterFields() {
		intents.Fields.RemoveByName(field.GetName())
	}
	setReadRule(intents, adminsOr(viewsCluster))
	return app.Save(intents)
}
