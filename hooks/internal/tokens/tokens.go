// Package tokens issues, checks and revokes the server's API tokens. For API tokens and sessions
// alike, it answers a bad one with a 401, ends one at sign-out, and closes a realtime
// connection when its token ends.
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
	// tokenMarker starts every API token, so that people and secret scanners recognise it.
	tokenMarker  = "tm_"
	secretLength = 46
	prefixLength = len(tokenMarker) + 6
)

// Bind attaches the package's hooks to app.
func Bind(app core.App) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.Bind(loadToken(), rejectBadToken())
		return e.Next()
	})
	app.OnRecordCreateRequest(collections.APITokens).BindFunc(refuseWrite)
	app.OnRecordUpdateRequest(collections.APITokens).BindFunc(refuseWrite)
	app.OnRecordDeleteRequest(collections.APITokens).BindFunc(revokeOnRequest)
	app.OnRecordEnrich(collections.APITokens).BindFunc(hideHash)
	bindSessions(app)
	bindConnections(app)
}

// digest is a plain hash: a token is random, so it needs neither a salt nor bcrypt.
func digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// refuseWrite stops superusers, to whom API rules do not apply.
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
		if err := recordEvent(txApp, "revoked", e.Auth, e.Record); err != nil {
			return err
		}
		return e.Next()
	})
}

// RevokeAll deletes every API token of user. A nil actor is the server.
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
	if err := recordEvent(txApp, "revoked", actor, token); err != nil {
		return err
	}
	return txApp.Delete(token)
}

// recordEvent writes the event, which the token's holder and admins may read.
func recordEvent(txApp core.App, verb string, actor, token *core.Record) error {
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
