package tokens

import (
	"cmp"
	"database/sql"
	"errors"
	"net/http"
	"strings"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/security"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
)

type issueRequest struct {
	// ID is optional. With it a caller can find, and revoke, a token whose reply was lost.
	ID      string `json:"id" form:"id"`
	Name    string `json:"name" form:"name"`
	Expires string `json:"expires" form:"expires"`
	User    string `json:"user" form:"user"`
}

// Issue is the route that makes a token. Its response is the only place where the token ever appears.
func Issue(e *core.RequestEvent) error {
	if Used(e) {
		return e.ForbiddenError("An API token cannot make tokens. Sign in to make one.", nil)
	}
	var body issueRequest
	if err := e.BindBody(&body); err != nil {
		return e.BadRequestError(`Send {"name": "…", "expires": "YYYY-MM-DD"}.`, err)
	}

	secret := tokenMarker + security.RandomString(secretLength)
	var token *core.Record
	// In one transaction, so that a user who is being disabled cannot keep a new token.
	err := e.App.RunInTransaction(func(txApp core.App) error {
		holder, err := body.holder(txApp, e.Auth)
		if err != nil {
			return err
		}
		if token, err = body.newToken(txApp, holder, secret); err != nil {
			return err
		}
		if err := txApp.Save(token); err != nil {
			return e.BadRequestError("The token could not be made.", err)
		}
		return recordEvent(txApp, "created", e.Auth, token)
	})
	if err != nil {
		return err
	}
	e.Response.Header().Set("Cache-Control", "no-store")
	return e.JSON(http.StatusOK, map[string]any{"token": secret, "record": token})
}

// holder is the user for whom the token will act.
func (r issueRequest) holder(txApp core.App, caller *core.Record) (*core.Record, error) {
	id := cmp.Or(r.User, caller.Id)
	if id != caller.Id && !collections.IsAdmin(caller) {
		return nil, apierr.Forbidden(collections.FieldUser, "Only admins make tokens for service accounts.")
	}
	holder, err := txApp.FindRecordById(collections.Users, id)
	switch {
	case id == caller.Id && caller.IsSuperuser():
		return nil, apierr.Invalid(collections.FieldUser, "A dashboard superuser has no API tokens: name a service account as the user.")
	case errors.Is(err, sql.ErrNoRows):
		return nil, apierr.Invalid(collections.FieldUser, "There is no such user.")
	case err != nil:
		return nil, err
	case id != caller.Id && !collections.IsService(holder):
		return nil, apierr.Invalid(collections.FieldUser, "That is not a service account: people make their own tokens.")
	case collections.IsDisabled(holder):
		return nil, apierr.Invalid(collections.FieldUser, "That account is disabled: enable it first.")
	default:
		return holder, nil
	}
}

func (r issueRequest) newToken(txApp core.App, holder *core.Record, secret string) (*core.Record, error) {
	name := strings.TrimSpace(r.Name)
	expires, err := types.ParseDateTime(r.Expires)
	switch {
	case name == "":
		return nil, apierr.Invalid(collections.FieldName, "A token needs a name that says what it is for.")
	case err != nil || expires.IsZero():
		return nil, apierr.Invalid(collections.FieldExpires, "A token needs a date on which it expires, as YYYY-MM-DD or in RFC 3339.")
	case !expires.After(types.NowDateTime()):
		return nil, apierr.Invalid(collections.FieldExpires, "The date on which a token expires must lie in the future.")
	}
	schema, err := txApp.FindCachedCollectionByNameOrId(collections.APITokens)
	if err != nil {
		return nil, err
	}
	token := core.NewRecord(schema)
	token.Load(map[string]any{
		collections.FieldID:      r.ID,
		collections.FieldUser:    holder.Id,
		collections.FieldName:    name,
		collections.FieldExpires: expires,
		collections.FieldPrefix:  secret[:prefixLength],
		collections.FieldHash:    digest(secret),
	})
	return token, nil
}
