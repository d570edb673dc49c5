//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// record is a JSON object.
type record map[string]any

// client calls a server's REST API as one account.
type client struct{ url, token string }

// send makes a request that must succeed, and decodes the answer unless into is nil.
func (c client) send(ctx context.Context, method, path, contentType string, body io.Reader, into any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Authorization", c.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	case into == nil:
		return nil
	}
	return json.Unmarshal(answer, into)
}

// call is send with a JSON body, or none if body is nil.
func (c client) call(ctx context.Context, method, path string, body, into any) error {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return err
		}
	}
	return c.send(ctx, method, path, "application/json", &payload, into)
}

func (c client) get(ctx context.Context, path string, into any) error {
	return c.call(ctx, http.MethodGet, path, nil, into)
}

func (c client) post(ctx context.Context, path string, body, into any) error {
	return c.call(ctx, http.MethodPost, path, body, into)
}

// signIn returns a client that acts as that account of an auth collection.
func (c client) signIn(ctx context.Context, collection, email, secret string) (client, error) {
	var session struct{ Token string }
	err := c.post(ctx, "/api/collections/"+collection+"/auth-with-password", record{"identity": email, "password": secret}, &session)
	return client{url: c.url, token: session.Token}, err
}

// create returns the id of a new record.
func (c client) create(ctx context.Context, collection string, fields record) (string, error) {
	var created struct{ ID string }
	err := c.post(ctx, "/api/collections/"+collection+"/records", fields, &created)
	return created.ID, err
}

// count says how many records match a filter, which may be empty.
func (c client) count(ctx context.Context, collection, filter string) (int, error) {
	var page struct{ TotalItems int }
	err := c.get(ctx, "/api/collections/"+collection+"/records?perPage=1&fields=id&filter="+url.QueryEscape(filter), &page)
	return page.TotalItems, err
}

// finish runs "networks/ID/scan" or "clusters/ID/sync", which must succeed, and returns its counts.
func (c client) finish(ctx context.Context, path string) (map[string]int, error) {
	var run struct {
		ID, State, Error string
		Counts           map[string]int
	}
	err := c.post(ctx, "/api/talos/"+path+"?wait=true", nil, &run)
	for err == nil && (run.State == "queued" || run.State == "running") {
		time.Sleep(50 * time.Millisecond)
		err = c.get(ctx, "/api/collections/runs/records/"+run.ID, &run)
	}
	if err == nil && run.State != "done" {
		err = fmt.Errorf("%s ended %s: %s", path, run.State, run.Error)
	}
	return run.Counts, err
}
