package gate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/collections/gate"
)

// realExpressions all hold for volumes("ok", "ok").
var realExpressions = []string{
	`object.status.state in ["ok", "attached"] && object.metadata.name.matches("(?i)^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")`,
	`items.all(v, v.status.?conditions.orValue([]).filter(c, c.type == "Ready").all(c, c.status == "True")) && items.exists_one(v, v.metadata.name == "v0")`,
	`items.map(v, v.metadata.name) == ["v0", "v1"] && items.map(v, [v.status.replicas, 1]).all(pair, pair[0] > pair[1])`,
	`{"ok": 1, "bad": 0}[object.status.state] > 0 && size(object.?spec.orValue({})) == 0 && type(object.status.replicas) == int`,
	`optional.of(object.status).optMap(s, s.replicas * 2).value() == 6 && [?object.?spec, object.status].size() == 1`,
	`timestamp("2020-01-01T00:00:00Z") + duration("1h") > timestamp(0) ? has(object.status) : false`,
	strings.Repeat(`object.status.state != "degraded" && `, 40) + "true",
}

var costlyExpressions = map[string]string{
	"items" + strings.Repeat(".map(x,{x:x})", 28) + ".size()>0":                     "more than 16 macros",
	strings.Repeat("[", 240) + "items" + strings.Repeat("]", 240) + ".size()>0":     "at most 32 deep",
	"object" + strings.Repeat(".a", 200):                                            "at most 32 deep",
	strings.Repeat("[]==[]||", 400) + "object.a":                                    "more than 400 names",
	`object.a.matches("(` + strings.Repeat("[ab]c", 600) + `){1000}")`:              "regular expressions are too large",
	`object.a.matches("(?i)[` + strings.Repeat("B-\U0001e942", 1000) + `]")`:        "regular expressions are too large",
	`object.a.matches("(` + strings.Repeat("a", 3000) + `){1000}") || object.other`: "regular expressions are too large",
}

func TestRealExpressionsAreWithinTheLimits(t *testing.T) {
	t.Parallel()

	for _, expression := range realExpressions {
		assert.NoError(t, check(t, expression, volumes("ok", "ok")), expression)
	}
}

func TestAnExpressionThatIsCostlyToCompileIsRefused(t *testing.T) {
	t.Parallel()

	for expression, want := range costlyExpressions {
		_, err := gate.Compile(storage(expression))
		assert.ErrorContains(t, err, want, "%.60s", expression)
	}
}

func TestAListIsStillNoAnswer(t *testing.T) {
	t.Parallel()

	for _, expression := range []string{`items.filter(v, v.ok)`, `items.map(v, v.ok)`, `[object]`, `{"a": object}`} {
		_, err := gate.Compile(storage(expression))
		assert.ErrorContains(t, err, "must be true or false", expression)
	}
}

func TestAHookPastALimitIsRefused(t *testing.T) {
	t.Parallel()

	container := func(field string) string { return strings.Replace(hook, "name: repair", "name: repair, "+field, 1) }
	for want, manifest := range map[string]string{
		"over the limit of 100,000 bytes": hook + "#" + strings.Repeat("x", 100_000),
		"once its aliases are written":    hook + "a: &a " + strings.Repeat("x", 50_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]",
		"nested more than 64 deep":        hook + "a: " + strings.Repeat("[", 9000) + strings.Repeat("]", 9000),
		"line 8: a key is repeated":       hook + "a: {" + strings.Repeat("b,", 1000) + "}",
		"exponent":                        container(`resources: {limits: {cpu: "1e-999999999"}}`),
	} {
		assert.ErrorContains(t, gate.CheckHook(manifest), want)
	}
}
