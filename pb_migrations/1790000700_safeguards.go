package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(addSafeguards, dropSafeguards) }

// safeguardFields are what a cluster's owner lays down for its upgrades.
func safeguardFields() []core.Field {
	return []core.Field{
		&core.JSONField{Name: "gates"},
		&core.TextField{Name: "after_node_hook", Max: 100_000},
		&core.TextField{Name: "max_kubernetes_version"},
		&core.TextField{Name: "installer_registry"},
	}
}

func addSafeguards(app core.App) error {
	clusters, err := app.FindCollectionByNameOrId(clustersID)
	if err != nil {
		return err
	}
	clusters.Fields.Add(safeguardFields()...)
	if err := app.Save(clusters); err != nil {
		return err
	}
	_, err = app.DB().NewQuery(`UPDATE clusters SET gates = '[]'`).Execute()
	return err
}

func dropSafeguards(app core.App) error {
	clusters, err := app.FindCollectionByNameOrId(clustersID)
	if err != nil {
		return err
	}
	for _, field := range safeguardFields() {
		clusters.Fields.RemoveByName(field.GetName())
	}
	return app.Save(clusters)
}
