package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(addSecondFactor, dropUserField("second_factor")) }

// addSecondFactor leaves PocketBase's MFA off. A hook switches it on for the first person who opts in.
func addSecondFactor(app core.App) error {
	return addUserField(app, &core.BoolField{Name: "second_factor"})
}
