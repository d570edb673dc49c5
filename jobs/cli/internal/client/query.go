package client

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"talos-manager/collections"
)

const pageSize = 200

// Query narrows a listing.
type Query struct {
	// Filter is joined to the paging condition by &&, so an || in it needs parentheses.
	Filter string
	// Fields are those to read, comma-separated, and must include the id. Empty means all.
	Fields string
	Expand string
	// Params are extra query parameters, such as a search.
	Params url.Values
	// Limit, unless zero, reads a single page of at most so many records.
	Limit int
}

// Row is a record of any collection, with every field that the server sent.
type Row map[string]any

func (r Row) id() string { return r.Text(collections.FieldID) }

// Text is a field's value, or empty if that is not a string.
func (r Row) Text(field string) string {
	text, _ := r[field].(string)

	return text
}

// Select reads the records that the caller may see and that match the query, sorted by id.
func Select[T Listable](ctx context.Context, c *Client, collection string, q Query) ([]T, error) {
	var all []T

	// Page by the last id rather than by number, so that a concurrent deletion cannot skip a record.
	for after := ""; ; after = all[len(all)-1].id() {
		condition := collections.FieldID + " > " + Literal(after)
		if q.Filter != "" {
			condition += " && " + q.Filter
		}

		query := url.Values{
			"filter": {condition}, "sort": {collections.FieldID}, "fields": {q.Fields}, "expand": {q.Expand},
			"perPage": {strconv.Itoa(cmp.Or(q.Limit, pageSize))}, "skipTotal": {"true"},
		}

		maps.Copy(query, q.Params)

		var page struct {
			Items []T `json:"items"`
		}

		if err := c.Do(ctx, http.MethodGet, recordsPath(collection)+"?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}

		all = append(all, page.Items...)

		switch {
		case len(page.Items) == 0:
			// A bad token gets an empty list, too.
			return all, c.Verify(ctx)
		case len(page.Items) < pageSize, q.Limit > 0:
			return all, nil
		}
	}
}

// Order has the server sort the records that the caller may see, and returns each id's position.
func (c *Client) Order(ctx context.Context, collection, sort string) (map[string]int, error) {
	const perPage = 1000

	positions := map[string]int{}

	for number := 1; ; number++ {
		query := url.Values{
			"sort": {sort + "," + collections.FieldID}, "fields": {collections.FieldID},
			"page": {strconv.Itoa(number)}, "perPage": {strconv.Itoa(perPage)}, "skipTotal": {"true"},
		}

		var page struct {
			Items []Record `json:"items"`
		}

		if err := c.Do(ctx, http.MethodGet, recordsPath(collection)+"?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}

		for i, item := range page.Items {
			positions[item.ID] = (number-1)*perPage + i
		}

		if len(page.Items) < perPage {
			return positions, nil
		}
	}
}

var (
	literalEscaper  = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	wildcardEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)
)

// Literal quotes text for a filter, which has fewer escapes than strconv.Quote writes.
func Literal(text string) string { return `"` + literalEscaper.Replace(text) + `"` }

// Equals is the condition that a field is exactly text.
func Equals(field, text string) string { return field + " = " + Literal(text) }

// StartsWith is the condition that a field begins with text, in any case.
func StartsWith(field, text string) string {
	return field + " ~ " + Literal(wildcardEscaper.Replace(text)+"%")
}

// Contains is the condition that text is part of a field, in any case.
func Contains(field, text string) string {
	return field + " ~ " + Literal("%"+wildcardEscaper.Replace(text)+"%")
}

// AnyOf is the condition that one of several holds. Without conditions, it matches no record.
func AnyOf(conditions ...string) string {
	switch len(conditions) {
	case 0:
		return Equals(collections.FieldID, "")
	case 1:
		return conditions[0]
	default:
		return "(" + strings.Join(conditions, " || ") + ")"
	}
}
