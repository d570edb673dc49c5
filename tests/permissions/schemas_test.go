package permissions_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/kubex"
	"talos-manager/talosx"
	"talos-manager/tests/internal/harness"
)

// The frontend's types are generated from the schemas in openapi.yaml. These tests hold the schemas to the server.

// recordSchemas names the schema of each collection's records.
var recordSchemas = map[string]string{
	"users": "User", "teams": "Team", "api_tokens": "ApiToken", "shares": "Share", "networks": "Network", "clusters": "Cluster",
	"machines": "Machine", "snapshots": "Snapshot", "runs": "Run", "events": "Event", "intents": "Intent", "patches": "Patch",
	"webhooks": "Webhook", "webhook_deliveries": "WebhookDelivery",
}

// encodedFrom gives the Go types behind some schemas, since a sample reply would not show all their fields.
var encodedFrom = map[string]any{
	"Hardware": talosx.Hardware{}, "MachineStatus": talosx.Status{}, "Disks": talosx.Disks{}, "Links": talosx.Network{},
	"Services": talosx.Services{}, "Extensions": talosx.Extensions{}, "Etcd": talosx.Etcd{}, "KubernetesNode": kubex.Node{},
	"Finding": collections.Finding{}, "Briefing": intent.Briefing{}, "Upgrades": intent.Upgrades{},
}

// confirmed holds the location of each property that the server is known to have.
var confirmed sync.Map

func TestOpenAPIDescribesExactlyTheFieldsOfRecordsAndReplies(t *testing.T) {
	t.Parallel()

	description := described(t)
	for name, value := range encodedFrom {
		checkType(t, description.schemas[name], reflect.TypeOf(value))
	}

	w := newWorld(t, "admin")
	for _, r := range routes {
		r.check(t, w, w.owner)
	}
	w.checkUncommonReplies(t)
	for _, collection := range w.load().collections {
		if !collection.System {
			require.Contains(t, recordSchemas, collection.Name)
			w.checkRecords(t, collection, description.schemas[recordSchemas[collection.Name]])
		}
	}

	// Only a cluster from which a node was just removed has this.
	confirmed.Store(description.schemas["Member"].Properties["departed"].Location, true)

	visited := map[*jsonschema.Schema]bool{}
	for _, name := range append(slices.Collect(maps.Values(recordSchemas)), "Error") {
		checkConfirmed(t, description.schemas[name], visited)
	}
	for _, o := range description.operations {
		// The world is set up already, and has no mail server.
		if !slices.Contains([]string{"completeSetup", "mailTrialCode", "turnOnSecondFactor"}, o.ID) {
			checkConfirmed(t, o.reply, visited)
		}
	}
}

func TestOpenAPIDescribesEveryKindOfIntentAndItsParams(t *testing.T) {
	t.Parallel()

	params := described(t).schemas["IntentParams"]
	var names []string
	for _, kind := range intent.Kinds() {
		names = append(names, string(kind))
		require.Contains(t, params.Properties, string(kind), "IntentParams")
		checkType(t, params.Properties[string(kind)], reflect.TypeOf(kind.NewParams()))
	}
	assert.ElementsMatch(t, names, enumOf(described(t).schemas["IntentKind"]), "IntentKind")
	assert.ElementsMatch(t, names, slices.Collect(maps.Keys(params.Properties)), "IntentParams")
	assert.ElementsMatch(t, names, params.Required, "what IntentParams requires")
}

func TestOpenAPIListsEveryCodeOfAnIntent(t *testing.T) {
	t.Parallel()

	for schema, goType := range map[string]string{"IntentState": "State", "NoticeCode": "Code", "WaitingCode": "Wait"} {
		assert.ElementsMatch(t, constantsOf(t, "../../collections/intent", goType), enumOf(described(t).schemas[schema]), schema)
	}
}

// checkRecords validates all of a collection's records, with the relations that their schema can expand.
func (w *world) checkRecords(t *testing.T, collection *core.Collection, schema *jsonschema.Schema) {
	t.Helper()

	for _, field := range collection.Fields {
		if choice, ok := field.(*core.SelectField); ok {
			assert.ElementsMatch(t, choice.Values, enumOf(schema.Properties[choice.Name]), "%s.%s", collection.Name, choice.Name)
		}
	}

	query := url.Values{"perPage": {"1000"}}
	if expand := schema.Properties["expand"]; expand != nil {
		for name, property := range expand.Properties {
			relation, ok := collection.Fields.GetByName(name).(*core.RelationField)
			require.True(t, ok, "%s has no relation %s", collection.Name, name)
			assert.Equal(t, relation.IsMultiple(), property.Items2020 != nil, "whether %s.%s is a list", collection.Name, name)
			confirmed.Store(property.Location, true)
		}
		query.Set("expand", strings.Join(slices.Collect(maps.Keys(expand.Properties)), ","))
	}
	w.checkList(t, collection.Name, query)
}

func (w *world) checkList(t *testing.T, collection string, query url.Values) {
	t.Helper()

	var page struct{ Items []json.RawMessage }
	w.Admin.Do(http.MethodGet, harness.Records(collection)+"?"+query.Encode(), nil).Into(&page)
	require.NotEmpty(t, page.Items, collection)
	for _, record := range page.Items {
		checkReply(t, described(t).schemas[recordSchemas[collection]], record)
	}
}

// checkUncommonReplies makes the server send the optional fields that no row of routes gets.
func (w *world) checkUncommonReplies(t *testing.T) {
	t.Helper()

	// What the world seeds lacks the values that a real save gives it.
	_, err := w.App.DB().NewQuery(`UPDATE machines SET lifecycle = 'unknown' WHERE lifecycle = '';
		UPDATE machines SET status = 'unassigned' WHERE status = ''; UPDATE snapshots SET sections = '{}' WHERE sections IS NULL`).Execute()
	require.NoError(t, err)

	w.checkList(t, "machines", url.Values{"search": {memberAddress}})
	for _, call := range []struct {
		route, query string
		body         any
	}{
		{"GET /overview", "", nil},
		{"GET /machines/export", "?format=json", nil},
		{"POST /machines/delete", "", fields{"machines": []string{"gone"}}},
		{"POST /runners", "", fields{"mode": "follow", "clusters": fields{"gone": ""}}},
	} {
		method, path, _ := strings.Cut(call.route, " ")
		reply := w.Admin.Do(method, api+path+call.query, call.body)
		checkReply(t, described(t).operations[method+" "+api+path].reply, []byte(reply.Body))
	}

	sheet := strings.NewReader("address,,rack\nno address,,a1\n")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, w.URL+api+"/machines/import?dry_run=true", sheet)
	require.NoError(t, err)
	request.Header.Set("Authorization", w.Admin.Token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	report, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	checkReply(t, described(t).schemas["ImportReport"], report)

	member := fields{"machine": w.blank, "role": "controlplane", "hostname": "not a name"}
	refusal := w.Admin.Do(http.MethodPost, harness.Records("intents"), fields{
		"cluster": w.Admin.Create("clusters", fields{"name": w.name()}), "kind": "create_cluster", "params": fields{"machines": []fields{member}},
	})
	checkReply(t, described(t).schemas["Error"], []byte(refusal.Body))
}

// checkReply validates what the server sent, and confirms the properties that it has.
func checkReply(t *testing.T, schema *jsonschema.Schema, body []byte) {
	t.Helper()

	confirm(schema, checkSchema(t, schema, body))
}

func confirm(schema *jsonschema.Schema, value any) {
	if schema = resolve(schema); schema == nil {
		return
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			confirm(schema.Items2020, item)
		}
	case map[string]any:
		for name, field := range value {
			if property := schema.Properties[name]; property != nil {
				confirmed.Store(property.Location, true)
				confirm(property, field)
			} else {
				confirm(elementOf(schema), field)
			}
		}
	}
}

// checkConfirmed fails for each property under schema that neither a reply nor a Go type has.
func checkConfirmed(t *testing.T, schema *jsonschema.Schema, visited map[*jsonschema.Schema]bool) {
	t.Helper()

	if schema = resolve(schema); schema == nil || visited[schema] {
		return
	}
	visited[schema] = true
	checkConfirmed(t, elementOf(schema), visited)
	for _, property := range schema.Properties {
		if _, found := confirmed.Load(property.Location); !found {
			_, at, _ := strings.Cut(property.Location, "#")
			t.Errorf("the server never sent %s: remove it, or add a call that gets it to checkUncommonReplies", at)
		}
		checkConfirmed(t, property, visited)
	}
}

// checkType holds a schema to the Go type that is encoded for it: the same fields, and none promised that can be left out.
func checkType(t *testing.T, schema *jsonschema.Schema, goType reflect.Type) {
	t.Helper()

	schema = resolve(schema)
	switch kind := goType.Kind(); {
	case kind == reflect.Pointer:
		checkType(t, schema, goType.Elem())
	case kind == reflect.Slice && schema.Items2020 != nil:
		checkType(t, schema.Items2020, goType.Elem())
	case kind == reflect.Struct && slices.Contains(schema.Types.ToStrings(), "object"):
		var names []string
		for _, field := range fieldsOf(goType) {
			name, omitted, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "-" {
				continue
			}
			names = append(names, name)
			if property := schema.Properties[name]; property != nil {
				promised := slices.Contains(schema.Required, name) || property.Default != nil
				assert.False(t, promised && omitted != "", "%s can be left out", property.Location)
				confirmed.Store(property.Location, true)
				checkType(t, property, field.Type)
			}
		}
		assert.ElementsMatch(t, names, slices.Collect(maps.Keys(schema.Properties)), "%s against %s", goType, schema.Location)
	case kind == reflect.Bool:
		assert.Contains(t, schema.Types.ToStrings(), "boolean", schema.Location)
	case kind == reflect.String:
		assert.Contains(t, schema.Types.ToStrings(), "string", schema.Location)
	case kind >= reflect.Int && kind <= reflect.Uint64:
		assert.Contains(t, schema.Types.ToStrings(), "integer", schema.Location)
	}
}

// fieldsOf lists a struct's fields, with those of the structs that it embeds.
func fieldsOf(goType reflect.Type) (all []reflect.StructField) {
	for field := range goType.Fields() {
		if field.Anonymous {
			all = append(all, fieldsOf(field.Type)...)
		} else {
			all = append(all, field)
		}
	}

	return all
}

// resolve follows a reference, also one that is written as "this or null".
func resolve(schema *jsonschema.Schema) *jsonschema.Schema {
	switch {
	case schema == nil:
		return nil
	case schema.Ref != nil:
		return resolve(schema.Ref)
	case len(schema.OneOf) > 0:
		return resolve(schema.OneOf[0])
	default:
		return schema
	}
}

// elementOf gives the schema of a list's items or a map's values, or nil.
func elementOf(schema *jsonschema.Schema) *jsonschema.Schema {
	if values, ok := schema.AdditionalProperties.(*jsonschema.Schema); ok {
		return values
	}

	return schema.Items2020
}

// enumOf lists the values that a schema, or its items, may have, less the empty one.
func enumOf(schema *jsonschema.Schema) (values []string) {
	if schema = resolve(schema); schema == nil {
		return nil
	}
	if schema.Enum == nil {
		return enumOf(schema.Items2020)
	}
	for _, value := range schema.Enum.Values {
		if value != "" {
			values = append(values, value.(string))
		}
	}

	return values
}

// constantsOf reads the values of a type's string constants from a package's source.
func constantsOf(t *testing.T, dir, goType string) (values []string) {
	t.Helper()

	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 {
				continue
			}
			named, _ := spec.Type.(*ast.Ident)
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && named != nil && named.Name == goType {
				values = append(values, strings.Trim(literal.Value, `"`))
			}
		}
	}

	return values
}
