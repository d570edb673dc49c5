// Package listing adds to the server's records API what PocketBase's filters cannot do: it searches
// machines, filters them by hardware, and sorts addresses and versions by value. The export uses it too.
package listing

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"
	"github.com/pocketbase/pocketbase/tools/search"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
)

// Hit is a record that was found.
type Hit struct {
	ID string
	// Rank is the record's collections.FieldSearchRank.
	Rank int

	keys []any
}

// Find lists in order the records that the caller may see and that match the parameters: the
// records API's filter and sort and, for machines, a search and parts.
func Find(app core.App, request *core.RequestInfo, collection string, params url.Values) ([]Hit, error) {
	q, err := newQuery(app, request, collection, params)
	if err != nil {
		return nil, err
	}
	return q.hits()
}

// query is the records API's list query, without its pages.
type query struct {
	app      core.App
	request  *core.RequestInfo
	table    string
	sql      *dbx.SelectQuery
	resolver *core.RecordFieldResolver
	params   dbx.Params
	// ranks has an SQL expression for each search.
	ranks []string
	order []orderKey
	// readable is the SQL condition that the caller may see a part. loadReadable sets it.
	readable string
}

func newQuery(app core.App, request *core.RequestInfo, name string, params url.Values) (*query, error) {
	collection, err := app.FindCachedCollectionByNameOrId(name)
	if err != nil {
		return nil, err
	}
	q := &query{
		app: app, request: request, table: collection.Name, sql: app.ConcurrentDB().Select().From(collection.Name),
		resolver: core.NewRecordFieldResolver(app, collection, request, true), params: dbx.Params{},
	}
	filter, sort := params.Get(search.FilterQueryParam), params.Get(search.SortQueryParam)
	if err := q.applyListRule(collection, filter+" "+sort); err != nil {
		return nil, err
	}
	if len(filter) > search.MaxFilterLength {
		return nil, apierr.Refusal("The filter is too long.")
	}
	if err := q.where(filter); err != nil {
		return nil, apierr.Refusal("The filter is not valid: %s.", err)
	}
	if err := q.sortBy(sort, filter); err != nil {
		return nil, err
	}
	if q.table == collections.Machines {
		if err := q.applySearch(params); err != nil {
			return nil, err
		}
	}
	q.sql.AndBind(q.params)
	err = q.resolver.UpdateQuery(q.sql)
	q.sql.Distinct(false) // duplicates are cheaper to drop after sorting
	return q, err
}

// applyListRule adds the collection's list rule, and refuses fields that only superusers may query.
func (q *query) applyListRule(collection *core.Collection, asked string) error {
	if q.request.HasSuperuserAuth() {
		return nil
	}
	if collection.ListRule == nil {
		return router.NewForbiddenError(fmt.Sprintf("Only superusers can list %s.", q.table), nil)
	}
	for _, marker := range []string{"@collection.", "@request."} {
		if strings.Contains(asked, marker) {
			return router.NewForbiddenError("Only superusers can filter by "+marker, nil)
		}
	}
	defer q.resolver.SetAllowHiddenFields(false)
	return q.where(*collection.ListRule)
}

func (q *query) where(filter string) error {
	if strings.TrimSpace(filter) == "" {
		return nil
	}
	condition, err := search.FilterData(filter).BuildExprWithLimit(q.resolver, search.DefaultFilterExprLimit)
	if err == nil {
		q.sql.AndWhere(condition)
	}
	return err
}

// bind returns the placeholder for a value.
func (q *query) bind(value any) string {
	name := fmt.Sprint("listing", len(q.params))
	q.params[name] = value
	return "{:" + name + "}"
}

func (q *query) column(field string) string { return "[[" + q.table + "." + field + "]]" }

func anyOf(conditions ...string) string { return "(" + strings.Join(conditions, " OR ") + ")" }
