package history

import (
	"fmt"
	"slices"
)

// part is a piece of hardware, as an event's before and after show it.
type part struct {
	Name string `json:"name"`
	// Identity is a serial number or the like. It is empty if the part has none.
	Identity string `json:"identity"`
	Detail   string `json:"detail"`
}

// partMatchers pair the parts of two snapshots, the most reliable first. Identity comes
// before name, since the kernel may name parts differently at each boot.
var partMatchers = []func(a, b part) bool{
	func(a, b part) bool { return a == b },
	func(a, b part) bool { return a.Identity != "" && a.Identity == b.Identity },
	func(a, b part) bool { return a.Identity == "" && b.Identity == "" && a.Detail == b.Detail },
	func(a, b part) bool { return a.Name == b.Name },
}

// compareParts tells which parts of one kind were changed, replaced, removed or added.
func compareParts[T any](kind string, before, after []T, describe func(T) part) []entry {
	gone, added := partsOf(before, describe), partsOf(after, describe)

	var entries []entry
	for _, alike := range partMatchers {
		var unpaired []part
		for _, old := range gone {
			i := slices.IndexFunc(added, func(fresh part) bool { return alike(old, fresh) })
			if i < 0 {
				unpaired = append(unpaired, old)
				continue
			}
			if message := difference(kind, old, added[i]); message != "" {
				entries = append(entries, entry{message: message, before: old, after: added[i]})
			}
			added = slices.Delete(added, i, i+1)
		}
		gone = unpaired
	}
	for _, old := range gone {
		entries = append(entries, entry{message: fmt.Sprintf("%s %s is gone", kind, old.Name), before: old})
	}
	for _, fresh := range added {
		entries = append(entries, entry{message: fmt.Sprintf("%s %s is new", kind, fresh.Name), after: fresh})
	}
	return entries
}

func partsOf[T any](items []T, describe func(T) part) []part {
	parts := make([]part, len(items))
	for i, item := range items {
		parts[i] = describe(item)
	}
	return parts
}

// difference is "" for the same part, under whatever name.
func difference(kind string, old, fresh part) string {
	switch {
	case old.Identity != fresh.Identity && old.Identity != "" && fresh.Identity != "":
		return fmt.Sprintf("%s %s was replaced", kind, fresh.Name)
	case old.Detail != fresh.Detail:
		return describeChange(kind+" "+fresh.Name, old.Detail, fresh.Detail)
	default:
		return ""
	}
}
