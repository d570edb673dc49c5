package jobs

import (
	"fmt"
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/list"

	"talos-manager/collections"
)

// isRoutine selects the events that scans, syncs and imports make in bulk. Every other
// action, one added later too, is part of the audit trail, as are log reads and releases.
const isRoutine = `(action = 'cluster.status' OR
	action LIKE 'machine.%' AND action != 'machine.logs' AND NOT (action = 'machine.cluster' AND actor_name != ''))`

// routineSurplus goes by the order of writing: after the clock is set back, the newest events have the oldest dates.
const routineSurplus = `SELECT id FROM events WHERE ` + isRoutine + ` ORDER BY rowid DESC LIMIT -1 OFFSET {:keep}`

// accountSurplus counts the audit trail for each actor separately, so that nobody can push out another's events. An actor
// over the limit loses the oldest events of their most repeated action, so that a flood cannot hide their rarer ones either.
// The server, the dashboard and removed users have no actor, and are told apart by name.
const accountSurplus = `WITH
	trail AS (SELECT rowid AS written, id, action, cluster, network, iif(actor = '', ' ' || actor_name, actor) AS who
		FROM events WHERE NOT ` + isRoutine + `),
	repeats AS (SELECT id, written, who, row_number() OVER (PARTITION BY who, action, cluster, network ORDER BY written DESC) AS repeat
		FROM trail WHERE who IN (SELECT who FROM trail GROUP BY who HAVING count(*) > {:keep})),
	ranked AS (SELECT id, row_number() OVER (PARTITION BY who ORDER BY repeat, written DESC) AS place FROM repeats)
	SELECT id FROM ranked WHERE place > {:keep}`

// deleteSurplus finds the events on a read connection, since the query reads every event.
func deleteSurplus(app core.App, query string, keep int) error {
	var ids []string
	if err := app.ConcurrentDB().NewQuery(query).Bind(dbx.Params{"keep": keep}).Column(&ids); err != nil {
		return fmt.Errorf("find the surplus events: %w", err)
	}

	for batch := range slices.Chunk(ids, pruneBatch) {
		if _, err := app.NonconcurrentDB().Delete(collections.Events, dbx.In(collections.FieldID, list.ToInterfaceSlice(batch)...)).Execute(); err != nil {
			return fmt.Errorf("prune the events: %w", err)
		}
	}

	return nil
}
