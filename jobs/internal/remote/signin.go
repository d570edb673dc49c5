package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"talos-manager/collections"
)

// MakeToken signs in with a password and returns a new API token of that user.
// The client needs no token of its own.
func (c *Client) MakeToken(ctx context.Context, email, password, name string, expires time.Time) (string, error) {
	var session, made struct {
		Token string `json:"token"`
	}

	err := c.send(ctx, http.MethodPost, "/api/collections/"+collections.Users+"/auth-with-password",
		map[string]string{"identity": email, "password": password}, &session)
	if refusal := (*Error)(nil); errors.As(err, &refusal) && refusal.Status == http.StatusBadRequest {
		return "", errors.New("cannot sign in: the email or the password is wrong")
	}

	if err != nil {
		return "", fmt.Errorf("cannot sign in: %w", err)
	}

	user := *c
	user.token = session.Token

	request := struct {
		Name    string `json:"name"`
		Expires string `json:"expires"`
	}{name, expires.UTC().Format(time.RFC3339)}
	if err := user.send(ctx, http.MethodPost, routes+"/tokens", request, &made); err != nil {
		return "", fmt.Errorf("cannot make a token: %w", err)
	}

	return made.Token, nil
}
