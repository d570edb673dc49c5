package access

import (
	"fmt"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

const lastAdmin = "This is the last admin: make someone else an admin first."

// Admins returns the admins who are not disabled.
func Admins(app core.App) ([]*core.Record, error) {
	return app.FindAllRecords(collections.Users, dbx.HashExp{collections.FieldRole: collections.RoleAdmin, collections.FieldDisabled: false})
}

func prepareUser(txApp core.App, user *core.Record) error {
	trim(user, collections.FieldName, core.FieldNameEmail)
	if user.GetString(collections.FieldRole) == "" {
		user.Set(collections.FieldRole, collections.RoleViewer)
	}
	user.SetEmailVisibility(true) // the share dialog tells users of the same name apart by it
	if err := checkAccountType(user); err != nil {
		return err
	}
	if err := checkEmailIsFree(txApp, user); err != nil {
		return err
	}
	if user.IsNew() {
		// An admin vouches for the address. Single sign-on would erase an unverified user's password.
		user.SetVerified(true)
		return nil
	}
	return checkNotLastAdmin(txApp, user)
}

// checkAccountType checks the different requirements of people and service accounts.
func checkAccountType(user *core.Record) error {
	service := collections.IsService(user)
	switch {
	case !user.IsNew() && savehook.Changed(user, collections.FieldService):
		return apierr.Invalid(collections.FieldService, "A person cannot become a service account, nor a service account a person.")
	case service && collections.IsAdmin(user):
		return apierr.Invalid(collections.FieldRole, "A service account cannot be an admin.")
	case service && user.GetString(collections.FieldName) == "":
		return apierr.Invalid(collections.FieldName, "A service account needs a name.")
	case !service && user.Email() == "":
		return apierr.Invalid(core.FieldNameEmail, "A person needs an email address to sign in with.")
	default:
		return nil
	}
}

func checkNotLastAdmin(txApp core.App, user *core.Record) error {
	field := collections.FieldRole
	if collections.IsAdmin(user) {
		if !collections.IsDisabled(user) {
			return nil
		}
		field = collections.FieldDisabled
	}
	last, err := isLastAdmin(txApp, user)
	if last {
		return apierr.Invalid(field, lastAdmin)
	}
	return err
}

func isLastAdmin(txApp core.App, user *core.Record) (bool, error) {
	admins, err := Admins(txApp)
	return len(admins) == 1 && admins[0].Id == user.Id, err
}

func guardUserDeletion(txApp core.App, user *core.Record) error {
	last, err := isLastAdmin(txApp, user)
	if err != nil {
		return err
	}
	if last {
		return apierr.Refusal(lastAdmin)
	}

	var owned []string
	for _, collection := range []string{collections.Networks, collections.Clusters, collections.Teams} {
		count, err := txApp.CountRecords(collection, dbx.HashExp{collections.FieldOwner: user.Id})
		if err != nil {
			return err
		}
		if count > 0 {
			owned = append(owned, countWithNoun(count, collection))
		}
	}
	if len(owned) > 0 {
		return apierr.Refusal("This user still owns %s: transfer or delete what they own first.", strings.Join(owned, ", "))
	}
	return nil
}

// countWithNoun returns "1 network" or "2 networks".
func countWithNoun(count int64, collection string) string {
	if count == 1 {
		collection = strings.TrimSuffix(collection, "s")
	}
	return fmt.Sprintf("%d %s", count, collection)
}
