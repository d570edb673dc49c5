package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(linkDashboardAccounts, dropUserField("dashboard_account")) }

// linkDashboardAccounts knows the pair that setup made by its one email and one moment of creation.
// A user who is shut out by now is not linked: an upgrade must not close an account that may be in use.
func linkDashboardAccounts(app core.App) error {
	superusers, err := app.FindCollectionByNameOrId(core.CollectionNameSuperusers)
	if err != nil {
		return err
	}
	link := &core.RelationField{Name: "dashboard_account", CollectionId: superusers.Id, MaxSelect: 1, Hidden: true}
	if err := addUserField(app, link); err != nil {
		return err
	}
	_, err = app.DB().NewQuery(`
		UPDATE users SET dashboard_account = s.id FROM _superusers s
		WHERE s.email = users.email AND users.role = 'admin' AND NOT users.disabled
			AND (julianday(s.created) - julianday(users.created)) * 86400 BETWEEN 0 AND 5`).Execute()
	return err
}

func addUserField(app core.App, field core.Field) error {
	users, err := app.FindCollectionByNameOrId(usersID)
	if err != nil {
		return err
	}
	users.Fields.Add(field)
	return app.Save(users)
}

// dropUserField returns the migration that undoes addUserField.
func dropUserField(name string) func(core.App) error {
	return func(app core.App) error {
		users, err := app.FindCollectionByNameOrId(usersID)
		if err != nil {
			return err
		}
		users.Fields.RemoveByName(name)
		return app.Save(users)
	}
}
