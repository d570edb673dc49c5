package access

import "github.com/pocketbase/pocketbase/core"

// importedKey marks a machine that an import saves.
const importedKey = "@imported"

// Imported makes the coming save of a machine the caller's, as if they had sent it by hand. The import
// vouches that a new machine's address is free: asking for each row would read the whole network each time.
func Imported(request *core.RequestInfo, machine *core.Record) {
	machine.SetRaw(requestKey, request)
	machine.SetRaw(importedKey, true)
	machine.Hide(requestKey, importedKey)
}
