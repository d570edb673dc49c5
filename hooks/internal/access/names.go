package access

import (
	"fmt"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

func trim(record *core.Record, fields ...string) {
	for _, field := range fields {
		record.Set(field, strings.TrimSpace(record.GetString(field)))
	}
}

// otherThan leaves a record's own row out of a query.
func otherThan(record *core.Record) dbx.Expression {
	return dbx.Not(dbx.HashExp{collections.FieldID: record.Original().Id})
}

// checkNameIsFree compares in Go, since SQLite ignores the case of ASCII letters only.
func checkNameIsFree(txApp core.App, resource *core.Record) error {
	if !savehook.Changed(resource, collections.FieldName) {
		return nil
	}
	collection := resource.Collection().Name
	var taken []string
	err := txApp.DB().Select(collections.FieldName).From(collection).Where(otherThan(resource)).Column(&taken)
	if err != nil {
		return err
	}
	name := resource.GetString(collections.FieldName)
	for _, other := range taken {
		if strings.EqualFold(other, name) {
			return apierr.Invalid(collections.FieldName, "A %s named %q already exists (names are unique, ignoring case).", shareFields[collection], name)
		}
	}
	return nil
}

// Describe names, for an error message, the network or cluster that conflicts with
// record, unless the person who is saving may not see it.
func Describe(conflicting, record *core.Record) string {
	kind := shareFields[conflicting.Collection().Name]
	if request := savehook.RequestOf(record); request != nil && !collections.CanView(request.Auth, conflicting) {
		return "a " + kind + " that is not shared with you"
	}
	return fmt.Sprintf("the %s %q", kind, conflicting.GetString(collections.FieldName))
}
