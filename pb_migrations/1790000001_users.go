package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(addRoles, removeRoles) }

func addRoles(app core.App) error {
	users, err := app.FindCollectionByNameOrId(usersID)
	if err != nil {
		return err
	}
	users.Fields.Add(
		choiceField("role", "admin", "member", "viewer"),
		&core.BoolField{Name: "disabled"},
		&core.BoolField{Name: "service"},
	)
	// Service accounts have no email; a hook demands one of people.
	if email, ok := users.Fields.GetByName(core.FieldNameEmail).(*core.EmailField); ok {
		email.Required = false
	}

	// Everyone sees who else there is, to share with them.
	setReadRule(users, only())
	users.CreateRule = only(isAdmin)
	users.UpdateRule = only(anyOf(
		allOf(isSelf, keeps("role"), anyOf(isAdmin, keeps("disabled"))),
		allOf(isAdmin, `id != @request.auth.id`),
	))
	users.DeleteRule = only(isAdmin)
	users.ManageRule = only(isAdmin)
	return app.Save(users)
}

// removeRoles leaves the collection to superusers rather than reopen sign-up.
func removeRoles(app core.App) error {
	users, err := app.FindCollectionByNameOrId(usersID)
	if err != nil {
		return err
	}
	for _, field := range []string{"role", "disabled", "service"} {
		users.Fields.RemoveByName(field)
	}
	users.CreateRule, users.UpdateRule, users.DeleteRule, users.ManageRule = nil, nil, nil, nil
	return app.Save(users)
}
