package accounts

import (
	"cmp"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
)

// mfaRules tell PocketBase whom to ask for a code. Single sign-on leaves the second factor to its provider.
var mfaRules = map[string]string{
	collections.Users:             `(second_factor = true && @request.context != "oauth2")`,
	core.CollectionNameSuperusers: `(@collection.users.dashboard_account ?= id && @collection.users.second_factor ?= true)`,
}

const (
	// signInSeconds is how long a right password waits for its code, and how long a code lasts.
	signInSeconds = 600
	codeLength    = 8
)

var codeMail = core.EmailTemplate{
	Subject: "Your Talos Manager code",
	Body: "<p>Your code is <strong>" + core.EmailPlaceholderOTP + "</strong></p>\n" +
		"<p>If you did not ask for it, someone else has your password or your session: change your password.</p>",
}

func asksForCodes(schema *core.Collection) bool {
	return schema.OTP.Enabled && schema.MFA.Enabled && (schema.MFA.Rule == "" || strings.Contains(schema.MFA.Rule, mfaRules[schema.Name]))
}

// enableMFA switches PocketBase's MFA on for the users who opt in. It keeps any rule that an operator has set.
func enableMFA(app core.App, collection string) error {
	schema, err := app.FindCollectionByNameOrId(collection)
	if err != nil || asksForCodes(schema) {
		return err
	}
	if !schema.OTP.Enabled {
		schema.OTP = core.OTPConfig{Enabled: true, Duration: signInSeconds, Length: codeLength, EmailTemplate: codeMail}
	}
	if !schema.MFA.Enabled {
		schema.MFA = core.MFAConfig{Enabled: true, Duration: cmp.Or(schema.MFA.Duration, signInSeconds), Rule: mfaRules[collection]}
	}
	if !asksForCodes(schema) {
		schema.MFA.Rule = "(" + schema.MFA.Rule + ") || " + mfaRules[collection]
	}
	return app.SaveNoValidate(schema) // validation refuses any change to a rule of the superusers
}

// guardMFASettings refuses collection settings that would switch off a second factor that someone has turned on.
func guardMFASettings(e *core.CollectionRequestEvent) error {
	if mfaRules[e.Collection.Name] == "" || asksForCodes(e.Collection) {
		return e.Next()
	}
	dependents := []dbx.Expression{dbx.HashExp{collections.FieldSecondFactor: true}}
	if e.Collection.Name == core.CollectionNameSuperusers {
		dependents = append(dependents, dbx.Not(dbx.HashExp{collections.FieldDashboardAccount: ""}))
	}
	count, err := e.App.CountRecords(collections.Users, dependents...)
	if err != nil {
		return err
	}
	if count > 0 {
		return apierr.Refusal("Someone's second factor depends on the OTP and MFA settings. Turn it off for them on the Users page first.")
	}
	return e.Next()
}
