package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

// A member's labels steer its cluster's rollouts, so its network gives no right to edit it.
func init() {
	migrations.Register(
		setMachineEditors(anyOf(editsCluster, allOf(noCluster, editsNetwork))),
		setMachineEditors(anyOf(editsNetwork, editsCluster)),
	)
}

func setMachineEditors(editors string) func(core.App) error {
	return func(app core.App) error {
		machines, err := app.FindCollectionByNameOrId(machinesID)
		if err != nil {
			return err
		}
		machines.UpdateRule = adminsOr(editors, anyOf(keeps("network"), "@request.body."+editsNetwork))
		return app.Save(machines)
	}
}
