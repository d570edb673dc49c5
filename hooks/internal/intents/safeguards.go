package intents

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/gate"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
)

const maxGates = 32

// ceilingPattern wants two digits, so that it refuses the 1.3 that the number 1.30 arrives as.
var ceilingPattern = regexp.MustCompile(`^v?1\.[1-9]\d(\.(0|[1-9]\d{0,3}))?$`)

// bindSafeguards refuses a safeguard as it is saved: otherwise it would fail in the middle of a rollout.
func bindSafeguards(app core.App) {
	app.OnRecordCreate(collections.Clusters).BindFunc(access.Before(prepareSafeguards))
	app.OnRecordUpdate(collections.Clusters).BindFunc(access.Before(prepareSafeguards))
}

// prepareSafeguards looks only at what changes, so that a stricter release never keeps a sync from saving.
func prepareSafeguards(_ core.App, cluster *core.Record) error {
	for _, safeguard := range []struct {
		field   string
		prepare func(cluster *core.Record, field string) error
	}{
		{collections.FieldGates, prepareGates},
		{collections.FieldAfterNodeHook, prepareHook},
		{collections.FieldMaxKubernetesVersion, prepareCeiling},
		{collections.FieldInstallerRegistry, prepareRegistry},
	} {
		if !access.Changed(cluster, safeguard.field) {
			continue
		}
		if err := safeguard.prepare(cluster, safeguard.field); err != nil {
			return err
		}
	}
	return nil
}

func prepareGates(cluster *core.Record, field string) error {
	var entries []json.RawMessage
	if cluster.UnmarshalJSONField(field, &entries) != nil {
		return access.Invalid(field, "The gates must be a JSON list.")
	}
	if len(entries) > maxGates {
		return access.Invalid(field, "A cluster has at most %d gates.", maxGates)
	}

	gates, names := make([]intent.Gate, len(entries)), map[string]bool{}
	for i, entry := range entries {
		var err error
		if gates[i], err = readGate(entry); err != nil {
			return access.Invalid(field, "Gate %d cannot be used: %s", i+1, err)
		}
		if names[gates[i].Name] {
			return access.Invalid(field, "Two gates are called %.60q. A rollout that waits tells them apart by name.", gates[i].Name)
		}
		names[gates[i].Name] = true
	}
	cluster.Set(field, gates)
	return nil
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
		return given, errors.New(strings.Replace(err.Error(), "json: unknown field", "a gate has no key", 1))
	}
	for _, text := range []*string{&given.Name, &given.APIVersion, &given.Resource, &given.Namespace, &given.LabelSelector} {
		*text = strings.TrimSpace(*text)
	}
	_, err = gate.Compile(given)
	return given, err
}

func prepareHook(cluster *core.Record, field string) error {
	manifest := cluster.GetString(field)
	if strings.TrimSpace(manifest) == "" {
		cluster.Set(field, "")
		return nil
	}
	if err := gate.CheckHook(manifest); err != nil {
		return access.Invalid(field, "%s", err)
	}
	return nil
}

func prepareCeiling(cluster *core.Record, field string) error {
	ceiling := strings.TrimSpace(cluster.GetString(field))
	if !blankOr(ceilingPattern, ceiling) {
		return access.Invalid(field, `The ceiling for Kubernetes must be a version in a string, such as "1.34" or "1.34.3", not %.60q.`, ceiling)
	}
	cluster.Set(field, ceiling)
	return nil
}

func prepareRegistry(cluster *core.Record, field string) error {
	registry := strings.TrimSpace(cluster.GetString(field))
	if err := checkRegistry("The installer registry", registry); err != nil {
		return access.Invalid(field, "%s.", err)
	}
	cluster.Set(field, registry)
	return nil
}
