package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"talos-manager/collections"
)

const usersPath = "/api/collections/" + collections.Users

// Credentials are what a person signs in with.
type Credentials struct {
	Email, Password string
	// Code asks for the code that the server has just mailed. It is called only for someone with a second factor.
	Code func() (string, error)
}

type tokenReply struct {
	Token string `json:"token"`
}

// MakeToken signs in and returns a new API token of that user. The client needs no token of its own.
func (c *Client) MakeToken(ctx context.Context, credentials Credentials, name string, expires time.Time) (string, error) {
	session, err := c.signIn(ctx, credentials)
	if err != nil {
		return "", fmt.Errorf("cannot sign in: %w", err)
	}

	user := *c
	user.token = session

	// The session is needed only to make the token. An older server has no sign-out, which does no harm.
	defer func() { _ = user.SignOut(ctx) }()

	var made tokenReply

	request := map[string]string{"name": name, "expires": expires.UTC().Format(time.RFC3339)}
	if err := user.send(ctx, http.MethodPost, routes+"/tokens", request, &made); err != nil {
		return "", fmt.Errorf("cannot make a token: %w", err)
	}

	return made.Token, nil
}

// SignOut ends the client's own token on the server.
func (c *Client) SignOut(ctx context.Context) error {
	return c.send(ctx, http.MethodPost, routes+"/sign-out", nil, nil)
}

func (c *Client) signIn(ctx context.Context, credentials Credentials) (string, error) {
	var session tokenReply

	err := c.send(ctx, http.MethodPost, usersPath+"/auth-with-password",
		map[string]string{"identity": credentials.Email, "password": credentials.Password}, &session)

	refusal, refused := errors.AsType[*Error](err)

	switch {
	case refused && refusal.MFAID != "":
		return c.signInWithCode(ctx, credentials, refusal.MFAID)
	case refused && refusal.Status == http.StatusBadRequest:
		return "", errors.New("the email or the password is wrong")
	default:
		return session.Token, err
	}
}

func (c *Client) signInWithCode(ctx context.Context, credentials Credentials, mfaID string) (string, error) {
	var mailed struct {
		ID string `json:"otpId"`
	}

	if err := c.send(ctx, http.MethodPost, usersPath+"/request-otp", map[string]string{"email": credentials.Email}, &mailed); err != nil {
		return "", err
	}

	code, err := credentials.Code()
	if err != nil {
		return "", err
	}

	var session tokenReply

	err = c.send(ctx, http.MethodPost, usersPath+"/auth-with-otp",
		map[string]string{"otpId": mailed.ID, "password": code, "mfaId": mfaID}, &session)
	if refusal, refused := errors.AsType[*Error](err); refused && refusal.Status == http.StatusBadRequest {
		return "", errors.New("the code is wrong, or has expired")
	}

	return session.Token, err
}
