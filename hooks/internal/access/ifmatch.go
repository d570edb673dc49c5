package access

import (
	"net/http"
	"slices"
	"strings"
	"time"

	validation "github.com/pocketbase/ozzo-validation/v4"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

// ifMatchKey is where a record carries the version that its request's If-Match names.
const ifMatchKey = "@ifMatch"

// createdClockGap is how far a new record's updated may precede its created: PocketBase reads the clock for each, updated first.
const createdClockGap = time.Second

// readIfMatch reads the header, which holds the record's updated time, bare or quoted as an entity tag.
func readIfMatch(e *core.RecordRequestEvent) error {
	values := e.Request.Header.Values("If-Match")
	header := strings.TrimSpace(strings.Join(values, ","))
	if len(values) == 0 || header == "*" {
		return e.Next()
	}
	text := strings.Trim(strings.TrimPrefix(header, "W/"), `"`)
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		return apierr.Refusal(`If-Match must be the record's updated, such as "2026-01-31 12:00:00.000Z", not %.60q.`, header)
	}
	version, err := types.ParseDateTime(at)
	if err != nil {
		return err
	}
	savehook.Attach(e.Record, ifMatchKey, version)
	return attachRequest(e)
}

// checkIfMatch returns a 412 if a save would overwrite fields that have changed since the version
// in its If-Match. The error names the fields but no values, since some are secret.
func checkIfMatch(app core.App, record *core.Record) error {
	version, given := record.GetRaw(ifMatchKey).(types.DateTime)
	if !given {
		return nil
	}
	since, err := changedAfter(app, record, version)
	if err != nil {
		return err
	}
	// With a version that the record never had, as after a restored backup, every field counts as changed.
	stored := record.Original()
	earliest := stored.GetDateTime(collections.FieldCreated).Add(-createdClockGap)
	unknown := slices.Contains(since, everyField) || version.Before(earliest) || version.After(stored.GetDateTime(collections.FieldUpdated))

	var names []string
	fieldErrors := validation.Errors{}
	for _, field := range editedFields(record) {
		if unknown || slices.Contains(since, recordedName(field)) {
			names = append(names, field)
			fieldErrors[field] = validation.NewError("validation_changed_since", "Someone else has changed "+field+" since you read it.")
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return router.NewApiError(http.StatusPreconditionFailed,
		"Nothing was saved: someone else has changed "+strings.Join(names, ", ")+" since you read this record. Read it again.", fieldErrors)
}
