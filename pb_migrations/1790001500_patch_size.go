package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

// Argo CD's manifest with its CRDs is about 2 MB.
func init() { migrations.Register(limitPatches(4<<20), limitPatches(1<<20)) }

func limitPatches(characters int) func(core.App) error {
	return func(app core.App) error {
		patches, err := app.FindCollectionByNameOrId(patchesID)
		if err != nil {
			return err
		}
		if body, ok := patches.Fields.GetByName("body").(*core.TextField); ok {
			body.Max = characters
		}
		return app.Save(patches)
	}
}
