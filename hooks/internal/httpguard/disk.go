package httpguard

import (
	"errors"
	"net/http"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
)

// ExplainDiskFailures answers 507 where PocketBase would blame the request with a bare 400.
func ExplainDiskFailures(app core.App) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.BindFunc(func(e *core.RequestEvent) error {
			err := e.Next()
			if cause := causeOf(err); collections.IsDiskFailure(cause) {
				return e.Error(http.StatusInsufficientStorage, "The server's disk is full or failing. Free some space there, and try again.", cause)
			}
			return err
		})
		return e.Next()
	})
}

// causeOf looks inside API errors, which do not unwrap.
func causeOf(err error) error {
	if response, ok := errors.AsType[*router.ApiError](err); ok && !collections.IsDiskFailure(err) {
		cause, _ := response.RawData().(error)
		return causeOf(cause)
	}
	return err
}
