package accounts

import (
	"database/sql"
	"errors"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

// bindDashboard keeps a dashboard superuser in step with the user linked to it. Setup creates the link.
func bindDashboard(app core.App) {
	app.OnRecordUpdate(collections.Users).BindFunc(updateLinkedSuperuser)
	app.OnRecordDelete(collections.Users).BindFunc(deleteLinkedSuperuser)
	app.OnRecordUpdate(core.CollectionNameSuperusers).BindFunc(savehook.Before(unlinkWhenTakenOver))

	app.OnRecordAuthRequest(core.CollectionNameSuperusers).BindFunc(func(e *core.RecordAuthRequestEvent) error {
		user, err := userOf(e.App, e.Record)
		if err != nil {
			return err
		}
		if blocksDashboard(user) {
			return e.ForbiddenError("This dashboard account is closed: its user is disabled, or no longer an admin.", nil)
		}
		return e.Next()
	})
}

// blocksDashboard reports whether user's dashboard account may not be used. It is false for a nil user.
func blocksDashboard(user *core.Record) bool {
	return user != nil && (collections.IsDisabled(user) || !collections.IsAdmin(user))
}

// userOf returns the user behind an account of either collection, or nil for a superuser without a linked user.
func userOf(app core.App, account *core.Record) (*core.Record, error) {
	if !account.IsSuperuser() {
		return account, nil
	}
	return orNil(app.FindFirstRecordByData(collections.Users, collections.FieldDashboardAccount, account.Id))
}

// dashboardAccountOf returns the superuser linked to user, or nil.
func dashboardAccountOf(app core.App, user *core.Record) (*core.Record, error) {
	id := user.GetString(collections.FieldDashboardAccount)
	if id == "" {
		return nil, nil
	}
	return orNil(app.FindRecordById(core.CollectionNameSuperusers, id))
}

func orNil(record *core.Record, err error) (*core.Record, error) {
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return record, err
}

func updateLinkedSuperuser(e *core.RecordEvent) error {
	return savehook.Atomically(e, func() error {
		user := e.Record
		newPassword, newEmail := savehook.Changed(user, core.FieldNamePassword), savehook.Changed(user, core.FieldNameEmail)
		restricted := blocksDashboard(user) || hasSecondFactor(user) && savehook.Changed(user, collections.FieldSecondFactor)
		if err := e.Next(); err != nil {
			return err
		}
		superuser, err := dashboardAccountOf(e.App, user)
		if superuser == nil || !newPassword && !newEmail && !restricted {
			return err
		}
		if newPassword {
			superuser.SetRaw(core.FieldNamePassword, &core.PasswordFieldValue{Hash: user.GetString(core.FieldNamePassword + ":hash")})
		}
		if newEmail {
			if other, _ := e.App.FindAuthRecordByEmail(core.CollectionNameSuperusers, user.Email()); other != nil && other.Id != superuser.Id {
				return apierr.Invalid(core.FieldNameEmail, "This user's dashboard account would get the address too, but another dashboard account has it.")
			}
			superuser.SetEmail(user.Email())
		}
		superuser.RefreshTokenKey() // ends its sessions
		return e.App.Save(superuser)
	})
}

func deleteLinkedSuperuser(e *core.RecordEvent) error {
	return savehook.Atomically(e, func() error {
		if err := e.Next(); err != nil {
			return err
		}
		superuser, err := dashboardAccountOf(e.App, e.Record)
		if superuser == nil {
			return err
		}
		// PocketBase's hook refuses to delete the last superuser, so this deletes without hooks.
		// Changing the password first ends its connections, codes and pending sign-ins.
		superuser.SetRandomPassword()
		if err := e.App.Save(superuser); err != nil {
			return err
		}
		return e.App.UnsafeWithoutHooks().Delete(superuser)
	})
}

// unlinkWhenTakenOver lets `superuser upsert` reopen a closed dashboard account: setting its password
// removes the link to its user. That takes the server's shell or another superuser.
func unlinkWhenTakenOver(txApp core.App, superuser *core.Record) error {
	if superuser.GetString(core.FieldNamePassword) == "" {
		return nil
	}
	user, err := userOf(txApp, superuser)
	if !blocksDashboard(user) {
		return err
	}
	user.Set(collections.FieldDashboardAccount, "")
	return txApp.Save(user)
}
