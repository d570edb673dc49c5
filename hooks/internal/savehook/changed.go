package savehook

import (
	"encoding/json"
	"reflect"

	"github.com/pocketbase/pocketbase/core"
)

// Changed reports whether any of the fields differs from its stored value.
func Changed(record *core.Record, fields ...string) bool {
	return len(ChangedFields(record, fields...)) > 0
}

// ChangedFields returns those of the fields that differ from their stored values. The order of a
// JSON object's keys does not count, nor does the difference between null and an empty list.
func ChangedFields(record *core.Record, fields ...string) []string {
	stored := record.Original() // a copy of the whole record, so made only once
	var changed []string
	for _, field := range fields {
		if differs(record, stored, field) {
			changed = append(changed, field)
		}
	}
	return changed
}

func differs(record, stored *core.Record, field string) bool {
	if field == core.FieldNamePassword {
		return record.GetString(field) != "" || record.GetString(field+":hash") != stored.GetString(field+":hash")
	}
	value, old := record.GetRaw(field), stored.GetRaw(field)
	return !reflect.DeepEqual(value, old) && !reflect.DeepEqual(asJSON(value), asJSON(old))
}

// IsEmpty reports whether a field holds null, or an empty text, list or object.
func IsEmpty(record *core.Record, field string) bool { return asJSON(record.GetRaw(field)) == nil }

// asJSON returns a value as a client would decode it, or nil if it is empty.
func asJSON(value any) any {
	var decoded any
	if encoded, err := json.Marshal(value); err != nil || json.Unmarshal(encoded, &decoded) != nil {
		return value
	}
	switch v := reflect.ValueOf(decoded); v.Kind() {
	case reflect.Slice, reflect.Map, reflect.String:
		if v.Len() == 0 {
			return nil
		}
	default:
	}
	return decoded
}
