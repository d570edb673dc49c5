package accounts

import (
	"database/sql"
	"errors"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

// bindDashboard makes a dashboard superuser follow the user who is linked to it. Setup links its two accounts.
func bindDashboard(app core.App) {
	app.OnRecordUpdate(collections.Users).BindFunc(followUpdate)
	app.OnRecordDelete(collections.Users).BindFunc(followRemoval)
	app.OnRecordUpdate(core.CollectionNameSuperusers).BindFunc(savehook.Before(unlinkWhenTakenOver))

	app.OnRecordAuthRequest(core.CollectionNameSuperusers).BindFunc(func(e *core.RecordAuthRequestEvent) error {
		user, err := personOf(e.App, e.Record)
		if err != nil {
			return err
		}
		if closesDashboard(user) {
			return e.ForbiddenError("This dashboard account is closed: its user is disabled, or no longer an admin.", nil)
		}
		return e.Next()
	})
}

// closesDashboard reports whether user's dashboard account may not be used. A nil user closes none.
func closesDashboard(user *core.Record) bool {
	return user != nil && (collections.IsDisabled(user) || !collections.IsAdmin(user))
}

// personOf returns the user behind an account of either collection, or nil for a superuser that follows nobody.
func personOf(app core.App, account *core.Record) (*core.Record, error) {
	if !account.IsSuperuser() {
		return account, nil
	}
	return orNil(app.FindFirstRecordByData(collections.Users, collections.FieldDashboardAccount, account.Id))
}

// dashboardAccountOf returns the superuser that follows user, or nil.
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

func followUpdate(e *core.RecordEvent) error {
	return savehook.Atomically(e, func() error {
		user := e.Record
		newPassword, newEmail := savehook.Changed(user, core.FieldNamePassword), savehook.Changed(user, core.FieldNameEmail)
		stricter := closesDashboard(user) || hasSecondFactor(user) && savehook.Changed(user, collections.FieldSecondFactor)
		if err := e.Next(); err != nil {
			return err
		}
		superuser, err := dashboardAccountOf(e.App, user)
		if superuser == nil || !newPassword && !newEmail && !stricter {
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

func followRemoval(e *core.RecordEvent) error {
	return savehook.Atomically(e, func() error {
		if err := e.Next(); err != nil {
			return err
		}
		superuser, err := dashboardAccountOf(e.App, e.Record)
		if superuser == nil {
			return err
		}
		// A hook of PocketBase's refuses to delete the last superuser, so no hook runs. A new
		// password first does the rest of their work: it ends connections, codes and sign-ins under way.
		superuser.SetRandomPassword()
		if err := e.App.Save(superuser); err != nil {
			return err
		}
		return e.App.UnsafeWithoutHooks().Delete(superuser)
	})
}

// unlinkWhenTakenOver keeps `superuser upsert` a way back in. Whoever sets the password
// of a closed account has the server's shell or another superuser, and makes it their own.
func unlinkWhenTakenOver(txApp core.App, superuser *core.Record) error {
	if superuser.GetString(core.FieldNamePassword) == "" {
		return nil
	}
	user, err := personOf(txApp, superuser)
	if !closesDashboard(user) {
		return err
	}
	user.Set(collections.FieldDashboardAccount, "")
	return txApp.Save(user)
}
