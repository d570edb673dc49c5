package bounds

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/gate"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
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

// field is one whose text is read before it is saved.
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
		{name: collections.FieldGates, maxBytes: maxJSON, limit: "The gates are at most 1 MiB together.", read: readGates},
		{name: collections.FieldAfterNodeHook, maxBytes: maxJSON, limit: "The after-node hook is at most 100,000 bytes.", read: readHook},
	},
	// A sync that merges two machines keeps the labels of both.
	collections.Machines: {{
		name: collections.FieldLabels, maxBytes: maxJSON, limit: "A machine's labels are at most 100,000 bytes.", read: readLabels, onlyFromPeople: true,
	}},
}

func (f *field) tooLarge() error { return apierr.Invalid(f.name, "%s", f.limit) }

// changed spares access.Changed the texts that it would be slow to decode: none so large is stored as JSON.
func (f *field) changed(record *core.Record) bool {
	text := record.GetString(f.name)
	return text != record.Original().GetString(f.name) && (len(text) > maxJSON || access.Changed(record, f.name))
}

func readPatch(body string) (any, error) {
	if err := machineconfig.CheckPatch(body); err != nil {
		return nil, fmt.Errorf("%s%w", badPatch, err)
	}
	return nil, nil
}

func readHook(manifest string) (any, error) {
	if strings.TrimSpace(manifest) == "" {
		return "", nil
	}
	return nil, gate.CheckHook(manifest)
}

// readParams leaves what the params mean to their kind of intent.
func readParams(text string) (any, error) {
	// Params that came as a string were not seen as JSON in the request's body.
	if _, err := scanJSON([]byte(text), -1); err != nil {
		return nil, fmt.Errorf("The params cannot be used: %w.", err)
	}
	var params map[string]json.RawMessage
	_ = json.Unmarshal([]byte(text), &params) // the kind says what is wrong with another shape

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
			return nil, apierr.InvalidPart(collections.FieldParams, badPatch+err.Error(),
				map[string]any{"param": ownPatch, "problem": "cannot be used: " + err.Error()})
		}
	}
	// Without repeated keys, the patch that is stored is the one that was read.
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

func readGates(text string) (any, error) {
	var entries []json.RawMessage
	if json.Unmarshal([]byte(cmp.Or(text, "null")), &entries) != nil {
		return nil, errors.New("The gates must be a JSON list.")
	}
	gates := make([]intent.Gate, len(entries))
	for i, entry := range entries {
		var err error
		if gates[i], err = readGate(entry); err != nil {
			return nil, fmt.Errorf("Gate %d cannot be used: %w", i+1, err)
		}
		if err := gate.CheckList(gates[:i+1]); err != nil {
			return nil, err
		}
	}

	names := map[string]bool{}
	for i := range gates {
		if _, err := gate.Compile(gates[i]); err != nil {
			return nil, fmt.Errorf("Gate %d cannot be used: %w", i+1, err)
		}
		if names[gates[i].Name] {
			return nil, fmt.Errorf("Two gates are called %.60q. A rollout that waits tells them apart by name.", gates[i].Name)
		}
		names[gates[i].Name] = true
	}
	return gates, nil
}

// readGate refuses an unknown key: a mistyped namespace or selector would make the gate check something else.
func readGate(entry []byte) (intent.Gate, error) {
	var given intent.Gate
	decoder := json.NewDecoder(bytes.NewReader(entry))
	decoder.DisallowUnknownFields()

	err := decoder.Decode(&given)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch {
		return given, errors.New("it must be a JSON object whose values are strings")
	} else if err != nil {
		return given, fmt.Errorf("%.200s", strings.Replace(err.Error(), "json: unknown field", "a gate has no key", 1))
	}
	for _, text := range []*string{&given.Name, &given.APIVersion, &given.Resource, &given.Namespace, &given.LabelSelector} {
		*text = strings.TrimSpace(*text)
	}
	return given, nil
}
