package fleetfile

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"talos-manager/collections/intent"
)

const schemaPath, manualPath = "../../../../../docs/fleet.schema.json", "../../../../../docs/fleet.md"

func schemaCheck(t *testing.T) func(text string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	require.NoError(t, err)

	return func(text string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))

		return schema.Validate(value)
	}
}

func TestSchemaManualAndSampleHaveTheKeysOfTheTypes(t *testing.T) {
	t.Parallel()
	type definition struct {
		Properties           map[string]any
		AdditionalProperties *bool
		Definitions          map[string]definition
	}
	var schema definition
	require.NoError(t, json.Unmarshal([]byte(contents(t, schemaPath)), &schema))
	delete(schema.Properties, "$schema")
	schema.Definitions["file"] = definition{Properties: schema.Properties, AdditionalProperties: schema.AdditionalProperties}
	manual, sample := contents(t, manualPath), written(t, mustRead(t, contents(t, "testdata/fleet.yaml")))

	for name, entry := range map[string]any{
		"file": File{}, "team": Team{}, "network": Network{}, "share": Share{}, "cluster": Cluster{},
		"gate": intent.Gate{}, "patch": Patch{}, "machine": Ref{}, "member": Member{},
	} {
		var keys []string
		for _, field := range fieldsOf(reflect.TypeOf(entry)) {
			keys = append(keys, keyOf(field))
			assert.Contains(t, manual, "`"+keyOf(field)+"`")
			assert.Regexp(t, `(?m)^[ -]*`+keyOf(field)+":", sample)
		}
		assert.ElementsMatch(t, keys, slices.Collect(maps.Keys(schema.Definitions[name].Properties)), name)
		assert.Equal(t, new(false), schema.Definitions[name].AdditionalProperties, name)
	}
}

func TestSchemaAndReaderAcceptTheExamples(t *testing.T) {
	t.Parallel()
	validate := schemaCheck(t)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(contents(t, manualPath))[1]

	for _, text := range []string{example, contents(t, "testdata/fleet.yaml")} {
		assert.NoError(t, validate(text))
		assert.NoError(t, validate(written(t, mustRead(t, text))))
	}
}

func TestSchemaAndReaderAcceptEachNameOfADisk(t *testing.T) {
	t.Parallel()
	validate := schemaCheck(t)
	for _, disk := range []string{"/dev/sda", "/dev/disk/by-path/pci-0000:00:02.0", "S3RIAL", `disk.transport == "nvme"`} {
		text := "clusters: [{name: a, members: [{serial: s, role: worker, install_disk: '" + disk + "'}]}]"
		assert.Equal(t, disk, mustRead(t, text).Clusters[0].Members[0].InstallDisk)
		assert.NoError(t, validate(text), disk)
	}
}

func TestSchemaAndReaderRefuseTheSameShapes(t *testing.T) {
	t.Parallel()
	validate := schemaCheck(t)
	for _, cluster := range []string{
		"talosconfig: a",
		"talos_version: latest",
		"protected: 3",
		"operators: [a@b, a@b]",
		"shares: [{user: a@b, team: t, level: viewer}]",
		"shares: [{team: t, level: owner}]",
		"gates: [{name: g}]",
		"patches: [{name: p}]",
		"patches: [{name: p, body: '#', machine: {}}]",
		"patches: [{name: p, body: '#', role: worker, machine: m}]",
		"members: [{role: worker}]",
		"members: [{serial: s, dead: false}]",
		"members: [{serial: s, role: worker, install_disk: sda}]",
		"members: [{serial: s, role: worker, set_hostname: W_1}]",
		"members: [{serial: s, role: worker, schematic: abc}]",
	} {
		text := "clusters: [{name: a, " + cluster + "}]"
		_, err := read(text)
		assert.Error(t, err, cluster)
		assert.Error(t, validate(text), cluster)
	}
}
