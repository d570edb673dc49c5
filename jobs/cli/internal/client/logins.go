package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// Logins is the file in which `login` keeps a token for each server.
type Logins struct {
	// Default is the server of the latest login.
	Default string `json:"default"`
	// Tokens are keyed by ServerName.
	Tokens map[string]string `json:"tokens"`
	// Made is true for the servers whose token `login` made itself, from a password.
	Made map[string]bool `json:"made,omitempty"`

	Path string `json:"-"`
}

// ReadLogins reads the user's file. If there is none, the result has no tokens.
func ReadLogins() (*Logins, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil, fmt.Errorf("cannot find a config directory for stored tokens: %w", err)
	}
	stored := &Logins{Path: filepath.Join(dir, "talos-manager", "logins.json")}
	content, err := os.ReadFile(stored.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// The parser's own error could quote a token.
	if err == nil && json.Unmarshal(content, stored) != nil {
		return nil, fmt.Errorf("%s is damaged: delete it and log in again", stored.Path)
	}
	if stored.Tokens == nil {
		stored.Tokens = map[string]string{}
	}
	if stored.Made == nil {
		stored.Made = map[string]bool{}
	}
	return stored, nil
}

// Store saves a server's token, and makes that server the default.
func (l *Logins) Store(server, token string, made bool) error {
	l.Default, l.Tokens[server] = server, token
	delete(l.Made, server)
	if made {
		l.Made[server] = true
	}
	return l.write()
}

// Remove deletes a server's token, and with the last token the file.
func (l *Logins) Remove(server string) error {
	delete(l.Tokens, server)
	delete(l.Made, server)
	if l.Default == server {
		l.Default = ""
	}
	if len(l.Tokens) == 0 {
		return os.Remove(l.Path)
	}
	return l.write()
}

// write replaces the file whole, so it has mode 0600 whatever it had before.
func (l *Logins) write() error {
	if err := os.MkdirAll(filepath.Dir(l.Path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(l.Path), "logins-*.tmp")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(json.NewEncoder(draft).Encode(l), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), l.Path)
}

// ServerName normalises a server's URL. Another scheme, port or path is another server.
func ServerName(server string) string {
	server = strings.TrimRight(strings.TrimSpace(server), "/")
	parsed, err := url.Parse(server)
	if err != nil {
		return server
	}
	parsed.Host, parsed.User = strings.ToLower(parsed.Host), nil
	return parsed.String()
}

// withStoredLogin fills in a missing token with the one stored for cfg's server, or for the
// default server. A token that the user gave is never sent to the default server.
func withStoredLogin(cfg Config) (Config, error) {
	if _, err := os.UserConfigDir(); cfg.Token != "" || err != nil {
		return cfg, nil //nolint:nilerr // without a home directory, nothing is stored
	}
	stored, err := ReadLogins()
	if err != nil {
		return cfg, err
	}
	if cfg.Server == "" {
		cfg.Server = stored.Default
	}
	cfg.Token = stored.Tokens[ServerName(cfg.Server)]
	return cfg, nil
}
