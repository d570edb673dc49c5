package access

import (
	"fmt"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

const lastAdmin = "This is the last admin: make someone else an admin first."

// Admins returns the users whose role is admin.
func Admins(app core.App) ([]*core.Record, error) {
	return app.FindAllRecords(collections.Users, dbx.HashExp{collections.FieldRole: collections.RoleAdmin})
}

func prepareUser(txApp core.App, user *core.Record) error {
	if user.GetString(collections.FieldRole) == "" {
		user.Set(collections.FieldRole, collections.RoleViewer)
	}
	if user.IsNew() || collections.IsAdmin(user) {
		return nil
	}
	last, err := isLastAdmin(txApp, user)
	if last {
		return Invalid(collections.FieldRole, lastAdmin)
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
		return refusal(lastAdmin)
	}

	var owned []string
	for _, collection := range []string{collections.Networks, collections.Clusters, collections.Teams} {
		count, err := txApp.CountRecords(collection, dbx.HashExp{collections.FieldOwner: user.Id})
		if err != nil {
			return err
		}
		if count > 0 {
			owned = append(owned, counted(count, collection))
		}
	}
	if len(owned) > 0 {
		return refusal("This user still owns %s: transfer or delete what they own first.", strings.Join(owned, ", "))
	}
	return nil
}

// counted gives "1 network" or "2 networks".
func counted(count int64, collection string) string {
	if count == 1 {
		collection = strings.TrimSuffix(collection, "s")
	}
	return fmt.Sprintf("%d %s", count, collection)
}
