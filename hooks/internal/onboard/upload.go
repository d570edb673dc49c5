package onboard

import (
	"cmp"
	"encoding/json"
	"io"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
)

// acceptUpload takes a talosconfig that was sent as an uploaded file or as a
// JSON object. PocketBase would read either as empty text, which means keep.
func acceptUpload(e *core.RecordRequestEvent) error {
	file, err := uploaded(e)
	if err != nil {
		// The cause is left out: it would be logged, and may quote the body.
		return apierr.Invalid(collections.FieldTalosconfig, "The talosconfig could not be read from the request.")
	}
	if file != nil {
		// The newline makes an empty upload a blank file, which is refused.
		e.Record.Set(collections.FieldTalosconfig, cmp.Or(string(file), "\n"))
	}
	return e.Next()
}

// uploaded returns nil if the talosconfig came as text, or not at all. The
// server's limit on a request's body bounds what is read.
func uploaded(e *core.RecordRequestEvent) ([]byte, error) {
	if form := e.Request.MultipartForm; form != nil && len(form.File[collections.FieldTalosconfig]) > 0 {
		file, err := form.File[collections.FieldTalosconfig][0].Open()
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return io.ReadAll(file)
	}

	body := map[string]any{}
	if err := e.BindBody(&body); err != nil {
		return nil, err
	}
	switch value := body[collections.FieldTalosconfig].(type) {
	case map[string]any, []any:
		return json.Marshal(value)
	default:
		return nil, nil
	}
}
