package safeguards

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"talos-manager/collections/gate"
	"talos-manager/collections/intent"
)

// ReadGates compiles a cluster's gates, and returns them as they are to be stored.
func ReadGates(text string) (any, error) {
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
	if err := intent.DecodeStrict(entry, &given, "key"); err != nil {
		return given, err
	}
	for _, text := range []*string{&given.Name, &given.APIVersion, &given.Resource, &given.Namespace, &given.LabelSelector} {
		*text = strings.TrimSpace(*text)
	}
	return given, nil
}

// ReadHook checks an after-node hook. It returns a value to store only for a blank one.
func ReadHook(manifest string) (any, error) {
	if strings.TrimSpace(manifest) == "" {
		return "", nil
	}
	return nil, gate.CheckHook(manifest)
}
