package access

import (
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	validation "github.com/pocketbase/ozzo-validation/v4"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

// EmailKey is the same for addresses that differ only in case. Lower case alone
// would also join look-alikes, such as the Kelvin sign and K.
func EmailKey(email string) string {
	email = strings.TrimSpace(email)
	return strings.ToLower(email) + " " + strings.ToUpper(email)
}

// AccountsByEmail returns the account with exactly that address, or else all whose address
// differs only in case. Older releases allowed several of those.
func AccountsByEmail(app core.App, collection, email string) ([]*core.Record, error) {
	accounts, err := sameEmail(app, collection, email)
	exact := slices.IndexFunc(accounts, func(account *core.Record) bool { return account.Email() == strings.TrimSpace(email) })
	if exact >= 0 {
		return accounts[exact : exact+1], nil
	}
	return accounts, err
}

// sameEmail compares in Go, since SQLite knows the case of ASCII letters only.
func sameEmail(app core.App, collection, email string) ([]*core.Record, error) {
	var rows []struct {
		ID    string `db:"id"`
		Email string `db:"email"`
	}
	err := app.RecordQuery(collection).Select(collections.FieldID, core.FieldNameEmail).
		AndWhere(dbx.Not(dbx.HashExp{core.FieldNameEmail: ""})).All(&rows)
	if err != nil {
		return nil, err
	}
	var ids []string
	key := EmailKey(email)
	for _, row := range rows {
		if EmailKey(row.Email) == key {
			ids = append(ids, row.ID)
		}
	}
	return app.FindRecordsByIds(collection, ids)
}

// checkEmailIsFree checks only a changed address, so that accounts which already share one can still be saved.
func checkEmailIsFree(txApp core.App, user *core.Record) error {
	if !savehook.Changed(user, core.FieldNameEmail) {
		return nil
	}
	holders, err := sameEmail(txApp, collections.Users, user.Email())
	for _, holder := range holders {
		if holder.Id != user.Id {
			const reason = "Another account has this email address. Capitals make no difference."
			return router.NewBadRequestError(reason, validation.Errors{core.FieldNameEmail: validation.NewError("validation_not_unique", reason)})
		}
	}
	return err
}

// userOfSuperuser returns the id of the user linked to a dashboard superuser, or else
// of the user with its email, or else "".
func userOfSuperuser(app core.App, superuser *core.Record) string {
	if user, err := app.FindFirstRecordByData(collections.Users, collections.FieldDashboardAccount, superuser.Id); err == nil {
		return user.Id
	}
	if users, _ := AccountsByEmail(app, collections.Users, superuser.Email()); len(users) == 1 {
		return users[0].Id
	}
	return ""
}
