package permissions_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
)

// figures come from a machine's snapshot, and follow its rule.
var figures = []string{"cpu_threads", "memory_size", "disk_size"}

// relation is a field that points at other records. They are found in the schema, so a new one
// is tried in every way without being listed.
type relation struct{ from, field, to string }

func (r relation) backwards() string { return r.from + "_via_" + r.field }

func (d database) relations() []relation {
	names := map[string]string{}
	for _, collection := range d.collections {
		names[collection.Id] = collection.Name
	}
	var found []relation
	for _, collection := range d.collections {
		for _, field := range collection.Fields {
			if field, ok := field.(*core.RelationField); ok && !field.Hidden {
				found = append(found, relation{from: collection.Name, field: field.Name, to: names[field.CollectionId]})
			}
		}
	}

	return found
}

// expansions names every relation that leaves or reaches a collection.
func (d database) expansions(collection string) string {
	var paths []string
	for _, r := range d.relations() {
		if r.from == collection {
			paths = append(paths, r.field)
		}
		if r.to == collection {
			paths = append(paths, r.backwards())
		}
	}

	return strings.Join(paths, ",")
}

func (s sight) visibleAlong(r relation, from *core.Record) []string {
	return s.visible(r.to, func(to *core.Record) bool { return slices.Contains(from.GetStringSlice(r.field), to.Id) })
}

func checkExpand(t *testing.T, s sight) {
	relations := s.relations()
	for name := range s.records {
		if s.barred(name) != 0 || len(s.visible(name)) == 0 {
			continue
		}
		for _, i := range s.list(t, name, url.Values{"expand": {s.expansions(name)}}) {
			s.checkItem(t, i)
			expanded := i.expanded()
			for _, r := range relations {
				if r.from == name {
					assert.ElementsMatch(t, s.visibleAlong(r, s.byID[i.id()]), idsOf(expanded[r.field]), "%s.%s", name, r.field)
				}
				if r.to == name {
					want := s.visible(r.from, func(from *core.Record) bool { return slices.Contains(from.GetStringSlice(r.field), i.id()) })
					assert.ElementsMatch(t, want, idsOf(expanded[r.backwards()]), "%s.%s", name, r.backwards())
				}
			}
		}
	}
	// What is reached through a visible record is judged on its own, at any depth.
	if !s.disabled {
		for _, i := range s.list(t, "users", url.Values{"expand": {"networks_via_owner.machines_via_network.cluster.shares_via_cluster"}}) {
			s.checkItem(t, i)
		}
	}
}

func checkQueries(t *testing.T, s sight) {
	if s.disabled {
		return
	}
	for _, r := range s.relations() {
		s.checkAlong(t, r)
		s.refuses(t, r.to, r.backwards()+".created", http.StatusForbidden)
	}
	for _, collection := range s.collections {
		for _, field := range collection.Fields {
			if field.GetHidden() && s.barred(collection.Name) == 0 {
				s.refuses(t, collection.Name, field.GetName(), http.StatusBadRequest)
			}
		}
	}
	s.refuses(t, "machines", "cluster.acl_view", http.StatusBadRequest)
	s.refuses(t, "teams", "@collection.clusters.name", http.StatusForbidden)
	s.refuses(t, "teams", "@request.auth.clusters_via_owner.name", http.StatusForbidden)
	if !s.admin {
		for _, figure := range figures {
			s.refuses(t, "machines", figure, http.StatusForbidden)
			s.refuses(t, "events", "machine."+figure, http.StatusForbidden)
		}
	}
}

// checkAlong requires that a record which they may not see neither matches a filter nor decides an order.
func (s sight) checkAlong(t *testing.T, r relation) {
	t.Helper()

	path := r.field + ".created"
	reaching := s.visible(r.from, func(from *core.Record) bool { return len(s.visibleAlong(r, from)) > 0 })
	matched := s.list(t, r.from, url.Values{"filter": {path + ` ?> "2000"`}, "fields": {"id"}})
	assert.ElementsMatch(t, reaching, idsOf(matched), "%s filtered by %s", r.from, path)

	unset := s.visible(r.from, func(from *core.Record) bool { return len(from.GetStringSlice(r.field)) == 0 })
	sorted := idsOf(s.list(t, r.from, url.Values{"sort": {path}, "fields": {"id"}, "skipTotal": {"1"}}))
	assert.Subset(t, sorted, reaching, "%s sorted by %s", r.from, path)
	assert.Subset(t, slices.Concat(reaching, unset), sorted, "%s sorted by %s", r.from, path)
}

// refuses requires that a field can be neither filtered nor sorted by.
func (s sight) refuses(t *testing.T, collection, path string, status int) {
	t.Helper()

	assert.Equal(t, status, s.ask(collection, url.Values{"filter": {path + ` ?!= "x"`}}).Status, "%s filtered by %s", collection, path)
	assert.Equal(t, status, s.ask(collection, url.Values{"sort": {path}}).Status, "%s sorted by %s", collection, path)
}
