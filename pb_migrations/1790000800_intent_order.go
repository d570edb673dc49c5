package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(addIntentOrder, dropIntentOrder) }

func addIntentOrder(app core.App) error {
	intents, err := app.FindCollectionByNameOrId(intentsID)
	if err != nil {
		return err
	}
	intents.Fields.Add(&core.RelationField{Name: "after", CollectionId: intentsID, MaxSelect: 10_000})
	return app.Save(intents)
}

func dropIntentOrder(app core.App) error {
	intents, err := app.FindCollectionByNameOrId(intentsID)
	if err != nil {
		return err
	}
	intents.Fields.RemoveByName("after")
	return app.Save(intents)
}
