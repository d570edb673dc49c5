package accounts

import (
	"net/http"
	"unicode/utf8"

	validation "github.com/pocketbase/ozzo-validation/v4"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/security"

	"talos-manager/collections"
)

const (
	createRoute          = http.MethodPost + " /api/collections/{collection}/records"
	unusedPasswordLength = 40

	// PocketBase's limit and bcrypt's.
	maxPasswordLength = 71
	maxPasswordBytes  = 72
)

func bindPasswords(app core.App) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.BindFunc(prepareFirstPassword)
		return e.Next()
	})
	app.OnRecordValidate(signInCollections...).BindFunc(func(e *core.RecordEvent) error {
		if err := checkPasswordLength(e.Record.GetString(core.FieldNamePassword)); err != nil {
			return err
		}
		return e.Next()
	})
}

// checkPasswordLength explains the limits. PocketBase would only say that such a password is invalid.
func checkPasswordLength(password string) error {
	var reason string
	switch {
	case utf8.RuneCountInString(password) > maxPasswordLength:
		reason = "A password can have at most 71 characters."
	case len(password) > maxPasswordBytes:
		reason = "A password can have at most 72 bytes, and an accented letter or a symbol takes up to four. Shorten it."
	default:
		return nil
	}
	return validation.Errors{core.FieldNamePassword: validation.NewError("validation_max_text_constraint", reason)}
}

// prepareFirstPassword checks a new person's password, and gives a new service account one that
// nobody knows. PocketBase reads it from the request's body, and can fail on it, before any record hook runs.
func prepareFirstPassword(e *core.RequestEvent) error {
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
	password, _ := request.Body[core.FieldNamePassword].(string)
	if err := checkPasswordLength(password); err != nil {
		return e.BadRequestError("The password is too long.", err)
	}
	return e.Next()
}
