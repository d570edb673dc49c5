package collections

import (
	"fmt"

	"github.com/pocketbase/pocketbase/core"
)

// proxy is a pointer to one of this package's typed records.
type proxy[T any] interface {
	*T
	core.RecordProxy
}

func wrap[T any, P proxy[T]](record *core.Record) P {
	typed := P(new(T))
	typed.SetProxyRecord(record)

	return typed
}

// find wraps sql.ErrNoRows when there is no such record.
func find[T any, P proxy[T]](app core.App, collection, id string) (P, error) {
	record, err := app.FindRecordById(collection, id)
	if err != nil {
		return nil, fmt.Errorf("find %q in %s: %w", id, collection, err)
	}

	return wrap[T, P](record), nil
}

func blank[T any, P proxy[T]](app core.App, collection string) (P, error) {
	schema, err := app.FindCachedCollectionByNameOrId(collection)
	if err != nil {
		return nil, fmt.Errorf("find collection %s: %w", collection, err)
	}

	return wrap[T, P](core.NewRecord(schema)), nil
}

// jsonField reads a JSON field. An empty one, or one of another shape, gives the zero value.
func jsonField[T any](record *core.Record, field string) T {
	var value T
	if err := record.UnmarshalJSONField(field, &value); err != nil {
		var zero T

		return zero
	}

	return value
}

// orEmpty makes a nil list show as [] rather than null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}

	return list
}
