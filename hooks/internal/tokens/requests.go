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
	// usageInterval is how often last_used is written at most.
	usageInterval = time.Minute
	// usageTimeout keeps a read from waiting for a long transaction, such as an import's, only to write last_used.
	usageTimeout = 2 * time.Second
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

func presentedToken(e *core.RequestEvent) string {
	header := e.Request.Header.Get("Authorization")
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return header
}

// loadToken authenticates API tokens and drops ended sessions. It runs after PocketBase has read
// the session, and before the rate limits.
func loadToken() *hook.Handler[*core.RequestEvent] {
	return &hook.Handler[*core.RequestEvent]{
		Priority: apis.DefaultLoadAuthTokenMiddlewarePriority + 1,
		Func: func(e *core.RequestEvent) error {
			// Single sign-on links an identity to whoever is signed in, so its routes ignore API tokens.
			if secret := presentedToken(e); strings.HasPrefix(secret, tokenMarker) && !signInPaths.MatchString(e.Request.URL.Path) {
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

// rejectBadToken runs after the rate limits, so that they count bad tokens too.
func rejectBadToken() *hook.Handler[*core.RequestEvent] {
	return &hook.Handler[*core.RequestEvent]{
		Priority: apis.DefaultRateLimitMiddlewarePriority + 5,
		Func: func(e *core.RequestEvent) error {
			path := e.Request.URL.Path
			if e.Auth == nil && presentedToken(e) != "" && strings.HasPrefix(path, "/api/") && !signInPaths.MatchString(path) {
				e.Response.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
				return e.UnauthorizedError("The token is wrong, expired or revoked.", nil)
			}
			return e.Next()
		},
	}
}

// authenticate signs the request in if the token is valid, and otherwise leaves it a guest's.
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
	if err := updateLastUsed(e.App, token); err != nil {
		e.App.Logger().Warn("Could not record the use of an API token", "id", token.Id, "error", err)
	}
	return nil
}

// updateLastUsed writes with SQL, so that using a token does not count as an edit. It then
// triggers the hook that sends the change to open pages.
func updateLastUsed(app core.App, token *core.Record) error {
	now, last := types.NowDateTime(), token.GetDateTime(collections.FieldLastUsed)
	if now.Sub(last).Abs() < usageInterval {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), usageTimeout)
	defer cancel()
	_, err := app.DB().Update(collections.APITokens,
		dbx.Params{collections.FieldLastUsed: now.String()},
		dbx.HashExp{collections.FieldID: token.Id, collections.FieldLastUsed: last.String()},
	).WithContext(ctx).Execute()
	if err != nil {
		return err
	}
	token.Set(collections.FieldLastUsed, now)
	event := &core.ModelEvent{App: app, Context: context.Background(), Type: core.ModelEventTypeUpdate}
	event.Model = token
	return app.OnModelAfterUpdateSuccess().Trigger(event)
}
