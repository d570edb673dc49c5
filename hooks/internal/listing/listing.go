// Package listing finds and orders records where PocketBase's filters cannot: it searches machines,
// narrows them by their parts, and sorts addresses and versions as such. The records API and the
// export both ask it.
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
	// readable is the condition that the caller may know of a part, once that was needed.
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
	if err := q.permit(collection, filter+" "+sort); err != nil {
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
		if err := q.narrow(params); err != nil {
			return nil, err
		}
	}
	q.sql.AndBind(q.params)
	err = q.resolver.UpdateQuery(q.sql)
	q.sql.Distinct(false) // repeats cost less to drop once they are sorted
	return q, err
}

// permit holds the caller to the collection's list rule, and to the fields that they may ask about.
func (q *query) permit(collection *core.Collection, asked string) error {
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

// bind gives the placeholder for a value.
func (q *query) bind(value any) string {
	name := fmt.Sprint("listing", len(q.params))
	q.params[name] = value
	return "{:" + name + "}"
}

func (q *query) column(field string) string { return "[[" + q.table + "." + field + "]]" }

func anyOf(conditions ...string) string { return "(" + strings.Join(conditions, " OR ") + ")" }
