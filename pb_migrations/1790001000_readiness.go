package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

// There is nothing to undo: an older release reads the corrected rows too.
func init() { migrations.Register(correctStatuses, func(core.App) error { return nil }) }

// correctStatuses mends what earlier releases left standing. The server then brings each cluster in line with its machines.
func correctStatuses(app core.App) error {
	for _, statement := range []string{
		`UPDATE machines SET status = 'not_ready' WHERE status = 'ready' AND lifecycle IN ('unreachable', 'maintenance')`,

		`UPDATE clusters SET talos_version = '', kubernetes_version = '', last_synced = '', vips = '[]',
			status = iif(status = 'deleting', status, 'pending')
		WHERE NOT has_talosconfig AND id NOT IN (SELECT cluster FROM machines)
			AND id IN (SELECT cluster FROM intents WHERE kind = 'destroy_cluster' AND state = 'done')`,
	} {
		if _, err := app.DB().NewQuery(statement).Execute(); err != nil {
			return err
		}
	}
	return nil
}
