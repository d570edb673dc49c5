package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createRuns, drop(runsID)) }

func createRuns(app core.App) error {
	runs := core.NewBaseCollection("runs", runsID)
	runs.Fields.Add(
		choiceField("kind", "scan", "sync"),
		parentField("network", networksID),
		parentField("cluster", clustersID),
		&core.NumberField{Name: "sequence", OnlyInt: true},
		choiceField("state", "running", "done", "failed"),
		&core.RelationField{Name: "started_by", CollectionId: usersID, MaxSelect: 1},
		&core.NumberField{Name: "done", OnlyInt: true},
		&core.NumberField{Name: "total", OnlyInt: true},
		&core.JSONField{Name: "counts"},
		&core.JSONField{Name: "results", MaxSize: 32 << 20},
		&core.TextField{Name: "error", Max: maxErrorLog},
		&core.DateField{Name: "finished"},
	)
	runs.AddIndex("idx_runs_sequence", true, "sequence", "")
	runs.AddIndex("idx_runs_network", false, "network, sequence", "")
	runs.AddIndex("idx_runs_cluster", false, "cluster, sequence", "")

	// Only jobs write runs, so there are no write rules.
	setReadRule(runs, viewsParent())
	return create(app, runs)
}
