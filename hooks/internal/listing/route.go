package listing

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/search"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
)

const (
	listRoute = "GET /api/collections/{collection}/records"
	// originalQueryKey is where a request keeps its query while PocketBase runs emptyQuery.
	originalQueryKey = "listing.asked"
	// emptyQuery is a query that costs PocketBase no work.
	emptyQuery = "filter=id%3D%27%27&skipTotal=1"
)

var listed = []string{collections.Machines, collections.Networks, collections.Clusters}

// Bind makes the records API search, and sort addresses and versions. PocketBase has no hook ahead of
// a list's query, so it is given one that finds nothing, and the hook that follows fills in the page.
// Its own checks, rate limits and expansion thus stay in force.
func Bind(app core.App) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		// Last, so that guards see the query as it was sent.
		e.Router.Bind(&hook.Handler[*core.RequestEvent]{Func: replaceQuery, Priority: 1000})
		return e.Next()
	})
	// First, so that other hooks see the page.
	app.OnRecordsListRequest(listed...).Bind(&hook.Handler[*core.RecordsListRequestEvent]{Func: fillPage, Priority: -1000})
}

func replaceQuery(e *core.RequestEvent) error {
	if e.Request.Pattern != listRoute {
		return e.Next()
	}
	collection, err := e.App.FindCachedCollectionByNameOrId(e.Request.PathValue("collection"))
	if err != nil || !needsOwnQuery(collection.Name, e.Request.URL.Query()) {
		return e.Next()
	}
	// RequestInfo caches the original query for later hooks.
	if _, err := e.RequestInfo(); err != nil {
		return err
	}
	asked := e.Request.URL.RawQuery
	defer func() { e.Request.URL.RawQuery = asked }()
	e.Set(originalQueryKey, asked)
	e.Request.URL.RawQuery = emptyQuery
	return e.Next()
}

// needsOwnQuery reports whether a list asks for more than PocketBase can do.
func needsOwnQuery(collection string, params url.Values) bool {
	if collection == collections.Machines && (params.Has(searchParam) || slices.ContainsFunc(partKinds, params.Has)) {
		return true
	}
	return slices.Contains(listed, collection) &&
		slices.ContainsFunc(search.ParseSortFromString(params.Get(search.SortQueryParam)), func(field search.SortField) bool {
			return naturalOrder(field.Name, params.Get(search.FilterQueryParam)) != nil
		})
}

func fillPage(e *core.RecordsListRequestEvent) error {
	asked, diverted := e.Get(originalQueryKey).(string)
	if !diverted {
		return e.Next()
	}
	e.Request.URL.RawQuery = asked
	params := e.Request.URL.Query()
	request, err := e.RequestInfo()
	if err != nil {
		return err
	}
	page, err := pageOf(params)
	if err != nil {
		return err
	}
	q, err := newQuery(e.App, request, e.Collection.Name, params)
	if err != nil {
		return err
	}
	if page.skipTotal && page.number == 1 && q.byID() {
		q.sql.Distinct(true).OrderBy(q.column(collections.FieldID)).Limit(int64(page.size))
	}
	hits, err := q.hits()
	if err != nil {
		return err
	}
	if e.Records, err = q.load(page.of(hits)); err != nil {
		return err
	}
	*e.Result = search.Result{Items: &e.Records, Page: page.number, PerPage: page.size, TotalItems: -1, TotalPages: -1}
	if !page.skipTotal {
		e.Result.TotalItems, e.Result.TotalPages = len(hits), (len(hits)+page.size-1)/page.size
	}
	return e.Next()
}

type page struct {
	number, size int
	skipTotal    bool
}

// pageOf has PocketBase's defaults and bounds.
func pageOf(params url.Values) (page, error) {
	number, numberErr := strconv.Atoi(cmp.Or(params.Get(search.PageQueryParam), "1"))
	size, sizeErr := strconv.Atoi(cmp.Or(params.Get(search.PerPageQueryParam), "0"))
	skipTotal, skipErr := strconv.ParseBool(cmp.Or(params.Get(search.SkipTotalQueryParam), "false"))
	if errors.Join(numberErr, sizeErr, skipErr) != nil {
		return page{}, apierr.Refusal("The parameters page and perPage are whole numbers, and skipTotal is true or false.")
	}
	if size <= 0 {
		size = search.DefaultPerPage
	}
	return page{number: max(number, 1), size: min(size, search.MaxPerPage), skipTotal: skipTotal}, nil
}

func (p page) of(hits []Hit) []Hit {
	rest := hits[min(min(p.number-1, len(hits))*p.size, len(hits)):]
	return rest[:min(p.size, len(rest))]
}

// load leaves out a record that was deleted since it was found.
func (q *query) load(hits []Hit) ([]*core.Record, error) {
	places := map[string]int{}
	for place, hit := range hits {
		places[hit.ID] = place
	}
	records, err := q.app.FindRecordsByIds(q.table, slices.Collect(maps.Keys(places)))
	if err != nil {
		return nil, fmt.Errorf("load the %s: %w", q.table, err)
	}
	slices.SortFunc(records, func(a, b *core.Record) int { return places[a.Id] - places[b.Id] })
	if len(q.ranks) > 0 {
		for _, record := range records {
			record.WithCustomData(true).Set(collections.FieldSearchRank, hits[places[record.Id]].Rank)
		}
	}
	return records, nil
}
