package listing

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// maxNames bounds the names that Parts gives of each kind.
const maxNames = 200

var partKinds = []string{
	collections.PartCPU, collections.PartDisk, collections.PartNIC, collections.PartDriver, collections.PartExtension, collections.PartSchematic,
}

// loadReadable sets q.readable. A part follows the rule of its snapshot: what was read with a cluster's
// certificate needs access to that cluster.
func (q *query) loadReadable() error {
	if q.readable != "" {
		return nil
	}
	clusters, err := Find(q.app, q.request, collections.Clusters, nil)
	if err != nil {
		return err
	}
	q.readable = "part.cluster IN (SELECT value FROM json_each(" + q.bind(IDList(append(clusters, Hit{}))) + "))"
	return nil
}

// IDList returns the hits' ids as JSON, for SQL's json_each.
func IDList(hits []Hit) string {
	ids := make([]string, len(hits))
	for i, hit := range hits {
		ids[i] = hit.ID
	}
	list, _ := json.Marshal(ids) // strings always encode
	return string(list)
}

// partNames is a subquery, named part, of the distinct kinds and names. It skips through the index from one name to the
// next, since a fleet has few names and very many rows.
var partNames = fmt.Sprintf(`(WITH RECURSIVE hop(kind, name) AS (
	VALUES ('%s', '')
	UNION ALL SELECT kind, (SELECT min(name) FROM %s WHERE kind = hop.kind AND name > hop.name) FROM hop WHERE name IS NOT NULL
) SELECT * FROM hop WHERE name != '') part`, strings.Join(partKinds, `', ''), ('`), collections.MachineParts)

// hasPart is the condition that a machine has a part that meets a condition on part.kind and part.name.
func (q *query) hasPart(condition string) string {
	return q.hasPartAmong("SELECT kind, name FROM " + partNames + " WHERE " + condition)
}

// hasDiskSerial matches whole serials only: each disk has its own, so they are too many to scan.
func (q *query) hasDiskSerial(text string) string {
	return q.hasPartAmong(fmt.Sprintf("SELECT 'disk_serial' AS kind, value AS name FROM json_each(json_array(%s, upper(%[1]s), lower(%[1]s)))", q.bind(text)))
}

// hasPartAmong is the condition that a machine has one of the kinds and names that a query selects.
func (q *query) hasPartAmong(names string) string {
	// The plus keeps SQLite from starting at the parts, whose order suits no other condition.
	return fmt.Sprintf("+%s IN (SELECT part.machine FROM (%s) wanted CROSS JOIN %s part USING (kind, name) WHERE %s)",
		q.column(collections.FieldID), names, collections.MachineParts, q.readable)
}

func (q *query) requirePart(kind string, texts []string) {
	var names []string
	for _, text := range texts {
		switch kind {
		case collections.PartDriver:
			// mlx5 finds mlx5_core, but e1000 is not e1000e.
			names = append(names, q.matches("part.name", whole(text)), q.matches("part.name", pattern{text + "_", ""}))
		case collections.PartSchematic:
			names = append(names, q.matches("part.name", pattern{text, ""}))
		case collections.PartExtension:
			names = append(names, q.matches("part.name", containing(withoutPublisher(text))))
		default:
			names = append(names, q.matches("part.name", containing(text)))
		}
	}
	q.sql.AndWhere(dbx.NewExp(q.hasPart("part.kind = " + q.bind(kind) + " AND " + anyOf(names...))))
}

// withoutPublisher turns the Image Factory's name for an extension, such as siderolabs/zfs, into the node's.
func withoutPublisher(text string) string {
	return cmp.Or(strings.TrimPrefix(text, "siderolabs/"), text)
}

// mentionsPart is the condition that a search fits a part of any kind. A schematic counts from its
// start only, or most short texts would be found somewhere in its 64 digits.
func (q *query) mentionsPart(text string) string {
	return fmt.Sprintf("%s AND (part.kind != '%s' OR %s)",
		q.matches("part.name", containing(withoutPublisher(text))), collections.PartSchematic, q.matches("part.name", pattern{text, ""}))
}

// Part is a name, and how many machines have a part of that name.
type Part struct {
	Name     string `json:"name" db:"name"`
	Machines int    `json:"machines" db:"machines"`
}

// Parts lists by kind the parts that the caller may see, the commonest first.
func Parts(app core.App, request *core.RequestInfo) (map[string][]Part, error) {
	machines, err := Find(app, request, collections.Machines, nil)
	if err != nil {
		return nil, err
	}
	q := &query{app: app, request: request, params: dbx.Params{}}
	if err := q.loadReadable(); err != nil {
		return nil, err
	}
	sql := fmt.Sprintf(`SELECT name, COUNT(*) AS machines FROM %s part
		WHERE kind = {:kind} AND %s AND +machine IN (SELECT value FROM json_each(%s)) GROUP BY name ORDER BY machines DESC, name LIMIT %d`,
		collections.MachineParts, q.readable, q.bind(IDList(machines)), maxNames)

	parts := map[string][]Part{}
	for _, kind := range partKinds {
		found := []Part{}
		if err := app.DB().NewQuery(sql).Bind(dbx.Params{"kind": kind}).Bind(q.params).All(&found); err != nil {
			return nil, fmt.Errorf("list the parts: %w", err)
		}
		parts[kind] = found
	}
	return parts, nil
}
