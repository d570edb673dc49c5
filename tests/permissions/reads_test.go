package permissions_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/harness"
)

// item is a record as a client gets it.
type item map[string]any

func (i item) id() string { return i["id"].(string) }

func idsOf(items []item) []string {
	ids := make([]string, len(items))
	for n, i := range items {
		ids[n] = i.id()
	}

	return ids
}

func (s sight) ask(collection string, query url.Values) harness.Response {
	query.Set("perPage", "1000")

	return s.Do(http.MethodGet, harness.Records(collection)+"?"+query.Encode(), nil)
}

func (s sight) list(t *testing.T, collection string, query url.Values) []item {
	t.Helper()

	var page struct {
		Items      []item
		TotalItems int
	}
	response := s.ask(collection, query)
	require.Equal(t, http.StatusOK, response.Status, "%s %v: %s", collection, query, response.Body)
	require.NoError(t, json.Unmarshal([]byte(response.Body), &page))
	if !query.Has("skipTotal") {
		assert.Equal(t, len(page.Items), page.TotalItems, "the total of %s %v", collection, query)
	}

	return page.Items
}

// barred is the status of every read of a collection, or 0 if the answer depends on the record.
func (s sight) barred(collection string) int {
	switch {
	case s.disabled:
		return http.StatusUnauthorized
	case readers[collection] == nil:
		return http.StatusForbidden
	default:
		return 0
	}
}

func checkLists(t *testing.T, s sight) {
	for name, records := range s.records {
		require.NotEmpty(t, records, "the world needs a record in %s", name)
		if status := s.barred(name); status != 0 {
			assert.Equal(t, status, s.ask(name, url.Values{}).Status, name)
		} else {
			s.checkList(t, name)
		}
	}
}

func (s sight) checkList(t *testing.T, collection string) {
	t.Helper()

	items := s.list(t, collection, url.Values{})
	assert.ElementsMatch(t, s.visible(collection), idsOf(items), collection)
	for _, i := range items {
		s.checkItem(t, i)
	}
}

// checkViews asks for a record that they see and one that they do not, of each collection.
func checkViews(t *testing.T, s sight) {
	for name, records := range s.records {
		asked := map[int]bool{}
		for _, r := range records {
			want := s.barred(name)
			if want == 0 {
				want = map[bool]int{true: http.StatusOK, false: http.StatusNotFound}[s.sees(r)]
			}
			if !asked[want] {
				asked[want] = true
				assert.Equal(t, want, s.Do(http.MethodGet, harness.Records(name, r.Id), nil).Status, "%s %s", name, r.Id)
			}
		}
	}
}

// checkItem holds a record to the rules however it came: that it and all that it expands to may
// be seen, and which fields they show.
func (s sight) checkItem(t *testing.T, i item) {
	t.Helper()

	r := s.byID[i.id()]
	require.NotNil(t, r, "%v is not stored", i)
	collection := r.Collection()
	assert.True(t, s.sees(r), "got %v", i)
	for _, field := range collection.Fields {
		// A plan is hidden from filters only.
		if field.GetHidden() && field.GetName() != "plan" {
			assert.NotContains(t, i, field.GetName(), collection.Name)
		}
	}
	switch collection.Name {
	case "networks", "clusters":
		assert.Equal(t, s.level(r.Id).String(), i["access"], collection.Name)
		assert.Empty(t, i["talosconfig"])
	case "intents":
		if plan, planned := i["plan"].(map[string]any); planned {
			assert.Equal(t, s.inherited(r) >= editor, len(plan["diffs"].([]any)) > 0, "a plan's diffs")
		}
	case "webhooks":
		assert.Empty(t, i["secret"])
	case "machines":
		level := s.inherited(r)
		if cluster := r.GetString("cluster"); cluster != "" && s.level(cluster) < editor {
			level = viewer
		}
		assert.Equal(t, level.String(), i["access"], "a machine's level")
		masked := r.GetString("cluster") != "" && s.level(r.GetString("cluster")) == none
		for _, figure := range figures {
			assert.Equal(t, map[bool]float64{false: r.GetFloat(figure)}[masked], i[figure], figure)
		}
	}
	for _, related := range i.expanded() {
		for _, other := range related {
			s.checkItem(t, other)
		}
	}
}

// expanded gives the records under each of the item's expanded relations.
func (i item) expanded() map[string][]item {
	found := map[string][]item{}
	expand, _ := i["expand"].(map[string]any)
	for path, value := range expand {
		many, ok := value.([]any)
		if !ok {
			many = []any{value}
		}
		for _, one := range many {
			found[path] = append(found[path], one.(map[string]any))
		}
	}

	return found
}

func checkOverview(t *testing.T, s sight) {
	response := s.Do(http.MethodGet, api+"/overview", nil)
	for id, r := range s.byID {
		if !s.sees(r) {
			assert.NotContains(t, response.Body, id, r.Collection().Name)
		}
	}
	if s.guest || s.disabled {
		return
	}
	var overview struct{ Counts map[string]any }
	response.Into(&overview)
	for _, name := range []string{"networks", "clusters", "machines"} {
		assert.EqualValues(t, len(s.visible(name)), overview.Counts[name], name)
	}
}
