package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/gate"
	"talos-manager/collections/intent"
)

func storage(expression string) intent.Gate {
	return intent.Gate{Name: "storage", APIVersion: "longhorn.io/v1beta2", Resource: "volumes", Expression: expression}
}

func volumes(states ...string) (items []map[string]any) {
	for i, state := range states {
		items = append(items, map[string]any{
			"metadata": map[string]any{"namespace": "data", "name": fmt.Sprint("v", i)},
			"status":   map[string]any{"state": state, "replicas": int64(3)},
		})
	}

	return items
}

func check(t *testing.T, expression string, items []map[string]any) error {
	t.Helper()

	compiled, err := gate.Compile(storage(expression))
	require.NoError(t, err)

	return compiled.Check(items)
}

func TestAGateSaysWhatItSaw(t *testing.T) {
	t.Parallel()

	const healthy = `object.status.state == "ok"`
	for _, tc := range []struct {
		expression string
		items      []map[string]any
		want       string
	}{
		{healthy, volumes("ok", "ok"), ""},
		{healthy, nil, ""},
		{healthy, volumes("ok", "bad"), "it fails for 1 of 2 volumes: data/v1"},
		{healthy, volumes(make([]string, 7)...), "it fails for 7 of 7 volumes: data/v0, data/v1, data/v2, data/v3, data/v4 and 2 more"},
		{`object.status.replicas > 2.5 && object.status.replicas - 1 == size(items)`, volumes("a", "b"), ""},
		{`object.?spec.?paused.orValue(false) == false`, volumes("ok"), ""},
		{`object.spec.paused`, volumes("ok"), "it fails for 1 of 1 volumes: data/v0 (the field spec is missing; test for it with has())"},
		{`object.status.state`, volumes("true"), "it fails for 1 of 1 volumes: data/v0 (the expression gives neither true nor false)"},
		{`size(items) == 2`, volumes("a", "b"), ""},
		{`size(items) > 2`, volumes("a", "b"), "it is false for the list of 2 volumes: data/v0, data/v1"},
		{`items.exists(object, object.status.state == "ok")`, nil, "found no volumes"},
		{`[items].all(l, {"a": l}.a.exists(object, has(object.status)))`, nil, "found no volumes"},
	} {
		if err := check(t, tc.expression, tc.items); tc.want == "" {
			assert.NoError(t, err, tc.expression)
		} else {
			assert.EqualError(t, err, `gate "storage" does not hold: `+tc.want, tc.expression)
		}
	}
}

func TestMessagesNeverQuoteContent(t *testing.T) {
	t.Parallel()

	for _, expression := range []string{
		`object.status[object.status.state] == 1`,
		`timestamp(object.status.state) > timestamp(0)`,
		`"a".matches(object.status.state)`,
		`object.status.state`,
		`items[0].status[items[0].status.state]`,
	} {
		err := check(t, expression, volumes("(hunter2"))
		require.Error(t, err, expression)
		assert.NotContains(t, err.Error(), "hunter2", expression)
	}
}

func TestACostlyExpressionIsStopped(t *testing.T) {
	t.Parallel()

	const each = `object.status.state.contains(object.status.state)`
	assert.ErrorContains(t, check(t, each, volumes(strings.Repeat("a", 20_000))), "too much work")

	many := volumes(strings.Fields(strings.Repeat(strings.Repeat("a", 9_000)+" ", 20))...)
	assert.NoError(t, check(t, each, many[:2]))
	assert.ErrorContains(t, check(t, each, many), "too much work")
}

func TestAValueThatGrowsAtEachStepIsTooMuchWork(t *testing.T) {
	t.Parallel()

	for _, step := range []string{".map(x,[x,x,x,x])", ".map(x,{1:x,2:x,3:x,4:x})", ".map(x,[optional.of(x),optional.of(x),x,x])"} {
		grown := func(steps int) string { return "[[size(items)]]" + strings.Repeat(step, steps) + ".all(x,x==x)" }
		assert.NoError(t, check(t, grown(3), volumes("a")), step)
		assert.ErrorContains(t, check(t, grown(12), volumes("a")), "too much work", step)
	}

	_, err := gate.Compile(intent.Gate{
		Name: "joined", APIVersion: "v1", Resource: "pods",
		Expression: "[items]" + strings.Repeat(".map(x,x+x+x+x)", 12) + ".all(x,x==x)",
	})
	assert.ErrorContains(t, err, "too many +")

	many := volumes(strings.Fields(strings.Repeat("a ", 2000))...)
	assert.NoError(t, check(t, `items.filter(v, v.status.state == "a").map(v, [v.metadata, v.status]).size() == size(items)`, many))
}

func TestABadGateIsRefused(t *testing.T) {
	t.Parallel()

	for want, spoil := range map[string]func(*intent.Gate){
		"needs a name":                   func(g *intent.Gate) { g.Name = " " },
		`api_version "longhorn.io"`:      func(g *intent.Gate) { g.APIVersion = "longhorn.io" },
		`resource "Volume"`:              func(g *intent.Gate) { g.Resource = "Volume" },
		`resource "pods/log"`:            func(g *intent.Gate) { g.Resource = "pods/log" },
		`namespace ".."`:                 func(g *intent.Gate) { g.Namespace = ".." },
		"label_selector":                 func(g *intent.Gate) { g.LabelSelector = "a in b" },
		"expression is missing":          func(g *intent.Gate) { g.Expression = "\n" },
		"line 1, column 10":              func(g *intent.Gate) { g.Expression = "object.a = 1" },
		"undeclared reference to 'self'": func(g *intent.Gate) { g.Expression = "self.ok" },
		"is of type int":                 func(g *intent.Gate) { g.Expression = "size(items)" },
		"checks nothing":                 func(g *intent.Gate) { g.Expression = "true" },
		"invalid matches argument":       func(g *intent.Gate) { g.Expression = `object.a.matches("(")` },
		"longer than 4096":               func(g *intent.Gate) { g.Expression = strings.Repeat("object.a && ", 500) + "true" },
	} {
		given := storage("object.ok")
		spoil(&given)
		_, err := gate.Compile(given)
		assert.ErrorContains(t, err, want)
	}
}

const hook = `apiVersion: batch/v1
kind: Job
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: repair, image: registry.example/repair}]
`

func TestAHookIsAcceptedAsPeopleSaveIt(t *testing.T) {
	t.Parallel()

	for _, manifest := range []string{
		"", hook, "# repair\n---\n" + hook + "---\n", "\ufeff" + strings.ReplaceAll(hook, "\n", "\r\n"),
		hook + "metadata: {creationTimestamp: null}\nstatus: {}\n",
		"{\n\t" + `"apiVersion":"batch/v1","kind":"Job","spec":{"template":{"spec":{"restartPolicy":"OnFailure","containers":[{"name":"a","image":"b"}]}}}}`,
	} {
		assert.NoError(t, gate.CheckHook(manifest), manifest)
	}
}

func TestABadHookIsRefused(t *testing.T) {
	t.Parallel()

	for want, manifest := range map[string]string{
		"is not YAML":                      "a: [",
		"has 0 documents":                  "# nothing",
		"has 2 documents":                  hook + "---\n" + hook,
		"kind Job":                         strings.Replace(hook, "Job", "CronJob", 1),
		"apiVersion batch/v1":              "just text",
		`unknown field "spec.backofLimit"`: hook + "  backofLimit: 1\n",
		"spec.backoffLimit of type int32":  hook + "  backoffLimit: many\n",
		"containers is empty":              "apiVersion: batch/v1\nkind: Job",
		"needs a name and an image":        strings.Replace(hook, "name: repair, ", "", 1),
		"must be Never or OnFailure":       strings.Replace(hook, "Never", "Always", 1),
		"would never start":                hook + "  suspend: true\n",
		`metadata.namespace "My Space"`:    hook + "metadata: {namespace: My Space}\n",
	} {
		assert.ErrorContains(t, gate.CheckHook(manifest), want)
	}
}
