package tokens

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/security"

	"talos-manager/collections"
)

const (
	// sessionClaim is the same in the token of a sign-in and in all that renew it. PocketBase's
	// tokens have nothing of the kind: two sign-ins within a second even get the same one.
	sessionClaim = "session"
	// renewalKey is where a request keeps the session that it renews.
	renewalKey = "talosRenewedSession"
	// endedMargin covers a renewal that was under way as its session ended.
	endedMargin = time.Hour
)

func bindSessions(app core.App) {
	accounts := []string{collections.Users, core.CollectionNameSuperusers}
	app.OnRecordAuthRefreshRequest(accounts...).BindFunc(func(e *core.RecordAuthRefreshRequestEvent) error {
		e.Set(renewalKey, sessionOf(e.RequestEvent))
		return e.Next()
	})
	app.OnRecordAuthRequest(accounts...).BindFunc(addSessionID)
}

// addSessionID signs the new token again, with its session's id.
func addSessionID(e *core.RecordAuthRequestEvent) error {
	claims, _ := security.ParseUnverifiedJWT(e.Token) // an API token has none
	if claims[core.TokenClaimRefreshable] != true {
		return e.Next() // it is its own session
	}
	claims[sessionClaim] = rand.Text()
	if renewed := e.Get(renewalKey); renewed != nil {
		claims[sessionClaim] = renewed
	}
	settings := e.Record.Collection().AuthToken
	token, err := security.NewJWT(claims, e.Record.TokenKey()+settings.Secret, settings.DurationTime())
	if err != nil {
		return err
	}
	e.Token = token
	return e.Next()
}

// sessionOf is the id of a request's session, or "" if it has none.
func sessionOf(e *core.RequestEvent) string {
	if e.Auth == nil || Used(e) {
		return ""
	}
	token := presentedToken(e)
	claims, _ := security.ParseUnverifiedJWT(token) // verified when the request was let in
	if id, ok := claims[sessionClaim].(string); ok {
		return id
	}
	// A token without the claim is identified by its signed part, since a signature has several valid encodings.
	return digest(token[:max(0, strings.LastIndex(token, "."))])
}

// hasEnded reports whether a session was signed out.
func hasEnded(app core.App, session string) (bool, error) {
	if session == "" {
		return false, nil
	}
	err := app.DB().Select(collections.FieldID).From(collections.EndedSessions).
		Where(dbx.HashExp{collections.FieldID: session}).Row(new(string))
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// SignOut is the route that ends the session or API token with which it is called.
func SignOut(e *core.RequestEvent) error {
	err := e.App.RunInTransaction(func(txApp core.App) error {
		if token := apiToken(e); token != nil {
			return revoke(txApp, e.Auth, token)
		}
		return endSession(txApp, e)
	})
	if err != nil {
		return err
	}
	recheckConnections(e.App, e.Auth.Id)
	return e.NoContent(http.StatusNoContent)
}

// endSession remembers the session for as long as any of its tokens could last, and forgets older ones.
func endSession(txApp core.App, e *core.RequestEvent) error {
	now := time.Now()
	newest := now.Add(e.Auth.Collection().AuthToken.DurationTime())
	params := dbx.Params{
		"id": sessionOf(e), "now": now.Unix(),
		"expires": max(newest.Add(endedMargin).Unix(), expiryOf(e).Unix()),
	}
	for _, statement := range []string{
		"DELETE FROM " + collections.EndedSessions + " WHERE expires < {:now}",
		"INSERT OR IGNORE INTO " + collections.EndedSessions + " (id, expires) VALUES ({:id}, {:expires})",
	} {
		if _, err := txApp.DB().NewQuery(statement).Bind(params).Execute(); err != nil {
			return err
		}
	}
	return nil
}
