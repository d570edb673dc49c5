package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() {
	migrations.Register(
		changeRunFields(func(fields *core.FieldsList) { fields.Add(&core.BoolField{Name: "remote"}) }),
		changeRunFields(func(fields *core.FieldsList) { fields.RemoveByName("remote") }),
	)
}

func changeRunFields(change func(*core.FieldsList)) func(core.App) error {
	return func(app core.App) error {
		runs, err := app.FindCollectionByNameOrId(runsID)
		if err != nil {
			return err
		}
		change(&runs.Fields)
		return app.Save(runs)
	}
}
