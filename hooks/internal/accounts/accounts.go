// Package accounts governs users' accounts: who may sign in, what disabling
// ends, how service accounts are made, and the transfer of what someone owns.
package accounts

import (
	"net/http"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/security"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/tokens"
)

const (
	createRoute          = http.MethodPost + " /api/collections/{collection}/records"
	unusedPasswordLength = 40
)

// Bind attaches the package's hooks to app, after those of package access.
func Bind(app core.App) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.BindFunc(fillServicePassword)
		return e.Next()
	})
	app.OnRecordUpdate(collections.Users).BindFunc(noticeDisabling)
	bindSignIn(app)
}

func noticeDisabling(e *core.RecordEvent) error {
	return access.Atomically(e, func() error {
		if collections.IsDisabled(e.Record) && access.Changed(e.Record, collections.FieldDisabled) {
			if err := disable(e.App, e.Record); err != nil {
				return err
			}
		}
		return e.Next()
	})
}

// disable holds every consequence of disabling a user, in the transaction that
// does it. Enabling them again undoes none. Realtime connections end with their tokens.
func disable(txApp core.App, user *core.Record) error {
	var actor *core.Record
	if request := access.RequestOf(user); request != nil {
		actor = request.Auth
	}
	user.RefreshTokenKey() // which every session is signed with
	return tokens.RevokeAll(txApp, actor, user)
}

// fillServicePassword gives a new service account a password that nobody knows.
// PocketBase demands one in the request's body, which it reads before any record hook runs.
func fillServicePassword(e *core.RequestEvent) error {
	if e.Request.Pattern != createRoute || !collections.IsAdmin(e.Auth) {
		return e.Next()
	}
	schema, err := e.App.FindCachedCollectionByNameOrId(e.Request.PathValue("collection"))
	if err != nil || schema.Name != collections.Users {
		return e.Next()
	}
	request, err := e.RequestInfo()
	if err != nil {
		return e.BadRequestError("Failed to read the submitted data.", nil)
	}
	draft := core.NewRecord(schema)
	draft.Set(collections.FieldService, request.Body[collections.FieldService])
	if collections.IsService(draft) {
		password := security.RandomString(unusedPasswordLength)
		request.Body[core.FieldNamePassword], request.Body["passwordConfirm"] = password, password
	}
	return e.Next()
}
