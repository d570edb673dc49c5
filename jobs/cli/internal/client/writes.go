package client

import (
	"context"
	"net/http"
	"net/url"
)

// Listable is what List can read: a type that embeds Record.
type Listable interface{ record }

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

// Scan has the server scan a network, and returns the run once it is done or has failed.
func (c *Client) Scan(ctx context.Context, networkID string) (Run, error) {
	var run Run
	if err := c.Do(ctx, http.MethodPost, routes+"/networks/"+url.PathEscape(networkID)+"/scan", nil, &run); err != nil {
		return run, err
	}

	return c.Await(ctx, run)
}
