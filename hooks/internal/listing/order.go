package listing

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/pocketbase/pocketbase/tools/search"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
)

// naturalOrders lists the fields that sort wrongly as text. Each function replaces the hits' keys with sortable ones.
var naturalOrders = map[string]func(hits []Hit, key int){
	collections.FieldAddress:           byAddress,
	collections.FieldCIDR:              byAddress,
	collections.FieldTalosVersion:      byVersion,
	collections.FieldKubernetesVersion: byVersion,
}

type orderKey struct {
	field, sql string
	descending bool
	natural    func(hits []Hit, key int)
}

var comparedField = regexp.MustCompile(`(\w+)\s*[<>]`)

// naturalOrder is nil for a field that sorts as text. That includes a field that the filter compares
// with < or >: a client that pages by its last value needs the filter and the sort to agree.
func naturalOrder(field, filter string) func([]Hit, int) {
	for _, match := range comparedField.FindAllStringSubmatch(filter, -1) {
		if match[1] == field {
			return nil
		}
	}
	return naturalOrders[field]
}

func (q *query) sortBy(sort, filter string) error {
	fields := search.ParseSortFromString(sort)
	if len(sort) > search.MaxSortFieldLength || len(fields) > search.DefaultSortExprLimit {
		return apierr.Refusal("The sort is too long.")
	}
	for _, field := range append(fields, search.SortField{Name: "@rowid"}) {
		if field.Name == "" {
			continue
		}
		sql, err := (&search.SortField{Name: field.Name}).BuildExpr(q.resolver)
		if err != nil {
			return apierr.Refusal("The sort is not valid: %s.", err)
		}
		q.order = append(q.order, orderKey{
			field: field.Name, sql: strings.Replace(strings.TrimSpace(sql), "[[_rowid_]]", q.column("_rowid_"), 1),
			descending: field.Direction == search.SortDesc, natural: naturalOrder(field.Name, filter),
		})
		if field.Name == collections.FieldID {
			break // no ties are left
		}
	}
	return nil
}

// byID reports whether the order is by id alone. Scripts page by it, so not even a search's ranks come first.
func (q *query) byID() bool { return q.order[0].field == collections.FieldID && !q.order[0].descending }

// hits reads the keys of every match and sorts them here, since SQLite knows no order of addresses or versions.
func (q *query) hits() ([]Hit, error) {
	columns := []string{q.column(collections.FieldID), "(MAX(" + strings.Join(append([]string{"0", "0"}, q.ranks...), ", ") + ")) AS rank"}
	for i, key := range q.order {
		columns = append(columns, fmt.Sprintf("(%s) AS key%d", key.sql, i))
	}
	rows, err := q.sql.Select(columns...).Rows()
	if err != nil {
		return nil, fmt.Errorf("list the %s: %w", q.table, err)
	}
	defer rows.Close()

	var hits []Hit
	targets := make([]any, len(columns))
	for rows.Next() {
		hit := Hit{keys: make([]any, len(q.order))}
		targets[0], targets[1] = &hit.ID, &hit.Rank
		for i := range hit.keys {
			targets[2+i] = &hit.keys[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, fmt.Errorf("list the %s: %w", q.table, err)
		}
		hits = append(hits, hit)
	}
	return q.sorted(hits), rows.Err()
}

func (q *query) sorted(hits []Hit) []Hit {
	for i, key := range q.order {
		if key.natural != nil {
			key.natural(hits, i)
		}
	}
	slices.SortFunc(hits, q.compare)
	// A filter or sort through a relation to many gives a record once for each.
	seen := make(map[string]bool, len(hits))
	return slices.DeleteFunc(hits, func(hit Hit) bool {
		again := seen[hit.ID]
		seen[hit.ID] = true
		return again
	})
}

func (q *query) compare(a, b Hit) int {
	if a.Rank != b.Rank && !q.byID() {
		return a.Rank - b.Rank
	}
	for i, key := range q.order {
		switch order := compareValues(a.keys[i], b.keys[i]); {
		case order != 0 && key.descending:
			return -order
		case order != 0:
			return order
		}
	}
	return 0
}

// compareValues follows SQLite: nulls, then numbers, then text.
func compareValues(a, b any) int {
	first, firstIsText := a.(string)
	second, secondIsText := b.(string)
	switch {
	case firstIsText && secondIsText:
		return strings.Compare(first, second)
	case firstIsText:
		return 1
	case secondIsText:
		return -1
	default:
		return cmp.Compare(number(a), number(b))
	}
}

func number(value any) float64 {
	switch value := value.(type) {
	case int64:
		return float64(value)
	case float64:
		return value
	default:
		return math.Inf(-1)
	}
}

// byAddress puts IPv4 before IPv6, and a network before those within it.
func byAddress(hits []Hit, key int) {
	for _, hit := range hits {
		text, _ := hit.keys[key].(string)
		host, bits, _ := strings.Cut(text, "/")
		address, _ := netip.ParseAddr(host)
		sortable := append([]byte{byte(address.BitLen())}, address.AsSlice()...)
		hit.keys[key] = string(append(append(sortable, byte(len(bits))), bits...))
	}
}

// byVersion puts v1.9.0 before v1.10.0-beta.1, and that before v1.10.0.
func byVersion(hits []Hit, key int) {
	parsed := map[string]semver.Version{}
	for _, hit := range hits {
		version, _ := hit.keys[key].(string)
		if _, done := parsed[version]; !done {
			parsed[version], _ = semver.ParseTolerant(version) // an invalid one is zero, and sorts first
		}
	}
	versions := slices.SortedFunc(maps.Keys(parsed), func(a, b string) int {
		return cmp.Or(parsed[a].Compare(parsed[b]), strings.Compare(a, b))
	})
	places := map[string]int{}
	for place, version := range versions {
		places[version] = place
	}
	for _, hit := range hits {
		version, _ := hit.keys[key].(string)
		hit.keys[key] = int64(places[version])
	}
}
