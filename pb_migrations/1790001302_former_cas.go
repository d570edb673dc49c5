package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(addFormerCAs, dropFormerCAs) }

func addFormerCAs(app core.App) error {
	clusters, err := app.FindCollectionByNameOrId(clustersID)
	if err != nil {
		return err
	}
	clusters.Fields.Add(&core.JSONField{Name: "former_cas", Hidden: true, MaxSize: 16 << 20})
	return app.Save(clusters)
}

func dropFormerCAs(app core.App) error {
	clusters, err := app.FindCollectionByNameOrId(clustersID)
	if err != nil {
		return err
	}
	clusters.Fields.RemoveByName("former_cas")
	return app.Save(clusters)
}
