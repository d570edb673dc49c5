package accounts

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
	"talos-manager/hooks/internal/tokens"
)

const oldPasswordKey = "oldPassword"

// signInCollections hold the accounts of the web interface and of the dashboard.
var signInCollections = []string{collections.Users, core.CollectionNameSuperusers}

func bindSignIn(app core.App) {
	// PocketBase has found no account if the address differs in case.
	app.OnRecordAuthWithPasswordRequest(signInCollections...).BindFunc(func(e *core.RecordAuthWithPasswordRequestEvent) error {
		if e.Record == nil {
			accounts, err := access.AccountsByEmail(e.App, e.Collection.Name, e.Identity)
			if err != nil {
				return err
			}
			if len(accounts) == 1 {
				e.Record = accounts[0]
			}
		}
		return e.Next()
	})
	// Every sign-in method passes this hook, as do token refresh and impersonation.
	app.OnRecordAuthRequest(collections.Users).BindFunc(func(e *core.RecordAuthRequestEvent) error {
		if err := maySignIn(e.RequestEvent, e.Record); err != nil {
			return err
		}
		return e.Next()
	})
	// Single sign-on is checked earlier too, before it creates or links an account.
	app.OnRecordAuthWithOAuth2Request(collections.Users).BindFunc(func(e *core.RecordAuthWithOAuth2RequestEvent) error {
		if err := matchProviderEmail(e); err != nil {
			return err
		}
		if err := maySignIn(e.RequestEvent, e.Record); err != nil {
			return err
		}
		return e.Next()
	})
	app.OnRecordCreateRequest(collections.Users).BindFunc(guardCredentials)
	app.OnRecordUpdateRequest(collections.Users).BindFunc(guardCredentials)
}

func matchProviderEmail(e *core.RecordAuthWithOAuth2RequestEvent) error {
	if e.Record != nil {
		return nil
	}
	users, err := access.AccountsByEmail(e.App, collections.Users, e.OAuth2User.Email)
	if len(users) > 1 {
		return e.ForbiddenError("Several accounts here have that email address, with different capitals. Ask an admin to correct them.", nil)
	}
	if len(users) == 1 {
		e.Record, e.IsNewRecord = users[0], false
	}
	return err
}

func maySignIn(e *core.RequestEvent, user *core.Record) error {
	switch {
	case tokens.Used(e):
		return e.ForbiddenError("An API token cannot be traded for a session.", nil)
	case user == nil:
		return e.ForbiddenError("No account here has that provider's verified email address. Ask an admin to add you.", nil)
	case collections.IsService(user):
		return e.ForbiddenError("A service account cannot sign in: it uses API tokens.", nil)
	case collections.IsDisabled(user):
		return e.ForbiddenError("This account is disabled. Ask an admin to enable it.", nil)
	default:
		return nil
	}
}

// guardCredentials keeps a stolen token or session from being used to set a password, which would outlive it.
func guardCredentials(e *core.RecordRequestEvent) error {
	setsPassword := savehook.Changed(e.Record, core.FieldNamePassword)
	if tokens.Used(e.RequestEvent) && !collections.IsService(e.Record) && (setsPassword || savehook.Changed(e.Record, core.FieldNameEmail)) {
		return e.ForbiddenError("An API token cannot set a person's password or email. Sign in to do that.", nil)
	}
	// PocketBase asks everyone else for the old password itself.
	if setsPassword && !e.Record.IsNew() && collections.IsAdmin(e.Auth) && e.Auth.Id == e.Record.Id {
		request, err := e.RequestInfo()
		if err != nil {
			return err
		}
		if old, _ := request.Body[oldPasswordKey].(string); !e.Record.Original().ValidatePassword(old) {
			return apierr.Invalid(oldPasswordKey, "Missing or invalid old password.")
		}
	}
	return e.Next()
}
