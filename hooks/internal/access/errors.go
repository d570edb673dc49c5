package access

import (
	"fmt"

	validation "github.com/pocketbase/ozzo-validation/v4"
	"github.com/pocketbase/pocketbase/tools/router"
)

// Invalid is a 400 that blames one field. The reason is the response's message
// too, for clients that show nothing else.
func Invalid(field, format string, args ...any) error {
	reason := fmt.Sprintf(format, args...)
	return router.NewBadRequestError(reason, blame(field, "validation_invalid_value", reason))
}

// Forbidden is a 403 about a field that someone else could have written.
func Forbidden(field, reason string) error {
	return router.NewForbiddenError(reason, blame(field, "validation_not_permitted", reason))
}

// Refusal is a 400 about a record as a whole.
func Refusal(format string, args ...any) error {
	return router.NewBadRequestError(fmt.Sprintf(format, args...), nil)
}

func blame(field, code, reason string) validation.Errors {
	return validation.Errors{field: validation.NewError(code, reason)}
}
