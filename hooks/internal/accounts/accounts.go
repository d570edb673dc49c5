// Package accounts governs users' accounts: who may sign in and how, what disabling
// ends, the dashboard account that follows the first admin, how service accounts
// are made, and the transfer of what someone owns.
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
	app.OnRecordUpdate(collections.Users).BindFunc(noticeDisabling)
	app.OnRecordDelete(collections.Users).BindFunc(savehook.Before(keepActor))
	bindPasswords(app)
	bindSignIn(app)
	bindDashboard(app)
	bindSecondFactor(app)
	bindCodes(app)
}

func noticeDisabling(e *core.RecordEvent) error {
	return savehook.Atomically(e, func() error {
		if collections.IsDisabled(e.Record) && savehook.Changed(e.Record, collections.FieldDisabled) {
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
	if request := savehook.RequestOf(user); request != nil {
		actor = request.Auth
	}
	user.RefreshTokenKey() // which every session is signed with
	return tokens.RevokeAll(txApp, actor, user)
}

// keepActor lets a removed user's events still be found: their relation is about to be blanked.
func keepActor(txApp core.App, user *core.Record) error {
	_, err := txApp.DB().Update(collections.Events,
		dbx.Params{collections.FieldRemovedActor: user.Id}, dbx.HashExp{collections.FieldActor: user.Id}).Execute()
	return err
}
