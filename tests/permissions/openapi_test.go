package permissions_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const (
	openAPIFile = "../../docs/openapi.yaml"
	// frontendRoute serves the web interface's files, and is no part of the API.
	frontendRoute = "GET /{path...}"
	jsonType      = "application/json"
)

// operation is a route in the OpenAPI description.
type operation struct {
	ID string `json:"operationId"`
	// Security is empty, and not nil, for a route that needs no token.
	Security    []any
	Parameters  []struct{ Name string }
	RequestBody describedBody
	Responses   map[string]describedBody

	// The schemas of its JSON bodies, where it has them.
	request, reply *jsonschema.Schema
}

type describedBody struct{ Content map[string]any }

// openAPI is the description, compiled.
type openAPI struct {
	// operations are keyed by their routes, as the router spells them.
	operations map[string]*operation
	schemas    map[string]*jsonschema.Schema
}

func described(t *testing.T) *openAPI {
	t.Helper()

	description, err := compileOpenAPI()
	require.NoError(t, err)

	return description
}

var compileOpenAPI = sync.OnceValues(func() (*openAPI, error) {
	text, err := os.ReadFile(openAPIFile)
	if err != nil {
		return nil, err
	}
	if text, err = yaml.YAMLToJSONStrict(text); err != nil {
		return nil, err
	}
	var description struct {
		Paths      map[string]map[string]*operation
		Components struct{ Schemas map[string]any }
	}
	if err := json.Unmarshal(text, &description); err != nil {
		return nil, err
	}
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	forbidUnlisted(tree)
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("openapi.json", tree); err != nil {
		return nil, err
	}

	compiled := &openAPI{operations: map[string]*operation{}, schemas: map[string]*jsonschema.Schema{}}
	for name := range description.Components.Schemas {
		if compiled.schemas[name], err = compiler.Compile("openapi.json#/components/schemas/" + name); err != nil {
			return nil, err
		}
	}
	for path, methods := range description.Paths {
		for method, o := range methods {
			at := "openapi.json#/paths/" + url.PathEscape(strings.ReplaceAll(path, "/", "~1")) + "/" + method
			if o.request, err = o.RequestBody.compile(compiler, at+"/requestBody"); err != nil {
				return nil, err
			}
			if o.reply, err = o.Responses["200"].compile(compiler, at+"/responses/200"); err != nil {
				return nil, err
			}
			compiled.operations[strings.ToUpper(method)+" "+path] = o
		}
	}

	return compiled, nil
})

func (b describedBody) compile(compiler *jsonschema.Compiler, at string) (*jsonschema.Schema, error) {
	if b.Content[jsonType] == nil {
		return nil, nil
	}

	return compiler.Compile(at + "/content/application~1json/schema")
}

// forbidUnlisted makes a field that is not described an error. The file itself allows those, so that clients outlive an addition.
func forbidUnlisted(node any) {
	switch node := node.(type) {
	case map[string]any:
		for _, child := range node {
			forbidUnlisted(child)
		}
		if node["properties"] != nil && node["additionalProperties"] == nil {
			node["additionalProperties"] = false
		}
	case []any:
		for _, child := range node {
			forbidUnlisted(child)
		}
	}
}

func TestOpenAPIDescribesExactlyTheRoutesOfTheRouter(t *testing.T) {
	t.Parallel()

	operations := described(t).operations
	assert.ElementsMatch(t, addedRoutes(t), append(slices.Collect(maps.Keys(operations)), frontendRoute), "the router against "+openAPIFile)

	ids := map[string]bool{"": true}
	for route, o := range operations {
		assert.False(t, ids[o.ID], "%s needs an operationId of its own", route)
		ids[o.ID] = true
	}
	for _, r := range routes {
		route, query, _ := strings.Cut(r.route, "?")
		o := operations[route]
		if o == nil {
			continue
		}
		assert.Equal(t, r.public, o.Security != nil && len(o.Security) == 0, "whether %s needs no token", route)
		parameters, err := url.ParseQuery(query)
		require.NoError(t, err)
		for name := range parameters {
			assert.Contains(t, o.Parameters, struct{ Name string }{name}, route)
		}
	}
}

// checkDescribed holds a call that succeeded to the description of its route, if that is one of ours.
func (r row) checkDescribed(t *testing.T, sent any, status int, reply string) {
	t.Helper()

	route, _, _ := strings.Cut(r.route, "?")
	o := described(t).operations[route]
	if o == nil {
		return
	}
	assert.Contains(t, o.Responses, strconv.Itoa(status), "statuses in "+openAPIFile)
	if o.request != nil && sent != nil {
		request, err := json.Marshal(sent)
		require.NoError(t, err)
		checkSchema(t, o.request, request)
	}
	// A route with several forms of reply may have been asked for another.
	if o.reply != nil && status == http.StatusOK && (len(o.Responses["200"].Content) == 1 || json.Valid([]byte(reply))) {
		checkReply(t, o.reply, []byte(reply))
	}
}

func checkSchema(t *testing.T, schema *jsonschema.Schema, body []byte) any {
	t.Helper()

	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	require.NoError(t, err)
	assert.NoError(t, schema.Validate(value))

	return value
}
