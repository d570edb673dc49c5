package pb_migrations

import (
	"fmt"
	"strings"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createMachineParts, dropMachineParts) }

// partLists say where a snapshot lists each kind of part, and what an item is called. A null is no part.
var partLists = []struct{ kind, path, name string }{
	{"cpu", "$.hardware.data.cpus", `item.value ->> 'model'`},
	{"disk", "$.disks.data.disks", `item.value ->> 'model'`},
	{"disk_serial", "$.disks.data.disks", `item.value ->> 'serial'`},
	{"nic", "$.network.data.links", `item.value ->> 'model'`},
	{"driver", "$.network.data.links", `iif(item.value ->> 'physical', item.value ->> 'driver', NULL)`},
	{"extension", "$.extensions.data.extensions", `item.value ->> 'name'`},
	{"extension", "$.extensions.data.extensions", `(item.value ->> 'name') || ' ' || (item.value ->> 'version')`},
}

// insertParts lists the parts of the snapshots s that meet a condition.
func insertParts(condition string) string {
	selects := []string{`SELECT 'schematic' AS kind, s.sections ->> '$.extensions.data.schematic' AS name, s.machine, s.cluster
		FROM snapshots s WHERE ` + condition}
	for _, list := range partLists {
		selects = append(selects, fmt.Sprintf(
			`SELECT '%s', iif(item.type = 'object', %s, NULL), s.machine, s.cluster FROM snapshots s, json_each(s.sections, '%s') item WHERE %s`,
			list.kind, list.name, list.path, condition))
	}
	return `INSERT INTO machine_parts SELECT DISTINCT kind, trim(name), machine, cluster FROM (` +
		strings.Join(selects, " UNION ALL ") + `) WHERE trim(name) != '';`
}

// createMachineParts makes the plain table that searches read in place of every snapshot's JSON.
// Triggers keep it, since jobs also change snapshots by SQL.
func createMachineParts(app core.App) error {
	const forget = `DELETE FROM machine_parts WHERE machine = OLD.machine;`
	_, err := app.DB().NewQuery(`
		CREATE TABLE machine_parts (
			kind    TEXT NOT NULL,
			name    TEXT NOT NULL,
			machine TEXT NOT NULL,
			cluster TEXT NOT NULL,
			PRIMARY KEY (kind, name, machine)
		) WITHOUT ROWID;
		CREATE INDEX idx_machine_parts_machine ON machine_parts (machine);
		CREATE TRIGGER machine_parts_insert AFTER INSERT ON snapshots BEGIN ` + insertParts("s.id = NEW.id") + ` END;
		CREATE TRIGGER machine_parts_update AFTER UPDATE OF sections, machine, cluster ON snapshots
			BEGIN ` + forget + insertParts("s.id = NEW.id") + ` END;
		CREATE TRIGGER machine_parts_delete AFTER DELETE ON snapshots BEGIN ` + forget + ` END;
		` + insertParts("TRUE")).Execute()
	return err
}

func dropMachineParts(app core.App) error {
	_, err := app.DB().NewQuery(`
		DROP TRIGGER machine_parts_insert;
		DROP TRIGGER machine_parts_update;
		DROP TRIGGER machine_parts_delete;
		DROP TABLE machine_parts`).Execute()
	return err
}
