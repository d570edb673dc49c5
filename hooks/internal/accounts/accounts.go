// Package accounts holds the server's rules for user accounts: sign-in, passwords, the second
// factor, disabling, the dashboard account linked to the first admin, and transfer of ownership.
package accounts

import (
	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
	"talos-manager/hooks/internal/tokens"
)

// Bind attaches the package's hooks to app, after those of package access and before those of package history.
func Bind(app core.App) {
	app.OnRecordUpdate(collections.Users).BindFunc(onDisable)
	app.OnRecordDelete(collections.Users).BindFunc(savehook.Before(keepActorInEvents))
	bindPasswords(app)
	bindSignIn(app)
	bindDashboard(app)
	bindSecondFactor(app)
	bindCodes(app)
}

func onDisable(e *core.RecordEvent) error {
	return savehook.Atomically(e, func() error {
		if collections.IsDisabled(e.Record) && savehook.Changed(e.Record, collections.FieldDisabled) {
			if err := disable(e.App, e.Record); err != nil {
				return err
			}
		}
		return e.Next()
	})
}

// disable ends a user's sessions and revokes their API tokens, which also closes their
// realtime connections. Enabling the user again restores none of them.
func disable(txApp core.App, user *core.Record) error {
	var actor *core.Record
	if request := savehook.RequestOf(user); request != nil {
		actor = request.Auth
	}
	user.RefreshTokenKey() // every session is signed with it
	return tokens.RevokeAll(txApp, actor, user)
}

// keepActorInEvents copies a user's id into their events, whose actor relation the deletion will blank.
func keepActorInEvents(txApp core.App, user *core.Record) error {
	_, err := txApp.DB().Update(collections.Events,
		dbx.Params{collections.FieldRemovedActor: user.Id}, dbx.HashExp{collections.FieldActor: user.Id}).Execute()
	return err
}
