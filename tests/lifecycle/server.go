package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"talos-manager/tests/internal/binary"
)

const adminEmail = "admin@example.com"

// object is the body of a request. The suite spells out field names, as a script would.
type object map[string]any

// server is a running `serve`, and its administrator's client.
type server struct {
	process    *binary.Process
	url, token string
}

// startServer serves the work folder's data. It may dial the network alone, and only when the suite asks.
func (s *suite) startServer(ctx context.Context) (err error) {
	s.server.process, err = s.start("server", slices.Concat([]string{
		"serve", "--http", "127.0.0.1:0", "--scan-cron", "off", "--sync-cron", "off", "--rate-limits=false",
		"--allow-targets", s.network.String(),
	}, s.dialFlags())...)
	if err != nil {
		return err
	}
	if s.server.url, err = s.server.process.AwaitOutput(`serving at (\S+)\n`); err != nil {
		return err
	}

	var info struct {
		NeedsSetup bool `json:"needs_setup"`
	}
	if err := s.server.call(ctx, http.MethodGet, "/api/talos/info", nil, &info); err != nil {
		return err
	}
	if info.NeedsSetup {
		token, err := s.server.process.AwaitOutput(`/setup#(\S+)\s`)
		if err != nil {
			return err
		}
		admin := object{"token": token, "email": adminEmail, "password": s.progress.Password, "name": "Lifecycle suite"}
		if err := s.server.call(ctx, http.MethodPost, "/api/talos/setup", admin, nil); err != nil {
			return err
		}
	}

	var session struct{ Token string }
	err = s.server.call(ctx, http.MethodPost, "/api/collections/users/auth-with-password",
		object{"identity": adminEmail, "password": s.progress.Password}, &session)
	s.server.token = session.Token
	return err
}

func (s *suite) dialFlags() []string {
	return []string{"--connect-timeout", s.connectTimeout.String(), "--call-timeout", s.callTimeout.String()}
}

// start runs a command of the product in the work folder, signed in once there is a server.
func (s *suite) start(source string, args ...string) (*binary.Process, error) {
	cmd := binary.Program(s.binary).Command(s.dir, args...)
	cmd.Env = append(cmd.Env, "TALOS_MANAGER_URL="+s.server.url, "TALOS_MANAGER_TOKEN="+s.server.token)
	cmd.Stdout, cmd.Stderr = s.log.from(source), s.log.from(source)
	return binary.Start(cmd)
}

// command runs a command that must succeed.
func (s *suite) command(ctx context.Context, args ...string) error {
	process, err := s.start(args[0], args...)
	if err != nil {
		return err
	}
	return awaitSuccess(ctx, process)
}

func awaitSuccess(ctx context.Context, process *binary.Process) error {
	select {
	case <-ctx.Done():
		process.Stop()
		return context.Cause(ctx)
	case <-process.Exited():
	}
	if code := process.Wait(); code != 0 {
		return fmt.Errorf("exit code %d: %s", code, strings.TrimSpace(process.Stderr()))
	}
	return nil
}

func (s *server) call(ctx context.Context, method, path string, body, into any) error {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, &payload)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", s.token)
	return exchange(http.DefaultClient, request, into)
}

// exchange sends a request that must succeed, and decodes the answer unless into is nil.
func exchange(client *http.Client, request *http.Request, into any) error {
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", request.Method, request.URL.Path, response.Status, bytes.TrimSpace(answer))
	case into == nil:
		return nil
	}
	return json.Unmarshal(answer, into)
}

func recordsOf(collection string) string { return "/api/collections/" + collection + "/records" }

func (s *server) create(ctx context.Context, collection string, body any) (id string, err error) {
	var created struct{ ID string }
	err = s.call(ctx, http.MethodPost, recordsOf(collection), body, &created)
	return created.ID, err
}

func (s *server) update(ctx context.Context, collection, id string, body any) error {
	return s.call(ctx, http.MethodPatch, recordsOf(collection)+"/"+id, body, nil)
}

func get[T any](ctx context.Context, s *server, collection, id string) (record T, err error) {
	err = s.call(ctx, http.MethodGet, recordsOf(collection)+"/"+id, nil, &record)
	return record, err
}

func all[T any](ctx context.Context, s *server, collection string) (records []T, err error) {
	for page := 1; ; page++ {
		var answer struct {
			Items      []T
			TotalPages int
		}
		err := s.call(ctx, http.MethodGet, fmt.Sprintf("%s?perPage=500&page=%d", recordsOf(collection), page), nil, &answer)
		if records = append(records, answer.Items...); err != nil || page >= answer.TotalPages {
			return records, err
		}
	}
}

// observe has the server scan a network or sync a cluster, and returns the run's counts.
func (s *server) observe(ctx context.Context, path string) (map[string]int, error) {
	var run struct {
		State, Error string
		Counts       map[string]int
	}
	if err := s.call(ctx, http.MethodPost, "/api/talos/"+path+"?wait=true", nil, &run); err != nil {
		return nil, err
	}
	if run.State != "done" {
		return nil, fmt.Errorf("%s is %s: %s", path, run.State, run.Error)
	}
	return run.Counts, nil
}
