//go:build unix

package program_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

const (
	adminEmail    = "admin@example.com"
	adminPassword = "a long test password"
)

// record is JSON as a script sees it. These tests spell out field names, since
// they hold the public interface to its word.
type record map[string]any

func (r record) text(field string) string {
	text, _ := r[field].(string)
	return text
}

func column(records []record, field string) []string {
	var values []string
	for _, r := range records {
		values = append(values, r.text(field))
	}
	return values
}

// client calls a server's REST API.
type client struct {
	t          *testing.T
	url, token string
}

func (c client) request(method, path string, body record) (int, []byte) {
	c.t.Helper()
	var payload bytes.Buffer
	if body != nil {
		require.NoError(c.t, json.NewEncoder(&payload).Encode(body))
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, &payload)
	require.NoError(c.t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", c.token)
	response, err := (&http.Client{Timeout: binary.Patience}).Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return response.StatusCode, answer
}

// call decodes the answer to a request that must succeed.
func call[T any](c client, method, path string, body record) (result T) {
	c.t.Helper()
	status, answer := c.request(method, path, body)
	require.Less(c.t, status, http.StatusMultipleChoices, "%s %s: %s", method, path, answer)
	if len(answer) > 0 {
		require.NoError(c.t, json.Unmarshal(answer, &result))
	}
	return result
}

func (c client) get(path string) record {
	c.t.Helper()
	return call[record](c, http.MethodGet, path, nil)
}

func (c client) post(path string, body record) record {
	c.t.Helper()
	return call[record](c, http.MethodPost, path, body)
}

func (c client) list(collection string) []record {
	c.t.Helper()
	return call[struct{ Items []record }](c, http.MethodGet, "/api/collections/"+collection+"/records?perPage=500", nil).Items
}

func (c client) create(collection string, body record) string {
	c.t.Helper()
	return c.post("/api/collections/"+collection+"/records", body).text("id")
}

// signIn returns a client that acts as that account of an auth collection.
func (c client) signIn(collection, email, password string) client {
	c.t.Helper()
	c.token = c.post("/api/collections/"+collection+"/auth-with-password", record{"identity": email, "password": password}).text("token")
	return c
}

// finish runs a scan or a sync that must succeed, and returns its counts.
func (c client) finish(path string) record {
	c.t.Helper()
	run := c.post("/api/talos/"+path+"?wait=true", nil)
	require.Equal(c.t, "done", run.text("state"), run.text("error"))
	counts, _ := run["counts"].(map[string]any)
	return counts
}

// server is a running `serve`, and a guest's client of it.
type server struct {
	*binary.Process
	client
}

// startServer serves from dir/pb_data on a free port. With cron off, it dials
// only what a test asks for.
func startServer(t *testing.T, dir string, flags ...string) server {
	t.Helper()
	args := append([]string{"serve", "--http", "127.0.0.1:0", "--scan-cron", "off", "--sync-cron", "off"}, flags...)
	return awaitServer(t, start(t, dir, args...))
}

func awaitServer(t *testing.T, process *binary.Process) server {
	t.Helper()
	url, err := process.AwaitOutput(`serving at (\S+)\n`)
	require.NoError(t, err)
	return server{process, client{t: t, url: url}}
}

// setupRequest is what the page behind the printed link would post.
func (s server) setupRequest() record {
	s.t.Helper()
	token, err := s.AwaitOutput(s.url + `/setup#(\S+)\s`)
	require.NoError(s.t, err)
	return record{"token": token, "email": adminEmail, "password": adminPassword, "name": "Admin"}
}

// setUp creates the first administrator and signs in.
func (s server) setUp() client {
	s.t.Helper()
	s.post("/api/talos/setup", s.setupRequest())
	return s.admin()
}

func (s server) admin() client {
	s.t.Helper()
	return s.signIn("users", adminEmail, adminPassword)
}
