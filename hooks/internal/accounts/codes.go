package accounts

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/mails"
	"github.com/pocketbase/pocketbase/tools/security"

	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
)

const (
	mfaKey = "mfaId"
	// maxOpenCodes keeps someone's mailbox from being flooded.
	maxOpenCodes = 10
	// mailTimeout is needed because PocketBase's mailer has no timeout.
	mailTimeout = 15 * time.Second
)

// bindCodes makes sure that access to a mailbox is not enough to sign in. PocketBase alone would
// accept a mailed code without the password.
func bindCodes(app core.App) {
	app.OnRecordRequestOTPRequest(signInCollections...).BindFunc(mailCodeAfterPassword)
	app.OnRecordAuthWithOTPRequest(signInCollections...).BindFunc(requirePasswordFirst)

	app.OnRecordRequestPasswordResetRequest(signInCollections...).BindFunc(func(e *core.RecordRequestPasswordResetRequestEvent) error {
		if mayResetByMail(e.App, e.Record) != nil {
			return e.NoContent(http.StatusNoContent) // as for an unknown address
		}
		return e.Next()
	})
	app.OnRecordConfirmPasswordResetRequest(signInCollections...).BindFunc(func(e *core.RecordConfirmPasswordResetRequestEvent) error {
		if err := mayResetByMail(e.App, e.Record); err != nil {
			return err
		}
		return e.Next()
	})
}

// mayResetByMail refuses a reset that would give the mailbox both factors, or reopen a closed dashboard account.
func mayResetByMail(app core.App, account *core.Record) error {
	user, err := userOf(app, account)
	if hasSecondFactor(user) || account.IsSuperuser() && blocksDashboard(user) {
		return apierr.Refusal("This account's password cannot be reset by mail. Ask an admin to set it.")
	}
	return err
}

// pendingSignIns are the account's sign-ins that have passed their first step, and wait for a code.
func pendingSignIns(app core.App, account *core.Record) ([]*core.MFA, error) {
	all, err := app.FindAllMFAsByRecord(account)
	return slices.DeleteFunc(all, func(mfa *core.MFA) bool {
		return mfa.Method() == core.MFAMethodOTP || mfa.HasExpired(account.Collection().MFA.DurationTime())
	}), err
}

// mailCodeAfterPassword mails a code only to someone who has just given the right password.
// Anyone else gets PocketBase's answer for an unknown address.
func mailCodeAfterPassword(e *core.RecordCreateOTPRequestEvent) error {
	var body struct {
		Email string `json:"email" form:"email"`
	}
	if err := e.BindBody(&body); err != nil {
		return err
	}
	accounts, err := access.AccountsByEmail(e.App, e.Collection.Name, body.Email)
	if err != nil {
		return err
	}
	var waiting []*core.MFA
	if len(accounts) == 1 {
		if waiting, err = pendingSignIns(e.App, accounts[0]); err != nil {
			return err
		}
	}
	if len(waiting) == 0 {
		e.Record = nil
		return e.Next()
	}
	id, err := mailCode(e.RequestEvent, accounts[0])
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, map[string]string{"otpId": id})
}

func requirePasswordFirst(e *core.RecordAuthWithOTPRequestEvent) error {
	request, err := e.RequestInfo()
	if err != nil {
		return err
	}
	waiting, err := pendingSignIns(e.App, e.Record)
	if err != nil {
		return err
	}
	id := request.Query[mfaKey] // PocketBase prefers it to the body's
	if id == "" {
		id, _ = request.Body[mfaKey].(string)
	}
	if !slices.ContainsFunc(waiting, func(mfa *core.MFA) bool { return mfa.Id == id }) {
		return apierr.Invalid(mfaKey, "A code alone is not enough to sign in. Start again with your password.")
	}
	return e.Next()
}

// mailCode returns the id of a new code once the mail server has accepted it.
// PocketBase's own route mails in the background, and tells nobody of a failure.
func mailCode(e *core.RequestEvent, account *core.Record) (string, error) {
	settings := account.Collection().OTP
	open, err := e.App.FindAllOTPsByRecord(account)
	if err != nil {
		return "", err
	}
	open = slices.DeleteFunc(open, func(otp *core.OTP) bool { return otp.HasExpired(settings.DurationTime()) })
	if len(open) >= maxOpenCodes {
		return "", e.TooManyRequestsError("Too many codes were mailed. Wait a few minutes and try again.", nil)
	}

	code := security.RandomStringWithAlphabet(settings.Length, "0123456789")
	otp := core.NewOTP(e.App)
	otp.SetCollectionRef(account.Collection().Id)
	otp.SetRecordRef(account.Id)
	otp.SetPassword(code)
	if err := e.App.Save(otp); err != nil {
		return "", err
	}

	app, sent := e.App, make(chan error, 1)
	go func() { sent <- mails.SendRecordOTP(app, account, otp.Id, code) }()
	select {
	case err = <-sent:
	case <-time.After(mailTimeout):
		err = errors.New("the mail server did not answer in time")
	}
	if err != nil {
		return "", e.Error(http.StatusBadGateway, "The code could not be mailed. Ask an admin to check the mail settings.",
			errors.Join(err, app.Delete(otp)))
	}
	return otp.Id, nil
}
