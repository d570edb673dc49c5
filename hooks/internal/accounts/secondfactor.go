package accounts

import (
	"net/http"
	"strings"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/history"
	"talos-manager/hooks/internal/savehook"
	"talos-manager/hooks/internal/tokens"
)

// codeKey names the mailed code in a request's body.
const codeKey = "code"

func hasSecondFactor(user *core.Record) bool {
	return user != nil && user.GetBool(collections.FieldSecondFactor)
}

func bindSecondFactor(app core.App) {
	app.OnRecordCreateRequest(collections.Users).BindFunc(guardSecondFactor)
	app.OnRecordUpdateRequest(collections.Users).BindFunc(guardSecondFactor)
	app.OnRecordUpdate(collections.Users).BindFunc(savehook.Before(applySecondFactor))
	app.OnCollectionUpdateRequest().BindFunc(guardMFASettings)
}

// guardSecondFactor lets the collection's own routes switch it off, but not on.
func guardSecondFactor(e *core.RecordRequestEvent) error {
	on, switched := hasSecondFactor(e.Record), savehook.Changed(e.Record, collections.FieldSecondFactor)
	switch {
	case switched && on:
		return apierr.Invalid(collections.FieldSecondFactor, "People turn their second factor on themselves, on their account page, with a mailed code.")
	case switched && tokens.Used(e.RequestEvent):
		return e.ForbiddenError("An API token cannot turn a second factor off. Sign in to do that.", nil)
	case on && e.Auth.Id == e.Record.Id && access.EmailKey(e.Record.Email()) != access.EmailKey(e.Record.Original().Email()):
		return apierr.Invalid(core.FieldNameEmail, "Turn your second factor off first: a typo in the address would lock you out.")
	default:
		return e.Next()
	}
}

func applySecondFactor(txApp core.App, user *core.Record) error {
	message := "second factor turned off"
	if hasSecondFactor(user) {
		message = "second factor turned on"
		if err := enableMFA(txApp, collections.Users); err != nil {
			return err
		}
		if user.GetString(collections.FieldDashboardAccount) != "" {
			if err := enableMFA(txApp, core.CollectionNameSuperusers); err != nil {
				return err
			}
		}
	}
	if !savehook.Changed(user, collections.FieldSecondFactor) {
		return nil
	}
	return history.Record(txApp, history.Entry{Action: "user.second_factor", Message: message, Actor: history.ActorOf(txApp, user), Subject: user})
}

// SecondFactorStatus is the route that says whether people can turn a second factor on.
func SecondFactorStatus(e *core.RequestEvent) error {
	return e.JSON(http.StatusOK, map[string]bool{"available": e.App.Settings().SMTP.Enabled})
}

func mayTurnOn(e *core.RequestEvent) error {
	switch {
	case tokens.Used(e):
		return e.ForbiddenError("An API token cannot turn a second factor on. Sign in to do that.", nil)
	case e.Auth.IsSuperuser():
		return e.ForbiddenError("A dashboard account gets its second factor from the user that it is linked to.", nil)
	case !e.App.Settings().SMTP.Enabled:
		return apierr.Refusal("This server cannot send mail yet. An admin sets that up in the dashboard, under Settings.")
	default:
		return nil
	}
}

// SendTrialCode is the route that mails the caller a code, to prove that mail reaches them.
func SendTrialCode(e *core.RequestEvent) error {
	if err := mayTurnOn(e); err != nil {
		return err
	}
	if err := enableMFA(e.App, collections.Users); err != nil {
		return err
	}
	// Reload the user, so that it has the collection's new settings.
	user, err := e.App.FindRecordById(collections.Users, e.Auth.Id)
	if err != nil {
		return err
	}
	id, err := mailCode(e, user)
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, map[string]string{"otp_id": id})
}

// TurnOnSecondFactor is the route that takes the trial code. It ends the
// sessions that a password alone opened, and answers with a new one.
func TurnOnSecondFactor(e *core.RequestEvent) error {
	if err := mayTurnOn(e); err != nil {
		return err
	}
	var body struct {
		OTPID string `json:"otp_id" form:"otp_id"`
		Code  string `json:"code" form:"code"`
	}
	if err := e.BindBody(&body); err != nil {
		return e.BadRequestError(`Send {"otp_id": "…", "code": "…"}.`, nil)
	}
	otp, err := e.App.FindOTPById(body.OTPID)
	if err != nil || otp.RecordRef() != e.Auth.Id || otp.HasExpired(e.Auth.Collection().OTP.DurationTime()) ||
		!otp.ValidatePassword(strings.TrimSpace(body.Code)) {
		return apierr.Invalid(codeKey, "That code is wrong, or has expired.")
	}
	var user *core.Record
	err = e.App.RunInTransaction(func(txApp core.App) error {
		if user, err = txApp.FindRecordById(collections.Users, e.Auth.Id); err != nil {
			return err
		}
		if user.TokenKey() != e.Auth.TokenKey() {
			return e.UnauthorizedError("Your session has ended.", nil)
		}
		user.Set(collections.FieldSecondFactor, true)
		user.RefreshTokenKey() // which also deletes the code
		history.By(e.Auth, user)
		return txApp.Save(user)
	})
	if err != nil {
		return err
	}
	return apis.RecordAuthResponse(e, user, "", nil)
}
