// Package apierr builds the HTTP errors with which the server refuses a request.
package apierr

import (
	"fmt"

	validation "github.com/pocketbase/ozzo-validation/v4"
	"github.com/pocketbase/pocketbase/tools/router"
)

const codeInvalid = "validation_invalid_value"

// Invalid is a 400 about one field. The reason is the response's message
// too, for clients that show nothing else.
func Invalid(field, format string, args ...any) error {
	reason := fmt.Sprintf(format, args...)
	return router.NewBadRequestError(reason, fieldError(field, codeInvalid, reason))
}

// Forbidden is a 403 about a field that the caller may not write.
func Forbidden(field, reason string) error {
	return router.NewForbiddenError(reason, fieldError(field, "validation_not_permitted", reason))
}

// Refusal is a 400 about a record as a whole.
func Refusal(format string, args ...any) error {
	return router.NewBadRequestError(fmt.Sprintf(format, args...), nil)
}

func fieldError(field, code, reason string) validation.Errors {
	return validation.Errors{field: validation.NewError(code, reason)}
}

// InvalidPart is Invalid for a field with parts of its own. The details reach the client as the
// error's params, so that a form can show it at the right control.
func InvalidPart(field, reason string, details map[string]any) error {
	return router.NewBadRequestError(reason, validation.Errors{field: partError{reason, details}})
}

// partError replaces the validation package's error, which treats the reason as a template when it has params.
type partError struct {
	reason  string
	details map[string]any
}

func (e partError) Code() string           { return codeInvalid }
func (e partError) Error() string          { return e.reason }
func (e partError) Params() map[string]any { return e.details }
