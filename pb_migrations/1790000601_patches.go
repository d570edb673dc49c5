package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

const patchesID = "talos_patches"

func init() { migrations.Register(createPatches, drop(patchesID)) }

func createPatches(app core.App) error {
	patches := core.NewBaseCollection("patches", patchesID)
	patches.Fields.Add(
		&core.RelationField{Name: "cluster", CollectionId: clustersID, MaxSelect: 1, Required: true, CascadeDelete: true},
		nameField(),
		choiceField("role", "controlplane", "worker"),
		parentField("machine", machinesID),
		&core.TextField{Name: "body", Required: true, Max: 1 << 20},
	)
	patches.AddIndex("idx_patches_cluster", false, "cluster, name", "")
	patches.AddIndex("idx_patches_machine", false, "machine", "")

	setReadRule(patches, adminsOr(editsCluster))
	patches.CreateRule = adminsOr(isMember, editsCluster)
	patches.UpdateRule, patches.DeleteRule = adminsOr(editsCluster), adminsOr(editsCluster)
	return create(app, patches)
}
