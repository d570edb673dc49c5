package routes

import (
	"database/sql"
	"errors"
	"net/http"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
)

type (
	handler = func(*core.RequestEvent) error
	// recordHandler is given the record that the path names.
	recordHandler = func(*core.RequestEvent, *core.Record) error
)

// withVisible serves a route to those who can see its record.
func withVisible(collection string, handle recordHandler) handler {
	return func(e *core.RequestEvent) error {
		record, err := findVisible(e, e.App, collection)
		if err != nil {
			return err
		}
		return handle(e, record)
	}
}

// withEditable serves a route to those who can edit its record. Those who can only see it get a 403 with reason.
func withEditable(collection, reason string, handle recordHandler) handler {
	return withVisible(collection, func(e *core.RequestEvent, record *core.Record) error {
		if err := requireEdit(e, e.App, record, reason); err != nil {
			return err
		}
		return handle(e, record)
	})
}

// findVisible loads the record that the path names. One that the caller may not see is a 404, like a missing one.
func findVisible(e *core.RequestEvent, app core.App, collection string) (*core.Record, error) {
	record, err := app.FindRecordById(collection, e.Request.PathValue("id"))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, e.NotFoundError("", nil)
	}
	if err != nil {
		return nil, err
	}
	if err := requireRule(e, app, record, record.Collection().ViewRule, e.NotFoundError("", nil)); err != nil {
		return nil, err
	}
	return record, nil
}

// requireEdit is a 403 with that reason unless the caller may update record.
func requireEdit(e *core.RequestEvent, app core.App, record *core.Record, reason string) error {
	return requireRule(e, app, record, record.Collection().UpdateRule, e.ForbiddenError(reason, nil))
}

// requireRule returns denial unless the caller satisfies an API rule. The rule does not see the body, which is not a record.
func requireRule(e *core.RequestEvent, app core.App, record *core.Record, rule *string, denial error) error {
	allowed, err := app.CanAccessRecord(record, &core.RequestInfo{Auth: e.Auth, Context: core.RequestInfoContextDefault}, rule)
	if err != nil {
		return e.InternalServerError("", err)
	}
	if !allowed {
		return denial
	}
	return nil
}

// respond sends a record as the collection's own routes would.
func respond(e *core.RequestEvent, record *core.Record) error {
	if err := apis.EnrichRecord(e, record); err != nil {
		return err
	}
	return e.JSON(http.StatusOK, record)
}

// respondWithStored sends a record as it is now stored.
func respondWithStored(e *core.RequestEvent, collection, id string) error {
	record, err := e.App.FindRecordById(collection, id)
	if err != nil {
		return err
	}
	return respond(e, record)
}
