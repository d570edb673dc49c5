package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"talos-manager/jobs/cli/internal/client"
)

// logins is the file in which `login` keeps a token for each server.
type logins struct {
	// Default is the server of the latest login.
	Default string            `json:"default"`
	Tokens  map[string]string `json:"tokens"`
	// Made is true for the servers whose token `login` made itself, from a password.
	Made map[string]bool `json:"made,omitempty"`

	path string
}

func readLogins() (*logins, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil, fmt.Errorf("there is no place for stored tokens: %w", err)
	}
	stored := &logins{path: filepath.Join(dir, "talos-manager", "logins.json")}
	content, err := os.ReadFile(stored.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// The parser's own error could quote a token.
	if err == nil && json.Unmarshal(content, stored) != nil {
		return nil, fmt.Errorf("%s is damaged: delete it and log in again", stored.path)
	}
	if stored.Tokens == nil {
		stored.Tokens = map[string]string{}
	}
	if stored.Made == nil {
		stored.Made = map[string]bool{}
	}
	return stored, nil
}

func (l *logins) keep(server, token string, made bool) {
	l.Tokens[server] = token
	delete(l.Made, server)
	if made {
		l.Made[server] = true
	}
}

// write replaces the file whole, so it has mode 0600 whatever it had before.
func (l *logins) write() error {
	if len(l.Tokens) == 0 {
		return os.Remove(l.path)
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(l.path), "logins-*.tmp")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(json.NewEncoder(draft).Encode(l), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), l.path)
}

// serverName is the same for two spellings of one URL. Another scheme, port or
// path is another server.
func serverName(server string) string {
	server = strings.TrimRight(strings.TrimSpace(server), "/")
	parsed, err := url.Parse(server)
	if err != nil {
		return server
	}
	parsed.Host, parsed.User = strings.ToLower(parsed.Host), nil
	return parsed.String()
}

// withStoredLogin fills in a missing token with the one stored for that very
// server. A token that was given never goes to a server that was not.
func withStoredLogin(cfg client.Config) (client.Config, error) {
	if _, err := os.UserConfigDir(); cfg.Token != "" || err != nil {
		return cfg, nil //nolint:nilerr // without a home, nothing is stored
	}
	stored, err := readLogins()
	if err != nil {
		return cfg, err
	}
	if cfg.Server == "" {
		cfg.Server = stored.Default
	}
	cfg.Token = stored.Tokens[serverName(cfg.Server)]
	return cfg, nil
}
