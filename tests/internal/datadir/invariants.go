package datadir

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
)

// invariants maps each way to be broken to the query for the rows that are.
// Those about events hold while none has been pruned.
var invariants = map[string]string{
	"a broken foreign key": `SELECT "table" FROM pragma_foreign_key_check`,
	"two machines with one MAC": `SELECT mac.value FROM machines, json_each(macs) mac WHERE mac.value IS NOT NULL
		GROUP BY mac.value HAVING count(*) > 1`,
	"a status that contradicts the cluster": `SELECT id FROM machines WHERE (cluster = '') != (status = 'unassigned')`,
	"a blank machine without a snapshot": `SELECT id FROM machines WHERE lifecycle = 'maintenance'
		AND id NOT IN (SELECT machine FROM snapshots)`,
	"a snapshot that followed its machine out of a cluster": `SELECT s.id FROM snapshots s JOIN machines m ON m.id = s.machine
		WHERE s.cluster NOT IN ('', m.cluster)`,
	"a machine without one event of its creation": `SELECT id FROM machines m
		WHERE (SELECT count(*) FROM events WHERE subject_id = m.id AND action = 'machine.created') != 1`,
	"an address that the history does not end with": `SELECT id FROM machines m WHERE address != (
		SELECT "after" ->> 'address' FROM events WHERE subject_id = m.id AND action IN ('machine.created', 'machine.moved')
		ORDER BY rowid DESC LIMIT 1)`,
	"a talosconfig that is claimed and not stored, or the reverse": `SELECT id FROM clusters
		WHERE has_talosconfig != (id IN (SELECT cluster FROM cluster_secrets))`,
	"a webhook without its secret": `SELECT id FROM webhooks WHERE id NOT IN (SELECT webhook FROM webhook_secrets)`,
	"an owner without access": `SELECT id FROM networks WHERE NOT instr(acl_edit, owner)
		UNION SELECT id FROM clusters WHERE NOT instr(acl_edit, owner)`,
	"a share that gives no access": `SELECT s.id FROM shares s LEFT JOIN networks n ON n.id = s.network LEFT JOIN clusters c ON c.id = s.cluster
		WHERE s.user != '' AND NOT instr(coalesce(n.acl_view, c.acl_view), s.user)`,
	"a run number that will be given again": `SELECT id FROM runs WHERE sequence > (SELECT value FROM run_sequence)
		UNION SELECT id FROM machines WHERE last_run > (SELECT value FROM run_sequence)`,
	"a run that is half ended": `SELECT id FROM runs WHERE (state = 'running') != (finished = '') OR (state = 'failed') != (error != '')`,
}

const relations = `SELECT c.name || ' ' || (field.value ->> 'name') || ' ' || target.name
	FROM _collections c, json_each(c.fields) field JOIN _collections target ON target.id = field.value ->> 'collectionId'
	WHERE field.value ->> 'type' = 'relation'`

// Violations lists the invariants that do not hold, each with its rows.
func (d Database) Violations() []string {
	d.t.Helper()

	var violations []string
	check := func(what, query string) {
		if rows := d.Column(query); len(rows) > 0 {
			violations = append(violations, fmt.Sprint(what, ": ", rows))
		}
	}
	for what, query := range invariants {
		check(what, query)
	}
	for _, relation := range d.Column(relations) {
		names := strings.Fields(relation)
		// A relation holds an id, or a JSON list of them.
		check("a dangling "+names[0]+"."+names[1], fmt.Sprintf(
			`SELECT r.id FROM %s r, json_each(iif(r."%[2]s" LIKE '[%%', r."%[2]s", json_array(r."%[2]s"))) link
			WHERE link.value != '' AND link.value NOT IN (SELECT id FROM %s)`, names[0], names[1], names[2]))
	}

	return violations
}

// RequireSound ends the test unless every invariant holds.
func (d Database) RequireSound() {
	d.t.Helper()
	require.Empty(d.t, d.Violations())
}
