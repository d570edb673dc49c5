package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createSnapshots, drop(snapshotsID)) }

func createSnapshots(app core.App) error {
	snapshots := core.NewBaseCollection("snapshots", snapshotsID)
	snapshots.Fields.Add(
		&core.RelationField{Name: "machine", CollectionId: machinesID, MaxSelect: 1, Required: true, CascadeDelete: true},
		parentField("cluster", clustersID),
		&core.DateField{Name: "taken_at"},
		&core.JSONField{Name: "sections", MaxSize: 32 << 20},
		&core.TextField{Name: "digest", Hidden: true},
	)
	snapshots.AddIndex("idx_snapshots_machine", true, "machine", "")
	snapshots.AddIndex("idx_snapshots_cluster", false, "cluster", "")

	// Only jobs write snapshots, so there are no write rules.
	setReadRule(snapshots, adminsOr(anyOf(viewsCluster, allOf(noCluster, viewsMachine))))
	return create(app, snapshots)
}
