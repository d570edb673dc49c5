package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Record is what every record has. The types given to List embed it.
type Record struct {
	ID string `json:"id"`
}

func (r Record) id() string { return r.ID }

// Named is a record with a unique name. The types given to Pick embed it.
type Named struct {
	Record
	Name string `json:"name"`
}

func (n Named) name() string { return n.Name }

// Listable is what List can read: Row, or a type that embeds Record.
type Listable interface{ id() string }

type named interface {
	Listable
	name() string
}

func recordsPath(collection string) string { return "/api/collections/" + collection + "/records" }

// Get reads one record by its id.
func Get[T any](ctx context.Context, c *Client, collection, id string) (T, error) {
	var item T

	err := c.Do(ctx, http.MethodGet, recordsPath(collection)+"/"+url.PathEscape(id), nil, &item)

	return item, err
}

// List reads all the records that the caller may see and that match filter, which may be empty.
func List[T Listable](ctx context.Context, c *Client, collection, filter string) ([]T, error) {
	if filter != "" {
		filter = "(" + filter + ")"
	}

	return Select[T](ctx, c, collection, Query{Filter: filter})
}

func listByName[T named](ctx context.Context, c *Client, collection string) ([]T, error) {
	items, err := List[T](ctx, c, collection, "")
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(strings.ToLower(a.name()), strings.ToLower(b.name())) })

	return items, err
}

// Pick finds a record by its id, or else by its name in any case. The noun names it in the error.
func Pick[T named](items []T, noun, nameOrID string) (T, error) {
	i := slices.IndexFunc(items, func(item T) bool { return item.id() == nameOrID })
	if i < 0 {
		i = slices.IndexFunc(items, func(item T) bool { return strings.EqualFold(item.name(), nameOrID) })
	}

	if i < 0 {
		var none T

		return none, fmt.Errorf("%s %q %w: it does not exist, or is not shared with you", noun, nameOrID, ErrNotFound)
	}

	return items[i], nil
}

// Create adds a record, and returns its id.
func (c *Client) Create(ctx context.Context, collection string, fields any) (string, error) {
	var created Record
	err := c.Do(ctx, http.MethodPost, recordsPath(collection), fields, &created)

	return created.ID, err
}

// Update changes the given fields of a record.
func (c *Client) Update(ctx context.Context, collection, id string, fields any) error {
	return c.Do(ctx, http.MethodPatch, recordsPath(collection)+"/"+url.PathEscape(id), fields, nil)
}

// Delete removes a record.
func (c *Client) Delete(ctx context.Context, collection, id string) error {
	return c.Do(ctx, http.MethodDelete, recordsPath(collection)+"/"+url.PathEscape(id), nil, nil)
}
