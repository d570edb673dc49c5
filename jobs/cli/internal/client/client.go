// Package client is how the commands and the runner call a Talos Manager server: its REST API, with
// a user's token. It also keeps the tokens that `login` stores. The server never imports it.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout = time.Minute
	slowestUpload  = 100 << 10 // bytes a second
	maxReplySize   = 256 << 20
	routes         = "/api/talos"
)

// Failures that callers tell apart with errors.Is.
var (
	ErrBadToken = errors.New("the server does not accept the token: it is wrong, expired or another server's")
	ErrNotFound = errors.New("not found")
)

// Config says which server to call, and as whom.
type Config struct {
	// Server is a URL, which may end in the path under which a proxy serves it.
	Server string
	Token  string
}

// Client calls one server. It is safe for concurrent use.
type Client struct {
	server *url.URL
	token  string
	http   *http.Client
}

// New checks cfg, and makes no request.
func New(cfg Config) (*Client, error) {
	server, err := url.Parse(strings.TrimRight(strings.TrimSpace(cfg.Server), "/"))
	if err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" || server.RawQuery != "" || server.Fragment != "" {
		return nil, errors.New("the server must be a URL such as https://talos.example.com")
	}

	return &Client{server: server, token: strings.TrimSpace(cfg.Token), http: &http.Client{
		// A redirect would turn a POST into a GET, and could take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Error is the server's refusal of a request.
type Error struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
	// MFAID names a sign-in whose password was right, and that waits for a code.
	MFAID string `json:"mfaId"`
}

func (e *Error) Error() string { return e.Message }

// Is makes a 404 an ErrNotFound.
func (e *Error) Is(target error) bool {
	return target == ErrNotFound && e.Status == http.StatusNotFound
}

// Verify checks that the server is a Talos Manager and accepts the token.
func (c *Client) Verify(ctx context.Context) error {
	err := c.send(ctx, http.MethodGet, routes+"/status", nil, &struct{}{})
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%s is not a Talos Manager server", c.server.Redacted())
	}

	return err
}

// Do sends body as JSON unless it is nil, and likewise decodes the reply. The path may have a query.
func (c *Client) Do(ctx context.Context, method, path string, body, reply any) error {
	err := c.send(ctx, method, path, body, reply)

	// PocketBase treats a bad token as a guest and hides the records, so check whether the token is the cause.
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Status < http.StatusInternalServerError {
		if cause := c.Verify(ctx); cause != nil {
			return cause
		}
	}

	return err
}

func (c *Client) send(ctx context.Context, method, path string, body, reply any) error {
	var content []byte

	if body != nil {
		var err error
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}

	ctx, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(len(content)/slowestUpload)*time.Second)
	defer cancel()

	return c.exchange(ctx, method, path, "application/json", content, c.decodeInto(reply))
}

// exchange makes one request, and hands the body of a successful answer to read.
func (c *Client) exchange(ctx context.Context, method, path, contentType string, content []byte, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, c.server.String()+path, bytes.NewReader(content))
	if err != nil {
		return err
	}

	request.Header.Set("Authorization", c.token)
	request.Header.Set("Content-Type", contentType)

	response, err := c.http.Do(request)
	if errors.Is(err, io.EOF) {
		return noAnswerError{fmt.Errorf("cannot reach the server %s: it closed the connection without answering", c.server.Redacted())}
	}

	if err != nil {
		return noAnswerError{fmt.Errorf("cannot reach the server %s: %w", c.server.Redacted(), errors.Unwrap(err))}
	}
	defer response.Body.Close()

	if response.StatusCode >= http.StatusMultipleChoices {
		return c.failure(response, json.NewDecoder(io.LimitReader(response.Body, maxReplySize)))
	}

	return read(response.Body)
}

func (c *Client) decodeInto(reply any) func(io.Reader) error {
	return func(body io.Reader) error {
		if reply == nil {
			return nil
		}

		if err := json.NewDecoder(io.LimitReader(body, maxReplySize)).Decode(reply); err != nil {
			return noAnswerError{fmt.Errorf("the answer of %s is cut off, or not a Talos Manager's: %w", c.server.Redacted(), err)}
		}

		return nil
	}
}

func (c *Client) failure(response *http.Response, body *json.Decoder) error {
	if location, err := response.Location(); err == nil {
		return fmt.Errorf("%s redirects to %s: give the server's final address", c.server.Redacted(), location.Redacted())
	}

	refusal := &Error{}

	switch err := body.Decode(refusal); {
	case err != nil || refusal.Message == "":
		refusal.Message = fmt.Sprintf("the server %s answered %s", c.server.Redacted(), response.Status)
	case response.StatusCode == http.StatusUnauthorized:
		return ErrBadToken
	}

	refusal.Status = response.StatusCode

	return refusal
}
