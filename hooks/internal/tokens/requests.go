package tokens

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
)

const (
	// requestKey is where a request keeps the record of its API token.
	requestKey = "talosAPIToken"
	// usageInterval spares the database a write for every request.
	usageInterval = time.Minute
)

// signInPaths are what someone needs to get a session, whatever stale token their browser still sends.
var signInPaths = regexp.MustCompile(`^/api/(talos/(info|setup)|oauth2-redirect|collections/[^/]+/` +
	`(auth-methods|auth-with-[a-z0-9]+|request-otp|(request|confirm)-password-reset))$`)

// Used reports whether a request is authenticated by an API token, and not by a session.
func Used(e *core.RequestEvent) bool { return apiToken(e) != nil }

func apiToken(e *core.RequestEvent) *core.Record {
	token, _ := e.Get(requestKey).(*core.Record)
	return token
}

func presented(e *core.RequestEvent) string {
	header := e.Request.Header.Get("Authorization")
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return header
}

// authenticator follows PocketBase's reading of sessions, and precedes the rate limits.
func authenticator() *hook.Handler[*core.RequestEvent] {
	return &hook.Handler[*core.RequestEvent]{
		Priority: apis.DefaultLoadAuthTokenMiddlewarePriority + 1,
		Func: func(e *core.RequestEvent) error {
			// Single sign-on links an identity to whoever is signed in, so there a token counts for nothing.
			if secret := presented(e); strings.HasPrefix(secret, marker) && !signInPaths.MatchString(e.Request.URL.Path) {
				if err := authenticate(e, secret); err != nil && !errors.Is(err, sql.ErrNoRows) {
					return e.InternalServerError("The API token could not be checked.", err)
				}
			}
			ended, err := hasEnded(e.App, sessionOf(e))
			if err != nil {
				return e.InternalServerError("The session could not be checked.", err)
			}
			if ended || collections.IsDisabled(e.Auth) {
				e.Auth = nil
			}
			return e.Next()
		},
	}
}

// gate follows the rate limits, so that they count bad tokens too.
func gate() *hook.Handler[*core.RequestEvent] {
	return &hook.Handler[*core.RequestEvent]{
		Priority: apis.DefaultRateLimitMiddlewarePriority + 5,
		Func: func(e *core.RequestEvent) error {
			path := e.Request.URL.Path
			if e.Auth == nil && presented(e) != "" && strings.HasPrefix(path, "/api/") && !signInPaths.MatchString(path) {
				e.Response.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
				return e.UnauthorizedError("The token is wrong, expired or revoked.", nil)
			}
			return e.Next()
		},
	}
}

// authenticate leaves the request a guest's unless the token is good.
func authenticate(e *core.RequestEvent, secret string) error {
	token, err := e.App.FindFirstRecordByData(collections.APITokens, collections.FieldHash, digest(secret))
	if err != nil || !token.GetDateTime(collections.FieldExpires).After(types.NowDateTime()) {
		return err
	}
	holder, err := e.App.FindRecordById(collections.Users, token.GetString(collections.FieldUser))
	if err != nil || collections.IsDisabled(holder) {
		return err
	}
	e.Auth = holder
	e.Set(requestKey, token)
	if err := noteUse(e.App, token); err != nil {
		e.App.Logger().Warn("Could not note the use of an API token", "id", token.Id, "error", err)
	}
	return nil
}

// noteUse writes with SQL: using a token is no edit of it. Open pages hear of it all the same.
func noteUse(app core.App, token *core.Record) error {
	now, last := types.NowDateTime(), token.GetDateTime(collections.FieldLastUsed)
	if now.Sub(last).Abs() < usageInterval {
		return nil
	}
	_, err := app.DB().Update(collections.APITokens,
		dbx.Params{collections.FieldLastUsed: now.String()},
		dbx.HashExp{collections.FieldID: token.Id, collections.FieldLastUsed: last.String()},
	).Execute()
	if err != nil {
		return err
	}
	token.Set(collections.FieldLastUsed, now)
	event := &core.ModelEvent{App: app, Context: context.Background(), Type: core.ModelEventTypeUpdate}
	event.Model = token
	return app.OnModelAfterUpdateSuccess().Trigger(event)
}
