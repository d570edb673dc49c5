package bounds

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/safeguards"
	"talos-manager/hooks/internal/savehook"
	"talos-manager/talosx/machineconfig"
)

const (
	// maxJSON is the most that PocketBase stores in a JSON field.
	maxJSON = 1 << 20
	// maxParams leaves out the patch of add_node, which has a patch's limits.
	maxParams = 256 << 10
	ownPatch  = "patch"

	badPatch = "The patch cannot be used: "
)

// field is a record's field whose text is parsed and checked before it is saved.
type field struct {
	name string
	// maxBytes is the longest text that read is given, and limit says what is allowed.
	maxBytes int
	limit    string
	// read may return a value to store in place of the text. Its error is shown at the field.
	read func(text string) (any, error)
	// onlyFromPeople exempts what jobs save.
	onlyFromPeople bool
}

var (
	patchLimit  = fmt.Sprintf("A patch is at most %d MiB.", machineconfig.MaxPatch>>20)
	paramsLimit = fmt.Sprintf("The params are at most %d KiB, besides a patch of %d MiB.", maxParams>>10, machineconfig.MaxPatch>>20)
)

var bounded = map[string][]*field{
	collections.Patches: {{name: collections.FieldBody, maxBytes: machineconfig.MaxPatch, limit: patchLimit, read: readPatch}},
	collections.Intents: {{name: collections.FieldParams, maxBytes: maxField, limit: paramsLimit, read: readParams}},
	collections.Clusters: {
		{name: collections.FieldGates, maxBytes: maxJSON, limit: "The gates are at most 1 MiB together.", read: safeguards.ReadGates},
		{name: collections.FieldAfterNodeHook, maxBytes: maxJSON, limit: "The after-node hook is at most 100,000 bytes.", read: safeguards.ReadHook},
	},
	// A sync that merges two machines keeps the labels of both.
	collections.Machines: {{
		name: collections.FieldLabels, maxBytes: maxJSON, limit: "A machine's labels are at most 100,000 bytes.", read: readLabels, onlyFromPeople: true,
	}},
}

func (f *field) tooLarge() error { return apierr.Invalid(f.name, "%s", f.limit) }

// changed does not ask savehook.Changed about a text over maxJSON, which would be slow to decode and cannot be the stored one.
func (f *field) changed(record *core.Record) bool {
	text := record.GetString(f.name)
	return text != record.Original().GetString(f.name) && (len(text) > maxJSON || savehook.Changed(record, f.name))
}

func readPatch(body string) (any, error) {
	if err := machineconfig.CheckPatch(body); err != nil {
		return nil, fmt.Errorf("%s%w", badPatch, err)
	}
	return nil, nil
}

// readParams checks the size of params, and their patch. The table of kinds validates the rest.
func readParams(text string) (any, error) {
	// Params that came as a string were not seen as JSON in the request's body.
	if _, err := scanJSON([]byte(text), -1); err != nil {
		return nil, fmt.Errorf("The params cannot be used: %w.", err)
	}
	var params map[string]json.RawMessage
	_ = json.Unmarshal([]byte(text), &params) // the package intents refuses any other shape

	size, patches := len(text), []string{}
	for name, encoded := range params {
		var body string
		if strings.EqualFold(name, ownPatch) && json.Unmarshal(encoded, &body) == nil {
			size, patches = size-len(encoded), append(patches, body)
		}
	}
	switch {
	case size > maxParams:
		return nil, errors.New(paramsLimit)
	case len(patches) == 0:
		return nil, nil
	case len(patches) > 1:
		return nil, errors.New("The params have more than one patch.")
	case strings.TrimSpace(patches[0]) != "":
		if err := machineconfig.CheckPatch(patches[0]); err != nil {
			problem := "cannot be used: " + err.Error()
			return nil, apierr.InvalidPart(collections.FieldParams, badPatch+err.Error(),
				map[string]any{"param": ownPatch, "problem": problem, "sentence": "this " + problem})
		}
	}
	// Storing the decoded map drops repeated keys, so the stored patch is the one that was checked.
	return params, nil
}

func readLabels(text string) (any, error) {
	var given map[string]json.RawMessage
	switch {
	case text == `""` || text == "[]":
	case json.Unmarshal([]byte(cmp.Or(text, "null")), &given) != nil:
		return nil, errors.New(`Labels are an object of strings, such as {"rack": "a1"}.`)
	}
	labels := make(map[string]string, len(given))
	for name, encoded := range given {
		var value *string
		if json.Unmarshal(encoded, &value) != nil || value == nil {
			return nil, fmt.Errorf("The value of the label %.60q must be a string.", name)
		}
		labels[name] = *value
	}
	return labels, access.CheckLabels(labels)
}
