// Package tokens makes, checks and revokes API tokens. It also holds both kinds
// of token, sessions too, to three rules: a bad one is a 401, signing out ends it,
// and a realtime connection lasts no longer than the token that it was opened with.
package tokens

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/history"
)

const (
	// marker starts every API token, for people and secret scanners to know it by.
	marker       = "tm_"
	secretLength = 46
	prefixLength = len(marker) + 6
)

// Bind attaches the package's hooks to app.
func Bind(app core.App) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.Bind(authenticator(), gate())
		return e.Next()
	})
	app.OnRecordCreateRequest(collections.APITokens).BindFunc(refuseWrite)
	app.OnRecordUpdateRequest(collections.APITokens).BindFunc(refuseWrite)
	app.OnRecordDeleteRequest(collections.APITokens).BindFunc(revokeOnRequest)
	app.OnRecordEnrich(collections.APITokens).BindFunc(hideHash)
	bindSessions(app)
	bindConnections(app)
}

// digest needs no salt and no slowness: a token is random, unlike a password.
func digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// refuseWrite is for superusers, whom no API rule binds.
func refuseWrite(e *core.RecordRequestEvent) error {
	return e.ForbiddenError("API tokens are made with POST /api/talos/tokens, and never changed.", nil)
}

// hideHash acts last, since PocketBase uncovers hidden fields for superusers.
func hideHash(e *core.RecordEnrichEvent) error {
	err := e.Next()
	e.Record.Hide(collections.FieldHash)
	return err
}

func revokeOnRequest(e *core.RecordRequestEvent) error {
	outer := e.App
	defer func() { e.App = outer }()

	return outer.RunInTransaction(func(txApp core.App) error {
		e.App = txApp
		if err := record(txApp, "revoked", e.Auth, e.Record); err != nil {
			return err
		}
		return e.Next()
	})
}

// RevokeAll deletes every API token of user. Without an actor, the server did it.
func RevokeAll(txApp core.App, actor, user *core.Record) error {
	held, err := txApp.FindAllRecords(collections.APITokens, dbx.HashExp{collections.FieldUser: user.Id})
	if err != nil {
		return err
	}
	for _, token := range held {
		if err := revoke(txApp, actor, token); err != nil {
			return err
		}
	}
	return nil
}

func revoke(txApp core.App, actor, token *core.Record) error {
	if err := record(txApp, "revoked", actor, token); err != nil {
		return err
	}
	return txApp.Delete(token)
}

// record writes the event, which the token's holder and admins may read.
func record(txApp core.App, verb string, actor, token *core.Record) error {
	holder, err := txApp.FindRecordById(collections.Users, token.GetString(collections.FieldUser))
	if err != nil {
		return err
	}
	return history.Record(txApp, history.Entry{
		Action:  "token." + verb,
		Message: verb + " as an API token of " + cmp.Or(holder.GetString(collections.FieldName), holder.Email()),
		Actor:   actor,
		Subject: token,
		After: map[string]string{
			collections.FieldPrefix:  token.GetString(collections.FieldPrefix),
			collections.FieldExpires: token.GetString(collections.FieldExpires),
		},
	})
}
